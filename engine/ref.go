package engine

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"tenure.dev/tenure/engine/internal/canonical"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/rules"
)

// Object is any Kubernetes object, typed or not.
type Object interface {
	metav1.Object
	runtime.Object
}

// Ref identifies an object, whatever its version.
type Ref struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// RefOf returns the identity of an object that has its kind set.
func RefOf(object Object) Ref {
	kind := object.GetObjectKind().GroupVersionKind()
	return Ref{Group: kind.Group, Kind: kind.Kind, Namespace: object.GetNamespace(), Name: object.GetName()}
}

// GroupKind returns the object's kind.
func (r Ref) GroupKind() schema.GroupKind { return schema.GroupKind{Group: r.Group, Kind: r.Kind} }

func (r Ref) String() string {
	if r.Namespace == "" {
		return r.Kind + " " + r.Name
	}
	return r.Kind + " " + r.Namespace + "/" + r.Name
}

// Compare orders by namespace, kind and name.
func (r Ref) Compare(other Ref) int {
	return cmp.Or(cmp.Compare(r.Namespace, other.Namespace), cmp.Compare(r.Kind, other.Kind),
		cmp.Compare(r.Group, other.Group), cmp.Compare(r.Name, other.Name))
}

func (r Ref) compareNames(other Ref) int {
	return cmp.Or(cmp.Compare(r.Name, other.Name), r.Compare(other))
}

// IsSecret reports whether the object's values must stay out of every message.
func (r Ref) IsSecret() bool { return r.Group == "" && r.Kind == "Secret" }

// Reserved reports whether the object is Tenure's or Karmada's own. No rule can make it propagate.
func (r Ref) Reserved() bool {
	namespace, group := r.Namespace, r.Group
	switch r.GroupKind() {
	case schema.GroupKind{Kind: "Namespace"}:
		namespace = r.Name
	case schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}:
		_, group, _ = strings.Cut(r.Name, ".")
	}
	_, holdsWorks := karmada.ClusterOf(namespace)
	return holdsWorks || namespace == rules.Namespace || namespace == "karmada-system" || namespace == "karmada-cluster" ||
		strings.HasSuffix("."+group, ".karmada.io") || strings.HasSuffix("."+group, ".tenure.dev")
}

// BindingName returns the name that the object's binding has, unless it is invalid or taken.
func (r Ref) BindingName() string {
	return strings.ToLower(strings.ReplaceAll(r.Name, ":", ".") + "-" + r.Kind)
}

// WorkName returns the name of the Works that Tenure makes for the object.
func (r Ref) WorkName() string { return r.uniqueName() }

func validName(name string) bool { return len(validation.IsDNS1123Subdomain(name)) == 0 }

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// uniqueName returns a valid name that no other identity gets.
func (r Ref) uniqueName() string {
	readable := notInName.ReplaceAllString(r.BindingName(), "-")
	readable = strings.Trim(readable[:min(len(readable), 50)], "-")
	return strings.TrimPrefix(readable+"-"+hash(r)[:10], "-")
}

// hash returns a short digest of values that JSON can hold.
func hash(values ...any) string {
	digest := sha256.New()
	for _, value := range values {
		digest.Write(append(canonical.Marshal(value), '\n'))
	}
	return hex.EncodeToString(digest.Sum(nil)[:12])
}
