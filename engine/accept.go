package engine

import (
	"fmt"
	"strings"

	"tenure.dev/tenure/engine/eval"
	"tenure.dev/tenure/engine/facts"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/slicesx"
	"tenure.dev/tenure/rules"
)

// Judgement is what the rules in force say of an edit of the rules.
type Judgement struct {
	Accept *model.Verdict `json:"accept"`
	Effect facts.Effect   `json:"effect"`
}

// Held reports whether the edit needs an approval. A nil Judgement holds nothing.
func (j *Judgement) Held() bool { return j != nil && !j.Accept.Yes() }

// Lines tell the effect, with one for each tally that is not empty.
func (j *Judgement) Lines() (lines []string) {
	for _, t := range j.Effect.Tallies() {
		if t.Count > 0 {
			lines = append(lines, fmt.Sprintf("%s: %d, such as %s", t.Words, t.Count, strings.Join(slicesx.Map(t.Samples, nameOf), ", ")))
		}
	}
	return lines
}

func nameOf(s facts.Sample) string {
	name := model.Ref{Group: s.APIGroup, Kind: s.Kind, Namespace: s.Namespace, Name: s.Name}.String()
	if s.Cluster == "" {
		return name
	}
	return name + " in " + s.Cluster
}

// Judge asks whether rules with that effect may take the place of these. A rule that fails says no.
func (e *Engine) Judge(effect facts.Effect) *Judgement {
	ev := e.program.For(model.Ref{Kind: rules.Kind}, nil)
	verdict := ev.Decide(rules.Accept, eval.Variables{"effect": facts.View(effect)})
	if failure := ev.Failure(); failure != nil {
		verdict = &model.Verdict{Denied: []string{failure.Rule}, Message: "that rule has failed: " + failure.Cause}
	}
	return &Judgement{Accept: verdict, Effect: effect}
}
