package e2e

import (
	"errors"
	"strings"
	"sync"
	"testing"
)

// Tests mostly wait, so many must run at once to fill two cores. With more, servers answer too late, and each fleet takes 1 GB.
var (
	ownFleets = newRoom(4)
	sandboxed = newRoom(2)

	shared = &lazyFleet{}
	lent   = &lazyFleet{}
	// lastReturn is closed when the last test in the line for lent has ended. Tests join that line one by one, before any runs in parallel.
	lastReturn chan struct{}
)

// A lazyFleet has three members, starts when it is first needed, and runs until all tests have ended.
type lazyFleet struct {
	fleet
	once sync.Once
	err  error
}

func (l *lazyFleet) get(t *testing.T) *fleet {
	t.Helper()
	l.once.Do(func() {
		l.verbose = true
		l.err = l.start("member1", "member2", "member3")
	})
	must(t, l.err)
	return &l.fleet
}

func stopLazyFleets() error {
	return errors.Join(shared.stop(), lent.stop())
}

// borrowFleet returns a fleet with member1 to member3 that no other test uses meanwhile. The test must leave it as it was.
// Tests get it in the order of the source. It takes the place of t.Parallel, and is not for subtests.
func borrowFleet(t *testing.T) *fleet {
	t.Helper()
	previous, returned := lastReturn, make(chan struct{})
	lastReturn = returned
	t.Cleanup(func() { close(returned) })
	t.Parallel()
	if previous != nil {
		<-previous
	}
	return lent.get(t)
}

// startFirst is t.Parallel for a test of several minutes on a fleet of its own, which would end long after the others if it started late.
func startFirst(t *testing.T) {
	// A last place stays free, as a test that is not parallel could get none of these.
	if len(ownFleets.places) < cap(ownFleets.places)-1 {
		ownFleets.enter(t)
		t.Parallel()
		return
	}
	t.Parallel()
	select {
	case ownFleets.places <- struct{}{}:
	case <-ownFleets.handedOn:
	}
	ownFleets.occupy(t)
}

// A room limits how many tests run at once.
type room struct {
	places chan struct{}
	// handedOn gives a place to a test that goes ahead of the others.
	handedOn chan struct{}
	inside   sync.Map // the names of tests
}

func newRoom(places int) *room {
	return &room{places: make(chan struct{}, places), handedOn: make(chan struct{})}
}

// enter waits for a place, which the test and its subtests then have until it ends.
func (r *room) enter(t *testing.T) {
	for name := range r.inside.Range {
		if strings.HasPrefix(t.Name()+"/", name.(string)+"/") {
			return
		}
	}
	r.places <- struct{}{}
	r.occupy(t)
}

func (r *room) occupy(t *testing.T) {
	r.inside.Store(t.Name(), nil)
	t.Cleanup(func() {
		r.inside.Delete(t.Name())
		select {
		case r.handedOn <- struct{}{}:
		default:
			<-r.places
		}
	})
}
