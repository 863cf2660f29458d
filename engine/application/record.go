package application

import (
	"maps"
	"slices"
	"time"

	"tenure.dev/tenure/engine/model"
)

// Report is what one plan says of its template.
type Report struct {
	// Members are all of the template's, one for each application.
	Members []*Member
	// Stopped is set if the plan has not got so far. The template then keeps the other parts that it has, and holds their applications up.
	Stopped bool
}

// Member returns the template's in an application, or nil.
func (r Report) Member(app model.Application) *Member {
	for _, m := range r.Members {
		if m.Application == app {
			return m
		}
	}
	return nil
}

// Outcome is what follows from a report.
type Outcome struct {
	// Wait is set if the plan must not be carried out, as it rests on parts that have yet to be planned. The template will be woken.
	Wait bool
	// Retry is set if the report was not taken, as an application has moved on during the plan. The template has to be planned again.
	Retry bool
	// Moved is set if the template has left an application.
	Moved bool
	// Stirred are the applications to wake.
	Stirred []model.Application
}

// Record takes the report of a plan whose state was read after the ticket was taken.
func (l *Ledger) Record(template model.Ref, report Report, ticket Ticket, now time.Time) (o Outcome) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if slices.ContainsFunc(report.Members, l.hasOvertaken) {
		return Outcome{Retry: true}
	}
	earlier := l.templates[template]
	r := recording{Ledger: l, template: template, ticket: ticket, now: now, unknown: earlier == nil, outcome: &o}
	reported := make(map[model.Application]bool, len(report.Members))
	var apps []model.Application
	for _, m := range report.Members {
		r.replace(m.Application, m)
		reported[m.Application] = true
		apps = append(apps, m.Application)
	}
	for _, app := range earlier {
		switch {
		case reported[app]:
		case report.Stopped:
			r.replace(app, &Member{Part: l.accounts[app].slots[template].stopped()})
			apps = append(apps, app)
		default:
			o.Moved = o.Moved || l.accounts[app].slots[template].Role == Bundled
			r.replace(app, nil)
		}
	}

	delete(l.templates, template)
	if apps != nil {
		l.templates[template] = apps
	}
	for _, m := range report.Members {
		l.accounts[m.Application].carryOut(template, o.Wait)
	}
	return o
}

// stopped returns a part as it stands while its template has no plan.
func (s *slot) stopped() Part {
	p := s.Part
	p.Stopped = true
	p.Changed = false
	p.Retires = false
	return p
}

// hasOvertaken reports whether a member has chosen or followed by what no longer holds.
func (l *Ledger) hasOvertaken(m *Member) bool {
	a := l.accounts[m.Application]
	if a == nil || m.seen == nil {
		return false
	}
	gotCompany := m.Chooses && m.seen.alone && !a.hasOnly(m.template)
	return a.summoned > m.seen.at || gotCompany
}

func (a *account) hasOnly(template model.Ref) bool {
	return len(a.slots) == 0 || len(a.slots) == 1 && a.slots[template] != nil
}

// recording is one call of [Ledger.Record].
type recording struct {
	*Ledger
	template model.Ref
	ticket   Ticket
	now      time.Time
	unknown  bool
	outcome  *Outcome
}

// replace puts a member's part in the place of the template's earlier one. Without a member, the template leaves the application.
func (r recording) replace(app model.Application, m *Member) {
	a := r.account(app)
	old := a.slots[r.template]
	before := a.snapshot(old, m)
	alone := a.hasOnly(r.template)
	if old != nil {
		a.leave(r.template)
	}
	if m == nil {
		r.close(app, a, before, old)
		return
	}

	next := &slot{Part: m.Part, read: m.read}
	if old != nil && old.touched > r.ticket {
		next.pending = true
		next.touched = old.touched
	}
	a.enter(r.template, next)
	if r.unknown || m.rewrites(old.planned()) {
		a.endRelease()
	}
	if r.Quiet > 0 && m.unsettles(old.planned(), r.unknown, alone) {
		a.resuming = old != nil && old.unplanned && (a.settled || a.resuming)
		r.unsettle(a)
	}
	summons := a.takeChoice(m.Choice) || before.startsAMove(a)
	if summons && !alone {
		r.summon(a)
	}
	if before.differsFrom(a) || old == nil || old.Scales != m.Scales {
		a.revision = r.tick()
	}
	if m.read && m.seen.revision == before.revision && m.sawTheSum(a) {
		next.saw = a.revision
	}
	if !maps.Equal(m.contents(), old.planned().contents()) {
		r.forgetVersions(app, a)
	}

	othersPending := a.pending > 1 || a.pending == 1 && !next.pending
	waits := a.unplanned > 0 || (othersPending || a.resuming) && m.read || m.sawTooLittle(before.revision)
	r.outcome.Wait = r.outcome.Wait || waits
	news := a.revision != before.revision || summons || before.pending && a.pending == 0
	if !alone && news || waits || next.read && next.saw != a.revision || before.settled && !a.settled {
		r.outcome.Stirred = append(r.outcome.Stirred, app)
	}
}

