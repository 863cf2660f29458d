package engine

import (
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/fieldpath"
)

var claimMarks = []fieldpath.Location{
	label(karmada.NamespacedClaim.IDLabel),
	annotation(karmada.NamespacedClaim.NameAnnotation),
	annotation(karmada.NamespacedClaim.NamespaceAnnotation),
	label(karmada.ClusterWideClaim.IDLabel),
	annotation(karmada.ClusterWideClaim.NameAnnotation),
}

// ClaimMarks returns the places in which a template or binding names its holder.
func ClaimMarks() []fieldpath.Location { return slices.Clone(claimMarks) }

// IsClaimMark reports whether a place is one of the [ClaimMarks].
func IsClaimMark(l fieldpath.Location) bool { return oneOf(l, claimMarks) }

// NamedPolicies returns the policies that the marks of a template or binding
// name. Whatever they say, a namespaced one is of the object's own namespace.
func NamedPolicies(object metav1.Object) []Ref {
	var refs []Ref
	annotations, namespace := object.GetAnnotations(), object.GetNamespace()
	if name := annotations[karmada.NamespacedClaim.NameAnnotation]; name != "" && namespace != "" {
		refs = append(refs, PolicyRef(namespace, name))
	}
	if name := annotations[karmada.ClusterWideClaim.NameAnnotation]; name != "" {
		refs = append(refs, PolicyRef("", name))
	}
	return refs
}

// markedPolicies returns those of the named policies that exist, and have the id that the marks give.
func (p *planner) markedPolicies(object metav1.Object) []*Policy {
	var policies []*Policy
	for _, ref := range NamedPolicies(object) {
		if policy := p.Policies.Get(ref); policy != nil && policy.id == object.GetLabels()[karmada.ClaimMarksFor(ref.Namespace).IDLabel] {
			policies = append(policies, policy)
		}
	}
	return policies
}

var allMarks = append(slices.Clone(claimMarks), annotation(LastEditAnnotation))

func withoutMarks(tree map[string]any) map[string]any { return fieldpath.Remove(tree, allMarks...) }

// WithoutMarks returns a template without what Tenure has put on it.
func WithoutMarks(template *unstructured.Unstructured) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: withoutMarks(template.Object)}
}

// mark returns the template with the holder's marks on it, and cleaned up.
func (p *planner) mark(holder *claimant) map[string]any {
	var marked map[string]any
	marked, p.Trace.Cleaned = p.remark(p.Template.Object, holder)
	return marked
}

// remark cleans up a template or binding and marks it for the holder, if any.
func (p *planner) remark(tree map[string]any, holder *claimant) (map[string]any, []Edit) {
	if holder == nil && !hasAny(tree, claimMarks) {
		return tree, nil
	}
	protected := []fieldpath.Location{
		annotation(LastEditAnnotation), annotation(karmada.AppliedPlacementAnnotation),
		label(karmada.BindingMarksFor(p.Ref.Namespace).IDLabel),
	}
	set := func(mark fieldpath.Location, value string) {
		protected = append(protected, mark)
		if mark.Key() != "" && textAt(tree, mark) != value {
			tree = editMetadata(tree, func(metadata map[string]any) { addMarks(metadata, mark[1].Key, mark.Key(), value) })
		}
	}
	if holder != nil {
		family := karmada.ClaimMarksFor(holder.ref.Namespace)
		set(label(family.IDLabel), holder.id)
		set(annotation(family.NameAnnotation), holder.ref.Name)
		set(annotation(family.NamespaceAnnotation), holder.ref.Namespace)
	}
	hits := p.find(rules.Cleanup, facts{object: p.object, policy: holder}, tree)
	hits = slices.DeleteFunc(hits, func(h hit) bool { return oneOf(h.Location, protected) })
	return fieldpath.Remove(tree, locations(hits)...), edits(hits)
}

// writeTemplate stores the template's marks, with or without the last edit.
func (p *planner) writeTemplate(tree map[string]any, edit *lastEdit) {
	if at := annotation(LastEditAnnotation); edit != nil {
		tree = with(tree, at, edit.String())
	} else if _, ok := at.Get(tree); ok {
		tree = fieldpath.Remove(tree, at)
	}
	if !reflect.DeepEqual(tree["metadata"], p.Template.Object["metadata"]) {
		p.write(Patch, p.Template, &unstructured.Unstructured{Object: withoutEmptyMarks(tree)})
	}
}
