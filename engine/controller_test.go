package engine_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/application"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/engine/room"
)

// quiet is long, as each of a user's writes takes a second.
const quiet = 30 * time.Second

// controller settles a fleet as the real one does, and as the dry run does not: it keeps one ledger, waits for
// more edits, plans only what an event or the ledger asks for, and goes in a random order. It also plays the members' pods.
type controller struct {
	// conflictIsDue has the next change of a Work fail, and with it the rest of that plan.
	conflictIsDue bool
	prunesHistory bool

	f      *fleet
	random *rand.Rand
	// broken reports whether a Deployment's pods fail to start in a member, as those with the image "bad" do everywhere.
	broken func(member, name string) bool
	// watch is called after each step of a member, and after each plan that writes.
	watch func()
	// probe, if set, writes a member's summary and reports whether that has changed. It is called some time after the member's pods may have.
	probe func(member string) bool
	// stalled is a member that makes no pods, and workers how many plans may be under way at once.
	stalled string
	workers int

	ledger *application.Ledger
	room   *room.Account
	queue  []task
	timers map[task]time.Time
	// seen has the hub's objects as the last event has shown them.
	seen map[model.Ref]object
}

// task is a plan of a template, a step of a member on its copy, a probe, or the waking of an application.
type task struct {
	template model.Ref
	member   string
	pods     bool
	probes   bool
	app      model.Application
}

// control has a controller settle the fleet from now on.
func (f *fleet) control(seed uint64) {
	f.controller = &controller{f: f, random: rand.New(rand.NewPCG(seed, 0)), broken: func(string, string) bool { return false }, watch: func() {}, workers: 2}
	f.controller.start()
}

// start forgets all that is not stored.
func (c *controller) start() {
	c.ledger = &application.Ledger{Quiet: quiet}
	c.room = &room.Account{Waits: model.DefaultWaits()}
	c.queue = nil
	c.timers = map[task]time.Time{}
	c.seen = nil
	if c.probe != nil {
		for _, member := range members {
			c.probe(member)
		}
	}
	var states []engine.State
	for _, ref := range c.f.world.Subjects() {
		state := c.f.world.State(ref)
		states = append(states, state)
		c.ledger.Expect(ref, application.Stored(state.Bindings, state.Works, func(name string) *bindingapi.ResourceBinding {
			if b := c.f.world.Get(hub, model.BindingRef(ref.Namespace, name)); b != nil {
				return typed[bindingapi.ResourceBinding](b)
			}
			return nil
		})...)
	}
	c.room.Await(c.f.now(), c.f.engine.TakeStoredRoom(c.room, states, c.f.now())...)
}

func (c *controller) add(t task) {
	if !slices.Contains(c.queue, t) {
		c.queue = append(c.queue, t)
	}
}

func (c *controller) stir(apps []model.Application) {
	for _, app := range apps {
		c.add(task{app: app})
	}
}

func (c *controller) hubObjects() map[model.Ref]object {
	all := map[model.Ref]object{}
	for _, o := range c.f.world.List(hub) {
		if o.GetKind() != workapi.Kind {
			all[model.RefOf(o)] = o
		}
	}
	return all
}

// notice acts on what users have changed.
func (c *controller) notice() {
	now := c.hubObjects()
	refs := slices.AppendSeq(slices.Collect(maps.Keys(now)), maps.Keys(c.seen))
	slices.SortFunc(refs, model.Ref.Compare)
	subjects := c.f.world.Subjects()
	for _, ref := range slices.Compact(refs) {
		before, after := c.seen[ref], now[ref]
		switch {
		case before != nil && after != nil && before.GetResourceVersion() == after.GetResourceVersion():
		case ref == record.Approvals:
			data, _, _ := unstructured.NestedStringMap(after.Object, "data")
			c.stir(c.ledger.Approve(record.ApprovalsIn(data)))
		case ref.Kind == "Cluster":
			c.addAll(subjects, ref.Name)
		case ref.Group == "policy.karmada.io":
			c.ledger.Touch(subjects...)
			c.addAll(subjects, "")
		case ref.Group == workapi.GroupVersion.Group:
			c.add(task{template: model.BindingSubject(typed[bindingapi.ResourceBinding](cmp.Or(after, before)))})
		case !ref.Reserved():
			c.ledger.Touch(ref)
			c.add(task{template: ref})
		}
	}
	c.seen = now
}

