package karmada

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// inherited are the finalizers that policies and bindings bring along from Karmada,
// for controllers that Tenure does not have. Override policies get none.
var inherited = []string{
	"karmada.io/propagation-policy-controller",
	"karmada.io/cluster-propagation-policy-controller",
	"karmada.io/binding-dependencies-distributor",
}

// DropInheritedFinalizers takes off a policy or a binding that is being deleted the finalizers
// which only Karmada would, and reports whether there were any. It does not change the old list.
func DropInheritedFinalizers(object metav1.Object) bool {
	isInherited := func(finalizer string) bool { return slices.Contains(inherited, finalizer) }
	if object.GetDeletionTimestamp() == nil || !slices.ContainsFunc(object.GetFinalizers(), isInherited) {
		return false
	}
	object.SetFinalizers(slices.DeleteFunc(slices.Clone(object.GetFinalizers()), isInherited))
	return true
}
