package engine

import "tenure.dev/tenure/engine/internal/eval"

// Package preview watches an engine's decisions. It gets there through eval, as a method would be public for good.
func init() {
	eval.WatchEngine = func(engine any, watch eval.Watcher) any {
		e := *engine.(*Engine)
		e.program = e.program.Watched(watch)
		return &e
	}
}
