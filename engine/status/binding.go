package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"tenure.dev/tenure/engine/doubt"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/engine/schedule"
	"tenure.dev/tenure/engine/slicesx"
	"tenure.dev/tenure/engine/tree"
	"tenure.dev/tenure/rules"
)

// Report is what the statuses of a binding and its template are made from.
type Report struct {
	// Holder is nil if nobody holds the template, and Waits is set while its changes wait to be activated.
	Holder    *model.Ref
	Waits     bool
	Placement schedule.Result
	// Statuses are what [Of] made of the Copies. Those that are leaving do not count.
	Copies   []*model.Copy
	Statuses []model.CopyStatus
	Now      time.Time
	// HubVersion is the value of `hubVersion`.
	// App gives the value of `app`.
	App        func() any
	HubVersion string
	// Inputs gives those that the plan has gone by.
	Inputs func() record.Inputs
}

// maxStatuses is how much of the copies' statuses a binding repeats. The rest is only in the Works.
const maxStatuses = 512 << 10

// OfBinding returns the write that brings a binding's status up to date.
func OfBinding(b *bindingapi.ResourceBinding, r Report) []model.Write {
	status := bindingapi.Status{AffinityName: r.Placement.Notes.Affinity}
	var missing []string
	awaited, size := false, 0
	for i, c := range r.Copies {
		problem, awaits := delivery(c)
		if hold := c.Hold(); hold != nil {
			problem = hold
			awaits = false
		}
		entry := bindingapi.ClusterStatus{ClusterName: c.Name(), Applied: problem == nil, Health: shownHealth(r.Statuses[i])}
		if problem != nil {
			entry.AppliedMessage = problem.Message
			missing = append(missing, c.Name())
			awaited = awaited || awaits
		}
		if !c.Cluster.Ready() && (problem == nil || problem.Reason == model.ReasonUnreachable) {
			record.MarkOutage(&entry)
		}
		// Tools take a copy that is neither applied nor of known health for a failure. One that only waits for a change is none.
		suspended := problem != nil && problem.Reason == model.ReasonSuspended
		waits := awaits || suspended || c.Phase == model.PhaseHeld
		if waits && c.Cluster.Ready() {
			entry.Health = ""
		}
		if reported := r.Statuses[i].Status; reported != nil && size < maxStatuses {
			entry.Status = c.Work.Status.ManifestStatuses[0].Status
			size += len(entry.Status.Raw)
		}
		status.AggregatedStatus = append(status.AggregatedStatus, entry)
	}
	// Every Work gets an answer soon. Waiting for them saves a new binding all status writes but one.
	if awaited && len(b.Status.Conditions) == 0 && r.Placement.Problem == nil && (r.Holder != nil || b.Spec.RequiredBy != nil) {
		return nil
	}
	status.Conditions = conditions(b, r, missing)
	if r.Inputs != nil {
		record.Stamp(&status, r.Inputs)
	}
	return patchStatus(b, status)
}

func patchStatus(b *bindingapi.ResourceBinding, status bindingapi.Status) []model.Write {
	if sameStatus(status, b.Status) {
		return nil
	}
	updated := *b
	updated.Status = status
	updated.Status.History = b.Status.History
	return []model.Write{{Verb: model.PatchStatus, Before: model.BindingObject(b), After: model.BindingObject(&updated)}}
}

// sameStatus compares the copies' statuses as JSON, since a server spells them in its own way.
func sameStatus(a, b bindingapi.Status) bool {
	return a.AffinityName == b.AffinityName && tree.Same(a.Conditions, b.Conditions) && slices.EqualFunc(a.AggregatedStatus, b.AggregatedStatus, func(a, b bindingapi.ClusterStatus) bool {
		first, second := cmp.Or(a.Status, &runtime.RawExtension{}), cmp.Or(b.Status, &runtime.RawExtension{})
		a.Status = nil
		b.Status = nil
		return a == b && tree.SameJSON(first.Raw, second.Raw)
	})
}

