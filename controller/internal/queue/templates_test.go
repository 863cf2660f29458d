package queue

import (
	"fmt"
	"testing"

	"tenure.dev/tenure/controller/timing"
	"tenure.dev/tenure/engine/model"
)

func TestAUsersChangeOvertakesAWideOne(t *testing.T) {
	q := NewTemplates(timing.Default())
	defer q.ShutDown()
	wide := make([]model.Ref, wideReach)
	for i := range wide {
		wide[i].Name = fmt.Sprint(i)
		q.Raise(wide[i]) // It has just been created.
	}
	narrow := model.Ref{Name: "narrow"}
	q.EnqueueTogether(wide)
	q.EnqueueTogether([]model.Ref{narrow})
	if q.Priority(wide[0]) != Backlog || q.Priority(narrow) != Now {
		t.Errorf("the priorities are %d for the many and %d for the one", q.Priority(wide[0]), q.Priority(narrow))
	}
}

func TestOnlyManyMakeABacklog(t *testing.T) {
	q := NewTemplates(timing.Default())
	defer q.ShutDown()
	moved, edited := model.Ref{Name: "moved"}, model.Ref{Name: "edited"}
	q.Raise(edited)
	if q.InBacklog(moved) {
		t.Error("a template is in a backlog by itself")
	}
	for i := range wideReach {
		q.Enqueue(model.Ref{Name: fmt.Sprint(i)})
	}
	if !q.InBacklog(moved) || q.InBacklog(edited) {
		t.Errorf("in the backlog: %t for one of many, and %t for a user's change", q.InBacklog(moved), q.InBacklog(edited))
	}
}
