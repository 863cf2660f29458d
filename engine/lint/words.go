package lint

import (
	"fmt"
	"slices"

	"github.com/google/cel-go/common/ast"

	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/source"
)

// vocabulary is the names, or the reasons, of some rules.
type vocabulary struct {
	words []string
	// complaint has a place for the word that is not among them.
	complaint string
}

// vocabularies returns, by path, what the variables that tell of other rules can hold.
func vocabularies(set *rules.Set) map[string]*vocabulary {
	of := func(action rules.Action, effect rules.Effect) (names, reasons *vocabulary) {
		names = &vocabulary{complaint: fmt.Sprintf("no rule with %s: %s has the name %%q", action, effect)}
		reasons = &vocabulary{complaint: fmt.Sprintf("no rule with %s: %s has the reason %%q", action, effect)}
		for _, rule := range set.Rules {
			if rule.Action != action || rule.Effect != effect {
				continue
			}
			names.words = append(names.words, rule.Name)
			if rule.Reason != "" {
				reasons.words = append(reasons.words, rule.Reason)
			}
		}
		return names, reasons
	}
	deniedBy, deniedFor := of(rules.Place, rules.Deny)
	_, heldFor := of(rules.Dispatch, rules.Deny)
	deniedFor.words = append(deniedFor.words, heldFor.words...)
	evictedBy, evictedFor := of(rules.Evict, rules.Allow)
	return map[string]*vocabulary{
		"deniedBy": deniedBy, "deniedFor": deniedFor,
		"applicationLeftFor": evictedFor,
		"eviction.rules":     evictedBy, "eviction.reasons": evictedFor, "eviction.reason": evictedFor,
	}
}

// checkWord objects to a constant that a value is compared with, and can never be.
// It only warns, as the rule that is meant may be in a file that was not given.
func (w walker) checkWord(e ast.Expr, known *vocabulary, literal any) {
	word, _ := literal.(string)
	if known != nil && word != "" && !slices.Contains(known.words, word) {
		w.report(Warning, e.ID(), fmt.Sprintf(known.complaint, word)+source.DidYouMean(word, known.words))
	}
}
