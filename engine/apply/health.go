package apply

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"tenure.dev/tenure/engine/eval"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/engine/schedule"
	"tenure.dev/tenure/engine/slicesx"
	"tenure.dev/tenure/engine/tree"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/fieldpath"
)

// observe returns the Work's manifest statuses as they are to be for the present copy, and whether that changes them.
// A healthy rule that fails makes the health unknown, and holds up nothing.
func (p *step) observe() (statuses []workapi.ManifestStatus, changed bool) {
	s, ev := p.state, p.ev.With(p.ev.Object)
	old, _ := record.Reported(s.Work)
	status, _ := withoutNulls(s.Copy.Object["status"]).(map[string]any)
	oldRecord, view := record.ReportOf(s.Work), tree.VersionedView(s.Copy.Object)
	delete(view, "status")
	if status != nil {
		view["status"] = status
	}
	r := record.Report{
		Receipt: p.record.Receipt, LastWrite: p.record.LastWrite, Fight: oldRecord.Fight, Serves: p.record.Serves, Raised: p.record.Raised,
		Generation: tree.Generation(s.Copy.Object), Since: oldRecord.Since, Data: p.reportedData(),
		DataUnknown: s.DataUnknown || s.data == nil && oldRecord.DataUnknown,
	}
	if load := schedule.WorkloadOf(p.ev.With(view)); load.Counted() {
		r.Replicas = &load.Count
	}

	health := workapi.Healthy
	// A copy that the rules have judged before is a real one, and has no status because it has none.
	judged := oldRecord.UID == r.UID && (oldRecord.Rules != nil || old.Health != workapi.Healthy && old.Health != "")
	if len(status) > 0 || !s.AssumeHealthy || judged {
		stale, verdict := p.judge(ev, view)
		r.Failure = ev.Failure()
		r.Stale = stale
		switch {
		case r.Failure != nil:
			health = workapi.Unknown
		case !verdict.Yes():
			health = workapi.Unhealthy
			r.Pod = p.podTrouble(view, r, oldRecord)
		}
		if r.Failure == nil {
			p.plan.Healthy = verdict
			r.Rules = verdict.Rules()
			r.Reason = reasonFor(ev, verdict)
			r.Message = verdict.Message
		}
	}
	p.plan.HealthFailure = r.Failure
	if health != old.Health || r.UID != oldRecord.UID || r.Sent != oldRecord.Sent && !p.onlyScaled(oldRecord) {
		r.Since = metav1.NewTime(s.Now).Rfc3339Copy()
	}

	ofCopy := p.statusOfCopy(health)
	status = bounded(status)
	if len(status) > 0 {
		ofCopy.Status = &runtime.RawExtension{Raw: tree.Encode(status)}
	}
	return r.After(ofCopy), health != old.Health || !tree.Same(r, oldRecord) || !sameStatus(status, old.Status)
}

// judge asks whether the copy's status is stale, and then whether the copy is healthy. A status is stale if a rule fails to say.
func (p *step) judge(ev *eval.Evaluator, observed map[string]any) (stale bool, healthy *model.Verdict) {
	s := p.state
	cluster := model.ClusterView(s.Cluster)
	verdict := ev.Decide(rules.Stale, eval.Variables{"observed": observed, "cluster": cluster})
	if ev.Err() != nil {
		return true, nil
	}
	p.plan.Stale = verdict
	return verdict.Yes(), ev.Decide(rules.Healthy, eval.Variables{
		"observed": observed, "cluster": cluster, "stale": verdict.Yes(),
		"created": s.Copy.GetCreationTimestamp().Time, "expectsStatus": s.ExpectsStatus,
		"hasOwnRules": slices.ContainsFunc(ev.Rules(rules.Healthy), isNarrow),
	})
}

func isNarrow(rule *rules.Rule) bool { return rule.Match.IsNarrow() }

// gravity orders the reasons for a no, the one that counts first.
var gravity = []string{rules.ReasonPaused, rules.ReasonFailed, "", rules.ReasonProgressing}

// reasonFor returns the one reason that a copy's state goes by. Rules for the kind know better than general ones.
func reasonFor(ev *eval.Evaluator, verdict *model.Verdict) string {
	if verdict.Denied == nil {
		return verdict.Reason()
	}
	denying := slices.DeleteFunc(ev.Rules(rules.Healthy), func(rule *rules.Rule) bool { return !slices.Contains(verdict.Denied, rule.Name) })
	if slices.ContainsFunc(denying, isNarrow) {
		denying = slices.DeleteFunc(denying, func(rule *rules.Rule) bool { return !isNarrow(rule) })
	}
	return slices.MinFunc(denying, func(a, b *rules.Rule) int {
		return slices.Index(gravity, a.Reason) - slices.Index(gravity, b.Reason)
	}).Reason
}

// onlyScaled reports whether the manifest is that of an earlier record but for its replica count. An autoscaler must not keep timers from running out.
func (p *step) onlyScaled(old record.Report) bool {
	at := schedule.WorkloadOf(p.ev.With(p.ev.Object)).At
	if at == nil || old.Replicas == nil {
		return false
	}
	retained := slicesx.Map(p.plan.Retained, func(e model.Edit) fieldpath.Location { return e.Location })
	return old.Sent == tree.Hash(fieldpath.Remove(tree.With(p.manifest, at, int64(*old.Replicas)), retained...))
}

// lastStatusOfCopy keeps what the Work knows of a copy that is gone: it may have finished, and must then not run again.
func (p *step) lastStatusOfCopy() workapi.ManifestStatus {
	if last, known := record.StatusOfCopy(p.state.Work); known {
		return last
	}
	return p.statusOfCopy(workapi.Unknown)
}

func (p *step) statusOfCopy(health string) workapi.ManifestStatus {
	kind := p.state.Manifest.GroupVersionKind()
	guess, _ := meta.UnsafeGuessKindToResource(kind)
	return workapi.ManifestStatus{Health: health, Identifier: workapi.Identifier{
		Group: kind.Group, Version: kind.Version, Kind: kind.Kind, Resource: cmp.Or(p.state.Resource, guess.Resource),
		Namespace: p.ev.Ref.Namespace, Name: p.ev.Ref.Name,
	}}
}

// sameStatus compares as JSON, which does not tell 1.0 from 1.
func sameStatus(a, b map[string]any) bool {
	return len(a)+len(b) == 0 || bytes.Equal(tree.Encode(a), tree.Encode(b))
}

// withoutNulls drops what the hub would drop from a Work's status. Rules then have one case less to think of.
func withoutNulls(value any) any {
	switch v := value.(type) {
	case map[string]any:
		fields := make(map[string]any, len(v))
		for key, child := range v {
			if child != nil {
				fields[key] = withoutNulls(child)
			}
		}
		return fields
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = withoutNulls(item)
		}
		return items
	}
	return value
}

// maxStatus keeps a copy's status from making its Work, or a binding with many of them, too large to store.
const maxStatus = 32 << 10

// bounded drops a status's largest fields until it fits.
func bounded(status map[string]any) map[string]any {
	size := len(tree.Encode(status))
	if size <= maxStatus {
		return status
	}
	sizes := map[string]int{}
	for key, value := range status {
		sizes[key] = len(tree.Encode(value)) + len(key)
	}
	status = maps.Clone(status)
	for _, key := range slices.SortedFunc(maps.Keys(sizes), func(a, b string) int { return cmp.Or(sizes[b]-sizes[a], cmp.Compare(a, b)) }) {
		if size > maxStatus {
			delete(status, key)
			size -= sizes[key]
		}
	}
	return status
}
