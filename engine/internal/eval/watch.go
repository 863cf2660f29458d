package eval

import (
	"tenure.dev/tenure/engine/internal/model"
	"tenure.dev/tenure/rules"
)

// Watcher is told of each decision that gets an answer, whichever stage asks. It must not keep the variables.
type Watcher func(object model.Ref, action rules.Action, variables Variables, verdict *model.Verdict)

// Watched returns the program with a watcher.
func (p *Program) Watched(watch Watcher) *Program {
	return &Program{Set: p.Set, Altered: p.Altered, rules: p.rules, watch: watch}
}

// WatchEngine returns an *engine.Engine like the one given, whose plans tell the watcher from the goroutine
// that makes them. Package engine sets it, since this one cannot name that type.
var WatchEngine func(engine any, watch Watcher) any
