package audit

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

var mutatingWebhooks = admissionv1.SchemeGroupVersion.WithKind("MutatingWebhookConfiguration")

var webhookScope = advice{
	risk:   "The API server never calls the webhook for that resource, and says nothing. Where it is Karmada's, the objects get no permanent id.",
	remedy: `Set the rule's scope to the resource's, or to "*".`,
}

func (a *auditor) checkWebhooks(object *unstructured.Unstructured) error {
	var configuration admissionv1.MutatingWebhookConfiguration
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &configuration); err != nil {
		return err
	}
	for _, webhook := range configuration.Webhooks {
		for i, rule := range webhook.Rules {
			if rule.Scope == nil || *rule.Scope == admissionv1.AllScopes {
				continue
			}
			for _, resource := range rule.Resources {
				if actual := a.scopeOf(rule.APIGroups, resource); actual != "" && actual != *rule.Scope {
					a.report(WebhookScope, object, webhookScope,
						"rules[%d] of the webhook %s has the scope %s, but that of %s is %s", i, webhook.Name, *rule.Scope, resource, actual)
				}
			}
		}
	}
	return nil
}

// scopeOf returns "" for a wildcard, an unknown resource, or one whose scope differs between the groups.
func (a *auditor) scopeOf(groups []string, resource string) (scope admissionv1.ScopeType) {
	parent, _, _ := strings.Cut(resource, "/") // A subresource has its parent's scope.
	for _, k := range a.kinds {
		if k.Resource != parent || !slices.Contains(groups, k.Group) && !slices.Contains(groups, "*") {
			continue
		}
		own := admissionv1.ClusterScope
		if k.Namespaced {
			own = admissionv1.NamespacedScope
		}
		if scope != "" && scope != own {
			return ""
		}
		scope = own
	}
	return scope
}
