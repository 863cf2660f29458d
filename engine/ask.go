package engine

import (
	"errors"
	"fmt"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"tenure.dev/tenure/engine/internal/expr"
	"tenure.dev/tenure/engine/internal/owners"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/fieldpath"
	"tenure.dev/tenure/rules/source"
)

// RuleError says that a rule gave no answer about an object. There is then no
// plan, and the object stays as it is.
type RuleError struct {
	Rule   string          `json:"rule"`
	Pos    source.Position `json:"position"`
	Object Ref             `json:"object"`
	Cause  string          `json:"cause"`
}

func (e *RuleError) Error() string {
	return fmt.Sprintf("%s: rule %q failed on %s: %s", e.Pos, e.Rule, e.Object, e.Cause)
}

// inquiry asks the rules about one object. It keeps the first failure, after
// which answers mean nothing: whoever made the inquiry must check err, and
// throw away all that was built on them.
type inquiry struct {
	ref   Ref
	rules rulesByAction
	err   error

	unmanaged bool
}

func (e *Engine) inquire(ref Ref) *inquiry {
	return &inquiry{ref: ref, rules: e.rulesFor(ref.GroupKind())}
}

func (q *inquiry) fail(rule *compiledRule, pos source.Position, cause string) {
	if q.err == nil {
		q.err = &RuleError{Rule: rule.Name, Pos: pos, Object: q.ref, Cause: cause}
	}
}

// eval returns nil after a failure.
func (q *inquiry) eval(rule *compiledRule, written *rules.Expression, compiled *expr.Expr, f *facts) ref.Val {
	if q.err != nil {
		return nil
	}
	value, err := compiled.Eval(f)
	switch {
	case err == nil:
		return value
	case q.ref.IsSecret() && !errors.Is(err, expr.ErrCost):
		q.fail(rule, written.Pos(1), "the expression failed (CEL's message is withheld, as it may quote the Secret)")
	default:
		q.fail(rule, written.Pos(1), err.Error())
	}
	return nil
}

func (q *inquiry) applies(rule *compiledRule, f *facts) bool {
	return rule.when == nil || q.eval(rule, rule.When, rule.when, f) == types.True
}

// decide asks every rule, even after a deny, so that their order cannot hide a failure.
func (q *inquiry) decide(action rules.Action, f facts) *Verdict {
	v := &Verdict{}
	for _, rule := range q.rules[action] {
		switch {
		case !q.applies(rule, &f):
		case rule.Effect == rules.Allow:
			v.Allowed = append(v.Allowed, rule.Name)
		default:
			v.Denied = append(v.Denied, rule.Name)
		}
	}
	return v
}

// hit is a place that a rule's path matched.
type hit struct {
	fieldpath.Match
	rule *compiledRule
}

// find returns what the action's paths match in a tree.
func (q *inquiry) find(action rules.Action, f facts, tree map[string]any) []hit {
	var hits []hit
	f.ledger = owners.LedgerOf(tree)
	for _, rule := range q.rules[action] {
		if !q.applies(rule, &f) {
			continue
		}
		for i, field := range rule.Fields {
			for _, f.match = range field.Path.Find(tree) {
				if field.Where == nil || q.eval(rule, field.Where, rule.where[i], &f) == types.True {
					hits = append(hits, hit{f.match, rule})
				}
			}
		}
	}
	q.unmanaged = q.unmanaged || f.unmanaged
	return hits
}

func locations(hits []hit) []fieldpath.Location {
	all := make([]fieldpath.Location, len(hits))
	for i, h := range hits {
		all[i] = h.Location
	}
	return all
}

func edits(hits []hit) []Edit {
	var all []Edit
	for _, h := range hits {
		all = append(all, Edit{Rule: h.rule.Name, Path: h.String(), Location: h.Location})
	}
	return all
}

// compareRank returns a negative number if a outranks b, and the key that decided.
func (q *inquiry) compareRank(object map[string]any, a, b *claimant) (int, string) {
	rule := q.rules[rules.Rank][0]
	for _, c := range []*claimant{a, b} {
		for i := len(c.rank); i < len(rule.rank); i++ {
			c.rank = append(c.rank, q.eval(rule, &rule.Rank[i], rule.rank[i], &facts{object: object, policy: c}))
		}
	}
	for i := 0; i < len(rule.rank) && q.err == nil; i++ {
		order, ok := b.rank[i].(traits.Comparer).Compare(a.rank[i]).(types.Int)
		if !ok {
			q.fail(rule, rule.Rank[i].Pos(1), fmt.Sprintf("the values for %s and %s cannot be compared", a.ref, b.ref))
		} else if order != 0 {
			return int(order), rule.Rank[i].Text
		}
	}
	return a.ref.compareNames(b.ref), "name"
}
