package preview

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"tenure.dev/tenure/engine/claim"
	"tenure.dev/tenure/engine/contents"
	"tenure.dev/tenure/engine/depends"
	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/engine/karmada/policyapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/room"
	"tenure.dev/tenure/engine/schedule"
	"tenure.dev/tenure/engine/slicesx"
	"tenure.dev/tenure/rules"
)

// Cause is why an application is stranded.
type Cause string

// The causes.
const (
	NoFailover     Cause = "no failover"
	NoOtherCluster Cause = "no other cluster"
	NoRoom         Cause = "no room"
	DataStays      Cause = "data stays behind"
	WouldNotRun    Cause = "would not run"
	HeldInPlace    Cause = "held in place"
	RuleFails      Cause = "a rule fails"
)

// Stranding says why an application does not come through a failure, and what would mend that.
type Stranding struct {
	Cause Cause `json:"cause"`
	// Object is the part that Detail is about.
	Object model.Ref `json:"object"`
	Detail string    `json:"detail"`
	// Remedy names no object, so that many applications can share it.
	Remedy string `json:"remedy"`
}

func (p struckPart) because(cause Cause, remedy, format string, args ...any) *Stranding {
	return &Stranding{Cause: cause, Object: p.ref, Detail: fmt.Sprintf(format, args...), Remedy: remedy}
}

// stranding returns nil if the part comes through.
func (p struckPart) stranding() *Stranding {
	switch {
	case p.planned.Failure != nil:
		return p.because(RuleFails, "Fix the rule. Nothing moves while it fails.", "%v", p.planned.Failure)
	case p.stuckIn() != nil:
		s, duplicates := p.whyStuck(p.trace.Cluster(p.stuckIn()[0])), p.upWith(p.replicas)
		if s.Cause == NoRoom || duplicates == nil {
			return s
		}
		return p.unlessItRunsIn(duplicates)
	case p.upWith(0) == nil:
		return p.withNowhereToGo()
	case p.wasLeaving():
		return p.unlessItRunsIn(p.upWith(0))
	}
	return p.afterMoving()
}

// unlessItRunsIn returns nil if nothing keeps the part from running in one of some clusters.
func (p struckPart) unlessItRunsIn(clusters []string) *Stranding {
	if slices.ContainsFunc(clusters, func(cluster string) bool { return p.whyNoStandIn(cluster) == "" }) {
		return nil
	}
	return p.because(WouldNotRun, mendThere, "it is also in %s, where %s", clusters[0], p.whyNoStandIn(clusters[0]))
}

// whyNoStandIn says why the copy that a cluster has already would not do the work of the failed ones.
func (p struckPart) whyNoStandIn(cluster string) string {
	if trouble := p.troubleIn(cluster); trouble != "" {
		return trouble
	}
	if missing, found := p.missingIn(cluster); found {
		return fmt.Sprintf("there is no %s", missing)
	}
	c := p.copyIn(cluster)
	switch {
	case slices.Contains(p.lacksRoom, cluster):
		return "not all of its pods fit"
	case p.replicas == 0 || c.Replicas == nil || c.Finished:
		return ""
	case *c.Replicas == 0:
		return "it has no replicas"
	case len(c.Status) > 0 && c.Serving == 0:
		return "none of its replicas serves"
	}
	return ""
}

// whyStuck says why the part stays in a cluster that has failed.
func (p struckPart) whyStuck(c model.ClusterTrace) *Stranding {
	const askExplain = "See tenure explain for the object, and change what holds it."
	terms := bindingOf(p.planned).Spec.Terms
	switch {
	case p.trace.Holder == nil:
		return p.because(NoFailover, "Select it with a policy that has spec.failover.cluster.", "no policy claims it")
	case c.Stranded && p.leavesGivenRoom(c.Name):
		return p.because(NoRoom, addRoom, "no cluster that may have it has room for %s%s", p.load(c.Name), p.unreported())
	case c.Stranded:
		return p.withNowhereToGo()
	case c.Evict != nil && c.Evict.Allowed != nil && c.Evict.Denied != nil:
		return p.because(HeldInPlace, "Narrow the rule, if the object is meant to move.", "evict is %s", c.Evict)
	case !failsOver(terms.Failover) && policyFailsOver(p.planned):
		return p.because(NoFailover, "Edit the object, so that its Lazy policy takes effect.", "the failover of %s has not reached it yet", p.trace.Holder)
	case !failsOver(terms.Failover):
		return p.because(NoFailover, "Add failover: {cluster: {}} to the policy's spec.", "%s has no spec.failover.cluster", p.trace.Holder)
	case p.trace.Pinned():
		return p.because(HeldInPlace, askExplain, "schedule is %s", p.trace.Schedule)
	case p.trace.Unscheduled != nil:
		return p.because(HeldInPlace, askExplain, "%s", p.trace.Unscheduled.Message)
	case schedule.BearsAnyOutage(terms.Placement):
		return p.because(NoFailover, "Give the toleration in the policy's clusterTolerations a tolerationSeconds.", "%s tolerates an outage for ever", p.trace.Holder)
	case !slices.ContainsFunc(p.trace.Clusters, isEligible):
		return p.withNowhereToGo()
	}
	return p.because(HeldInPlace, "Check the evict rules that you have replaced or disabled.", "no evict rule lets it leave %s", c.Name)
}