func (c *controller) addAll(templates []model.Ref, member string) {
	for _, ref := range templates {
		c.add(task{template: ref})
		c.add(task{template: ref, member: member})
	}
}

// run goes on until there is nothing to do for some time.
func (c *controller) run(d time.Duration) {
	c.f.t.Helper()
	until := c.f.now().Add(d)
	c.notice()
	for steps := 0; c.step() || c.offerRoom() || c.fire(until) || c.pass(until); steps++ {
		if steps > 2000+200*len(c.seen) {
			c.f.t.Fatalf("it does not come to rest; next are %v", c.queue)
		}
	}
	c.seen = c.hubObjects()
	for _, ref := range c.f.world.Subjects() {
		if c.ledger.Due(ref) {
			c.f.t.Fatalf("%s is left waiting", ref)
		}
	}
}

// offerRoom reports whether a template that waits for room is to be planned again.
func (c *controller) offerRoom() bool {
	c.addAll(c.room.Wake(c.f.now()), "")
	return len(c.queue) > 0
}

// pass puts the clock forward, and reports whether that has left something to do.
func (c *controller) pass(until time.Time) bool {
	c.f.world.SetTime(until)
	return c.offerRoom()
}

// begin takes only the first few steps.
func (c *controller) begin() {
	c.notice()
	for range c.random.IntN(20) {
		c.step()
	}
	c.seen = c.hubObjects()
}

// fire moves the clock to the next timer, and reports whether there is one.
func (c *controller) fire(until time.Time) bool {
	tasks := slices.SortedFunc(maps.Keys(c.timers), func(a, b task) int {
		return cmp.Or(c.timers[a].Compare(c.timers[b]), a.template.Compare(b.template), a.app.Compare(b.app))
	})
	if len(tasks) == 0 || c.timers[tasks[0]].After(until) {
		return false
	}
	if next := c.timers[tasks[0]]; next.After(c.f.now()) {
		c.f.world.SetTime(next.Add(time.Second - 1))
	}
	for _, t := range tasks {
		if !c.timers[t].After(c.f.now()) {
			delete(c.timers, t)
			c.add(t)
		}
	}
	return true
}

func (c *controller) take(i int) task {
	t := c.queue[i]
	c.queue = slices.Delete(c.queue, i, i+1)
	return t
}

// step reports whether there was a task.
func (c *controller) step() bool {
	if len(c.queue) == 0 {
		return false
	}
	switch t := c.take(c.random.IntN(len(c.queue))); {
	case t.app.Name != "":
		c.wake(t)
	case t.probes:
		c.runProbe(t.member)
	case t.pods:
		c.runPods(t.template, t.member)
	case t.member != "":
		c.deliver(t.template, t.member)
	default:
		c.plan(t.template, c.random.IntN(3) == 0)
	}
	return true
}

func (c *controller) runProbe(member string) {
	now := c.f.now()
	if c.probe(member) {
		c.addAll(c.f.world.Subjects(), "")
	}
	c.f.world.SetTime(now)
}

func (c *controller) wake(t task) {
	woken, again := c.ledger.Wake(t.app, c.f.now())
	c.addAll(woken, "")
	if again > 0 {
		c.timers[t] = c.f.now().Add(again)
	}
}

