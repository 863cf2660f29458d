package dryrun

import (
	"cmp"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/apply"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
)

// settleWork reports whether it wrote to the hub.
func (w *World) settleWork(a *Account, work *workapi.Work) bool {
	name, ok := karmada.ClusterOf(work.Namespace)
	if !ok {
		return false
	}
	state := w.checkVersion(name, w.workState(name, work))
	state.AssumeHealthy = !a.judged
	state.Problem = cmp.Or(state.Problem, w.standingRefusal(a.Ref, work))
	c := a.copyIn(name, state.Copy)
	if failure := w.relabelNamespace(state); failure != nil {
		a.fail(failure)
	}
	plan, err := engine.Stepper{
		Plan: func() (*apply.WorkPlan, error) {
			plan, err := w.planWork(w.withData(state))
			if err == nil {
				a.Trace.Unmanaged = a.Trace.Unmanaged || plan.Unmanaged
				c.Delete = cmp.Or(plan.Delete, c.Delete)
				if plan.Problem == nil || plan.Problem.Reason != model.ReasonRuleFailed { // The account has that already.
					c.Problem = plan.Problem
				}
			}
			return plan, err
		},
		Send: func(plan *apply.WorkPlan) {
			if failure := w.ensureNamespace(state); failure != nil {
				a.fail(failure)
				state, _ = state.Failed(failure)
				return
			}
			request := w.send
			if plan.DryRun {
				request = w.answer
			}
			result, err := request(name, state.Copy, *plan.Send)
			if err != nil {
				state = state.AfterRefusal(plan, err)
				return
			}
			if !plan.DryRun {
				outdateStatus(a, state.Copy, result)
				c.record(result, plan.Removes)
			}
			state = state.After(plan, result)
		},
		RuleFailed: a.fail,
	}.Run(&state)
	if plan == nil {
		return err != nil // Requests that did not end go on in the next round.
	}
	if c.Effect != Created {
		c.Retained = plan.Retained
	}
	if IsWork(a.Ref) {
		a.Trace.AddFailure(plan.HealthFailure) // It has no template whose plan would tell of that.
	}
	a.due = model.Earliest(a.due, plan.Again)
	w.writeAll(a, plan.Writes)
	return len(plan.Writes) > 0
}

// standingRefusal returns a real member's refusal of a Work while a move waits for it. Taken to succeed, it would end the move.
func (w *World) standingRefusal(template model.Ref, work *workapi.Work) *model.Problem {
	moving := slices.ContainsFunc(w.bindings.of(template), func(b *bindingapi.ResourceBinding) bool { return b.Spec.GracefulEvictionTasks != nil })
	answer := model.Answer(work)
	if !moving || answer == nil || work.DeletionTimestamp != nil || answer.Reason != model.ReasonRefused && answer.Reason != model.ReasonNotServed {
		return nil
	}
	return &model.Problem{Reason: answer.Reason, Message: answer.Message}
}

func (w *World) workState(name string, work *workapi.Work) apply.WorkState {
	state := apply.WorkState{Work: work, Now: w.now, Since: new(w.since), AssumeHealthy: true}
	state.WorkFor = func(ref model.Ref) *workapi.Work { return w.workIn(name, ref) }
	if manifest, err := model.Manifest(work); err == nil {
		state.Manifest = manifest
		state.Copy = w.objects[name][model.RefOf(manifest)]
		state.Deleted = w.lastDeleted[identity(name, model.RefOf(manifest))]
	}
	if i, found := w.findCluster(name); found {
		state.Cluster = w.clusters[i]
		if !state.Cluster.Ready() && !w.ignoreOutages {
			state.Problem = &model.Problem{Reason: model.ReasonUnreachable, Message: "the cluster is not ready"}
		}
	}
	return state
}

// send carries out a request to a member.
func (w *World) send(member string, live *unstructured.Unstructured, write model.Write) (*unstructured.Unstructured, error) {
	if write.Verb == model.Delete {
		w.freeRoom(member, live)
		w.remove(member, model.RefOf(write.Object()))
		return nil, nil
	}
	result, err := w.answer(member, live, write)
	if err != nil {
		return nil, err
	}
	return result, w.put(member, result)
}

// answer returns what a member would store for a request.
func (w *World) answer(member string, live *unstructured.Unstructured, write model.Write) (result *unstructured.Unstructured, err error) {
	object := write.Object().(*unstructured.Unstructured)
	switch write.Verb {
	case model.Patch:
		result = w.update(live, object, model.FieldManager)
	case model.Create, model.Update:
		result, err = w.plainWrite(member, live, object)
	default:
		result, err = w.apply(member, live, object, model.FieldManager)
	}
	if err != nil {
		return nil, err
	}
	if live != nil && live.Object["status"] != nil {
		result.Object["status"] = live.Object["status"] // A server takes it only through the subresource.
	}
	return result, nil
}

// ensureNamespace makes the namespace of a new copy. It takes one that the input does not mention to exist everywhere.
func (w *World) ensureNamespace(state apply.WorkState) *model.RuleError {
	ref, member := model.NamespaceRef(state.Manifest.GetNamespace()), state.Cluster.Name()
	onHub := w.objects[Hub][ref]
	if state.Copy != nil || onHub == nil || w.objects[member][ref] != nil {
		return nil
	}
	placeholder, err := w.engine.PlaceholderFor(onHub, state.Cluster)
	if err == nil {
		_, err = w.send(member, nil, model.Write{Verb: model.Apply, After: placeholder})
	}
	failure, _ := errors.AsType[*model.RuleError](err)
	return failure
}

// relabelNamespace gives the hub's labels to a namespace that was made for copies.
func (w *World) relabelNamespace(state apply.WorkState) *model.RuleError {
	dispatched := state.Work.DeletionTimestamp == nil && !ptr.Deref(state.Work.Spec.SuspendDispatching, false)
	if !dispatched || state.Manifest == nil || state.Cluster == nil || state.Problem != nil {
		return nil
	}
	ref, member := model.NamespaceRef(state.Manifest.GetNamespace()), state.Cluster.Name()
	onHub, observed := w.objects[Hub][ref], w.objects[member][ref]
	if onHub == nil || observed == nil {
		return nil
	}
	update, err := w.engine.Relabelled(onHub, observed, state.Cluster)
	if update != nil {
		_, err = w.send(member, observed, model.Write{Verb: model.Apply, After: update})
	}
	failure, _ := errors.AsType[*model.RuleError](err)
	return failure
}
