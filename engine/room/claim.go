package room

import "tenure.dev/tenure/engine/model"

// Claim is the room that a template has after a plan. The zero value is that of one which is nowhere.
type Claim struct {
	// Copies may leave out those of which the account has nothing, unless they change.
	Copies []Copy
	// Promised is what the template's application is about to take, by a choice of clusters that the plan has made for all its parts.
	Promised []Promise
	// Waits is set if more room could change the plan.
	Waits bool
	// Stopped is set if the plan has not got as far as the copies, which stay as they are.
	Stopped bool
	// Seen is what the plan has gone by, or nil.
	Seen *View
}

// Copy is a template's room in one cluster, which reports its own.
type Copy struct {
	Cluster *model.Cluster
	// Changes is set if it is new, or gets another manifest. Only then do the next three count.
	Changes bool
	// Takes is what it is to take, with so many Replicas, and Took what it has taken so far. One without a count has 1.
	Takes, Took model.Load
	Replicas    int32
	Progress    Progress
}

// Progress is how far a member has got with a copy's pods.
type Progress int

// The steps.
const (
	// Unanswered copies are not applied, or have no status yet.
	Unanswered Progress = iota
	// Starting ones are progressing, and some of their pods may be yet to be made.
	Starting
	// Started ones have all the pods that they will get.
	Started
)

// Promise is an application's room in one cluster, which reports its own.
type Promise struct {
	Cluster *model.Cluster
	Takes   model.Load
}
