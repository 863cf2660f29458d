// Package claim decides which policy holds a template. In go the template and the policies; out come the holder
// ([Decide]), the marks that name it ([Mark]), and the terms that it hands to the binding ([Activate]).
//
// The marks are only the result. A holder is asked again on every plan, so no claim can outlive its policy.
package claim

import (
	"maps"
	"math"
	"slices"

	"github.com/google/cel-go/common/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine/application"
	"tenure.dev/tenure/engine/eval"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/policyapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/engine/tree"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/fieldpath"
)

// Claimant is a policy as it stands to one template.
type Claimant struct {
	Ref model.Ref
	// Spec has the defaults filled in.
	Spec *policyapi.Spec

	policy      *Policy
	specificity specificity
	view        map[string]any
}

func newClaimant(policy *Policy, specificity specificity) *Claimant {
	return &Claimant{Ref: policy.ref, Spec: &policy.spec, policy: policy, specificity: specificity}
}

// OnBehalfOf returns a policy as the claimant of a dependency, which it does not select. For one
// that is gone it returns a policy with nothing but that name, since its frozen copies still have needs.
func OnBehalfOf(ref model.Ref, policies *Policies) *Claimant {
	policy := policies.Get(ref)
	if policy == nil {
		policy = NewPolicy(metav1.ObjectMeta{Namespace: ref.Namespace, Name: ref.Name}, policyapi.Spec{})
	}
	return newClaimant(policy, 0)
}

// View returns the value of `policy` or `holder`, which is null for a nil Claimant.
func (c *Claimant) View() any {
	if c == nil {
		return types.NullValue
	}
	if c.view == nil {
		c.view = maps.Clone(c.policy.view())
		c.view["id"], c.view["specificity"] = c.policy.id, c.specificity.view()
	}
	return c.view
}

// View returns a template as decisions see it: without the marks, which are their result.
func View(template map[string]any) map[string]any {
	return tree.View(fieldpath.Remove(template, record.TemplateMarks...))
}

// Claim is the outcome of [Decide].
type Claim struct {
	// Holder is nil if nobody holds the template, and Previous if its marks name nobody.
	Holder   *Claimant
	Previous *model.Ref
	// Candidates are best first, and those whose claim is refused last.
	Candidates []model.Candidate
	// clusterPolicies are the views of those that may claim the template, or send it as a dependency.
	clusterPolicies []any
	previousKind    string
}

// candidate is a claimant, and what the rules have said of it so far.
type candidate struct {
	model.Candidate
	claimant *Claimant
	rank     eval.Sortable
	marked   bool
}

// Decide returns who holds a template. A selector may also name one of the further versions of its kind.
// If it was restored, so was its holder, with a new id: that one is then known by the name in earlier.
// senders are the policies of the objects that depend on it. Its binding may be nil.
func Decide(
	ev *eval.Evaluator, template *unstructured.Unstructured, b *bindingapi.ResourceBinding, versions []string, policies *Policies, earlier, senders []model.Ref,
) Claim {
	all := candidates(ev.Ref, template, versions, policies, earlier)
	claim := askClusterPolicies(ev, Claim{previousKind: previousKind(b)}, all, senders, policies)
	var allowed, refused []*candidate
	for _, c := range all {
		c.rank = eval.Sortable{Ref: c.Policy, Variables: eval.Variables{"policy": c.claimant.View()}}
		if c.Claim == nil {
			c.Claim = claim.Ask(ev, c.claimant)
		}
		if c.Claim.Yes() {
			allowed = append(allowed, c)
		} else {
			refused = append(refused, c)
		}
	}
	slices.SortStableFunc(allowed, func(a, b *candidate) int {
		order, _ := ev.Compare(rules.Rank, &a.rank, &b.rank)
		return order
	})
	if len(allowed) > 0 {
		at := preempt(ev, allowed, max(0, slices.IndexFunc(allowed, func(c *candidate) bool { return c.marked })))
		claim.Holder = allowed[at].claimant
		for _, c := range allowed[at+1:] {
			_, c.OutrankedOn = ev.Compare(rules.Rank, &allowed[at].rank, &c.rank)
		}
	}
	for _, c := range slices.Concat(allowed, refused) {
		if c.marked && claim.Previous == nil {
			claim.Previous = &c.Policy
		}
		claim.Candidates = append(claim.Candidates, c.Candidate)
	}
	return claim
}

