package engine

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/policyapi"
)

// bindingFor returns a copy of the binding, or a new one, with its identity and marks in order.
func (p *planner) bindingFor(holder *claimant) *bindingapi.ResourceBinding {
	b := p.newBinding()
	marked := &unstructured.Unstructured{}
	marked.SetLabels(b.Labels)
	marked.SetAnnotations(b.Annotations)
	marked.Object, p.Trace.CleanedBinding = p.remark(marked.Object, holder)
	b.Labels, b.Annotations = marked.GetLabels(), marked.GetAnnotations()

	template, marks := p.Template, karmada.BindingMarksFor(b.Namespace)
	if b.Labels[marks.IDLabel] == "" {
		setKey(&b.Labels, marks.IDLabel, permanentID(string(template.GetUID())))
	}
	if !hasFinalizer(b) {
		b.Finalizers = append(slices.Clip(b.Finalizers), marks.Finalizer)
	}
	if metav1.GetControllerOfNoCopy(b) == nil {
		// Blocking the owner's deletion would take the right to update every kind's finalizers.
		b.OwnerReferences = append(slices.Clip(b.OwnerReferences), metav1.OwnerReference{
			APIVersion: template.GetAPIVersion(), Kind: p.Ref.Kind, Name: p.Ref.Name, UID: template.GetUID(), Controller: new(true),
		})
	}
	b.Spec.Resource = bindingapi.Resource{
		APIVersion: template.GetAPIVersion(), Kind: p.Ref.Kind, Namespace: p.Ref.Namespace, Name: p.Ref.Name, UID: template.GetUID(),
	}
	p.Trace.Binding = b.Name
	return b
}

func (p *planner) newBinding() *bindingapi.ResourceBinding {
	if p.binding != nil {
		return new(*p.binding)
	}
	b := &bindingapi.ResourceBinding{ObjectMeta: metav1.ObjectMeta{Namespace: p.Ref.Namespace, Name: p.Ref.BindingName()}}
	b.APIVersion, b.Kind = bindingapi.GroupVersion.String(), BindingRef(b.Namespace, b.Name).Kind
	if !validName(b.Name) || slices.ContainsFunc(p.Bindings, func(other *bindingapi.ResourceBinding) bool { return other.Name == b.Name }) {
		b.Name = p.Ref.uniqueName()
	}
	// Works can outlive a deleted binding. They still say where the template is.
	for _, w := range p.works {
		if w.DeletionTimestamp == nil && target(b, clusterOf(w)) == nil {
			b.Spec.Clusters = append(b.Spec.Clusters, bindingapi.TargetCluster{Name: clusterOf(w)})
		}
	}
	return b
}

func target(b *bindingapi.ResourceBinding, cluster string) *bindingapi.TargetCluster {
	if i := slices.IndexFunc(b.Spec.Clusters, func(t bindingapi.TargetCluster) bool { return t.Name == cluster }); i >= 0 {
		return &b.Spec.Clusters[i]
	}
	return nil
}

func placementOf(b *bindingapi.ResourceBinding) *policyapi.Placement {
	if b.Spec.Placement == nil {
		return &policyapi.Placement{}
	}
	return b.Spec.Placement
}

// writeBinding also gives b the generation that it will have.
func (p *planner) writeBinding(b *bindingapi.ResourceBinding) {
	old := p.binding
	if old == nil {
		b.Generation = 1
		p.write(Create, nil, BindingObject(b))
		return
	}
	specChanged := !same(old.Spec, b.Spec)
	if specChanged || !sameMetadata(&old.ObjectMeta, &b.ObjectMeta) {
		p.write(Patch, BindingObject(old), BindingObject(new(*b)))
	}
	if specChanged {
		b.Generation++
	}
	for _, t := range old.Spec.Clusters {
		p.Removes = p.Removes || target(b, t.Name) == nil
	}
}

// sameMetadata compares what plans change. They only ever add finalizers and owners.
func sameMetadata(a, b *metav1.ObjectMeta) bool {
	return maps.Equal(a.Labels, b.Labels) && maps.Equal(a.Annotations, b.Annotations) &&
		len(a.Finalizers) == len(b.Finalizers) && len(a.OwnerReferences) == len(b.OwnerReferences)
}

// setKey sets a label or annotation in a map that the caller owns. An empty key stands for a mark that this scope lacks.
func setKey(m *map[string]string, key, value string) {
	if key == "" {
		return
	}
	if *m == nil {
		*m = map[string]string{}
	}
	(*m)[key] = value
}
