package testbed

import (
	"fmt"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RuleConfigMap returns the manifest of a ConfigMap whose key rules.yaml has the
// rules, each a YAML flow mapping, one on each line from the fourth on.
func RuleConfigMap(namespace, name string, rules ...string) string {
	file := "apiVersion: tenure.dev/v1alpha1\nkind: RuleSet\nrules: [\n  " + strings.Join(rules, ",\n  ") + "]"
	return fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, data: {rules.yaml: %q},
  metadata: {namespace: %s, name: %s, labels: {tenure.dev/rules: "true"}}}`, file, namespace, name)
}

// SchemalessCRD defines a cluster-scoped kind at v1alpha1 that takes any fields, and has a status.
func SchemalessCRD(group, kind, plural string) *apiextensionsv1.CustomResourceDefinition {
	return &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: plural + "." + group},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: group,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind, Plural: plural},
			Scope: apiextensionsv1.ClusterScoped,
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: "v1alpha1", Served: true, Storage: true,
				Schema: &apiextensionsv1.CustomResourceValidation{
					OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
				},
				Subresources: &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}},
			}},
		},
	}
}
