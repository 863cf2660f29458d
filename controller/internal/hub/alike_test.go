package hub

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	jsonv2 "github.com/go-json-experiment/json"

	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/tree"
)

func workJSON(cluster, markedFor, value string) string {
	return fmt.Sprintf(`{"metadata":{"namespace":"karmada-es-%s","name":"w","labels":{"in":%[1]q}},"spec":{"workload":{"manifests":[`+
		`{"apiVersion":"v1","data":{"key":%[3]q},"kind":"ConfigMap","metadata":{"annotations":{"work.karmada.io/namespace":"karmada-es-%[2]s"},"name":"c"}}]}},`+
		`"status":{"manifestStatuses":[{"identifier":{"ordinal":0,"version":"","kind":"","resource":"","name":""},"status":{"of":%[1]q}}]}}`, cluster, markedFor, value)
}

func TestCachedWorksShareWhatIsAlikeAndMeanTheSame(t *testing.T) {
	sent := []string{workJSON("a", "a", "1"), workJSON("bb", "bb", "1"), workJSON("c", "c", "overridden"), workJSON("d", "a", "1")}
	var list workList
	if err := jsonv2.Unmarshal([]byte(`{"items":[`+strings.Join(sent, ",")+`]}`), &list); err != nil || len(list.Items) != len(sent) {
		t.Fatalf("got %d Works and %v", len(list.Items), err)
	}
	var texts []*model.ManifestText
	for i, cached := range list.Items {
		trimWork(cached) // The informer does so again.
		plain := &workapi.Work{}
		if err := json.Unmarshal([]byte(sent[i]), plain); err != nil {
			t.Fatal(err)
		}
		if got := tree.Encode(cached.DeepCopy()); !tree.SameJSON(got, []byte(sent[i])) || !model.SameSpec(cached.Spec, plain.Spec) {
			t.Errorf("got  %s\nwant %s", got, sent[i])
		}
		if subject, _ := model.WorkSubject(cached); subject != (model.Ref{Kind: "ConfigMap", Name: "c"}) {
			t.Errorf("%s is for %s", cached.Namespace, subject)
		}
		if shared, ok := cached.Spec.Workload.Manifests[0].Object.(*model.SharedManifest); ok {
			texts = append(texts, shared.ManifestText)
		}
	}
	if len(texts) != 3 || texts[0] != texts[1] || texts[0] == texts[2] {
		t.Errorf("the texts are at %v; want three, of which the first two are one", texts)
	}

	b := &bindingapi.ResourceBinding{}
	if err := json.Unmarshal([]byte(`{"status":{"aggregatedStatus":[{"clusterName":"a","status":{"of":"a"}},{"clusterName":"new"}]}}`), b); err != nil {
		t.Fatal(err)
	}
	trimBinding(b)
	if b.Status.AggregatedStatus[0].Status != list.Items[0].Status.ManifestStatuses[0].Status {
		t.Error("the binding has a copy of its Work's status")
	}
}
