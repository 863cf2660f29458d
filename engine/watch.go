package engine

import "tenure.dev/tenure/engine/internal/eval"

// Watched returns the engine with a watcher of its decisions, which is called from whichever goroutine plans.
//
// Deprecated: Only Tenure's own packages need this.
func (e *Engine) Watched(watch eval.Watcher) *Engine {
	return &Engine{program: e.program.Watched(watch), beside: e.beside}
}