// askClusterPolicies comes first, since the rules are told its outcome when they are asked about a namespace's policies.
func askClusterPolicies(ev *eval.Evaluator, claim Claim, all []*candidate, senders []model.Ref, policies *Policies) Claim {
	allowed := map[model.Ref]bool{}
	for _, c := range all {
		if c.Policy.Namespace != "" {
			continue
		}
		c.Claim = claim.Ask(ev, c.claimant)
		if c.Claim.Yes() {
			allowed[c.Policy] = true
			claim.clusterPolicies = append(claim.clusterPolicies, c.claimant.View())
		}
	}
	for _, ref := range senders { // One that is gone counts too: its frozen copies still need the template.
		if ref.Namespace != "" || allowed[ref] {
			continue
		}
		if sender := OnBehalfOf(ref, policies); ev.Try(rules.Claim, claim.variables(ev, sender)).Denied == nil {
			claim.clusterPolicies = append(claim.clusterPolicies, sender.View())
		}
	}
	return claim
}

// Ask asks the claim rules about one more policy.
func (c Claim) Ask(ev *eval.Evaluator, claimant *Claimant) *model.Verdict {
	return ev.Decide(rules.Claim, c.variables(ev, claimant))
}

func (c Claim) variables(ev *eval.Evaluator, claimant *Claimant) eval.Variables {
	clusterPolicies := c.clusterPolicies
	if claimant.Ref.Namespace == "" {
		clusterPolicies = nil
	}
	return eval.Variables{
		"policy": claimant.View(), "clusterPolicies": clusterPolicies, "previousKind": c.previousKind,
		"app": func() any { return application.NameView(ev, claimant.Ref, claimant.View()) },
	}
}

// candidates returns the policies that select the template, and those that its marks name.
func candidates(ref model.Ref, template *unstructured.Unstructured, versions []string, policies *Policies, earlier []model.Ref) (all []*candidate) {
	if ref.Reserved() {
		return nil
	}
	labels := template.GetLabels()
	for _, mark := range model.ClaimMarks { // Or a selector could depend on its own claim.
		delete(labels, mark.Key())
	}
	marked, reaching := markedPolicies(template, policies), policies.reaching(ref, labels)
	for _, name := range earlier {
		if policy := policies.Get(name); policy != nil {
			marked = []*Policy{policy}
		}
	}
	among := func(policies []*Policy, policy *Policy) bool {
		return slices.ContainsFunc(policies, func(other *Policy) bool { return other.ref == policy.ref })
	}
	for _, policy := range marked {
		if !among(reaching, policy) {
			reaching = append(reaching, policy)
		}
	}
	versions = append([]string{template.GroupVersionKind().Version}, versions...)
	for _, policy := range reaching {
		by := policy.specificity(ref, versions, labels)
		c := model.Candidate{Policy: policy.ref, Specificity: int(math.Ceil(float64(by))), AnyKind: by == byAnyKind}
		if isMarked := among(marked, policy); isMarked || c.Specificity > 0 {
			all = append(all, &candidate{Candidate: c, claimant: newClaimant(policy, by), marked: isMarked})
		}
	}
	return all
}

// markedPolicies returns those of the named policies that exist, and have the id that the marks give.
func markedPolicies(object metav1.Object, policies *Policies) (marked []*Policy) {
	for _, ref := range model.NamedPolicies(object) {
		if policy := policies.Get(ref); policy != nil && policy.id == object.GetLabels()[karmada.ClaimMarksFor(ref.Namespace).IDLabel] {
			marked = append(marked, policy)
		}
	}
	return marked
}

// preempt returns which of the ranked candidates ends up with the template. It
// only ever moves up the ranks, so no rules can make it go round.
func preempt(ev *eval.Evaluator, ranked []*candidate, holder int) int {
	for i, c := range ranked[:holder] {
		c.Preempt = ev.Decide(rules.Preempt, eval.Variables{"policy": c.claimant.View(), "holder": ranked[holder].claimant.View()})
		if c.Preempt.Yes() {
			return preempt(ev, ranked, i)
		}
	}
	return holder
}
