package policyapi

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The two kinds of override policy.
const (
	OverrideKind        = "OverridePolicy"
	ClusterOverrideKind = "ClusterOverridePolicy"
)

// OverridePolicy changes the copies of objects of its own namespace, cluster by cluster.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=op,categories=karmada-io
type OverridePolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              OverrideSpec `json:"spec"`
}

// ClusterOverridePolicy changes the copies of objects of any namespace, or of none, cluster by cluster.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=cop,categories=karmada-io
type ClusterOverridePolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              OverrideSpec `json:"spec"`
}

// OverridePolicyList is a list of OverridePolicies.
//
// +kubebuilder:object:root=true
type OverridePolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []OverridePolicy `json:"items"`
}

// ClusterOverridePolicyList is a list of ClusterOverridePolicies.
//
// +kubebuilder:object:root=true
type ClusterOverridePolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ClusterOverridePolicy `json:"items"`
}

// OverrideSpec says which objects are changed, for which clusters, and how.
//
// +kubebuilder:validation:XValidation:rule="!has(self.overrideRules) || !has(self.targetCluster)",message="targetCluster cannot stand beside overrideRules; move it into a rule"
// +kubebuilder:validation:XValidation:rule="!has(self.overrideRules) || !has(self.overriders) || !(has(self.overriders.imageOverrider) || has(self.overriders.commandOverrider) || has(self.overriders.argsOverrider) || has(self.overriders.labelsOverrider) || has(self.overriders.annotationsOverrider) || has(self.overriders.fieldOverrider) || has(self.overriders.plaintext))",message="overriders cannot stand beside overrideRules; move them into a rule"
type OverrideSpec struct {
	// The objects that are changed; all, if absent. One matching selector is enough.
	ResourceSelectors []ResourceSelector `json:"resourceSelectors,omitempty"`
	// Every rule that selects the cluster applies, as listed.
	OverrideRules []OverrideRule `json:"overrideRules,omitempty"`

	// With overriders, the older way to write a single rule.
	TargetCluster *ClusterAffinity `json:"targetCluster,omitempty"`
	// With targetCluster, the older way to write a single rule.
	// +optional
	Overriders Overriders `json:"overriders,omitzero"`
}

// OverrideRule changes the copies in some clusters.
type OverrideRule struct {
	// The clusters whose copies are changed; all, if absent.
	TargetCluster *ClusterAffinity `json:"targetCluster,omitempty"`
	Overriders    Overriders       `json:"overriders"`
}

// Overriders are the changes of a rule. They apply in this order: image, command, args, labels, annotations, field, plaintext.
type Overriders struct {
	Image       []ImageOverrider     `json:"imageOverrider,omitempty"`
	Command     []CommandOverrider   `json:"commandOverrider,omitempty"`
	Args        []CommandOverrider   `json:"argsOverrider,omitempty"`
	Labels      []MetadataOverrider  `json:"labelsOverrider,omitempty"`
	Annotations []MetadataOverrider  `json:"annotationsOverrider,omitempty"`
	Field       []FieldOverrider     `json:"fieldOverrider,omitempty"`
	Plaintext   []PlaintextOverrider `json:"plaintext,omitempty"`
}

// The operators of overriders.
const (
	Add     = "add"
	Remove  = "remove"
	Replace = "replace"
)

// The components of an image.
const (
	Registry   = "Registry"
	Repository = "Repository"
	Tag        = "Tag"
)

// ImageOverrider changes one component of [registry/]repository[:tag][@digest].
type ImageOverrider struct {
	// The one image to change; that of every container, if absent.
	Predicate *ImagePredicate `json:"predicate,omitempty"`
	// +kubebuilder:validation:Enum=Registry;Repository;Tag
	Component string `json:"component"`
	// add appends the value to the component.
	// +kubebuilder:validation:Enum=add;remove;replace
	Operator string `json:"operator"`
	Value    string `json:"value,omitempty"`
}

// ImagePredicate says where an image is.
type ImagePredicate struct {
	// A JSON Pointer, such as /spec/template/spec/initContainers/0/image.
	// +kubebuilder:validation:Pattern=`^/`
	Path string `json:"path"`
}

// CommandOverrider changes the command or the args of a container.
type CommandOverrider struct {
	ContainerName string `json:"containerName"`
	// add appends the values; remove drops every item that equals one of them.
	// +kubebuilder:validation:Enum=add;remove
	Operator string   `json:"operator"`
	Value    []string `json:"value,omitempty"`
}

// MetadataOverrider changes the object's own labels or annotations.
type MetadataOverrider struct {
	// add sets keys; replace sets only those that exist; remove drops them, whatever their values.
	// +kubebuilder:validation:Enum=add;remove;replace
	Operator string            `json:"operator"`
	Value    map[string]string `json:"value,omitempty"`
}

// FieldOverrider patches the JSON or the YAML that a string holds.
type FieldOverrider struct {
	// A JSON Pointer to the string, such as /data/config.yaml.
	// +kubebuilder:validation:Pattern=`^/`
	FieldPath string `json:"fieldPath"`
	// The patch, if the string is JSON. It excludes yaml.
	JSON []FieldPatch `json:"json,omitempty"`
	// The patch, if the string is YAML. It excludes json.
	YAML []FieldPatch `json:"yaml,omitempty"`
}

// FieldPatch is one operation of a JSON Patch on the document in a string.
type FieldPatch struct {
	// A JSON Pointer into the document.
	// +kubebuilder:validation:Pattern=`^(/|$)`
	SubPath string `json:"subPath"`
	// +kubebuilder:validation:Enum=add;remove;replace
	Operator string `json:"operator"`
	// Needed by add and replace, and refused by remove.
	// +optional
	Value apiextensionsv1.JSON `json:"value,omitzero"`
}

// PlaintextOverrider is one operation of a JSON Patch on the object.
type PlaintextOverrider struct {
	// A JSON Pointer, such as /spec/replicas.
	// +kubebuilder:validation:Pattern=`^(/|$)`
	Path string `json:"path"`
	// +kubebuilder:validation:Enum=add;remove;replace
	Operator string `json:"operator"`
	// What add and replace write; null, if absent.
	// +optional
	Value apiextensionsv1.JSON `json:"value,omitzero"`
}
