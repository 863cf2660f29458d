package template

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"tenure.dev/tenure/engine"
)

const reasonClaimDenied = "ClaimDenied"

// denial is a rule that keeps a policy from claiming something that it selects.
type denial struct {
	policy engine.Ref
	rule   string
}

// denials counts the templates behind each denial, to know when its warning ends. The zero value is ready to use.
type denials struct {
	mu         sync.Mutex
	byTemplate map[engine.Ref][]denial
	templates  map[denial]int
}

// replace sets a template's denials, and returns those that no template has any more. It needs the lock.
func (ds *denials) replace(template engine.Ref, now []denial) (ended []denial) {
	if ds.templates == nil {
		ds.byTemplate, ds.templates = map[engine.Ref][]denial{}, map[denial]int{}
	}
	for _, d := range now {
		ds.templates[d]++
	}
	for _, d := range ds.byTemplate[template] {
		if ds.templates[d]--; ds.templates[d] == 0 {
			delete(ds.templates, d)
			ended = append(ended, d)
		}
	}
	if delete(ds.byTemplate, template); len(now) > 0 {
		ds.byTemplate[template] = now
	}
	return ended
}

// warnOfDenials tells the policies that select a template why none holds it. The trace is empty if the template has gone.
func (r *reconciler) warnOfDenials(ctx context.Context, state engine.State, trace *engine.Trace) {
	now := r.denialsIn(trace)
	// The lock covers the Events too, or one worker could withdraw what another has just asserted.
	r.denials.mu.Lock()
	defer r.denials.mu.Unlock()
	for _, d := range r.denials.replace(state.Ref, now) {
		if policy := r.hub.Policy(d.policy); policy != nil {
			r.events.WarnOfRule(ctx, policy, reasonClaimDenied, d.rule, "")
		}
	}
	for _, d := range now {
		policy, planned := r.hub.Policy(d.policy), state.Policies.Get(d.policy)
		rule, err := r.rules.Engine().Rules().Named(d.rule)
		if policy == nil || planned == nil || policy.GetResourceVersion() != planned.ResourceVersion() || err != nil {
			continue // The policy or the rules have changed, which brings the template back.
		}
		// It names no object and no count, so it is the same whichever template comes first.
		note := fmt.Sprintf("Rule %q keeps this policy from claiming objects that it selects; tenure explain tells more about each. %s", d.rule, rule[0].Description)
		r.events.WarnOfRule(ctx, policy, reasonClaimDenied, d.rule, strings.TrimSpace(note))
	}
}

func (r *reconciler) denialsIn(trace *engine.Trace) (found []denial) {
	if trace.Holder != nil {
		return nil
	}
	for _, c := range trace.Candidates {
		if policy := r.hub.Policy(c.Policy); c.Specificity > 0 && policy != nil && policy.GetDeletionTimestamp() == nil {
			for _, rule := range c.Claim.Denied {
				found = append(found, denial{c.Policy, rule})
			}
		}
	}
	return found
}
