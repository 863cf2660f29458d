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

// Name returns the application that a template has under a policy, and whether the rules name it as a release.
// A release has a namespace of its own, or none. Any other name counts within the template's.
func Name(ev *eval.Evaluator, policy model.Ref, view any) (_ model.Membership, release bool) {
	m, release := given(ev, view)
	if m.Name == "" {
		return model.OwnMembership(ev.Ref), false
	}
	if policy.Namespace != "" {
		m.Namespace = policy.Namespace // It reaches no other.
	}
	return m, release
}

// Marked returns the application that the rules give an object which no policy claims, if they give one.
func Marked(ev *eval.Evaluator, anyPolicy any) (_ model.Membership, named bool) {
	m, _ := given(ev, anyPolicy)
	return m, m.Name != ""
}

func given(ev *eval.Evaluator, policy any) (_ model.Membership, release bool) {
	text := ev.FirstName(rules.Application, eval.Variables{"policy": policy})
	if namespace, name, release := strings.Cut(text, "/"); release {
		return model.Membership{Namespace: namespace, Name: name}, true
	}
	return model.Membership{Namespace: ev.Ref.Namespace, Name: text}, false
}

// NameView returns the value of `app` in claim, where nothing else is known of it yet.
func NameView(ev *eval.Evaluator, policy model.Ref, view any) map[string]any {
	m, release := Name(ev, policy, view)
	return facts.View(facts.AppName{Name: m.Name, Namespace: m.Namespace, Release: release})
}

// Of is [Name] for the policy that holds the template. It also asks whether the template is released with the application.
func Of(ev *eval.Evaluator, policy model.Ref, view any) model.Membership {
	m, _ := Name(ev, policy, view)
	m.Apart = !ev.Decide(rules.Bundle, eval.Variables{"policy": view}).Yes()
	return m
}

// Scaled returns the workload whose count a template manages, as its kind, namespace and name, or "".
func Scaled(ev *eval.Evaluator) string {
	kind, name, found := strings.Cut(ev.FirstName(rules.Scales, nil), "/")
	if !found {
		return ""
	}
	return scaledKey(model.Ref{Kind: kind, Namespace: ev.Ref.Namespace, Name: name})
}

func scaledKey(workload model.Ref) string {
	return workload.Kind + "/" + workload.Namespace + "/" + workload.Name
}
