package shrink

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"tenure.dev/tenure/engine/drafts"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/engine/stagetest"
	"tenure.dev/tenure/rules/fieldpath"
)

// share is a copy whose Work has one count, and whose plan wants another.
type share struct{ had, ready, wanted int32 }

func (s share) in(cluster string) *model.Copy {
	web := func(replicas int32) string { return fmt.Sprintf("spec: {replicas: %d}", replicas) }
	w := stagetest.Work(cluster, stagetest.Web(web(s.had)))
	w.Status.Conditions = []metav1.Condition{{Type: workapi.Applied, Status: metav1.ConditionTrue, ObservedGeneration: w.Generation}}
	w.Status.ManifestStatuses = record.Report{Generation: 1, Replicas: &s.had}.After(workapi.ManifestStatus{
		Health: workapi.Unhealthy,
		Status: &runtime.RawExtension{Raw: fmt.Appendf(nil, `{"readyReplicas": %d}`, s.ready)},
	})
	return &model.Copy{
		Cluster: stagetest.Cluster(cluster), Phase: model.PhaseWanted, Placed: true, Work: w, Share: &s.wanted,
		ReadyAt: fieldpath.At("status", "readyReplicas"),
		Body:    model.Body{Manifest: stagetest.Web(web(s.wanted)).Object},
		Changed: s.had != s.wanted,
	}
}

func TestWhichCountAShareHas(t *testing.T) {
	begun := map[string]int32{"a": 9, "b": 1}
	for name, c := range map[string]struct {
		a, b   share
		served map[string]int32
		rule   string
		want   string
	}{
		"the other has yet to grow":     {a: share{9, 9, 1}, b: share{1, 1, 9}, want: "9, since map[a:9 b:1]"},
		"it has not made up for all":    {a: share{9, 9, 1}, b: share{9, 8, 9}, served: begun, want: "9, since map[a:9 b:1]"},
		"it has":                        {a: share{9, 9, 1}, b: share{9, 9, 9}, served: begun, want: "1, since map[]"},
		"what is given up serves none":  {a: share{9, 1, 1}, b: share{1, 1, 9}, want: "1, since map[]"},
		"nothing grows":                 {a: share{9, 9, 1}, b: share{5, 0, 5}, want: "1, since map[]"},
		"the total has fallen below it": {a: share{9, 9, 1}, b: share{1, 1, 5}, want: "6, since map[a:9 b:1]"},
		"a rule lets it fall":           {a: share{9, 9, 1}, b: share{1, 1, 9}, rule: "name: own, shrink: allow", want: "1, since map[]"},
		"a rule fails":                  {a: share{9, 1, 1}, b: share{1, 1, 9}, rule: "name: own, when: object.lacks, shrink: allow", want: "9, since map[a:1 b:1]"},
	} {
		t.Run(name, func(t *testing.T) {
			a, at := c.a.in("a"), fieldpath.At("spec", "replicas")
			set := drafts.Set{
				Policy: map[string]any{}, Copies: []*model.Copy{a, c.b.in("b")}, Met: true,
				Replicas: c.a.wanted + c.b.wanted, ReplicasAt: at, Draft: func(*model.Copy) {},
			}
			served := Decide(stagetest.Evaluator(stagetest.Web(), c.rule), Request{Set: set, Served: c.served})
			count, _ := model.CountIn(a.Body.Manifest, at)
			if got := fmt.Sprintf("%d, since %v", count, served); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}
