package eval

import (
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/rules"
)

// Watcher is told of each decision that gets an answer, whichever stage asks. It must not keep the variables.
type Watcher func(object model.Ref, action rules.Action, variables Variables, verdict *model.Verdict)

// Watched returns the program with a watcher.
func (p *Program) Watched(watch Watcher) *Program {
	return &Program{Set: p.Set, Altered: p.Altered, ReadsNamespace: p.ReadsNamespace, own: p.own, watch: watch}
}

// IsWatched reports whether a watcher expects to hear of every decision.
func (ev *Evaluator) IsWatched() bool { return ev.watch != nil }
