package model

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Happening is what an entry of a history is about. The words are stored, and printed as they are.
type Happening string

// What a history tells of.
const (
	WasClaimed    Happening = "Claimed"    // a policy has taken the template
	WasReleased   Happening = "Released"   // no policy claims it any more
	WasPlaced     Happening = "Placed"     // a cluster is to have it
	WasChanged    Happening = "Changed"    // it was edited, or its manifest has changed for another reason
	WasScaled     Happening = "Scaled"     // a cluster's share of the replicas has changed
	WasHeld       Happening = "Held"       // a change is held back
	WasApproved   Happening = "Approved"   // a person has let a version into a stage
	WasDispatched Happening = "Dispatched" // a change that was held back is sent
	WasEvicted    Happening = "Evicted"    // the evict rules have taken it out of a cluster
	WasDropped    Happening = "Dropped"    // it leaves a cluster for any other reason
	WasStranded   Happening = "Stranded"   // it would be evicted, and has nowhere to go
	WasReturned   Happening = "Returned"   // a copy that was leaving stays after all
	WasPurged     Happening = "Purged"     // a copy that was leaving may go
	WasRepaired   Happening = "Repaired"   // a change in a member was undone
)

// HistoryClass says which entries compete for room, so that those which are frequent push out none that are rare.
type HistoryClass int

// The numbers are stored.
const (
	OfChanges HistoryClass = iota
	OfClaims
	OfPlacement
	OfFailovers
	OfRepairs
)

// HistoryEntry is something that has happened to a template. It holds no value of any field.
type HistoryEntry struct {
	At   time.Time `json:"at"`
	What Happening `json:"what"`
	// Times and First are set if it stands for several that were alike, of which the last was At.
	Times int       `json:"times,omitempty"`
	First time.Time `json:"first,omitzero"`
	// Clusters are the first of those that it is about, and MoreClusters counts the rest.
	Clusters     []string `json:"clusters,omitempty"`
	MoreClusters int      `json:"moreClusters,omitempty"`
	Why          string   `json:"why,omitempty"`
	// Rules have decided it, for the Reasons. Of a change, they are the rules and override policies that give the Fields.
	Rules   []string `json:"rules,omitempty"`
	Reasons []string `json:"reasons,omitempty"`
	// Managers have edited the template or, before a repair, the copy.
	Managers []string `json:"managers,omitempty"`
	// Fields are the first of those that have changed, and MoreFields counts the rest.
	Fields     []string `json:"fields,omitempty"`
	MoreFields int      `json:"moreFields,omitempty"`

	Class HistoryClass `json:"-"`
}

// Repair is a write that undid a change in a member, and what it took back.
type Repair struct {
	At metav1.MicroTime `json:"at"`
	Fight
}
