package engine

import (
	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"

	"tenure.dev/tenure/engine/internal/owners"
	"tenure.dev/tenure/rules/fieldpath"
)

// facts are the variables of an expression. Which of them it can read is settled when it is compiled.
type facts struct {
	object, observed map[string]any
	policy, holder   *claimant
	cluster          *Cluster

	edited, selected, tolerated, ready, placementChanged, preserve, unjoining bool

	match  fieldpath.Match
	ledger owners.Ledger
	// unmanaged is set once managers has been read as null.
	unmanaged bool
}

func (*facts) Parent() cel.Activation { return nil }

func (f *facts) ResolveName(name string) (any, bool) {
	switch name {
	case "object":
		return f.object, true
	case "observed":
		return f.observed, true
	case "policy":
		return f.policy.view(), true
	case "holder":
		return f.holder.view(), true
	case "cluster":
		return f.cluster.view(), true
	case "edited":
		return f.edited, true
	case "selected":
		return f.selected, true
	case "tolerated":
		return f.tolerated, true
	case "ready":
		return f.ready, true
	case "placementChanged":
		return f.placementChanged, true
	case "preserve":
		return f.preserve, true
	case "unjoining":
		return f.unjoining, true
	case "key":
		return f.match.Key(), true
	case "value":
		return f.match.Value, true
	case "managers":
		f.unmanaged = f.ledger.Empty()
		if f.unmanaged {
			return types.NullValue, true
		}
		return f.ledger.Managers(f.match.Location, FieldManager), true
	}
	return nil, false
}
