package apply

import (
	"slices"

	smd "sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"tenure.dev/tenure/engine/eval"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/owners"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/engine/schedule"
	"tenure.dev/tenure/engine/tree"
	"tenure.dev/tenure/rules/fieldpath"
)

// autoscalerManager stands in for the member's autoscaler, until that has written the count itself.
const autoscalerManager = "tenure-autoscaler"

// initialCount returns the replicas that a Work's first copy takes over from one that a member had scaled, and their place, or nil.
func (p *step) initialCount() (count int32, at fieldpath.Location) {
	if p.record.UID != "" {
		return 0, nil
	}
	count = record.OfWork(p.state.Work).InitialReplicas
	if count == 0 {
		return 0, nil
	}
	return count, schedule.WorkloadOf(p.ev.With(p.ev.Object)).Place()
}

// raiseCount sends a copy that is in order with the count that a move asks for, and reports whether that takes a request.
// It does so once. An autoscaler that lowers the count again would do so each time, and take the new pods away.
func (p *step) raiseCount(want map[string]any) bool {
	count, at := p.raisedCount()
	has, _ := model.CountIn(p.state.Copy.Object, at)
	if at == nil || has >= count || p.state.raised || p.plain() {
		p.record.Raised = record.OfWork(p.state.Work).RaisedReplicas
		return false
	}
	p.sendApply(p.signed(tree.With(want, at, int64(count))))
	p.plan.raises = true
	return true
}

// raisedCount returns the replicas to which the copy has yet to be raised, and their place, or nil.
func (p *step) raisedCount() (count int32, at fieldpath.Location) {
	count = record.OfWork(p.state.Work).RaisedReplicas
	if count == 0 || count == p.record.Raised {
		return 0, nil
	}
	return count, schedule.WorkloadOf(p.ev.With(p.ev.Object)).Place()
}

// LeavesCountToMember reports whether a count that was handed over in a Work's copy would stand against the manifest.
func LeavesCountToMember(ev *eval.Evaluator, w *workapi.Work, cluster *model.Cluster, at fieldpath.Location) bool {
	manifest, err := model.Manifest(w)
	if err != nil {
		return false
	}
	sent, counted := model.CountIn(manifest.Object, at)
	if !counted {
		return true
	}
	var path []any
	for _, segment := range at {
		path = append(path, segment.Key)
	}
	entry := owners.NewUpdated(autoscalerManager, manifest.GetAPIVersion(), owners.NewFields(smd.NewSet(smd.MakePathOrDie(path...))))
	scaled := owners.With(tree.With(manifest.Object, at, int64(sent)+1), []owners.Entry{entry})
	dropped := func(fieldpath.Match) bool { return false }
	retained := retainedBy(ev.With(tree.View(manifest.Object)), manifest.Object, scaled, cluster, dropped, w)
	count, _ := model.CountIn(WithRetained(manifest.Object, retained), at)
	return count != sent
}

// handCountOver makes a count that was carried here the member's own, and reports whether that takes a request.
// From then on the rules decide, as of any autoscaler's, whether it stands against the manifest.
func (p *step) handCountOver() bool {
	count, at := p.initialCount()
	if at == nil {
		count, at = p.raisedCount()
	}
	if at == nil {
		return false
	}
	observed := p.state.Copy
	entries := owners.Of(observed.Object)
	applied := owners.Applied(entries, model.FieldManager)
	handedOver := slices.ContainsFunc(entries, func(e owners.Entry) bool { return e.Manager() == autoscalerManager })
	if has, _ := model.CountIn(observed.Object, at); has != count || handedOver || !applied.Owns(at) {
		return false
	}
	fields := applied.FieldsV1().Parse()
	places := []fieldpath.Location{at}
	entries = slices.DeleteFunc(entries, func(e owners.Entry) bool { return e.AppliedBy(model.FieldManager) })
	entries = append(entries, applied.WithFields(fields.Without(places)), owners.NewUpdated(autoscalerManager, observed.GetAPIVersion(), fields.Within(places)))
	p.sendPatch(owners.With(observed.Object, entries))
	return true
}