// The remedies that several findings share.
const (
	addRoom   = "Add capacity to the other clusters, or let the policy select more of them."
	mendThere = "Mend that in the other cluster, or have the policy select one in which it runs."
)

func failsOver(failover *policyapi.Failover) bool { return failover != nil && failover.Cluster != nil }

// policyFailsOver goes by the policy as it is now. The binding can be behind that.
func policyFailsOver(p dryrun.Planned) bool {
	holder := p.Plan.Trace.Holder
	return holder != nil && failsOver(claim.OnBehalfOf(*holder, p.State.Policies).Spec.Failover)
}

func isEligible(c model.ClusterTrace) bool { return c.Place.Yes() }

// load names what the part has in a cluster.
func (p struckPart) load(cluster string) string {
	switch n := slicesx.Find(p.before.Shares, func(s Share) bool { return s.Cluster == cluster }).Replicas; n {
	case 0:
		return "it"
	case 1:
		return "its replica in " + cluster
	default:
		return fmt.Sprintf("its %d replicas in %s", n, cluster)
	}
}

// unreported names an eligible cluster that says nothing of a resource which the part requests, as a Cluster in a file may not. It completes a sentence.
func (p struckPart) unreported() string {
	requests := p.World.Rules().RoomTakenBy(p.ref, p.planned.State.Template.Object)
	for _, c := range slicesx.Filter(p.trace.Clusters, isEligible) {
		cluster := p.World.Cluster(c.Name)
		if !room.Reported(cluster) {
			return fmt.Sprintf("; %s reports no capacity, and so is passed over", c.Name)
		}
		lacking := sets.New[string]()
		for request := range requests {
			if _, has := cluster.Object().Status.ResourceSummary.Allocatable[request.Resource]; !has && request.Resource != corev1.ResourcePods {
				lacking.Insert(string(request.Resource))
			}
		}
		if len(lacking) > 0 {
			return fmt.Sprintf("; %s reports no %s", c.Name, strings.Join(sets.List(lacking), " or "))
		}
	}
	return ""
}

// leavesGivenRoom plans the part once more, among clusters that report no capacity. Those all count as having room.
func (p struckPart) leavesGivenRoom(cluster string) bool {
	state := p.planned.State
	state.Clusters = p.roomy()
	plan, err := p.World.Rules().Place(state)
	return err == nil && plan.Trace.Cluster(cluster).Presence == model.Evicted
}

func (p struckPart) withNowhereToGo() *Stranding {
	if slices.ContainsFunc(p.trace.Clusters, isEligible) {
		return p.because(NoOtherCluster, "Loosen the policy's spreadConstraints, clusterAffinities or suspension, or join a cluster that meets them.",
			"its policy lets none of the clusters that are left take its place")
	}
	counts := map[string]int{}
	for _, c := range p.trace.Clusters {
		if !p.failed.Has(c.Name) {
			counts[c.Obstacle()]++
		}
	}
	if len(counts) == 0 {
		return p.because(NoOtherCluster, "Join a cluster that does not fail with the others.", "no cluster is left")
	}
	obstacles := slicesx.Map(slices.Sorted(maps.Keys(counts)), func(obstacle string) string { return fmt.Sprintf("%s (%d)", obstacle, counts[obstacle]) })
	return p.because(NoOtherCluster, "Let the policy select a cluster that does not fail with these, and that can take the object.",
		"it may go to none of the others: %s", strings.Join(obstacles, "; "))
}

