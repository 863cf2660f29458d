package application

import "maps"

// Clone returns a ledger that stands as this one does, and goes its own way from here.
func (l *Ledger) Clone() *Ledger {
	l.mu.Lock()
	defer l.mu.Unlock()
	c := &Ledger{
		Quiet: l.Quiet, Pace: l.Pace, ApprovesAll: l.ApprovesAll, clock: l.clock,
		accounts: maps.Clone(l.accounts), templates: maps.Clone(l.templates), approvals: l.approvals,
	}
	for app, a := range c.accounts {
		c.accounts[app] = a.copied()
	}
	return c
}

func (a *account) copied() *account {
	c := *a
	c.sums = a.clone()
	c.scaled = maps.Clone(a.scaled)
	c.versions = maps.Clone(a.versions)
	c.slots = maps.Clone(a.slots)
	for template, s := range c.slots {
		c.slots[template] = new(*s)
	}
	return &c
}
