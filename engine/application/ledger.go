package application

import (
	"maps"
	"slices"
	"sync"
	"time"

	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
)

// Ledger has the parts of all applications, as the last plan of each template has left them. It is safe for concurrent use.
//
// Whoever carries plans out takes a [Ledger.Ticket] before reading a template's state, and calls [Ledger.Record] before making the writes.
// When an application is stirred, they call [Ledger.Wake], and plan the templates that it returns.
type Ledger struct {
	// Quiet is how long an application must go without an edit to be settled.
	Quiet time.Duration
	// Pace is the least time between two wakings of an application, for each of its parts.
	Pace time.Duration
	// ApprovesAll has every version count as approved, for a look at how a change ends.
	ApprovesAll bool

	mu        sync.Mutex
	clock     Ticket
	accounts  map[model.Application]*account
	templates map[model.Ref][]model.Application
	approvals map[model.Application][]model.Approval
}

// Ticket orders plans and the events that outdate them.
type Ticket int64

// account is one application.
type account struct {
	sums
	slots map[model.Ref]*slot
	// pending and unplanned count the slots that are.
	pending, unplanned int

	choice model.Choice
	// choosing counts the parts that have been through a choice, and scaled those that manage each workload's count.
	choosing int
	scaled   map[string]int
	versions map[string]string // by the clusters of a stage

	edited  time.Time
	settled bool
	// resuming is set while only a start keeps it from being settled. Plans then wait, and so write nothing of that.
	resuming bool
	// revision advances with all that a rule can see, and summoned is when every part last had to be planned again.
	revision, summoned Ticket
	nextWake           time.Time
}

// slot is one template in one application.
type slot struct {
	Part
	// An unplanned part is only known to exist. A pending one has an event, at touched, that no plan has seen.
	unplanned, pending bool
	touched            Ticket
	// waits is set if its last plan was not carried out, and woken if it has been sent for since.
	waits, woken bool
	// read is set if its last plan rests on the application, as that was at the revision saw.
	read bool
	saw  Ticket
}

// Ticket returns the present.
func (l *Ledger) Ticket() Ticket {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.clock
}

func (l *Ledger) tick() Ticket {
	l.clock++
	return l.clock
}

func (l *Ledger) account(app model.Application) *account {
	if l.accounts == nil {
		l.accounts = map[model.Application]*account{}
		l.templates = map[model.Ref][]model.Application{}
	}
	if l.accounts[app] == nil {
		l.accounts[app] = &account{slots: map[model.Ref]*slot{}, settled: true}
	}
	return l.accounts[app]
}

// Stored returns the parts that a template has by its bindings and Works. bindingNamed finds another binding of its namespace.
func Stored(bindings []*bindingapi.ResourceBinding, works []*workapi.Work, bindingNamed func(string) *bindingapi.ResourceBinding) (parts []Part) {
	for _, b := range bindings {
		if app, m, claimed := record.ApplicationOf(b); claimed {
			parts = append(parts, Part{Application: app, Role: RoleOf(m)})
		}
		for _, dependant := range b.Spec.RequiredBy {
			if app, m, claimed := record.ApplicationOf(bindingNamed(dependant.Name)); claimed && !m.Apart {
				parts = append(parts, Part{Application: app, Role: Needed})
			}
		}
	}
	for _, w := range works {
		if retirement := record.RetirementOf(w); retirement != nil {
			parts = append(parts, Part{Application: retirement.Application, Deleted: true})
		}
	}
	return parts
}

// Expect notes the parts of a template that has yet to be planned. Until it has been, no plan of their applications is carried out.
// It does nothing for a template that the ledger knows.
func (l *Ledger) Expect(template model.Ref, parts ...Part) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.templates[template] != nil {
		return
	}
	for _, p := range parts {
		a := l.account(p.Application)
		if a.slots[template] == nil {
			a.enter(template, &slot{Part: p, unplanned: true, pending: true})
			l.templates[template] = append(l.templates[template], p.Application)
		}
	}
}

// Touch notes that templates may have a new version. Until they are planned, nothing that rests on their applications is carried out.
func (l *Ledger) Touch(templates ...model.Ref) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.tick()
	for _, template := range templates {
		for _, app := range l.templates[template] {
			l.accounts[app].touch(template, now)
		}
	}
}

func (a *account) touch(template model.Ref, now Ticket) {
	s := a.slots[template]
	if !s.pending {
		a.pending++
	}
	s.pending = true
	s.touched = now
}

