package record_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/record"
)

// These are spelt out, as released versions have stored them so.
var (
	storedOnBinding = map[string]string{
		"example.com/other":              "stays",
		"tenure.dev/last-edit":           `{"content":"abc"}`,
		"tenure.dev/dependent-overrides": "first second",
		"tenure.dev/previous-kind":       "PropagationPolicy",
		"tenure.dev/scheduling":          `{"affinity":"main","departures":{"a":{"rules":["draining"],"since":"2026-01-01T00:00:00Z"}}}`,
		"tenure.dev/rollout":             `{"held":["b"],"since":"2026-01-01T00:00:00Z"}`,
		"tenure.dev/leaving-healthy":     "a",
		"tenure.dev/refused":             "c",
	}
	storedOnWork = map[string]string{
		"example.com/other":           "stays",
		"tenure.dev/anchor":           "of-the-binding",
		"tenure.dev/template-uid":     "of-the-template",
		"tenure.dev/withdrawn":        "of-the-work",
		"tenure.dev/template-deleted": "Orphan",
		"tenure.dev/leaving":          "Evicted",
		"tenure.dev/finished":         "true",
		"tenure.dev/rendering":        `{"undeclared":["spec.replicas"]}`,
		"tenure.dev/dependencies":     `{"policy":{"kind":"PropagationPolicy","name":"p"},"objects":[{"kind":"Secret","namespace":"shop","name":"s"}]}`,
		"tenure.dev/required-under":   `[{"kind":"PropagationPolicy","name":"p"}]`,
		"tenure.dev/required-by":      `{"kind":"Pod","name":"web"}`,
	}
)

func storedWork() *workapi.Work {
	w := &workapi.Work{ObjectMeta: metav1.ObjectMeta{
		Namespace: "karmada-es-a", UID: "of-the-work", Annotations: storedOnWork, Labels: map[string]string{"tenure.dev/dependencies-in": "shop"},
	}}
	w.Spec.Workload.Manifests = []runtime.RawExtension{{Raw: []byte(`{"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": "shop", "name": "p"}}`)}}
	return w
}

func TestWhatWasStoredIsStoredAlikeAgain(t *testing.T) {
	b := &bindingapi.ResourceBinding{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{"example.com/other": "stays"}}}
	record.OfBinding(&bindingapi.ResourceBinding{ObjectMeta: metav1.ObjectMeta{Annotations: storedOnBinding}}).Store(b)
	if diff := cmp.Diff(storedOnBinding, b.Annotations); diff != "" {
		t.Errorf("the binding (-was +is):\n%s", diff)
	}

	bare := storedWork()
	bare.Labels = nil
	bare.Annotations = map[string]string{"example.com/other": "stays"}
	if diff := cmp.Diff(storedWork(), record.OfWork(storedWork()).On(bare)); diff != "" {
		t.Errorf("the Work (-was +is):\n%s", diff)
	}
}

func TestAnEmptyRecordLeavesNoKey(t *testing.T) {
	w := record.Work{}.On(storedWork())
	if len(w.Labels) > 0 || len(w.Annotations) != 1 {
		t.Errorf("got %v and %v", w.Labels, w.Annotations)
	}
	if storedOnWork["tenure.dev/anchor"] == "" {
		t.Error("the Work that was given has changed")
	}
}

func TestAWithdrawalDoesNotComeBackWithABackup(t *testing.T) {
	w := storedWork()
	w.UID = "new"
	if r := record.OfWork(w); r.Withdrawn || r.Cascade != "" {
		t.Errorf("got %+v", r)
	}
}

func TestASpoiltPartTakesNoOtherAlong(t *testing.T) {
	r := record.OfWork(&workapi.Work{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{
		"tenure.dev/rendering": "{", "tenure.dev/required-under": "[", "tenure.dev/finished": "true",
	}}})
	if !r.Finished || !r.OnlyRequired() {
		t.Errorf("got %+v", r)
	}
}

func TestManyNeedsAreDecodedAgainOnlyWhenTheyChange(t *testing.T) {
	w := &workapi.Work{}
	for _, name := range []string{"a", "b"} {
		w.Annotations = map[string]string{"tenure.dev/dependencies": `{"objects": [{"name": "` + name + `"}]}` + strings.Repeat(" ", 1000)}
		first := record.OfWork(w).Needs.Objects
		if first[0].Name != name {
			t.Errorf("got the need %s, want %s", first[0].Name, name)
		}
		if &record.OfWork(w).Needs.Objects[0] != &first[0] {
			t.Errorf("%s was decoded twice", name)
		}
	}
}
