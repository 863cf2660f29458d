// Package room knows how many pods fit into a cluster: what its summary leaves, less what was given away and does not show there yet.
//
// A plan reads the [Account] through a [View], and ends with a [Claim]. Whoever carries the plan out first has the account grant that.
// The account is in memory only, and has only the copies whose pods are on their way.
package room

import (
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"tenure.dev/tenure/engine/model"
)

// Account is the room that was given away. It is safe for concurrent use, and the zero value is ready.
type Account struct {
	// Waits say how long pods take to show.
	Waits model.Waits
	// Frozen is set if no newer summaries will come, as in a dry run. What was given then stays taken, and what has gone is free at once.
	Frozen bool

	mu     sync.Mutex
	books  map[string]*book
	grants map[holder]map[string]grant
	// freed counts the times that room may have come free. waiting has the count that each template's last plan has seen.
	freed   uint64
	waiting map[model.Ref]uint64
	// awaited are the templates that go first, but not beyond awaitedUntil.
	awaited      sets.Set[model.Ref]
	awaitedUntil time.Time
}

// holder is a template, or an application.
type holder struct {
	template model.Ref
	app      model.Application
}

// grant is a holder's room in one cluster.
type grant struct {
	// shown is what the cluster's summary had of it when it was first granted.
	takes, shown model.Load
	replicas     int32
	// due is when the summary has all of it, or zero.
	due time.Time
}

func (g grant) unshown() model.Load { return g.takes.Beyond(g.shown) }

func (g grant) freed() model.Load { return g.shown.Beyond(g.takes) }

// Clone returns an account that goes on by itself from here, and in which nothing waits yet. Its cost grows only with the copies that the account has.
func (a *Account) Clone() *Account {
	a.mu.Lock()
	defer a.mu.Unlock()
	clone := &Account{Waits: a.Waits, Frozen: a.Frozen, books: maps.Clone(a.books), grants: maps.Clone(a.grants)}
	for h, grants := range clone.grants {
		clone.grants[h] = maps.Clone(grants)
	}
	return clone
}

// Has reports whether the account has any of a template's copies. It may be nil.
func (a *Account) Has(template model.Ref) bool {
	if a == nil {
		return false
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.grants[holder{template: template}] != nil
}

func (a *Account) cancel(h holder) {
	for cluster := range a.grants[h] {
		a.put(h, cluster, grant{}, nil)
	}
}

// put replaces a grant, and keeps the book in step. The cluster is needed only if the grant grows.
func (a *Account) put(h holder, name string, g grant, c *model.Cluster) {
	earlier, b := a.grants[h][name], a.books[name]
	if more := g.unshown().Beyond(earlier.unshown()); more != nil {
		b = b.giving(more, c)
	}
	if less := earlier.unshown().Beyond(g.unshown()); less != nil {
		b = b.without(less, false)
		a.freed++
	}
	if a.Frozen && !maps.Equal(g.freed(), earlier.freed()) {
		b = b.clone()
		b.freed = b.freed.Plus(g.freed(), 1).Plus(earlier.freed(), -1)
		a.freed++
	}
	set(&a.books, name, b)

	// A frozen account has to remember what the summary has of a copy that has changed since.
	remembered := a.Frozen && h.template != model.Ref{}
	if g.unshown() == nil && !remembered {
		a.forget(h, name)
		return
	}
	grants := a.grants[h]
	set(&grants, name, g)
	set(&a.grants, h, grants)
}

func (a *Account) forget(h holder, cluster string) {
	delete(a.grants[h], cluster)
	if len(a.grants[h]) == 0 {
		delete(a.grants, h)
	}
}

// Gone tells a frozen account that a copy has been deleted, which took so much. No summary will.
func (a *Account) Gone(template model.Ref, cluster string, took model.Load) {
	a.mu.Lock()
	defer a.mu.Unlock()
	h := holder{template: template}
	if g, known := a.grants[h][cluster]; known {
		took = g.shown
	}
	a.put(h, cluster, grant{shown: took}, nil)
}

// EndPromise frees what an application has not taken of its promise. It is for a caller that plans no more of its parts.
func (a *Account) EndPromise(app model.Application) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.cancel(holder{app: app})
}

// Await lets no other plan choose by room until these templates have been planned, or for a short while.
// It is for those whose room cannot be told from what is stored.
func (a *Account) Await(now time.Time, templates ...model.Ref) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.awaited = sets.New(templates...)
	a.awaitedUntil = now.Add(a.Waits.PodsShown)
}

// Wake ends the grants that the summaries show by now. It returns the templates that wait for room, if any may have come free since their last plan.
func (a *Account) Wake(now time.Time) (templates []model.Ref) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.Frozen {
		a.expire(now)
	}
	for template, seen := range a.waiting {
		if seen < a.freed {
			templates = append(templates, template)
			delete(a.waiting, template)
		}
	}
	slices.SortFunc(templates, model.Ref.Compare)
	return templates
}

func (a *Account) expire(now time.Time) {
	if len(a.awaited) > 0 && !now.Before(a.awaitedUntil) {
		a.awaited = nil
		a.freed++
	}
	for h, grants := range a.grants {
		for cluster, g := range grants {
			if !g.due.IsZero() && !g.due.After(now) {
				a.books[cluster] = a.books[cluster].without(g.unshown(), h.template != model.Ref{})
				a.forget(h, cluster)
				a.freed++
			}
		}
	}
}

// set makes the map if there is none yet.
func set[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}
