package room

import (
	"maps"
	"slices"
	"time"

	"tenure.dev/tenure/engine/model"
)

// Answer is what becomes of a claim.
type Answer int

// The answers. Only the first changes who has what.
const (
	Granted Answer = iota
	// Overtaken means that another plan has come in between. The template has to be planned again.
	Overtaken
	// Deferred means that others go first. [Account.Wake] will return the template.
	Deferred
)

// Consent is what the ledger of applications says of the plan that makes a claim.
type Consent struct {
	// Refused is set if the plan is out of date, and Provisional if another will follow before one is carried out.
	Refused, Provisional bool
	// Planned are applications of which no part has yet to be planned. They have taken what they need of their promise.
	Planned []model.Application
}

// Grant puts a template's claim in the place of its last one. If it is going to, it first asks for consent, and no other claim comes in between.
// That function may be nil.
func (a *Account) Grant(template model.Ref, claim Claim, now time.Time, ask func() Consent) Answer {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.isDeferred(template, claim) {
		set(&a.waiting, template, a.freed)
		return Deferred
	}
	if a.isOvertaken(template, claim) {
		return Overtaken
	}
	var consent Consent
	if ask != nil {
		consent = ask()
	}
	if consent.Refused {
		return Overtaken
	}

	a.replace(holder{template: template}, claim, now)
	for _, app := range consent.Planned {
		a.cancel(holder{app: app})
	}
	delete(a.waiting, template)
	if claim.Waits && claim.Seen.wasRead() {
		set(&a.waiting, template, claim.Seen.freed)
	}
	if a.awaited.Has(template) && !consent.Provisional {
		a.awaited.Delete(template)
		a.freed++
	}
	return Granted
}

func (a *Account) isDeferred(template model.Ref, claim Claim) bool {
	if len(a.awaited) == 0 || a.awaited.Has(template) || !claim.Seen.wasRead() {
		return false
	}
	return claim.Promised != nil || slices.ContainsFunc(claim.Copies, func(c Copy) bool { return c.Takes.Beyond(c.Took) != nil })
}

// isOvertaken reports whether a plan adds something to a cluster that has changed since the plan looked, and does not hold it now.
func (a *Account) isOvertaken(template model.Ref, claim Claim) bool {
	seen := claim.Seen
	if !seen.wasRead() {
		return false
	}
	promised := a.grants[holder{app: seen.app}]
	lost := func(c *model.Cluster, wanted, has model.Load) bool {
		b := a.books[c.Name()]
		if b == seen.books[c.Name()] || wanted.Beyond(has) == nil {
			return false
		}
		return b.spaceIn(c, has).fits(Need{Each: wanted}) < 1
	}
	for _, p := range claim.Promised {
		if lost(p.Cluster, p.Takes, promised[p.Cluster.Name()].unshown()) {
			return true
		}
	}
	return slices.ContainsFunc(claim.Copies, func(c Copy) bool {
		earlier, known := a.grants[holder{template: template}][c.Cluster.Name()]
		has := earlier.unshown().Plus(promised[c.Cluster.Name()].unshown(), 1)
		return lost(c.Cluster, earlier.after(c, known).unshown(), has)
	})
}

func (a *Account) replace(h holder, claim Claim, now time.Time) {
	if claim.Stopped {
		a.stop(h, now)
		return
	}
	var app holder
	if claim.Seen != nil {
		app.app = claim.Seen.app
	}
	if claim.Promised != nil {
		a.promise(app, claim.Promised, now)
	}
	left := maps.Clone(a.grants[h])
	for _, c := range claim.Copies {
		delete(left, c.Cluster.Name())
		a.grantCopy(h, app, c, now)
	}
	for cluster, g := range left {
		g.takes = lesser(g.takes, g.shown)
		a.put(h, cluster, g, nil)
	}
}

// after returns the grant that follows from a claim, given the earlier one if that is known.
func (g grant) after(c Copy, known bool) grant {
	switch {
	case !c.Changes:
		return g
	case known:
		return grant{takes: c.Takes, shown: g.shown, replicas: c.Replicas}
	}
	return grant{takes: c.Takes, shown: c.Took, replicas: c.Replicas}
}

func (a *Account) grantCopy(h, app holder, c Copy, now time.Time) {
	cluster := c.Cluster.Name()
	earlier, known := a.grants[h][cluster]
	if !known && !c.Changes {
		return
	}
	g := earlier.after(c, known)
	switch c.Progress {
	case Starting:
		g.due = model.Earliest(g.due, now.Add(a.Waits.PodsMade))
	case Started:
		g.due = model.Earliest(g.due, now.Add(a.Waits.PodsShown))
	}
	a.put(h, cluster, g, c.Cluster)
	if promised, has := a.grants[app][cluster]; has {
		promised.takes = promised.takes.Beyond(g.unshown().Beyond(earlier.unshown()))
		a.put(app, cluster, promised, nil)
	}
}

// promise keeps room for the parts of an application until each has been planned. The time limit is only a safeguard.
func (a *Account) promise(app holder, promised []Promise, now time.Time) {
	a.cancel(app)
	for _, p := range promised {
		a.put(app, p.Cluster.Name(), grant{takes: p.Takes, due: now.Add(a.Waits.PodsMade)}, p.Cluster)
	}
}

// stop sets a limit to grants of which no plan will tell.
func (a *Account) stop(h holder, now time.Time) {
	for cluster, g := range a.grants[h] {
		g.due = model.Earliest(g.due, now.Add(a.Waits.PodsMade))
		a.grants[h][cluster] = g
	}
}