// plan lets other workers come in between a plan and its report, if it is overtaken.
func (c *controller) plan(ref model.Ref, overtaken bool) {
	ticket := c.ledger.Ticket()
	state := c.f.world.State(ref)
	state.Applications = c.ledger
	state.Room = c.room
	state.KeepsHistory = true
	state.HistoryOnlyInMetadata = c.prunesHistory
	plan, err := c.f.engine.Plan(state)
	if !c.f.mayFail {
		c.f.check(err)
	}
	if err != nil {
		c.stir(engine.Commit(c.ledger, c.room, ref, nil, ticket, c.f.now()).Stirred)
		return
	}
	if failures := plan.Trace.Failures; len(failures) > 0 && !c.f.mayFail {
		c.f.t.Fatal(failures)
	}
	for range c.workers - 1 {
		other := slices.IndexFunc(c.queue, func(t task) bool { return t == task{template: t.template} && t.template != ref })
		if overtaken && other >= 0 {
			c.plan(c.take(other).template, false)
		}
	}

	outcome := engine.Commit(c.ledger, c.room, ref, plan, ticket, c.f.now())
	c.stir(outcome.Stirred)
	if outcome.Moved {
		c.addNeeds(state.Works)
	}
	if outcome.Retry {
		c.add(task{template: ref})
	}
	if outcome.Retry || outcome.Wait {
		return
	}
	if !plan.Again.IsZero() {
		c.timers[task{template: ref}] = plan.Again
	}
	c.write(ref, plan.Writes)
}

func (c *controller) write(ref model.Ref, writes []model.Write) {
	if len(writes) == 0 {
		return
	}
	patchesWork := func(w model.Write) bool {
		_, isWork := w.After.(*workapi.Work)
		return isWork && w.Verb == model.Patch
	}
	if i := slices.IndexFunc(writes, patchesWork); i >= 0 && c.conflictIsDue {
		c.conflictIsDue = false
		writes = writes[:i]
	}
	c.f.world.Write(ref, writes)
	c.add(task{template: ref})
	for _, write := range writes {
		for _, o := range []model.Object{write.Before, write.After} {
			if w, isWork := o.(*workapi.Work); isWork && w != nil {
				c.add(task{template: ref, member: model.ClusterOf(w)})
				c.addNeeds([]*workapi.Work{w})
			}
		}
	}
	c.watch()
}

func (c *controller) addNeeds(works []*workapi.Work) {
	for _, w := range works {
		for _, need := range record.NeedsOf(w).Objects {
			c.add(task{template: need.Ref})
		}
	}
}

func (c *controller) deliver(ref model.Ref, member string) {
	works := c.f.world.State(ref).Works
	if c.f.world.Deliver(ref, member) {
		c.addAll([]model.Ref{ref}, member)
		c.addNeeds(works)
	}
	if ref.Kind == "Deployment" {
		c.add(task{template: ref, member: member, pods: true})
	}
	c.watch()
}

// runPods has a Deployment report on its latest generation, once.
func (c *controller) runPods(ref model.Ref, member string) {
	f, id := c.f, "Deployment "+ref.Namespace+"/"+ref.Name
	if c.probe != nil {
		c.add(task{member: member, probes: true})
	}
	live := f.world.Get(member, ref)
	if live == nil || member == c.stalled || f.value(member, id, "status.observedGeneration") == fmt.Sprint(live.GetGeneration()) {
		return
	}
	replicas, found, _ := unstructured.NestedInt64(live.Object, "spec", "replicas")
	if !found {
		replicas = 1
	}
	available := replicas
	if f.value(member, id, imagePath) == "bad" || c.broken(member, ref.Name) {
		available = 0
	}
	now := f.now()
	f.check(f.world.Patch(member, obj(id, fmt.Sprintf("metadata: {generation: %d}, status: {observedGeneration: %[1]d, replicas: %d, "+
		"updatedReplicas: %[2]d, readyReplicas: %d, availableReplicas: %[3]d}", max(live.GetGeneration(), 1), replicas, available)), "controller"))
	f.world.SetTime(now)
	c.add(task{template: ref, member: member})
	c.watch()
}

// mendCache lets its pods start in a member where it was broken.
func (f *fleet) mendCache(member string) {
	f.controller.broken = func(string, string) bool { return false }
	if f.world.Get(member, refOf(cache)) != nil {
		f.check(f.world.Patch(member, obj(cache, "status: {observedGeneration: 0}"), "controller"))
	}
	f.controller.add(task{template: refOf(cache), member: member, pods: true})
	f.settle()
}

// breaks keeps the pods of one Deployment from starting in a member.
func (f *fleet) breaks(member, id string) {
	f.controller.broken = func(in, name string) bool { return in == member && name == refOf(id).Name }
}
