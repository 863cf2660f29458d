package dryrun

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/served"
)

// Serve tells the world which versions a real hub serves. Otherwise it knows only those of the CRDs in it.
func (w *World) Serve(kinds served.Kinds) { w.served = kinds }

func (w *World) versions(kind schema.GroupKind) []string {
	if k, ok := w.served.Get(kind); ok {
		return k.Versions
	}
	return w.catalog.Versions(kind)
}

// OutwaitOutages makes Works reach members that are not ready, as they will in the end. Placement still sees the outage.
func (w *World) OutwaitOutages() { w.patient = true }

// Works returns a template's Works.
func (w *World) Works(template engine.Ref) []*workapi.Work { return w.works.of(template) }

// IfWithdrawn returns what the delete rules would say if the Work went now, or
// nil if it has no copy. It changes nothing. The only error is a [*engine.RuleError].
func (w *World) IfWithdrawn(work *workapi.Work) (*engine.Verdict, error) {
	going := *work
	going.DeletionTimestamp = &metav1.Time{Time: w.now}
	cluster, _ := karmada.ClusterOf(work.Namespace)
	plan, err := w.engine.PlanWork(w.workState(cluster, &going))
	if err != nil {
		return nil, err
	}
	return plan.Delete, nil
}
