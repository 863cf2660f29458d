package reload

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"tenure.dev/tenure/controller/internal/observe"
	"tenure.dev/tenure/controller/rulestore"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/rules"
)

// edit is a sound set that has yet to be tried.
type edit struct {
	inForce, proposed *engine.Engine
	edited            rulestore.Status
	change            rules.Change
}

// reload loads the ConfigMaps, with a trial where that takes one. The rules in force go on working meanwhile.
func (r *Rules) reload(ctx context.Context) error {
	trial, interrupt := context.WithCancel(ctx)
	defer interrupt()
	r.interrupt.Store(&interrupt)
	untried, err := r.load(ctx, nil)
	if untried == nil {
		return err
	}
	began := time.Now()
	effect, err := r.Try(trial, untried.inForce, untried.proposed)
	if trial.Err() != nil {
		return nil // Whatever has interrupted it is in the queue.
	} else if err != nil {
		return err
	}
	tried := rulestore.NewTrial(untried.inForce.Rules().Revision(), untried.edited, untried.inForce.Judge(effect))
	log.FromContext(ctx).Info("Tried an edit of the rules", "revision", tried.Revision, "accept", tried.Accept.String(), "took", time.Since(began).String())
	for _, rule := range tried.Accept.Rules() {
		observe.Decisions([]model.Decision{{Action: rules.Accept, Rule: rule}})
	}
	further, err := r.load(ctx, tried)
	if further != nil {
		r.enqueue()
	}
	return err
}

func (r *Rules) interruptTrial() {
	if interrupt := r.interrupt.Load(); interrupt != nil {
		(*interrupt)()
	}
}

// OnTrial returns the rules that are being tried, if they change a decision about a kind, and else nil.
// What cannot be taken back then waits for the judgement, as the edit may have been made to prevent it.
func (r *Rules) OnTrial(kind schema.GroupKind) *engine.Engine {
	if tried := r.onTrial.Load(); tried != nil && tried.change.Decides(kind) {
		return tried.proposed
	}
	return nil
}