// sawTheSum reports whether the others as a plan saw them, with its new part, come to what the account has.
// Of two parts that turn healthy at once, the first changes no outline, and the second has not seen the first.
func (m *Member) sawTheSum(a *account) bool {
	if m.seen.alone {
		return true
	}
	saw := m.seen.clone()
	saw.add(&m.Part, 1)
	for cluster, t := range a.clusters {
		if t.outline() != saw.clusters[cluster].outline() {
			return false
		}
	}
	return min(saw.stopped, 1) == min(a.stopped, 1)
}

// sawTooLittle reports whether a plan rests on a view that lacked something, even if other workers have since filled that in.
// An outdated view will do, but not to begin a release: the next version could follow that into the stage.
func (m *Member) sawTooLittle(revision Ticket) bool {
	switch {
	case m.seen == nil:
		return false
	case m.seen.unplanned, m.read && m.seen.pending:
		return true
	}
	return m.read && m.seen.revision != revision && slices.ContainsFunc(m.Standings, func(s Standing) bool { return s.Begins })
}

// close follows a template's leaving. An application without parts is kept for a moment if it has chosen clusters, as a hook is followed by its release.
func (r recording) close(app model.Application, a *account, before snapshot, old *slot) {
	hookWasAlone := len(a.slots) == 0 && old.Role == Apart && len(old.Choice.Clusters) > 0
	if hookWasAlone && a.choice.Round == 0 {
		a.choice = old.Choice
		a.choice.Round = 1
	}
	a.versions = nil
	a.revision = r.tick()
	switch {
	case len(a.slots) > 0:
		if before.startsAMove(a) {
			r.summon(a)
		}
	case a.choice.Round > 0 && r.Quiet > 0:
		r.unsettle(a)
	default:
		delete(r.accounts, app)
		return
	}
	r.outcome.Stirred = append(r.outcome.Stirred, app)
}

func (r recording) unsettle(a *account) {
	a.edited = r.now
	if a.settled {
		a.settled = false
		a.revision = r.tick()
	}
}

// summon has all other parts planned again, as they may have to follow.
func (r recording) summon(a *account) {
	a.summoned = r.tick()
	for template := range a.slots {
		if template != r.template {
			a.touch(template, a.summoned)
		}
	}
}

func (r recording) forgetVersions(app model.Application, a *account) {
	a.versions = nil
	if r.approvals[app] != nil {
		a.revision = r.tick()
	}
}

// takeChoice reports whether a part has brought a later one.
func (a *account) takeChoice(choice model.Choice) bool {
	if choice.Round > a.choice.Round {
		a.choice = choice
		return true
	}
	if a.choosing == 0 && a.pending == 0 {
		a.choice = model.Choice{}
	}
	return false
}

// carryOut notes whether a template's plan is carried out. If so, a release has begun wherever it lets a change through and others are still held.
func (a *account) carryOut(template model.Ref, waits bool) {
	s := a.slots[template]
	s.waits = waits
	for _, standing := range s.Standings {
		t := a.clusters[standing.Cluster]
		begins := !waits && standing.as(s.Role).Begins
		t.begun = (t.begun || begins) && t.Held+t.Retired > 0
		a.clusters[standing.Cluster] = t
	}
}

// endRelease sees to it that a new version does not follow the last one into a stage.
func (a *account) endRelease() {
	for cluster, t := range a.clusters {
		t.begun = false
		a.clusters[cluster] = t
	}
}

// planned returns the slot's part, or nil if there is no slot or no plan has filled it.
func (s *slot) planned() *Part {
	if s == nil || s.unplanned {
		return nil
	}
	return &s.Part
}

// snapshot is an account before one part is replaced, as far as that can change it.
type snapshot struct {
	revision         Ticket
	size, stopped    int
	settled, pending bool
	clusters         map[string]total
}

func (a *account) snapshot(old *slot, m *Member) snapshot {
	s := snapshot{
		revision: a.revision, size: a.size, stopped: min(a.stopped, 1), settled: a.settled, pending: a.pending > 0,
		clusters: map[string]total{},
	}
	note := func(p *Part) {
		for _, standing := range p.Standings {
			s.clusters[standing.Cluster] = a.clusters[standing.Cluster]
		}
	}
	if old != nil {
		note(&old.Part)
	}
	if m != nil {
		note(&m.Part)
	}
	return s
}

func (s snapshot) differsFrom(a *account) bool {
	for cluster, before := range s.clusters {
		if before.outline() != a.clusters[cluster].outline() {
			return true
		}
	}
	return s.size != a.size || s.stopped != min(a.stopped, 1)
}

// startsAMove reports whether the application has begun to leave a cluster, or has other reasons to stay away from one.
func (s snapshot) startsAMove(a *account) bool {
	for cluster, before := range s.clusters {
		now := a.clusters[cluster]
		if before.Leaving == 0 && now.Leaving > 0 || !maps.EqualFunc(before.leftFor, now.leftFor, lookAlike) {
			return true
		}
	}
	return false
}

// lookAlike reports whether two counts of a reason tell each part the same. A part does not see its own, so one differs from two.
func lookAlike(a, b int) bool { return min(a, 2) == min(b, 2) }