// Due reports whether an application needs a plan of the template, although that may not have changed itself.
func (l *Ledger) Due(template model.Ref) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.ContainsFunc(l.templates[template], func(app model.Application) bool {
		s := l.accounts[app].slots[template]
		return s.pending || s.waits || s.woken
	})
}

// HasPending reports whether some part of an application has yet to be planned after an event.
func (l *Ledger) HasPending(app model.Application) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.accounts[app] != nil && l.accounts[app].pending > 0
}

// Wake returns the templates of an application that have to be planned, and how soon to ask again, or 0.
func (l *Ledger) Wake(app model.Application, now time.Time) (templates []model.Ref, again time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	a := l.accounts[app]
	if a == nil {
		return nil, 0
	}
	if now.Before(a.nextWake) {
		return nil, a.nextWake.Sub(now)
	}
	if !a.settled {
		again = max(a.edited.Add(l.Quiet).Sub(now), 0)
	}
	if !a.settled && again == 0 {
		a.settled = true
		a.resuming = false
		a.revision = l.tick()
	}
	if a.settled && len(a.slots) == 0 {
		delete(l.accounts, app)
	}
	for template, s := range a.slots {
		outdated := s.waits || s.read && s.saw != a.revision
		if s.pending || a.pending == 0 && !a.resuming && outdated {
			s.woken = true
			templates = append(templates, template)
		}
	}
	a.nextWake = now.Add(l.Pace * time.Duration(len(a.slots)))
	slices.SortFunc(templates, model.Ref.Compare)
	return templates, again
}

// Approve replaces all approvals, and returns the applications that this stirs.
func (l *Ledger) Approve(all []model.Approval) (stirred []model.Application) {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := l.approvals
	l.approvals = map[model.Application][]model.Approval{}
	for _, approval := range all {
		l.approvals[approval.Application] = append(l.approvals[approval.Application], approval)
	}
	for _, approvals := range []map[model.Application][]model.Approval{before, l.approvals} {
		for app := range approvals {
			if a := l.accounts[app]; a != nil && !slices.Equal(before[app], l.approvals[app]) {
				a.revision = l.tick()
				stirred = append(stirred, app)
			}
		}
	}
	return stirred
}

// ApplicationOf returns the application in which a template has a role, if there is one. The ledger may be nil.
func (l *Ledger) ApplicationOf(template model.Ref, role Role) (_ model.Application, found bool) {
	if l == nil {
		return model.Application{}, false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, app := range l.templates[template] {
		if l.accounts[app].slots[template].Role == role {
			return app, true
		}
	}
	return model.Application{}, false
}

// Shared returns the applications that a template has in common with others.
func (l *Ledger) Shared(template model.Ref) (apps []model.Application) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, app := range l.templates[template] {
		if a := l.accounts[app]; len(a.slots) > 1 && a.slots[template].Role != Apart {
			apps = append(apps, app)
		}
	}
	return apps
}

// HealthyIn returns the templates of an application whose copies in a cluster count as healthy.
func (l *Ledger) HealthyIn(app model.Application, cluster string) (templates []model.Ref) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.accounts[app] == nil {
		return nil
	}
	isHealthy := func(s Standing) bool { return s.Cluster == cluster && s.Healthy > 0 }
	for template, s := range l.accounts[app].slots {
		if s.Role != Apart && slices.ContainsFunc(s.Standings, isHealthy) {
			templates = append(templates, template)
		}
	}
	return templates
}

// Parts returns those of an application, by template.
func (l *Ledger) Parts(app model.Application) map[model.Ref]Part {
	l.mu.Lock()
	defer l.mu.Unlock()
	parts := map[model.Ref]Part{}
	if a := l.accounts[app]; a != nil {
		for template, s := range a.slots {
			parts[template] = s.Part
		}
	}
	return parts
}

// Applications returns all that have a part, in order.
func (l *Ledger) Applications() []model.Application {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.SortedFunc(maps.Keys(l.accounts), model.Application.Compare)
}

// enter and leave keep an account's sums in step with its slots.
func (a *account) enter(template model.Ref, s *slot) {
	a.slots[template] = s
	a.count(s, 1)
}

func (a *account) leave(template model.Ref) {
	a.count(a.slots[template], -1)
	delete(a.slots, template)
}

func (a *account) count(s *slot, sign int) {
	a.add(&s.Part, sign)
	if s.pending {
		a.pending += sign
	}
	if s.unplanned {
		a.unplanned += sign
	}
	if s.Choice.Round > 0 {
		a.choosing += sign
	}
	if s.Scales != "" {
		tally(&a.scaled, s.Scales, sign)
	}
}