func conditions(b *bindingapi.ResourceBinding, r Report, missing []string) []metav1.Condition {
	all := b.Status.Conditions
	set := func(conditionType, message string, problem *model.Problem) {
		all = model.SetCondition(all, metav1.Condition{
			Type: conditionType, Message: message, ObservedGeneration: b.Generation, LastTransitionTime: metav1.NewTime(r.Now),
		}, problem)
	}
	scheduled, moves := r.Placement.Problem, moveNotes(r.Placement.Clusters)
	if scheduled != nil {
		scheduled = &model.Problem{Reason: scheduled.Reason, Message: scheduled.Message + moves}
	}
	set(bindingapi.Scheduled, placementNote(b, r)+moves, scheduled)
	var problem *model.Problem
	if len(r.Copies) == 0 {
		problem = &model.Problem{Reason: model.ReasonNotApplied, Message: "the object is placed on no cluster"}
	} else if len(missing) > 0 {
		problem = &model.Problem{Reason: model.ReasonNotApplied, Message: "not applied to " + strings.Join(missing, ", ")}
	}
	if i := slices.IndexFunc(r.Copies, func(c *model.Copy) bool { return c.Unrendered != nil }); i >= 0 {
		problem = &model.Problem{Reason: r.Copies[i].Unrendered.Reason, Message: problem.Message + ": " + r.Copies[i].Unrendered.Message}
	}
	if holds := holdNotes(r.Copies); holds != "" && problem.Reason == model.ReasonNotApplied {
		problem = &model.Problem{Reason: model.ReasonHeld, Message: problem.Message + holds}
	}
	set(bindingapi.FullyApplied, "applied to every cluster", problem)
	message, problem := health(r.Statuses)
	if problem == nil && r.Placement.Problem != nil {
		problem = &model.Problem{Reason: model.ReasonHealthUnknown, Message: message + "; the placement is not met"}
	}
	set(bindingapi.Healthy, message, problem)
	return all
}

// shownHealth keeps the word Unhealthy for failures. Tools that read a binding take it for one.
func shownHealth(c model.CopyStatus) string {
	if c.Health == workapi.Unhealthy && c.State != rules.ReasonFailed {
		return workapi.Unknown
	}
	return c.Health
}

// healthReasons are the words for a copy, the worst first, with the condition's reason if that is the worst that there is.
var healthReasons = []struct{ word, reason string }{
	{"unhealthy", model.ReasonUnhealthy},
	{"paused", rules.ReasonPaused},
	{"progressing", rules.ReasonProgressing},
	{"unknown", model.ReasonHealthUnknown},
	{"healthy", ""},
}

// health lists the clusters by their copy's health, the worst first. It is what kubectl get shows of a binding.
func health(copies []model.CopyStatus) (message string, problem *model.Problem) {
	if len(copies) == 0 {
		return "", &model.Problem{Reason: model.ReasonHealthUnknown, Message: "in no cluster"}
	}
	byWord := map[string][]string{}
	for _, c := range copies {
		byWord[c.Word()] = append(byWord[c.Word()], c.Cluster+details(c))
	}
	var parts []string
	reason := ""
	for _, h := range healthReasons {
		if clusters := byWord[h.word]; clusters != nil {
			parts = append(parts, h.word+" in "+strings.Join(clusters, ", "))
			reason = cmp.Or(reason, h.reason)
		}
	}
	message = strings.Join(parts, "; ")
	if reason == "" {
		return message, nil
	}
	return "", &model.Problem{Reason: reason, Message: message}
}

// details says of a copy that is not healthy how much of it serves, and what the rules have to tell.
func details(c model.CopyStatus) string {
	var parts []string
	if c.Serving > 0 {
		parts = append(parts, fmt.Sprintf("%d of %d serving", c.Serving, *c.Replicas))
	}
	if c.Message != "" {
		parts = append(parts, c.Message)
	}
	if c.Pod != nil {
		parts = append(parts, c.Pod.String())
	}
	if c.Health != workapi.Unhealthy || parts == nil {
		return ""
	}
	return " (" + strings.Join(parts, ": ") + ")"
}

