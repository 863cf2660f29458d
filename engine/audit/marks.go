package audit

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine"
)

var staleRisks = map[string]string{
	engine.ReasonPolicyGone:      "The object passes for claimed, so other policies can skip it, and its changes may reach no member.",
	engine.ReasonPolicyRecreated: "The new policy finds its objects by its own id, so changing or deleting it can miss this one.",
	engine.ReasonNotSelected:     "The object stays tied to a policy that does not want it, and the policy that does want it cannot claim it.",
	engine.ReasonBothFamilies:    "The policy that lost still counts the object as its own, and acts on it when it is changed or deleted.",
}

func (a *auditor) checkMarks(object *unstructured.Unstructured) {
	subject := engine.MarkSubject(object)
	kind, _ := a.kinds.Get(subject.GroupKind())
	stale, err := a.engine.StaleMarks(engine.Marked{Object: object, Template: a.objects[subject], Versions: kind.Versions, Policies: &a.policies})
	if a.failed(object, err) || stale == nil {
		return
	}
	fixable, remedy := len(stale.Removed) > 0, "Remove the stale marks: tenure audit --fix does it once, and tenure companion all the time."
	if !fixable {
		remedy = "No cleanup rule in force removes these marks. Switch one on, or remove them with kubectl label and kubectl annotate."
	}
	for _, cause := range stale.Causes {
		a.report(cause.Reason, object, advice{staleRisks[cause.Reason], remedy}, "%s", cause.Message).Fixable = fixable
	}
}
