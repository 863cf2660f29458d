// Package application lets templates that are planned one at a time act as one.
//
// [Name] asks the rules which application a template belongs to. Each plan ends by saying how its template stands,
// as a [Part], and a [Ledger] adds those up. The next plan of any template of the application takes the sums, less
// its own old part, through a [Member], and shows them to the rules as a [View].
//
// So a plan costs the same in an application of any size. The ledger is not stored: after a start, planning each part once fills it.
package application

import (
	"strings"

	"tenure.dev/tenure/engine/eval"
	"tenure.dev/tenure/engine/facts"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/rules"
)

// Naming is what the application rules say of a template.
type Naming struct {
	model.Membership
	// Release is set if the name came with a namespace of its own, or with none. Any other counts within the template's.
	Release bool
	// Rule is empty if none gives a name. The template then has its own.
	Rule string
}

// Name returns the application that a template has under a policy.
func Name(ev *eval.Evaluator, policy model.Ref, view any) Naming {
	text, rule := ev.FirstName(rules.Application, eval.Variables{"policy": view})
	n := Naming{Membership: model.Membership{Namespace: ev.Ref.Namespace, Name: text}, Rule: rule}
	if namespace, name, release := strings.Cut(text, "/"); release {
		n.Membership = model.Membership{Namespace: namespace, Name: name}
		n.Release = true
	}
	if n.Name == "" {
		return Naming{Membership: model.OwnMembership(ev.Ref)}
	}
	if policy.Namespace != "" {
		n.Namespace = policy.Namespace // It reaches no other.
	}
	return n
}

// NameView returns the value of `app` in claim, where nothing else is known of it yet.
func NameView(ev *eval.Evaluator, policy model.Ref, view any) map[string]any {
	n := Name(ev, policy, view)
	return facts.View(facts.AppName{Name: n.Name, Namespace: n.Namespace, Release: n.Release})
}

// Of is [Name] for the policy that holds the template. It also asks whether the template is released with the application.
func Of(ev *eval.Evaluator, policy model.Ref, view any) (_ Naming, bundle *model.Verdict) {
	n := Name(ev, policy, view)
	bundle = ev.Decide(rules.Bundle, eval.Variables{"policy": view})
	n.Apart = !bundle.Yes()
	return n, bundle
}

// Scaled returns the workload whose count a template manages, as its kind, namespace and name, and the rule that says so. Both may be empty.
func Scaled(ev *eval.Evaluator) (workload, rule string) {
	text, rule := ev.FirstName(rules.Scales, nil)
	kind, name, found := strings.Cut(text, "/")
	if !found {
		return "", ""
	}
	return scaledKey(model.Ref{Kind: kind, Namespace: ev.Ref.Namespace, Name: name}), rule
}

func scaledKey(workload model.Ref) string {
	return workload.Kind + "/" + workload.Namespace + "/" + workload.Name
}
