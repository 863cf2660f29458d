package room

import (
	"maps"

	"tenure.dev/tenure/engine/model"
)

// View is the account as one plan sees it: as it was when the plan first asked. A nil one has only what the clusters report.
type View struct {
	account  *Account
	template model.Ref
	app      model.Application
	bound    map[string]int32

	books map[string]*book // nil until the plan asks
	// own is, by cluster, what was given to the template or its application, and is theirs to place again.
	own    map[string]model.Load
	freed  uint64
	spaces map[string]*space
}

// View returns one for a template whose binding has so many replicas in each cluster, counted as [Copy.Replicas] are. The account may be nil.
func (a *Account) View(template model.Ref, app model.Application, bound map[string]int32) *View {
	if a == nil {
		return nil
	}
	return &View{account: a, template: template, app: app, bound: bound}
}

// Fits returns how many more replicas fit into a cluster that reports its room, along with what is needed beside them.
// It is negative if too many are there already.
func (v *View) Fits(c *model.Cluster, need Need) int64 {
	if v == nil {
		return spaceOf(c).fits(need)
	}
	if v.books == nil {
		v.read()
	}
	name := c.Name()
	if v.spaces[name] == nil {
		v.spaces[name] = v.books[name].spaceIn(c, v.own[name])
	}
	return v.spaces[name].fits(need)
}

func (v *View) read() {
	a := v.account
	a.mu.Lock()
	defer a.mu.Unlock()
	v.books = map[string]*book{}
	maps.Copy(v.books, a.books)
	v.freed = a.freed
	v.spaces = map[string]*space{}
	v.own = map[string]model.Load{}
	for cluster, g := range a.grants[holder{app: v.app}] {
		v.own[cluster] = g.unshown()
	}
	// An earlier plan may have taken room, and not been carried out.
	for cluster, g := range a.grants[holder{template: v.template}] {
		if unbound := g.replicas - v.bound[cluster]; unbound > 0 {
			part := g.takes.Times(float64(unbound) / float64(g.replicas))
			v.own[cluster] = v.own[cluster].Plus(lesser(part, g.unshown()), 1)
		}
	}
}

func (v *View) wasRead() bool { return v != nil && v.books != nil }

// lesser returns the smaller amount of each request.
func lesser(a, b model.Load) model.Load { return a.Plus(a.Beyond(b), -1) }