// afterMoving says why a part that has left the failed clusters does not serve elsewhere, or returns nil.
func (p struckPart) afterMoving() *Stranding {
	gaining := p.gaining()
	for _, cluster := range gaining {
		if trouble := p.troubleIn(cluster); trouble != "" {
			return p.because(WouldNotRun, mendThere, "it goes to %s, where %s", cluster, trouble)
		}
		if slices.Contains(p.Overfilled[p.ref], cluster) {
			return p.because(NoRoom, addRoom, "it goes to %s, where not all of its pods fit%s", cluster, p.unreported())
		}
		if missing, found := p.missingIn(cluster); found {
			return p.because(WouldNotRun, "Set propagateDeps in the policy, or send what it needs to every cluster that it may go to.",
				"it goes to %s, which does not get %s", cluster, missing)
		}
	}
	if data := p.data(); data != "" && gaining != nil && !p.withoutData {
		return p.because(DataStays, "Replicate the data by other means. If starting empty will do, give --without-data.",
			"it starts empty in %s, without %s", model.SomeOf(gaining), data)
	}
	return nil
}

// troubleIn says what keeps the part from running in a cluster that is up. In a dry run any write
// to a member succeeds, so what a real member has said before the failure still counts.
func (p struckPart) troubleIn(cluster string) string {
	now := p.trace.Copy(cluster)
	if now.HeldHealth != "" && !p.before.placedIn(cluster) {
		return p.trace.Cluster(cluster).Hold()
	}
	return cmp.Or(troubleOf(p.copyIn(cluster)), troubleOf(now), refusalIn(p.World, p.ref, cluster))
}

// refusalIn goes by the Work, which may have answered since the template's last plan.
func refusalIn(w *dryrun.World, template model.Ref, cluster string) string {
	work := byCluster(w.Works(template))[cluster]
	if work == nil {
		return ""
	}
	answer := model.Answer(work)
	if answer == nil || answer.Status == metav1.ConditionTrue {
		return ""
	}
	return troubleOf(model.CopyStatus{Problem: &model.Problem{Reason: answer.Reason, Message: answer.Message}})
}

// troubleOf is empty for a copy that works, is on its way to that, or runs an earlier version.
func troubleOf(c model.CopyStatus) string {
	passing := []string{model.ReasonNotApplied, model.ReasonHealthUnknown, model.ReasonHeld}
	switch {
	case c.Problem != nil && !slices.Contains(passing, c.Problem.Reason):
		return "it is not applied: " + c.Problem.Message
	case c.State == rules.ReasonFailed && !c.Finished:
		return "its copy has failed" + model.Detail(c.Message)
	}
	return ""
}

// missingIn returns an object that the part needs, that Tenure has sent to a failed cluster, and that it does not send to this one.
func (p struckPart) missingIn(cluster string) (_ model.Ref, found bool) {
	work := byCluster(p.World.Works(p.ref))[cluster]
	if work == nil {
		return model.Ref{}, false
	}
	manifest, err := model.Manifest(work)
	if err != nil {
		return model.Ref{}, false
	}
	// A depends rule that fails holds up no copy without propagateDeps. With that, the copy's trouble has told of it.
	ev := p.World.Rules().Program().For(p.ref, claim.View(p.planned.State.Template.Object)).At(p.World.Now(), nil)
	for _, need := range depends.Find(ev, manifest.Object, p.World.Cluster(cluster)) {
		wasSent := p.failed.HasAny(slicesx.Map(p.base.world.Works(need.Ref), model.ClusterOf)...)
		if need.Label == "" && wasSent && byCluster(p.World.Works(need.Ref))[cluster] == nil {
			return need.Ref, true
		}
	}
	return model.Ref{}, false
}

// data names what the part has stored in the failed clusters, or is empty.
func (p struckPart) data() string {
	for _, cluster := range p.lost(p.placedPart, p.before) {
		switch c := p.copyIn(cluster); {
		case len(c.Data) > 0:
			names := slicesx.Map(c.Data, func(d model.Data) string { return d.Kind + " " + d.Name })
			return "the data of " + strings.Join(names, ", ") + " in " + cluster
		case contents.MakesClaims(p.planned.State.Template.Object):
			return "the data of its volumeClaimTemplates in " + cluster
		case c.DataUnknown:
			return "any data that it has in " + cluster + ", whose claims, volumes or pods cannot be listed"
		}
	}
	return ""
}
