package preview

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/slicesx"
)

// horizon is how far ahead an edit of the rules is followed, where time matters.
const horizon = 24 * time.Hour

// moment is when the fleet is looked at. The zero value is now.
type moment struct {
	// later lets the horizon pass, and recovered has the clusters that are down come back first.
	later, recovered bool
}

// settler returns the fleet at rest at some moment, under the edited rules or under those in force.
type settler func(edited bool, at moment) (*outcome, error)

// findingsOf compares the two at each moment at which the edit may have an effect of its own. It also returns the fleet as it is with the edit now.
func findingsOf(settle settler) (findings, *outcome, error) {
	now, err := settle(true, moment{})
	if err != nil {
		return nil, nil, err
	}
	var moments []moment
	// Where a rollout has soaked, other timers have run too, and would seem to be the edit's doing.
	if !now.hasWaited {
		moments = append(moments, moment{})
	}
	if now.hasWaited || now.has((*dryrun.Account).HasTimer) {
		moments = append(moments, moment{later: true})
	}
	if now.has(meetsAnOutage) {
		moments = append(moments, moment{later: true, recovered: true})
	}
	found := findings{}
	for _, at := range moments {
		with := now
		if at != (moment{}) {
			with, err = settle(true, at)
		}
		if err != nil {
			return nil, nil, err
		} else if !with.has(isEventful) {
			continue
		}
		without, err := settle(false, at)
		if err != nil {
			return nil, nil, err
		}
		found.compare(without, with)
	}
	return found, now, nil
}

func meetsAnOutage(a *dryrun.Account) bool {
	return slices.ContainsFunc(a.Trace.Clusters, func(c model.ClusterTrace) bool { return !c.Ready && (c.Selected || c.Present()) })
}

// Judge returns what the rules in force say of others, given their effect on the fleet. That is nil if they are the same.
func (f Fleet) Judge(proposed *engine.Engine) (*engine.Judgement, error) {
	f, err := f.withAllMembers()
	if err != nil {
		return nil, err
	}
	return f.judge(proposed, nil, nil)
}

// judge takes the outcomes of the present, if there are any already.
func (f Fleet) judge(proposed *engine.Engine, without, with *outcome) (*engine.Judgement, error) {
	if proposed.Rules().Revision() == f.Rules.Rules().Revision() {
		return nil, nil
	}
	found, _, err := findingsOf(func(edited bool, at moment) (*outcome, error) {
		rules, known := f.Rules, without
		if edited {
			rules, known = proposed, with
		}
		if known != nil && at == (moment{}) {
			return known, nil
		}
		world, err := f.world(rules)
		if err != nil {
			return nil, err
		}
		o := &outcome{world: world, engine: rules}
		return o, o.rest(at)
	})
	if err != nil {
		return nil, err
	}
	effect := found.effect()
	effect.Copies = int64(slicesx.Count(f.Objects[dryrun.Hub], func(o *unstructured.Unstructured) bool { return dryrun.IsWork(model.RefOf(o)) }))
	effect.OnlyAdds = f.Rules.Rules().ChangeTo(proposed.Rules()).OnlyAdds
	return f.Rules.Judge(effect), nil
}
