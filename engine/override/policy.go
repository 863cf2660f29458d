package override

import (
	"cmp"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenure.dev/tenure/engine/karmada/policyapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/slicesx"
	"tenure.dev/tenure/engine/tree"
)

// Policy is an override policy of either kind, made ready for planning. It is immutable.
type Policy struct {
	ref       model.Ref
	version   string
	selectors []selector
	rules     []rule
	faults    []error
	// rulesFor returns the positions of the rules that target a cluster.
	rulesFor func(*model.Cluster) []int
	view     func() map[string]any
	digest   func() string
}

type rule struct {
	target *policyapi.ClusterAffinity
	edits  []edit
}

// edit is one overrider. It returns a new tree, which may share what it did not touch.
type edit struct {
	place string // in the policy
	apply func(manifest map[string]any, pods PodSpecs) (map[string]any, error)
}

// Ref returns the identity of an OverridePolicy or, without a namespace, of a ClusterOverridePolicy.
func Ref(namespace, name string) model.Ref {
	kind := policyapi.OverrideKind
	if namespace == "" {
		kind = policyapi.ClusterOverrideKind
	}
	return model.Ref{Group: policyapi.GroupVersion.Group, Kind: kind, Namespace: namespace, Name: name}
}

// AsPolicy prepares an override policy of either kind. It returns nil for any other object.
func AsPolicy(object model.Object) *Policy {
	switch policy := object.(type) {
	case *policyapi.OverridePolicy:
		// Without a namespace it would pass for a ClusterOverridePolicy.
		return prepare(Ref(cmp.Or(policy.Namespace, metav1.NamespaceDefault), policy.Name), policy.ObjectMeta, policy.Spec.DeepCopy())
	case *policyapi.ClusterOverridePolicy:
		return prepare(Ref("", policy.Name), policy.ObjectMeta, policy.Spec.DeepCopy())
	}
	return nil
}

func prepare(ref model.Ref, meta metav1.ObjectMeta, spec *policyapi.OverrideSpec) *Policy {
	meta.Namespace = ref.Namespace
	meta.ManagedFields = nil
	p := compile(ref, spec)
	p.version = meta.ResourceVersion
	p.digest = sync.OnceValue(func() string { return tree.Hash(ref, meta.UID, max(meta.Generation, 1)) })
	p.view = sync.OnceValue(func() map[string]any {
		return tree.ViewTyped(policyapi.GroupVersion.WithKind(ref.Kind), &policyapi.OverridePolicy{ObjectMeta: meta, Spec: *spec})
	})
	return p
}

// View returns the policy as rules see it.
func (p *Policy) View() any { return p.view() }

// Check returns the faults of a policy; the namespace is empty for a ClusterOverridePolicy.
// Each message starts with the path of a field.
func Check(namespace string, spec policyapi.OverrideSpec) []error {
	return compile(Ref(namespace, ""), &spec).faults
}

// Ref returns the policy's identity.
func (p *Policy) Ref() model.Ref { return p.ref }

// Version changes with each write to the policy, and tells nothing of its values.
func (p *Policy) Version() string { return p.version }

// Digest changes with the policy's spec, and tells nothing of its values either.
func (p *Policy) Digest() string { return p.digest() }

// Warnings returns the policy's faults. While it has any, it fails every object that it selects.
func (p *Policy) Warnings() []string {
	var warnings []string
	for _, fault := range p.faults {
		warnings = append(warnings, fault.Error())
	}
	return warnings
}

func (p *Policy) targets() []*policyapi.ClusterAffinity {
	return slicesx.Map(p.rules, func(r rule) *policyapi.ClusterAffinity { return r.target })
}

func (p *Policy) editsFor(cluster *model.Cluster) (edits []edit) {
	for _, i := range p.rulesFor(cluster) {
		edits = append(edits, p.rules[i].edits...)
	}
	return edits
}
