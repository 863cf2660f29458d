// Package drafts has what the stages between rendering and purging work on.
package drafts

import (
	"tenure.dev/tenure/engine/doubt"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/rules/fieldpath"
)

// Set is one template's copies, each with a draft of its Work.
type Set struct {
	// Policy is the value of `policy`.
	Policy any
	// Copies include the leaving ones. Met is set if the placement is.
	Copies []*model.Copy
	Met    bool
	// Replicas is the template's count, and ReplicasAt its place, or nil.
	Replicas   int32
	ReplicasAt fieldpath.Location
	// Confirmed tells whose reports a decision may rest on.
	Confirmed doubt.Confirmed
	// Draft is called for each copy that gets another Body.
	Draft func(*model.Copy)
}
