package engine

import (
	"tenure.dev/tenure/engine/override"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/engine/slicesx"
)

// Inputs returns those of a template that exists. One that is in no namespace has none.
func (s State) Inputs() record.Inputs {
	if s.Ref.Namespace == "" {
		return ""
	}
	return record.InputsOf(s.Template, slicesx.Map(s.Overrides.OfNamespace(s.Template.Object, s.Versions), (*override.Policy).Digest))
}
