package engine

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/policyapi"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/fieldpath"
)

// Why marks are stale.
const (
	ReasonPolicyGone      = "PolicyGone"
	ReasonPolicyRecreated = "PolicyRecreated"
	ReasonNotSelected     = "NotSelected"
	ReasonBothFamilies    = "BothFamilies"
)

// Marked is all that bears on the claim marks of one template or binding.
type Marked struct {
	// Object is the template or the binding.
	Object *unstructured.Unstructured
	// Template is, for a binding, the one that [MarkSubject] names. If it is
	// nil, a policy that exists is taken to select it still.
	Template *unstructured.Unstructured
	// Versions are further versions of the template's kind that the hub serves.
	Versions []string
	// Policies has at least those of [NamedPolicies] that exist. One that is missing counts as deleted,
	// so read them after the object.
	Policies *Policies
}

// Stale tells of marks that name a policy which does not hold the object.
type Stale struct {
	// Causes has an entry for each stale family of marks.
	Causes []Problem
	// Removed is what the cleanup rules remove. It is empty if they are switched off.
	Removed []Edit
	// Cleaned is the object without Removed. Nothing is ever added.
	Cleaned *unstructured.Unstructured
}

// StaleMarks judges an object's marks without deciding a claim, so it is safe
// beside Karmada's detector. It returns nil if they are in order, if there are
// none, or if the object is being deleted. The only error is a [*RuleError].
func (e *Engine) StaleMarks(m Marked) (*Stale, error) {
	isPolicy := RefOf(m.Object).Group == policyapi.GroupVersion.Group // It keeps its own id under the key of a mark.
	if isPolicy || !hasAny(m.Object.Object, claimMarks) || m.Object.GetDeletionTimestamp() != nil {
		return nil, nil
	}
	subject := MarkSubject(m.Object)
	if subject == RefOf(m.Object) {
		m.Template = m.Object
	}
	p := &planner{inquiry: e.inquire(subject), State: State{Ref: subject, Template: m.Template, Versions: m.Versions, Policies: m.Policies}}
	p.object = viewOf(map[string]any{"kind": subject.Kind, "metadata": map[string]any{"name": subject.Name, "namespace": subject.Namespace}})
	if m.Template != nil {
		p.object = viewOf(withoutMarks(m.Template.Object))
	}
	holder, causes := p.judgeMarks(m.Object)
	if len(causes) == 0 {
		return nil, p.err
	}
	_, removed := p.remark(m.Object.Object, holder)
	if p.err != nil {
		return nil, p.err
	}
	tree := m.Object.Object
	for _, edit := range removed {
		tree = fieldpath.Remove(tree, edit.Location)
	}
	// Labels and annotations stay even if empty, so that a merge patch names each key.
	return &Stale{Causes: causes, Removed: removed, Cleaned: &unstructured.Unstructured{Object: tree}}, nil
}

// MarkSubject returns the template that an object's marks are about: a binding's, or else the object itself.
func MarkSubject(object *unstructured.Unstructured) Ref {
	ref := RefOf(object)
	if ref.Group != bindingapi.GroupVersion.Group || ref.Kind != bindingapi.Kind && ref.Kind != bindingapi.ClusterKind {
		return ref
	}
	field := func(name string) string { return textAt(object.Object, fieldpath.At("spec", "resource", name)) }
	b := bindingapi.ResourceBinding{}
	b.Namespace, b.Spec.Resource = ref.Namespace, bindingapi.Resource{APIVersion: field("apiVersion"), Kind: field("kind"), Name: field("name")}
	return BindingSubject(&b)
}

// judgeMarks returns the policy whose marks stand, if any, and why the others do not.
// Of two sound families, Karmada's detector reads the namespaced one and no
// further, whatever the rank rule says. A binding follows its template.
func (p *planner) judgeMarks(object *unstructured.Unstructured) (holder *claimant, causes []Problem) {
	named := NamedPolicies(object)
	if len(named) == 2 && p.Template != nil && slices.Equal(NamedPolicies(p.Template), named[1:]) {
		slices.Reverse(named)
	}
	judged := map[karmada.ClaimMarks]bool{}
	for _, ref := range named {
		family := karmada.ClaimMarksFor(ref.Namespace)
		if c, cause := p.judgeMark(object, ref); cause != nil {
			causes, judged[family] = append(causes, *cause), true
		} else if c != nil && holder == nil {
			holder, judged[family] = c, true
		}
	}
	families := map[string]karmada.ClaimMarks{policyapi.Kind: karmada.NamespacedClaim, policyapi.ClusterKind: karmada.ClusterWideClaim}
	for kind, family := range families {
		marks := []fieldpath.Location{label(family.IDLabel), annotation(family.NameAnnotation), annotation(family.NamespaceAnnotation)}
		if holder != nil && !judged[family] && hasAny(object.Object, marks) {
			causes = append(causes, Problem{ReasonBothFamilies, fmt.Sprintf(
				"it is held by %s, and also has the marks of a %s", holder.ref, kind)})
		}
	}
	return holder, causes
}

// judgeMark returns the claim that one family of marks stands for, or why it is
// stale. It returns neither for a name without an id, which claims nothing.
func (p *planner) judgeMark(object *unstructured.Unstructured, ref Ref) (*claimant, *Problem) {
	policy := p.Policies.Get(ref)
	id, hasID := object.GetLabels()[karmada.ClaimMarksFor(ref.Namespace).IDLabel]
	switch {
	case policy == nil:
		return nil, &Problem{ReasonPolicyGone, fmt.Sprintf("its marks name %s, which does not exist", ref)}
	case !hasID:
		return nil, nil
	case id != policy.id && id != "": // Karmada marks with "" for a policy that its webhook gave no id.
		return nil, &Problem{ReasonPolicyRecreated, fmt.Sprintf("its marks are of an earlier %s, which was deleted and created again", ref)}
	}
	c := &claimant{Policy: policy, Candidate: Candidate{Policy: ref, Specificity: byKind}, marked: true}
	if p.Template == nil {
		return c, nil
	}
	c.Specificity = policy.specificity(p.Ref, append([]string{p.Template.GroupVersionKind().Version}, p.Versions...), p.Template.GetLabels())
	// A claim rule may let a holder keep what it has stopped selecting.
	if c.Specificity == 0 && !p.decide(rules.Claim, facts{object: p.object, policy: c}).Yes() {
		return nil, &Problem{ReasonNotSelected, fmt.Sprintf("its marks name %s, which no longer selects %s", ref, p.Ref)}
	}
	return c, nil
}
