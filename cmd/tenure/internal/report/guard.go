package report

import (
	"tenure.dev/tenure/controller/rulestore"
	"tenure.dev/tenure/engine"
)

// RuleEdit is a sound edit of a hub's rules that is not in effect. At most one of its fields is set.
type RuleEdit struct {
	Held *rulestore.Trial `json:"heldRules,omitempty"`
	// Untried is the revision that the controller has yet to judge.
	Untried string `json:"untriedRules,omitempty"`
}

// ruleEdit reports whether it has printed anything.
func (p *Printer) ruleEdit(e RuleEdit) bool {
	switch {
	case e.Held != nil:
		p.Held(e.Held)
		p.Line("Take the edit back, or let it through with tenure approve rules.")
	case e.Untried != "":
		p.styled(yellow, "Revision %s of the rules is not in effect yet: the controller has still to try it.", e.Untried)
	}
	return e != RuleEdit{}
}

// Held prints why an edit of the rules needs an approval, and what it does.
func (p *Printer) Held(held *rulestore.Trial) {
	p.styled(bold, "Revision %s of the rules is held until it is approved.", held.Revision)
	p.judgement(&held.Judgement)
}

func (p *Printer) judgement(j *engine.Judgement) {
	p.decided(red, "accept", j.Accept)
	for _, line := range j.Lines() {
		p.because(plain, line)
	}
}