// placementNote says where the clusters are not what the holder's placement would suggest.
func placementNote(b *bindingapi.ResourceBinding, r Report) string {
	if b.Spec.Placement == nil && b.Spec.RequiredBy != nil {
		return "placed with the objects that need it"
	}
	if r.Holder == nil {
		return "no policy claims the object, so its Works are frozen"
	}
	notes := []string{"placed"}
	if affinity := r.Placement.Notes.Affinity; affinity != "" {
		notes[0] += " by the affinity " + affinity
	}
	if r.Waits {
		notes = append(notes, fmt.Sprintf("changes of %s wait to be activated", r.Holder))
	}
	if r.Placement.Pinned != nil {
		return strings.Join(append(notes, pinNotes(r.Placement)...), "; ")
	}
	for _, c := range r.Placement.Clusters {
		if c.Presence == model.Stays && !c.Selected {
			notes = append(notes, fmt.Sprintf("stays on %s, which is no longer selected (evict: %s)", c.Name, c.Evict))
		} else if c.Presence == model.Stays {
			notes = append(notes, fmt.Sprintf("stays on %s, although %s (evict: %s)%s", c.Name, c.Obstacle(), c.Evict, c.Until()))
		}
	}
	return strings.Join(slices.Concat(notes, denialNotes(r.Placement.Clusters), r.Placement.Warnings), "; ")
}

// denialNotes names the selected clusters that a rule with a message keeps the object from. A tenant cannot ask the rules.
func denialNotes(clusters []model.ClusterTrace) []string {
	denied := slicesx.Filter(clusters, func(c model.ClusterTrace) bool {
		isDenied := c.Place != nil && c.Place.Denied != nil && c.Place.Message != ""
		return isDenied && c.Selected && !c.Present()
	})
	if len(denied) == 0 {
		return nil
	}
	names := slicesx.Map(denied, func(c model.ClusterTrace) string { return c.Name })
	return []string{fmt.Sprintf("not sent to %s (place in %s: %s)", model.SomeOf(names), names[0], denied[0].Place)}
}

// pinNotes names the clusters that go without an object which has to stay where it is.
func pinNotes(placement schedule.Result) []string {
	passedOver := model.PassedOver(placement.Clusters)
	if passedOver == nil {
		return nil
	}
	return []string{fmt.Sprintf("not sent to %s (schedule: %s)", model.SomeOf(passedOver), placement.Pinned)}
}

// holdNotes says who waits for whom. Clusters that wait for the same are named together.
func holdNotes(copies []*model.Copy) (notes string) {
	var waits []string
	waiting := map[string][]string{}
	for _, c := range copies {
		hold := c.Hold()
		if hold == nil {
			continue
		}
		if waiting[hold.Message] == nil {
			waits = append(waits, hold.Message)
		}
		waiting[hold.Message] = append(waiting[hold.Message], c.Name())
	}
	for _, wait := range waits {
		notes += fmt.Sprintf("; in %s, %s", strings.Join(waiting[wait], ", "), wait)
	}
	return notes
}

func moveNotes(clusters []model.ClusterTrace) string {
	var notes strings.Builder
	for _, c := range clusters {
		if c.Presence == model.Stays && c.Evict == nil && c.Unconfirmed != nil {
			fmt.Fprintf(&notes, "; the eviction from %s waits for %s", c.Name, doubt.WaitsFor(c.Unconfirmed))
		}
		if c.ShrinkWaitsFor != "" {
			fmt.Fprintf(&notes, "; %s keeps its replicas, and waits for %s (shrink: %s)", c.Name, c.ShrinkWaitsFor, c.Shrink)
		}
		if c.WaitsFor != "" {
			fmt.Fprintf(&notes, "; the copy that is leaving %s waits for %s (purge: %s)", c.Name, c.WaitsFor, c.Purge)
		}
	}
	return notes.String()
}
