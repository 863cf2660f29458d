package rulestore

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// SpareName is that of a copy of the controller's ConfigMap, which exists while an edit is held.
//
// A backup's own cannot be restored to a hub on which a controller has made one, and the held
// edit would pass for that hub's first rules. The spare can, and brings the hold back with it.
const SpareName = "tenure-rules-held"

// anchorKey has the UID of the ConfigMap that the spare was copied from.
const anchorKey = "copy-of"

// SpareOf returns the spare for the controller's ConfigMap.
func SpareOf(own *corev1.ConfigMap) *corev1.ConfigMap {
	spare := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: own.Namespace, Name: SpareName, Labels: own.Labels},
		Data:       maps.Clone(own.Data), BinaryData: own.BinaryData,
	}
	spare.Data[anchorKey] = string(own.UID)
	return spare
}

// UsesSpare is false if there is none, or it has come from a backup whose rule ConfigMaps have yet to follow.
func (s *Store) UsesSpare() bool { return s.spareIsOfOwn() || s.sparesAHold() }

func (s *Store) spareIsOfOwn() bool {
	return s.Spare != nil && s.Own != nil && s.Spare.Data[anchorKey] == string(s.Own.UID)
}

// sparesAHold reports whether the spare has outlived its original, and holds just the edit that the ConfigMaps have.
func (s *Store) sparesAHold() bool {
	if s.Spare == nil || s.spareIsOfOwn() {
		return false
	}
	status, _ := statusIn(s.Spare) // One that cannot be read holds nothing.
	return status.Held.IsOf(status.Revision, s.Files())
}
