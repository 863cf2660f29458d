package claim

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/policyapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/schedule"
	"tenure.dev/tenure/engine/tree"
	"tenure.dev/tenure/rules/source"
)

// Policy is a policy of either kind, made ready for planning. It is immutable.
type Policy struct {
	ref       model.Ref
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
		ref:             model.PolicyRef(meta.Namespace, meta.Name),
		id:              cmp.Or(meta.Labels[karmada.ClaimMarksFor(meta.Namespace).IDLabel], string(meta.UID)),
		spec:            withDefaults(spec, meta.Namespace),
		specChanged:     meta.CreationTimestamp.Time,
		resourceVersion: meta.ResourceVersion,
	}
	p.fingerprint = sync.OnceValue(func() string { return tree.Hash(p.id, p.spec) })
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
			// A reserved one is kept: Karmada reserves less, and the companion must not take its claims for stale.
			p.selectors = append(p.selectors, s)
			if s.reserved() {
				p.warnings = append(p.warnings, fmt.Sprintf(
					"spec.resourceSelectors[%d] has no effect: Tenure's and Karmada's own namespaces and API groups never propagate", i))
			}
		}
	}
	ignored, _ := ignoredFields(p.spec)
	p.warnings = slices.Concat(p.warnings, ignored, schedule.InVain(p.spec), misspelt(meta.Annotations))
	meta.ManagedFields = nil
	p.meta = meta
	return p
}

// AsPolicy prepares a policy of either kind. It returns nil for any other object.
func AsPolicy(object model.Object) *Policy {
	switch policy := object.(type) {
	case *policyapi.PropagationPolicy:
		return NewPolicy(policy.ObjectMeta, policy.Spec)
	case *policyapi.ClusterPropagationPolicy:
		return NewPolicy(policy.ObjectMeta, policy.Spec)
	}
	return nil
}

// view returns the policy as rules see it.
func (p *Policy) view() map[string]any {
	if cached := p.cached.Load(); cached != nil {
		if view := cached.Value(); view != nil {
			return *view
		}
	}
	policy := &policyapi.PropagationPolicy{ObjectMeta: p.meta, Spec: p.spec}
	policy.Spec.Failover = p.spec.Failover.Normalized()
	view := new(tree.ViewTyped(policyapi.GroupVersion.WithKind(p.ref.Kind), policy))
	p.cached.Store(new(weak.Make(view)))
	return *view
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
	spec.Placement = schedule.WithDefaults(&written.Placement)
	return spec
}

// Ref returns the policy's identity.
func (p *Policy) Ref() model.Ref { return p.ref }

// ID returns what its claims are marked with.
func (p *Policy) ID() string { return p.id }

// AsHolder returns the policy as the holder of an object that it selects by its kind.
func (p *Policy) AsHolder() *Claimant { return newClaimant(p, byKind) }

// AsHolderOf returns it as the holder of a template whose kind is also served at those versions, and whether it selects that.
func (p *Policy) AsHolderOf(template *unstructured.Unstructured, versions []string) (holder *Claimant, selects bool) {
	versions = append([]string{template.GroupVersionKind().Version}, versions...)
	specificity := p.specificity(model.RefOf(template), versions, template.GetLabels())
	return newClaimant(p, specificity), specificity > 0
}

// ResourceVersion returns that of the object from which the policy was made.
func (p *Policy) ResourceVersion() string { return p.resourceVersion }

// Created returns when a policy was created.
func Created(p *Policy) time.Time { return p.meta.CreationTimestamp.Time }

// Warnings returns what of the policy has no effect.
func (p *Policy) Warnings() []string { return p.warnings }

// Unimplemented returns those of the Warnings that are about a field on which Karmada acts.
func (p *Policy) Unimplemented() []string {
	_, unimplemented := ignoredFields(p.spec)
	return unimplemented
}

// ignoredFields returns a warning for each field that Tenure does not act on, and apart those of them on which Karmada does.
// Those that would change where or what is deployed are not here: they keep the object from being scheduled.
func ignoredFields(spec policyapi.Spec) (warnings, unimplemented []string) {
	timed := func(t corev1.Toleration) bool { return t.TolerationSeconds != nil }
	ignore := func(field string, used bool, exception string) {
		if used {
			warning := "spec." + field + " is not implemented, and is ignored" + exception
			warnings = append(warnings, warning)
			unimplemented = append(unimplemented, warning)
		}
	}
	ignore("association", spec.Association, "")
	failover := ptr.Deref(spec.Failover, policyapi.Failover{})
	ignore("failover.application.statePreservation", failover.Application != nil && failover.Application.StatePreservation != nil, "")
	ignore("failover.cluster.statePreservation", failover.Cluster != nil && failover.Cluster.StatePreservation != nil, "")
	if failover.Cluster == nil && slices.ContainsFunc(spec.Placement.ClusterTolerations, timed) {
		warnings = append(warnings, "spec.placement.clusterTolerations[*].tolerationSeconds has no effect without spec.failover.cluster")
	}
	ignore("schedulePriority", spec.SchedulePriority != nil, ", except that its PriorityClass must exist")
	return warnings, unimplemented
}

// misspelt returns a warning for each annotation that is nearly one of Tenure's.
func misspelt(annotations map[string]string) (warnings []string) {
	known := []string{model.RolloutByAnnotation, model.SoakAnnotation, model.TolerateAnnotation, model.ApproveAnnotation, model.ApplicationAnnotation}
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if hint := source.DidYouMean(key, known); hint != "" && !slices.Contains(known, key) {
			warnings = append(warnings, fmt.Sprintf("metadata.annotations has %q, which no built-in rule reads%s", key, hint))
		}
	}
	return warnings
}
