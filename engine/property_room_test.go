package engine_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"

	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/room"
)

// shareOf returns the replicas that a template's binding has in a member.
func (f *fleet) shareOf(template model.Ref, member string) int32 {
	for _, b := range f.world.State(template).Bindings {
		if target := model.Target(b.Spec.Clusters, member); target != nil {
			return target.Replicas
		}
	}
	return 0
}

// crowd is a fleet with little room, and applications whose replicas take one CPU each. Its members' summaries lag behind their pods.
type crowd struct {
	*fleet
	// cpus are what each member has, and foreign what its own pods take of that.
	cpus, foreign map[string]int
	apps          map[string]*tenant
	made          int
}

// tenant is one application.
type tenant struct {
	parts    []string
	replicas int
	divided  bool
	// early is set if a restart has had it placed before all its parts were known. The others join it, room or not.
	early bool
	// in are the members that it has been seen to go to.
	in map[string]bool
}

func newCrowd(f *fleet) *crowd {
	c := &crowd{fleet: f, cpus: map[string]int{}, foreign: map[string]int{}, apps: map[string]*tenant{}}
	for _, member := range members {
		c.foreign[member] = f.controller.random.IntN(4)
		c.cpus[member] = c.foreign[member] + 2 + f.controller.random.IntN(8)
		f.apply(withCPUs(member, c.cpus[member]))
		c.probe(member)
	}
	f.controller.probe = c.probe
	f.controller.workers = 8
	f.controller.stalled = f.draw("", "a", "a", "b", "c")
	f.controller.watch = c.wantNoneOverfull
	f.settle()
	return c
}

func (c *crowd) isUp(member string) bool { return c.world.Cluster(member).Ready() }

// probe counts the pods that the member has made, once their Works have reported. A restart between the two would count them twice for a while.
func (c *crowd) probe(member string) (changed bool) {
	used := c.foreign[member]
	for _, o := range c.world.List(member) {
		made, _ := strconv.Atoi(c.value(member, o.GetKind()+" "+o.GetName(), "status.replicas"))
		if made > 0 && c.isUp(member) && c.world.Deliver(model.RefOf(o), member) {
			c.controller.addAll([]model.Ref{model.RefOf(o)}, member)
		}
		used += made
	}
	changed = c.value(hub, "Cluster "+member, "status.resourceSummary.allocated.cpu") != fmt.Sprint(used)
	c.check(c.world.Patch(hub, withSummary(member, fmt.Sprintf("allocated: {cpu: %d}", used)), "tenure"))
	return changed
}

func (c *crowd) add() {
	const oneByOne = "clusterAffinities: [{affinityName: one, clusterNames: [a]}, {affinityName: two, clusterNames: [b]}, {affinityName: three, clusterNames: [c]}]"
	c.made++
	name := fmt.Sprint("app", c.made)
	choice := c.draw("", spreading("cluster 1 1"), oneByOne)
	sharing := c.draw("", "", dynamically, packed)
	if choice == "" {
		sharing = c.draw(dynamically, packed)
	}
	app := &tenant{divided: sharing != "", in: map[string]bool{}}
	label := "app.kubernetes.io/instance: " + name
	objects := []object{policy(name, selecting("Deployment", "labelSelector: {matchLabels: {"+label+"}}"), onOutage, placedBy(choice, sharing))}
	for i := range 1 + c.controller.random.IntN(2) {
		id, replicas := fmt.Sprintf("Deployment %s-%d", name, i), 1+c.controller.random.IntN(2)
		app.parts = append(app.parts, id)
		app.replicas += replicas
		objects = append(objects, deployment(id, replicas, "labels: {"+label+"}"))
	}
	c.t.Logf("%s has %d replicas in %d parts", name, app.replicas, len(app.parts))
	c.apps[name] = app
	c.apply(objects...)
}

func (c *crowd) remove(name string) {
	c.delete(hub, c.apps[name].parts...)
	delete(c.apps, name)
}

func (c *crowd) replicasIn(app *tenant, member string) (sum int) {
	for _, id := range app.parts {
		sum += int(c.shareOf(refOf(id), member))
	}
	return sum
}

// leavingFrom counts the replicas that run on until others have replaced them.
func (c *crowd) leavingFrom(app *tenant, member string) (sum int) {
	for _, id := range app.parts {
		if c.shareOf(refOf(id), member) == 0 {
			made, _ := strconv.Atoi(c.value(member, id, "status.replicas"))
			sum += made
		}
	}
	return sum
}

