package impact

import (
	"slices"
	"sync/atomic"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"

	"tenure.dev/tenure/engine/expr"
	"tenure.dev/tenure/rules"
)

// ruleReads is what one rule can learn of a cluster.
type ruleReads struct {
	match             rules.Match
	paths             [][]string
	tolerated, taints bool
	// admits is set for a rule that allows a place.
	admits bool
	// anywhere is set if it matters also in a cluster that is not selected and has no copy.
	anywhere bool
}

// askedOfCopies are the actions that hear of a cluster only if the object is there, or is going there.
var askedOfCopies = []rules.Action{
	rules.Evict, rules.Purge, rules.Prefer, rules.Dispatch, rules.SetField, rules.Prune, rules.Depends, rules.Retain, rules.Healthy, rules.Status, rules.Delete,
	rules.Schedule, rules.Retire, rules.Begin, rules.Expedite, rules.Shrink, rules.Override, rules.Omit, rules.Takeover, rules.Recreate, rules.Stale,
}

// analysed is the last set that was read. Clusters change far more often than rules do.
var analysed atomic.Pointer[analysis]

type analysis struct {
	set   *rules.Set
	reads []ruleReads
}

func readsOf(set *rules.Set) []ruleReads {
	last := analysed.Load()
	if last == nil || last.set != set {
		last = &analysis{set: set}
		for _, rule := range set.Rules {
			if !rule.Disabled {
				last.reads = append(last.reads, analyse(rule))
			}
		}
		analysed.Store(last)
	}
	return last.reads
}

func analyse(rule rules.Rule) ruleReads {
	reads := ruleReads{
		match: rule.Match, tolerated: rule.Reads("tolerated"), taints: rule.Reads("taints"),
		admits: rule.Action == rules.Place && rule.Effect == rules.Allow, anywhere: !slices.Contains(askedOfCopies, rule.Action),
	}
	variables := scope{}
	for _, v := range rule.Action.Definition().Variables {
		if from := originOf(v.Type); from != unrelated {
			variables[v.Name] = value{origin: from}
		}
	}
	if len(variables) == 0 {
		return reads
	}
	var r reader
	for _, e := range rule.Expressions() {
		parsed, err := expr.Parse(e.Text)
		if err != nil {
			r.everything()
			continue
		}
		result := r.read(parsed.Expr(), variables)
		if i := slices.IndexFunc(rule.Variables, func(v rules.Named) bool { return v.Expression == e }); i >= 0 {
			variables[rules.VariablesPrefix+rule.Variables[i].Name] = result
			continue
		}
		r.use(result)
		if rule.When != nil && e == *rule.When && rule.Action == rules.Place && startsWithSelected(parsed.Expr()) {
			reads.anywhere = false
		}
	}
	reads.paths = r.paths
	// A copy's stage comes from a label. Dispatch and retire rules are asked again anyway while they hold something back.
	if !slices.Contains([]rules.Action{rules.Dispatch, rules.Retire, rules.Begin}, rule.Action) && rule.Reads("stage") {
		reads.paths = append(reads.paths, []string{"metadata", "labels"})
	}
	return reads
}

func originOf(t rules.Type) origin {
	return map[rules.Type]origin{rules.TypeCluster: ofCluster, rules.TypeCopies: ofCopies, rules.TypeItemOfCopies: ofCopies}[t]
}

// startsWithSelected reports whether a condition is false, with nothing else evaluated, where `selected` is.
func startsWithSelected(e ast.Expr) bool {
	if e.Kind() == ast.CallKind && e.AsCall().FunctionName() == operators.LogicalAnd {
		return startsWithSelected(e.AsCall().Args()[0])
	}
	return e.Kind() == ast.IdentKind && e.AsIdent() == "selected"
}
