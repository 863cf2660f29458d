package audit

import (
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"tenure.dev/tenure/engine/beside"
	"tenure.dev/tenure/engine/claim"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/slicesx"
)

var staleRisks = map[string]string{
	beside.ReasonPolicyGone:      "The object passes for claimed, so other policies can skip it, and its changes may reach no member.",
	beside.ReasonPolicyRecreated: "The new policy finds its objects by its own id, so changing or deleting it can miss this one.",
	beside.ReasonNotSelected:     "The object stays tied to a policy that does not want it, and the policy that does want it cannot claim it.",
	beside.ReasonBothFamilies:    "The policy that lost still counts the object as its own, and acts on it when it is changed or deleted.",
}

func (a *auditor) checkMarks(object *unstructured.Unstructured) {
	subject := claim.MarkSubject(object)
	kind, _ := a.kinds.Get(subject.GroupKind())
	stale, err := beside.StaleMarks(a.engine.Program(), beside.Marked{Object: object, Template: a.objects[subject], Versions: kind.Versions, Policies: &a.policies})
	if a.failed(object, err) || stale == nil {
		return
	}
	fixable, remedy := len(stale.Removed) > 0, "Remove the stale marks: tenure audit --fix does it once, and tenure companion all the time."
	if !fixable {
		remedy = "No cleanup rule in effect removes these marks. Switch one on, or remove them with kubectl label and kubectl annotate."
	}
	for _, cause := range stale.Causes {
		a.report(cause.Reason, object, advice{staleRisks[cause.Reason], remedy}, "%s", cause.Message).Fixable = fixable
	}
}

const mistakenWorks = "Karmada finds a binding's Works by this id. " +
	"Bindings with the same one treat each other's Works as orphans, and delete them from the members."

var (
	bindingID = advice{mistakenWorks, "First make sure that Karmada's mutating webhook covers this kind. " +
		"Then label each binding with a UUID of its own, and its Works with the same."}
	workID = advice{mistakenWorks, "Fix the binding's id if it needs it, and label the Work with that."}
	ownID  = advice{
		risk:   "Whatever looks for a Work's copies by this id also finds those of other Works.",
		remedy: "Remove the label from the Work; Karmada's mutating webhook then gives it a new one.",
	}
	noBinding = advice{
		risk:   "Nothing updates or deletes this Work, so the member keeps an outdated copy forever.",
		remedy: "Delete the Work, which deletes the copy; set spec.preserveResourcesOnDeletion on it first to keep that.",
	}
)

// id is a permanent id, and the label that it is under.
type id struct{ label, value string }

// owners are the objects that have each id.
type owners map[id][]model.Ref

// besides names another object with the id, or returns "".
func (o owners) besides(key id, self model.Ref) string {
	all := o[key]
	if len(all) < 2 {
		return ""
	}
	other := all[0]
	if other == self {
		other = all[1]
	}
	if len(all) == 2 {
		return other.String()
	}
	return fmt.Sprintf("%s and %d more", other, len(all)-2)
}

func idOf(object model.Object, label string) id { return id{label, object.GetLabels()[label]} }

func (a *auditor) checkIDs() {
	ids := owners{}
	for _, b := range a.bindings {
		key := idOf(b, karmada.BindingMarksFor(b.Namespace).IDLabel)
		ids[key] = append(ids[key], model.RefOf(b))
	}
	for _, w := range a.works {
		key := idOf(w, karmada.WorkIDLabel)
		ids[key] = append(ids[key], model.RefOf(w))
	}
	for _, b := range a.bindings {
		a.checkOwnID(b, karmada.BindingMarksFor(b.Namespace).IDLabel, ids, bindingID)
	}
	for _, w := range a.works {
		if w.DeletionTimestamp != nil {
			continue
		}
		if _, labelled := w.Labels[karmada.WorkIDLabel]; labelled { // Tenure's Works need none.
			a.checkOwnID(w, karmada.WorkIDLabel, ids, ownID)
		}
		a.checkBinding(w, ids)
	}
}

func (a *auditor) checkOwnID(object model.Object, label string, ids owners, says advice) {
	key := idOf(object, label)
	if key.value == "" {
		a.report(EmptyID, object, says, "it has no value for the label %s", label)
	} else if others := ids.besides(key, model.RefOf(object)); others != "" {
		a.report(SharedID, object, says, "its %s is also that of %s", label, others)
	}
}

// checkBinding passes over Works that name no binding in any way. Karmada makes
// those itself: for namespaces, impersonation, quotas and multi-cluster Services.
func (a *auditor) checkBinding(w *workapi.Work, ids owners) {
	for kind, marks := range map[string]karmada.BindingMarks{
		bindingapi.Kind: karmada.BindingMarksFor("any"), bindingapi.ClusterKind: karmada.BindingMarksFor(""),
	} {
		named := model.Ref{
			Group: bindingapi.GroupVersion.Group, Kind: kind,
			Namespace: w.Annotations[marks.NamespaceAnnotation], Name: w.Annotations[marks.NameAnnotation],
		}
		key, binding := idOf(w, marks.IDLabel), a.objects[named]
		_, labelled := w.Labels[marks.IDLabel]
		switch {
		case named.Name == "" && !labelled:
		case named.Name != "" && binding == nil:
			a.report(NoBinding, w, noBinding, "it was made by %s, which does not exist", named)
		case key.value == "":
			a.report(EmptyID, w, workID, "it has no value for the label %s", marks.IDLabel)
		case len(ids[key]) == 0:
			a.report(NoBinding, w, noBinding, "no %s has its %s", kind, marks.IDLabel)
		case binding != nil && idOf(binding, marks.IDLabel) != key:
			a.report(SharedID, w, workID, "it was made by %s, but has the id of %s", named, ids[key][0])
		case len(ids[key]) > 1:
			a.report(SharedID, w, workID, "its %s is also that of %s", marks.IDLabel, ids.besides(key, named))
		}
	}
}

var unpruned = advice{
	risk:   "The hub's value goes to the member. If a controller there writes the field too, the two overwrite each other without end.",
	remedy: "Run tenure companion, which prunes Works by the same rules, or take the field out of the template.",
}

func (a *auditor) checkManifests(w *workapi.Work) {
	name, ok := karmada.ClusterOf(w.Namespace)
	if _, ofBinding := model.WorkSubject(w); !ok || !ofBinding || w.DeletionTimestamp != nil { // The companion prunes no others.
		return
	}
	if a.clusters[name] == nil {
		a.clusters[name] = model.NewCluster(&clusterapi.Cluster{ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	for _, raw := range w.Spec.Workload.Manifests {
		manifest := &unstructured.Unstructured{}
		if manifest.UnmarshalJSON(model.ManifestJSON(raw)) != nil {
			continue // It is no object, so no rule is about it.
		}
		_, edits, err := beside.RulesOf(a.engine).Prune(manifest, a.clusters[name])
		if a.failed(w, err) || len(edits) == 0 {
			continue
		}
		fields := slicesx.Map(edits, func(edit model.Edit) string { return fmt.Sprintf("%s (rule %s)", edit.Path, edit.Rule) })
		a.report(UnprunedField, w, unpruned, "its %s carries %s", model.RefOf(manifest), strings.Join(fields, ", "))
	}
}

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