// left is the truth about a member's room. An undivided application takes all of its own as soon as one part is bound.
func (c *crowd) left(member string) int {
	left := c.cpus[member] - c.foreign[member]
	for _, app := range c.apps {
		bound := c.replicasIn(app, member)
		if bound > 0 && !app.divided && !app.early {
			bound = app.replicas
		}
		left -= bound + c.leavingFrom(app, member)
	}
	return left
}

// wantNoneOverfull looks at each application when it first goes to a member.
func (c *crowd) wantNoneOverfull() {
	for name, app := range c.apps {
		for _, member := range members {
			was := app.in[member]
			app.in[member] = c.replicasIn(app, member) > 0
			if was || !app.in[member] {
				continue
			}
			c.t.Logf("%s goes to %s, which has %d left", name, member, c.left(member))
			app.early = app.early || slices.ContainsFunc(app.parts, func(id string) bool { return c.world.State(refOf(id)).Bindings == nil })
			if c.left(member) >= 0 || app.early && !app.divided {
				continue
			}
			if app.divided {
				c.t.Fatalf("the divided %s went to %s, which is now short of %d", name, member, -c.left(member))
			}
			for _, other := range members {
				if c.isUp(other) && c.left(other) >= app.replicas+c.promised() {
					c.t.Fatalf("%s went to %s, which is now short of %d, while %s has %d", name, member, -c.left(member), other, c.left(other))
				}
			}
		}
	}
}

// promised is the most that divided applications may be about to take, of which only some parts have moved yet.
func (c *crowd) promised() (sum int) {
	for _, app := range c.apps {
		bound := 0
		for _, member := range members {
			if c.isUp(member) {
				bound += c.replicasIn(app, member)
			}
		}
		if app.divided && bound > 0 {
			sum += app.replicas - bound
		}
	}
	return sum
}

// wantAllRoomKnown is for a fleet at rest.
func (c *crowd) wantAllRoomKnown() {
	c.t.Helper()
	view := c.controller.room.View(refOf("Deployment other"), model.Application{Name: "other"}, nil)
	most := 0
	for _, member := range members {
		if !c.isUp(member) {
			continue
		}
		left := c.left(member)
		if got := view.Fits(c.world.Cluster(member), room.Need{Each: model.Load{{Resource: "cpu"}: 1000}}); int(got) != left {
			c.t.Fatalf("%s has room for %d, and the account says %d", member, left, got)
		}
		most = max(most, left)
	}
	for name, app := range c.apps {
		waits := func(id string) bool {
			return c.value(hub, "ResourceBinding "+refOf(id).BindingName(), scheduledReason) == model.ReasonUnschedulable
		}
		if app.replicas <= most && !slices.ContainsFunc(app.parts, func(id string) bool { return !waits(id) }) {
			c.t.Fatalf("%s waits for room for %d, and there is some for %d", name, app.replicas, most)
		}
	}
}

func TestRoomIsGivenOnceAndGivenBackUnderAnyHistory(t *testing.T) {
	histories(t, 20, func(f *fleet) {
		c := newCrowd(f)
		burst := func() {
			for range 3 + f.controller.random.IntN(4) {
				c.add()
			}
		}
		steps := map[string]func(){
			"burst": burst,
			"room for what waits": func() {
				for _, name := range slices.Sorted(maps.Keys(c.apps)) {
					if c.replicasIn(c.apps[name], f.controller.stalled) > 0 {
						c.remove(name)
					}
				}
			},
			"delete": func() {
				if names := slices.Sorted(maps.Keys(c.apps)); names != nil {
					c.remove(f.draw(names...))
				}
			},
			"outage": func() {
				f.down(f.draw(members...))
			},
		}
		for _, step := range []string{"burst", f.draw("delete", "outage"), "burst", f.draw("delete", "room for what waits")} {
			f.change(steps[step])
			f.wait(model.DefaultWaits().Restore) // An outage is tolerated for less.
			c.wantAllRoomKnown()
		}
		for _, name := range slices.Sorted(maps.Keys(c.apps)) {
			c.remove(name)
		}
		f.up(members...)
		c.wantAllRoomKnown()
	})
}
