package audit

import (
	"fmt"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/workapi"
)

const mistakenWorks = "Karmada finds a binding's Works by this id. " +
	"Bindings with the same one take each other's Works for orphans, and delete them from the members."

var (
	bindingID = advice{mistakenWorks, "First see that Karmada's mutating webhook covers this kind. " +
		"Then label each binding with a UUID of its own, and its Works with the same."}
	workID = advice{mistakenWorks, "Mend the binding's id if it needs it, and label the Work with that."}
	ownID  = advice{
		risk:   "Whatever looks for a Work's copies by this id also finds those of other Works.",
		remedy: "Remove the label from the Work; Karmada's mutating webhook then gives it a new one.",
	}
	noBinding = advice{
		risk:   "Nothing updates or deletes this Work, so the member keeps an outdated copy for good.",
		remedy: "Delete the Work, which deletes the copy; set spec.preserveResourcesOnDeletion on it first to keep that.",
	}
)

// id is a permanent id, and the label that it is under.
type id struct{ label, value string }

// owners are the objects that have each id.
type owners map[id][]engine.Ref

// besides names another object with the id, or returns "".
func (o owners) besides(key id, self engine.Ref) string {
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

func idOf(object engine.Object, label string) id { return id{label, object.GetLabels()[label]} }

func (a *auditor) checkIDs() {
	ids := owners{}
	for _, b := range a.bindings {
		key := idOf(b, karmada.BindingMarksFor(b.Namespace).IDLabel)
		ids[key] = append(ids[key], engine.RefOf(b))
	}
	for _, w := range a.works {
		key := idOf(w, karmada.WorkIDLabel)
		ids[key] = append(ids[key], engine.RefOf(w))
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

func (a *auditor) checkOwnID(object engine.Object, label string, ids owners, says advice) {
	key := idOf(object, label)
	if key.value == "" {
		a.report(EmptyID, object, says, "it has no value for the label %s", label)
	} else if others := ids.besides(key, engine.RefOf(object)); others != "" {
		a.report(SharedID, object, says, "its %s is also that of %s", label, others)
	}
}

// checkBinding passes over Works that name no binding in any way. Karmada makes
// those itself: for namespaces, impersonation, quotas and multi-cluster Services.
func (a *auditor) checkBinding(w *workapi.Work, ids owners) {
	for kind, marks := range map[string]karmada.BindingMarks{
		bindingapi.Kind: karmada.BindingMarksFor("any"), bindingapi.ClusterKind: karmada.BindingMarksFor(""),
	} {
		named := engine.Ref{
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
