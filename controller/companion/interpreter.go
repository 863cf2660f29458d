package companion

import (
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
)

var interpreterKind = schema.GroupVersionKind{Group: "config.karmada.io", Version: "v1alpha1", Kind: "ResourceInterpreterWebhookConfiguration"}

type interpreterWebhook struct {
	Name         string                          `json:"name"`
	ClientConfig admissionv1.WebhookClientConfig `json:"clientConfig"`
	Rules        []interpreterRule               `json:"rules,omitempty"`
	Timeout      int64                           `json:"timeoutSeconds"`
	Versions     []string                        `json:"interpreterContextVersions"`
}

type interpreterRule struct {
	Operations  []string `json:"operations"`
	APIGroups   []string `json:"apiGroups"`
	APIVersions []string `json:"apiVersions"`
	Kinds       []string `json:"kinds"`
}

func retainRule(kind schema.GroupKind) interpreterRule {
	return interpreterRule{
		Operations: []string{"Retain"}, APIGroups: []string{kind.Group},
		APIVersions: []string{wildcard}, Kinds: []string{kind.Kind},
	}
}

// Interpreter returns the configuration of the Retain webhook, with only its name.
func Interpreter() *unstructured.Unstructured {
	return newObject(interpreterKind.GroupVersion().String(), interpreterKind.Kind, interpreterName, nil)
}

// interpreterFor puts the Retain webhook beside the admission webhook.
func interpreterFor(admission admissionv1.WebhookClientConfig, bundle []byte, kinds []schema.GroupKind) *unstructured.Unstructured {
	webhook := interpreterWebhook{
		Name: "retain.tenure.dev", ClientConfig: *admission.DeepCopy(),
		Timeout: 5, Versions: []string{interpreterKind.Version},
	}
	webhook.ClientConfig.CABundle = bundle
	if admission.URL != nil {
		webhook.ClientConfig.URL = new(strings.TrimSuffix(*admission.URL, prunePath) + retainPath)
	} else {
		webhook.ClientConfig.Service.Path = new(retainPath)
	}
	for _, kind := range kinds {
		webhook.Rules = append(webhook.Rules, retainRule(kind))
	}
	tree, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&webhook)
	utilruntime.Must(err)
	configuration := Interpreter()
	configuration.Object["webhooks"] = []any{tree}
	return configuration
}
