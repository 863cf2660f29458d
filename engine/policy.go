package engine

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/policyapi"
)

// Policy is a policy of either kind, made ready for planning. It is immutable.
type Policy struct {
	ref       Ref
	id        string
	spec      policyapi.Spec // with defaults
	selectors []selector
	warnings  []string
	meta      metav1.ObjectMeta
	// cached lasts until the next collection. Kept for good, the trees would be the largest part of a policy.
	cached atomic.Pointer[weak.Pointer[map[string]any]]

	// For telling whether a template was edited after the spec last changed.
	fingerprint     func() string
	specChanged     time.Time
	resourceVersion string
}

// selector is a resource selector. An empty namespace or name, or nil labels, select any.
type selector struct {
	scope
	version string
	labels  labels.Selector
}

type scope struct {
	kind            schema.GroupKind
	namespace, name string
}

// PolicyRef identifies a PropagationPolicy or, with no namespace, a ClusterPropagationPolicy.
func PolicyRef(namespace, name string) Ref {
	ref := Ref{Group: policyapi.GroupVersion.Group, Kind: policyapi.Kind, Namespace: namespace, Name: name}
	if namespace == "" {
		ref.Kind = policyapi.ClusterKind
	}
	return ref
}

// NewPolicy prepares a PropagationPolicy or, if meta has no namespace, a ClusterPropagationPolicy.
func NewPolicy(meta metav1.ObjectMeta, spec policyapi.Spec) *Policy {
	p := &Policy{
		ref:             PolicyRef(meta.Namespace, meta.Name),
		id:              cmp.Or(meta.Labels[karmada.ClaimMarksFor(meta.Namespace).IDLabel], string(meta.UID)),
		spec:            withDefaults(spec, meta.Namespace),
		specChanged:     meta.CreationTimestamp.Time,
		resourceVersion: meta.ResourceVersion,
	}
	p.fingerprint = sync.OnceValue(func() string { return hash(p.id, p.spec) })
	for _, entry := range meta.ManagedFields {
		if entry.Time != nil && entry.Time.After(p.specChanged) && entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:spec"`)) {
			p.specChanged = entry.Time.Time
		}
	}
	for i, written := range p.spec.ResourceSelectors {
		if s, err := newSelector(written, meta.Namespace); err != nil {
			p.warnings = append(p.warnings, fmt.Sprintf("spec.resourceSelectors[%d] selects nothing: %v", i, err))
		} else {
			p.selectors = append(p.selectors, s)
		}
	}
	p.warnings = append(p.warnings, ignoredFields(p.spec)...)
	meta.ManagedFields = nil
	p.meta = meta
	return p
}

// tree returns the policy as rules see it.
func (p *Policy) tree() map[string]any {
	if cached := p.cached.Load(); cached != nil {
		if tree := cached.Value(); tree != nil {
			return *tree
		}
	}
	tree := new(viewOfTyped(policyapi.GroupVersion.WithKind(p.ref.Kind), &policyapi.PropagationPolicy{ObjectMeta: p.meta, Spec: p.spec}))
	p.cached.Store(new(weak.Make(tree)))
	return *tree
}

// withDefaults fills in what Karmada's CRDs and webhook would.
func withDefaults(written policyapi.Spec, namespace string) policyapi.Spec {
	spec := *written.DeepCopy()
	spec.Priority = cmp.Or(spec.Priority, ptr.To[int32](0))
	spec.Preemption = cmp.Or(spec.Preemption, policyapi.Never)
	spec.ConflictResolution = cmp.Or(spec.ConflictResolution, policyapi.Abort)
	spec.SchedulerName = cmp.Or(spec.SchedulerName, policyapi.DefaultScheduler)
	for i := range spec.ResourceSelectors {
		spec.ResourceSelectors[i].Namespace = cmp.Or(spec.ResourceSelectors[i].Namespace, namespace)
	}
	if s := spec.Placement.ReplicaScheduling; s != nil {
		if s.Type = cmp.Or(s.Type, policyapi.Divided); s.Type == policyapi.Divided {
			s.DivisionPreference = cmp.Or(s.DivisionPreference, policyapi.Weighted)
		}
	}
	return spec
}

func newSelector(written policyapi.ResourceSelector, policyNamespace string) (selector, error) {
	if policyNamespace != "" && written.Namespace != policyNamespace {
		return selector{}, fmt.Errorf("a %s reaches only its own namespace", policyapi.Kind)
	}
	version, err := schema.ParseGroupVersion(written.APIVersion)
	s := selector{scope: scope{version.WithKind(written.Kind).GroupKind(), written.Namespace, written.Name}, version: version.Version}
	if err == nil && written.Name == "" && written.LabelSelector != nil {
		s.labels, err = metav1.LabelSelectorAsSelector(written.LabelSelector)
	}
	return s, err
}

// Ref returns the policy's identity.
func (p *Policy) Ref() Ref { return p.ref }

// ResourceVersion returns that of the object from which the policy was made.
func (p *Policy) ResourceVersion() string { return p.resourceVersion }

// Warnings returns what of the policy has no effect.
func (p *Policy) Warnings() []string { return p.warnings }

// Reach returns a pattern for each selector: all that it can select has that
// kind, and that namespace and name unless they are empty.
func (p *Policy) Reach() []Ref {
	refs := make([]Ref, len(p.selectors))
	for i, s := range p.selectors {
		refs[i] = Ref{Group: s.kind.Group, Kind: s.kind.Kind, Namespace: s.namespace, Name: s.name}
	}
	return refs
}

// How a policy selects an object.
const (
	byKind = iota + 1
	byLabels
	byName
)

func (p *Policy) specificity(ref Ref, versions []string, objectLabels labels.Set) int {
	best := 0
	for _, s := range p.selectors {
		switch {
		case s.kind != ref.GroupKind() || !slices.Contains(versions, s.version):
		case s.namespace != "" && s.namespace != ref.Namespace:
		case s.name == ref.Name:
			return byName
		case s.name != "":
		case s.labels == nil:
			best = max(best, byKind)
		case s.labels.Matches(objectLabels):
			best = byLabels
		}
	}
	return best
}

func (p *Policy) terms() bindingapi.Terms {
	return bindingapi.Terms{
		Placement:                   &p.spec.Placement,
		SchedulerName:               p.spec.SchedulerName,
		ConflictResolution:          p.spec.ConflictResolution,
		Suspension:                  p.spec.Suspension,
		PreserveResourcesOnDeletion: p.spec.PreserveResourcesOnDeletion,
	}
}
