package work

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"tenure.dev/tenure/controller/internal/members"
	"tenure.dev/tenure/controller/internal/queue"
	"tenure.dev/tenure/engine/apply"
	"tenure.dev/tenure/engine/contents"
	"tenure.dev/tenure/engine/model"
)

// surveys is what a loop knows of what hangs on its copies.
type surveys struct {
	owners queue.SharedReads[contents.Holders] // by namespace
	// news are the Works whose data or pods have changed, which neither their version nor their copy's shows.
	news queue.PerKey[string, bool]
	// last is when it was read what a Work's copy would take along.
	last queue.PerKey[string, time.Time]

	mu      sync.Mutex
	holders *holders
	pods    atomic.Pointer[pods]
}

func (l *loop) holdersBy(connection *members.Connection) *holders {
	l.surveys.mu.Lock()
	defer l.surveys.mu.Unlock()
	if h := l.surveys.holders; h == nil || h.connection != connection && connection.Context.Err() == nil {
		l.surveys.holders = followHolders(connection, func(work string) { l.tell(queue.Now, work) })
	}
	return l.surveys.holders
}

// tell gives a Work a pass, for news of what hangs on its copy.
func (l *loop) tell(priority int, work string) {
	l.surveys.news.Store(work, true)
	l.queue.Put(priority, work)
}

// noteData puts into the state which claims and volumes the copy has, as far as the watches tell.
func (p *pass) noteData() {
	if p.copies == nil || p.state.Copy == nil {
		return
	}
	data, sight := p.holdersBy(p.connection).of(p.state.Work.Name, p.state.Copy)
	if sight == seen {
		p.state = p.state.WithData(data)
	}
	p.state.DataUnknown = sight == blind
}

// survey reads in the member what the delete rules ask about. No cache will do for that.
func (p *pass) survey(ctx context.Context, wanted apply.Survey) error {
	ctx, done := p.copies.whileConnected(ctx)
	defer done()
	member, namespace := p.connection.API.Contents(ctx), p.state.Copy.GetNamespace()
	if wanted.Owned {
		owners, err := p.surveys.owners.Read(ctx, namespace, func() (contents.Holders, error) { return contents.OwnersFor(member, namespace) })
		if err != nil {
			return err
		}
		p.state = p.state.WithOwned(owners)
	}
	if !wanted.TakesAlong {
		return nil
	}
	p.surveys.last.Store(p.state.Work.Name, time.Now())
	managed := p.managed() // First, or a copy that goes meanwhile would seem to have no Work.
	state, err := p.state.WithTakenAlong(member, managed.Has)
	p.state = state
	return err
}

// surveyFailed holds the removal up. What the member has answered is named, since somebody has to mend it.
func (p *pass) surveyFailed(err error) {
	if errors.As(err, new(*url.Error)) {
		p.failed(err)
		return
	}
	p.state = p.state.Refused(fmt.Errorf("it is not known what the deletion would take along: %w", err))
	p.outage = true
}

// managed returns the objects for which the member has a Work.
func (p *pass) managed() sets.Set[model.Ref] {
	refs := sets.New[model.Ref]()
	for _, w := range p.Hub.WorksIn(p.state.Work.Namespace) {
		ref, _ := model.WorkSubject(w) // also that of a Work written by hand
		refs.Insert(ref)
	}
	return refs
}

// stillNotEmpty reports whether a removal waits for other copies, of which some still have Works.
// It spares the member a survey, but not for good: a Work may have no copy.
func (p *pass) stillNotEmpty() bool {
	if answer := model.Answer(p.state.Work); answer == nil || answer.Reason != model.ReasonNotEmpty {
		return false
	}
	if time.Since(p.surveys.last.Get(p.state.Work.Name)) > p.timing.Resync {
		return false
	}
	inside := func(ref model.Ref) bool { return contents.Contains(p.state.Manifest, ref) }
	return slices.ContainsFunc(slices.Collect(maps.Keys(p.managed())), inside)
}
