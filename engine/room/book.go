package room

import (
	"maps"

	"tenure.dev/tenure/engine/model"
)

// book is what one cluster's summary may not show yet. It is never changed, so plans and clones share it. Nil is an empty one.
//
// A summary does not say whose pods it counts. So whatever the usage rises by, while room is given away, is taken to be those pods.
type book struct {
	given model.Load
	// base is the usage without those pods.
	base amounts
	// freed is what the summary still counts, and has gone.
	freed model.Load
}

func (b *book) clone() *book {
	next := book{}
	if b != nil {
		next = *b
	}
	base := amounts{}
	maps.Copy(base, next.base)
	next.base = base
	return &next
}

// giving returns the book with more room given away.
func (b *book) giving(more model.Load, c *model.Cluster) *book {
	next := b.clone()
	used, given := usedIn(c), totalOf(next.given)
	for name := range totalOf(more) {
		// What has come or gone so far is not the new pods.
		next.base[name] = max(min(next.base[name], used[name]), used[name]-given[name])
	}
	next.given = next.given.Plus(more, 1)
	return next
}

// without returns the book with less room given away. If that is shown, the usage has it from now on.
func (b *book) without(less model.Load, shown bool) *book {
	next := b.clone()
	next.given = next.given.Plus(less, -1)
	if shown {
		for name, amount := range totalOf(less) {
			next.base[name] += amount
		}
	}
	return next
}

// spaceIn returns what is left in a cluster that reports its room, with some of what was given not counted.
func (b *book) spaceIn(c *model.Cluster, except model.Load) *space {
	s := spaceOf(c)
	if b == nil {
		return s
	}
	given := b.given.Beyond(except)
	used, total := usedIn(c), totalOf(given)
	unshown := model.Load{}
	for request, amount := range given {
		name := request.Resource
		risen := max(used[name]-b.base[name], 0)
		unshown[request] = amount * max(1-risen/total[name], 0)
	}
	s.release(b.freed)
	s.take(unshown)
	return s
}
