package record

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/tree"
	"tenure.dev/tenure/rules"
)

// ApplicationOf returns the application of a binding's template as the last plan has found it, if a policy held the template then.
// The binding may be nil.
func ApplicationOf(b *bindingapi.ResourceBinding) (_ model.Application, _ model.Membership, claimed bool) {
	if b == nil {
		return model.Application{}, model.Membership{}, false
	}
	policies := model.NamedPolicies(b)
	if len(policies) == 0 {
		return model.Application{}, model.Membership{}, false
	}
	m := fromJSON[model.Membership](b.Annotations[membershipKey])
	if m.Name == "" {
		m = model.OwnMembership(model.BindingSubject(b))
	}
	return m.Under(policies[0]), m, true
}

// MayBeOf reports whether a binding can be that of a part of some applications, as far as its metadata tells.
func MayBeOf(b metav1.Object, apps sets.Set[model.Application]) bool {
	policies := model.NamedPolicies(b)
	if len(policies) == 0 {
		return false
	}
	if m := fromJSON[model.Membership](b.GetAnnotations()[membershipKey]); m.Name != "" {
		return apps.Has(m.Under(policies[0]))
	}
	// Its template is among its owners, unless it has yet to be repaired.
	return len(b.GetOwnerReferences()) == 0 || slices.ContainsFunc(b.GetOwnerReferences(), func(owner metav1.OwnerReference) bool {
		return apps.Has(model.OwnMembership(model.Ref{Namespace: b.GetNamespace(), Name: owner.Name}).Under(policies[0]))
	})
}

// RetirementOf is [Work.Retirement], without decoding the rest. It is nil once the Work is being deleted.
func RetirementOf(w *workapi.Work) *model.Retirement {
	if w.DeletionTimestamp != nil {
		return nil
	}
	return fromJSON[*model.Retirement](w.Annotations[retirementKey])
}

// Approvals is the ConfigMap that has all approvals. Git does not own it, and the right to write it is the right to approve.
var Approvals = model.Ref{Kind: "ConfigMap", Namespace: rules.Namespace, Name: "tenure-approvals"}

// maxApprovals keeps that ConfigMap well within its limit. An approval matters only until its version has gone through.
const maxApprovals = 1000

// ApprovalsIn decodes the data of that ConfigMap.
func ApprovalsIn(data map[string]string) (approvals []model.Approval) {
	for _, key := range slices.Sorted(maps.Keys(data)) {
		if approval := fromJSON[model.Approval](data[key]); approval.Version != "" {
			approvals = append(approvals, approval)
		}
	}
	return approvals
}

// WithApprovals returns that data with more approvals. Each replaces the last one for its application and stage, and the oldest make room.
func WithApprovals(data map[string]string, more ...model.Approval) map[string]string {
	all := ApprovalsIn(data)
	slices.SortStableFunc(all, func(a, b model.Approval) int { return a.At.Compare(b.At) })
	all = append(all, more...)
	updated := map[string]string{}
	for _, approval := range all[max(len(all)-maxApprovals, 0):] {
		updated[tree.Hash(approval.Application, approval.Stage, approval.Apart)] = string(tree.Encode(approval))
	}
	return updated
}
