package engine

import (
	"bytes"
	"cmp"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
		wroteSpec := entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:spec"`))
		if wroteSpec && entry.Time != nil && entry.Time.After(p.specChanged) {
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
	spec.Placement = placementWithDefaults(&written.Placement)
	return spec
}

func placementWithDefaults(written *policyapi.Placement) policyapi.Placement {
	placement := *written.DeepCopy()
	if s := placement.ReplicaScheduling; s != nil {
		s.Type = cmp.Or(s.Type, policyapi.Divided)
		if s.Type == policyapi.Divided {
			s.DivisionPreference = cmp.Or(s.DivisionPreference, policyapi.Weighted)
		}
	}
	return placement
}

// Ref returns the policy's identity.
func (p *Policy) Ref() Ref { return p.ref }

// ResourceVersion returns that of the object from which the policy was made.
func (p *Policy) ResourceVersion() string { return p.resourceVersion }

// Warnings returns what of the policy has no effect.
func (p *Policy) Warnings() []string { return p.warnings }

func (p *Policy) terms() bindingapi.Terms {
	return bindingapi.Terms{
		Placement:                   &p.spec.Placement,
		SchedulerName:               p.spec.SchedulerName,
		ConflictResolution:          p.spec.ConflictResolution,
		Suspension:                  p.spec.Suspension,
		PreserveResourcesOnDeletion: p.spec.PreserveResourcesOnDeletion,
	}
}
