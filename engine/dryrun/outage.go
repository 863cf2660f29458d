package dryrun

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/slicesx"
)

// Outages lets clusters of a settled world fail, each time in a copy of it. It is safe for concurrent use.
// Only the templates that an outage touches are planned, so that one costs far less than [World.Settle].
type Outages struct {
	world *World
	// placedIn has the templates by cluster, and meeting by the needs that they meet.
	placedIn map[string][]model.Ref
	meeting  map[model.Need][]model.Ref
}

// Outages returns those of a world, which must not change afterwards.
func (w *World) Outages() *Outages {
	// These are made on demand, which must not happen in several outages at once.
	w.Ledger()
	w.Room()
	o := &Outages{world: w, placedIn: map[string][]model.Ref{}, meeting: map[model.Need][]model.Ref{}}
	for _, ref := range w.Subjects() {
		for _, cluster := range w.clustersOf(ref) {
			o.placedIn[cluster] = append(o.placedIn[cluster], ref)
		}
		if template := w.objects[Hub][ref]; template != nil {
			for _, need := range model.NeedsMetBy(template) {
				o.meeting[need] = append(o.meeting[need], ref)
			}
		}
	}
	return o
}

// Aftermath is a world in which some clusters have stayed down until nothing more would leave them.
type Aftermath struct {
	World *World
	// Plans has the last plan of each template that the outage has touched. That of one which stays where it is may have only its placement.
	Plans map[model.Ref]Planned
	// Left has, for those that are no longer placed in any of the clusters, how long that took from when they were found to be down.
	Left map[model.Ref]time.Duration
	// Overfilled has the clusters that a template was given although there was no room for what it added.
	Overfilled map[model.Ref][]string
}

// outage is an aftermath in the making.
type outage struct {
	*Outages
	Aftermath
	failed sets.Set[string]
	began  time.Time

	// waiting are the templates that have yet to be planned at the present time. The plans of those that are held wait for their application.
	waiting, held sets.Set[model.Ref]
	// due is when the timer of a template runs out that is still in a cluster that is down.
	due map[model.Ref]time.Time
	// timers counts those that have. A rule can keep setting them, so after enough a template is taken to stay.
	timers map[model.Ref]int
}

// Of returns what follows if the clusters fail now. Those that are down already stay so, and what is in them moves too.
func (o *Outages) Of(clusters []string) (Aftermath, error) {
	out := o.begin(clusters)
	for {
		if err := out.settleWaiting(); err != nil {
			return Aftermath{}, err
		}
		if len(out.due) == 0 {
			return out.Aftermath, nil
		}
		out.awaitTimers()
	}
}

func (o *Outages) begin(clusters []string) *outage {
	w := o.world.fork()
	w.apps.settling = true
	w.tick()
	for _, name := range clusters {
		w.markDown(name)
	}
	out := &outage{
		Outages:   o,
		Aftermath: Aftermath{World: w, Plans: map[model.Ref]Planned{}, Left: map[model.Ref]time.Duration{}, Overfilled: map[model.Ref][]string{}},
		failed:    sets.New(clusters...),
		began:     w.now,
		waiting:   sets.New[model.Ref](),
		held:      sets.New[model.Ref](),
		due:       map[model.Ref]time.Time{},
		timers:    map[model.Ref]int{},
	}
	for _, cluster := range slicesx.Filter(w.Clusters(), w.isDown) {
		out.waiting.Insert(o.placedIn[cluster]...)
	}
	for ref := range out.waiting {
		out.glance(ref)
	}
	return out
}

// markDown does what the controller does after the probes have failed. A cluster that is down keeps the time since when.
func (w *World) markDown(name string) {
	cluster := w.Cluster(name).Object().DeepCopy()
	down := metav1.Condition{Type: clusterapi.Ready, Status: metav1.ConditionFalse, LastTransitionTime: metav1.NewTime(w.now)}
	meta.SetStatusCondition(&cluster.Status.Conditions, down)
	w.putCluster(cluster)
}

func (w *World) isDown(name string) bool { return w.Cluster(name) != nil && !w.Cluster(name).Ready() }

// glance ends the wait of a template that the outage does not move at once, which is true of most. A whole plan would only write statuses.
func (o *outage) glance(ref model.Ref) {
	w := o.World
	state := w.State(ref)
	state.Applications = w.Ledger()
	state.Room = w.Room()
	plan, err := w.engine.Place(state)
	if err != nil {
		return
	}
	bound := model.Targets(w.Targets(ref))
	isAstir := func(c model.ClusterTrace) bool {
		was := bound[c.Name]
		if was == nil {
			return c.Present()
		}
		return c.Stranded || !c.Present() || was.Replicas != ptr.Deref(c.Replicas, 0)
	}
	if !slices.ContainsFunc(plan.Trace.Clusters, isAstir) {
		o.waiting.Delete(ref)
		o.note(ref, Planned{State: state, Plan: plan})
	}
}

// settleWaiting goes on until no template waits, while no time passes.
func (o *outage) settleWaiting() error {
	for round := 0; o.waiting.Len() > 0; round++ {
		refs := slices.SortedFunc(maps.Keys(o.waiting), model.Ref.Compare)
		if round == maxRounds {
			return notConverging(refs[0])
		}
		for _, ref := range refs {
			if err := o.settle(ref); err != nil {
				return err
			}
		}
	}
	return nil
}

