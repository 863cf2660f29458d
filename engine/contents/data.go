package contents

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/model"
)

// The kinds in which Kubernetes keeps data, and the one that mounts them.
var (
	Claims  = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	Volumes = schema.GroupKind{Kind: "PersistentVolume"}
	Pods    = schema.GroupKind{Kind: "Pod"}
)

// Holder is an object that is, owns or mounts claims or volumes.
type Holder struct {
	// Work is the name in its marks, if it has any.
	Work string
	Data []model.Data
}

// Holders are by UID.
type Holders map[types.UID]Holder

// HoldersIn returns who has to do with the claims in a namespace or, for "", with the volumes.
func HoldersIn(member Member, namespace string) (Holders, error) {
	r, holders := read(member), Holders{}
	if namespace == "" {
		holders.addOwners(r, Volumes, "")
	} else {
		holders.addOwners(r, Claims, namespace)
		holders.addMounts(r, namespace)
	}
	return holders.sorted(), r.err
}

// OwnersFor returns who owns the claims and volumes that an object in a namespace, or a cluster-scoped one, can own.
// Unlike [HoldersIn], it reads no pods.
func OwnersFor(member Member, namespace string) (Holders, error) {
	r, holders := read(member), Holders{}
	holders.addOwners(r, Claims, namespace)
	if namespace == "" {
		holders.addOwners(r, Volumes, "")
	}
	return holders.sorted(), r.err
}

func (h Holders) addOwners(r *reading, kind schema.GroupKind, namespace string) {
	for _, o := range r.list(kind, namespace) {
		if isEphemeral(o) {
			continue
		}
		isCopy := o.GetLabels()[karmada.ManagedLabel] == "true" && o.GetDeletionTimestamp() == nil
		for _, owner := range r.lineage(o) {
			h.add(owner, model.Data{Ref: o.ref(), DeletedWith: true, Managed: isCopy && owner != o})
		}
	}
}

// isEphemeral reports whether a claim is scratch space, which any restart of its pod discards.
func isEphemeral(claim object) bool {
	owner := metav1.GetControllerOfNoCopy(claim)
	return owner != nil && owner.APIVersion == "v1" && owner.Kind == Pods.Kind
}

func (h Holders) addMounts(r *reading, namespace string) {
	if len(h) == 0 || r.err != nil {
		return
	}
	err := r.member.EachPod(namespace, func(pod *unstructured.Unstructured) {
		for _, claim := range mountedBy(pod) {
			for _, owner := range r.lineage(object{pod, Pods}) {
				h.add(owner, model.Data{Ref: model.Ref{Kind: Claims.Kind, Namespace: namespace, Name: claim}})
			}
		}
	})
	if err != nil {
		r.err = err
	}
}

func mountedBy(pod *unstructured.Unstructured) (claims []string) {
	found, _, _ := unstructured.NestedFieldNoCopy(pod.Object, "spec", "volumes")
	volumes, _ := found.([]any)
	for _, volume := range volumes {
		fields, _ := volume.(map[string]any)
		if name, _, _ := unstructured.NestedString(fields, "persistentVolumeClaim", "claimName"); name != "" {
			claims = append(claims, name)
		}
	}
	return claims
}

func (h Holders) add(o object, data model.Data) {
	h[o.GetUID()] = Holder{Work: o.GetAnnotations()[karmada.WorkNameAnnotation], Data: append(h[o.GetUID()].Data, data)}
}

func (h Holders) sorted() Holders {
	for uid, holder := range h {
		holder.Data = slices.Clip(model.SortData(holder.Data))
		h[uid] = holder
	}
	return h
}

// MakesClaims reports whether an object has templates of claims. It has data even before a member has reported any.
func MakesClaims(object map[string]any) bool {
	templates, _, _ := unstructured.NestedFieldNoCopy(object, "spec", "volumeClaimTemplates")
	list, _ := templates.([]any)
	return len(list) > 0
}