func notConverging(ref model.Ref) error {
	return fmt.Errorf("%s did not converge in %d rounds; this is a bug in Tenure", ref, maxRounds)
}

// settle plans a template, if it still waits, and the rest of its application. So one application takes its room before the next.
func (o *outage) settle(first model.Ref) error {
	if !o.waiting.Has(first) {
		return nil
	}
	turns := map[model.Ref]int{}
	for queue := []model.Ref{first}; o.mayMatter(queue); {
		ref := queue[0]
		queue = queue[1:]
		turns[ref]++
		if turns[ref] > maxRounds+3*len(o.World.clusters) {
			return notConverging(ref)
		}
		for _, next := range o.turn(ref) {
			if !slices.Contains(queue, next) {
				queue = append(queue, next)
			}
		}
	}
	account := o.World.Room()
	for ref := range turns {
		if plan := o.Plans[ref].Plan; plan != nil && plan.Trace.Application != nil {
			account.EndPromise(*plan.Trace.Application)
		}
	}
	o.waiting.Insert(account.Wake(o.World.now)...)
	return nil
}

// mayMatter is false once the queue has only templates whose further plans would write nothing but statuses.
func (o *outage) mayMatter(queue []model.Ref) bool {
	return slices.ContainsFunc(queue, func(ref model.Ref) bool { return o.held.Len() > 0 || o.waiting.Has(ref) || !o.hasMoved(ref) })
}

// hasMoved reports whether a template has left the clusters that are down, and no others, and is where the rest of its application has gone.
func (o *outage) hasMoved(ref model.Ref) bool {
	w, plan := o.World, o.Plans[ref].Plan
	if plan == nil || plan.Trace.Application == nil || plan.Trace.Dependants != nil {
		return false
	}
	own := plan.Report.Member(*plan.Trace.Application)
	leavesReady := func(c model.CopyStatus) bool { return c.Leaving && !w.isDown(c.Cluster) }
	if own == nil || slices.ContainsFunc(plan.Trace.Copies, leavesReady) {
		return false
	}
	for other, part := range w.Ledger().Parts(own.Application) {
		if part.Choice.Round > own.Choice.Round || slices.ContainsFunc(w.clustersOf(other), w.isDown) {
			return false
		}
	}
	return slices.ContainsFunc(plan.Trace.Clusters, func(c model.ClusterTrace) bool { return c.Presence == model.Evicted })
}

// turn plans a template once, carries that out, and returns the parts of its applications that may have to follow.
func (o *outage) turn(ref model.Ref) (next []model.Ref) {
	w := o.World
	o.waiting.Delete(ref)
	planned, outcome := w.report(ref)
	for _, app := range outcome.Stirred {
		woken, _ := w.Ledger().Wake(app, w.now)
		next = append(next, woken...)
	}
	switch {
	case outcome.Retry:
		return append(next, ref)
	case outcome.Wait && planned.Plan != nil:
		o.held.Insert(ref)
		return next
	}
	o.held.Delete(ref)
	if planned.Plan != nil {
		o.Overfilled[ref] = append(o.Overfilled[ref], w.overfilledBy(ref, planned.Plan)...)
		if w.carryOut(ref, planned) {
			next = append(next, ref)
		}
	}
	o.note(ref, planned)
	for need := range w.needs.changed {
		o.waiting.Insert(o.meeting[need]...)
	}
	w.needs.changed.Clear()
	return next
}

// carryOut makes a plan's writes, and has the members that are up act on the Works that have changed. It reports whether there was anything to do.
func (w *World) carryOut(ref model.Ref, planned Planned) bool {
	a, clusters := &Account{Ref: ref}, model.Traces(planned.Plan.Trace.Clusters)
	w.writeAll(a, slicesx.Filter(planned.Plan.Writes, func(write model.Write) bool { return !refused(clusters, write) }))
	if a.Writes == 0 {
		return false
	}
	for _, work := range w.works.of(ref) {
		changed := model.Answer(work) == nil || work.DeletionTimestamp != nil
		if changed && !w.isDown(model.ClusterOf(work)) {
			w.settleWork(a, work)
		}
	}
	return true
}

// note keeps a plan that has been carried out, and its timer.
func (o *outage) note(ref model.Ref, planned Planned) {
	w := o.World
	o.Plans[ref] = planned
	in := w.clustersOf(ref)
	if _, known := o.Left[ref]; !known && !o.failed.HasAny(in...) {
		o.Left[ref] = w.now.Sub(o.began)
	}
	delete(o.due, ref)
	hasTimer := planned.Plan != nil && !planned.Plan.Again.IsZero()
	if hasTimer && slices.ContainsFunc(in, w.isDown) && o.timers[ref] < maxRounds {
		o.due[ref] = planned.Plan.Again
	}
}

// awaitTimers moves the clock to the next timer. The templates whose timer that is then wait for a plan.
func (o *outage) awaitTimers() {
	o.World.advanceTo(slices.MinFunc(slices.Collect(maps.Values(o.due)), time.Time.Compare))
	for ref, due := range o.due {
		if !due.After(o.World.now) {
			o.waiting.Insert(ref)
			delete(o.due, ref)
			o.timers[ref]++
		}
	}
}
