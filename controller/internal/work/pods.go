package work

import (
	"context"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"tenure.dev/tenure/controller/internal/members"
	"tenure.dev/tenure/controller/internal/queue"
	"tenure.dev/tenure/controller/timing"
	"tenure.dev/tenure/engine/apply"
	"tenure.dev/tenure/engine/contents"
)

// pods finds out why the pods of a member's unhealthy copies do not run. It reads them once for each namespace that has
// such a copy, and ever more seldom. A watch would cost memory for all pods, and a pass for each turn of a crash loop.
// It lasts as long as its connection.
type pods struct {
	connection *members.Connection
	due        workqueue.TypedRateLimitingInterface[string] // namespaces
	changed    func(work string)

	mu     sync.Mutex
	byWork map[string]*inquiry
}

// inquiry is one Work's wish to know, and the answer.
type inquiry struct {
	about    copyVersion
	troubles *contents.Troubles // nil until there is one
}

// copyVersion is a copy with one spec.
type copyVersion struct {
	namespace  string
	uid        types.UID
	generation int64
}

func followPods(connection *members.Connection, changed func(work string)) *pods {
	ps := &pods{
		connection: connection, changed: changed, byWork: map[string]*inquiry{},
		due: workqueue.NewTypedRateLimitingQueue(timing.PerKey[string](connection.API.Timing.FailingPods)),
	}
	context.AfterFunc(connection.Context, ps.due.ShutDown)
	go ps.run(connection.Context)
	return ps
}

func (ps *pods) run(ctx context.Context) {
	for {
		namespace, ended := ps.due.Get()
		if ended {
			return
		}
		if asked := ps.inquiriesIn(namespace); len(asked) > 0 {
			ps.answer(ctx, namespace, asked)
			ps.due.AddRateLimited(namespace)
		} else {
			ps.due.Forget(namespace)
		}
		ps.due.Done(namespace)
	}
}

func (ps *pods) inquiriesIn(namespace string) map[string]*inquiry {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	asked := map[string]*inquiry{}
	for work, i := range ps.byWork {
		if i.about.namespace == namespace {
			asked[work] = i
		}
	}
	return asked
}

// answer reads a namespace's pods. An account that may not read them, or their owners, finds no trouble.
func (ps *pods) answer(ctx context.Context, namespace string, asked map[string]*inquiry) {
	found, err := contents.TroublesIn(ps.connection.API.Contents(ctx), namespace)
	if err != nil {
		log.FromContext(ctx).V(1).Info("Cannot tell why pods do not run", "namespace", namespace, "err", err)
		if !apierrors.IsForbidden(err) {
			return
		}
	}
	for work, i := range asked {
		troubles := found[i.about.uid]
		ps.mu.Lock()
		isNews := i.troubles == nil || !slices.Equal(*i.troubles, troubles)
		i.troubles = &troubles
		ps.mu.Unlock()
		if isNews {
			ps.changed(work)
		}
	}
}

// ask has the pods of a Work's copy read from now on. Most copies are healthy before the first reading.
func (ps *pods) ask(work string, about copyVersion) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if known := ps.byWork[work]; known != nil && known.about == about {
		return
	}
	ps.byWork[work] = &inquiry{about: about}
	ps.due.Forget(about.namespace)
	ps.due.AddRateLimited(about.namespace)
}

// of returns what was last read for a Work, if that was about this version of its copy. ps may be nil.
func (ps *pods) of(work string, about copyVersion) *contents.Troubles {
	if ps == nil {
		return nil
	}
	ps.mu.Lock()
	defer ps.mu.Unlock()
	i := ps.byWork[work]
	if i == nil || i.about != about {
		return nil
	}
	return i.troubles
}

// forget ends a Work's inquiry. ps may be nil.
func (ps *pods) forget(work string) {
	if ps == nil {
		return
	}
	ps.mu.Lock()
	defer ps.mu.Unlock()
	delete(ps.byWork, work)
}

// podsBy starts to follow them when the first copy is found unhealthy.
func (l *loop) podsBy(connection *members.Connection) *pods {
	l.surveys.mu.Lock()
	defer l.surveys.mu.Unlock()
	if ps := l.surveys.pods.Load(); ps == nil || ps.connection != connection && connection.Context.Err() == nil {
		l.surveys.pods.Store(followPods(connection, func(work string) { l.tell(queue.Backlog, work) }))
	}
	return l.surveys.pods.Load()
}

func (p *pass) copyVersion() copyVersion {
	copied := p.state.Copy
	return copyVersion{copied.GetNamespace(), copied.GetUID(), copied.GetGeneration()}
}

// notePods puts into the state what is known of the copy's pods.
func (p *pass) notePods() {
	if p.state.Copy != nil {
		p.state = p.state.WithPods(p.surveys.pods.Load().of(p.state.Work.Name, p.copyVersion()))
	}
}

// followUpOnPods starts or ends the Work's inquiry, as the plan wants. A copy in no namespace could have its pods anywhere, and gets none.
func (p *pass) followUpOnPods(plan *apply.WorkPlan) {
	if plan.WantsPods && p.copies != nil && p.state.Copy.GetNamespace() != "" {
		p.podsBy(p.connection).ask(p.state.Work.Name, p.copyVersion())
	} else if plan.Healthy != nil || plan.Problem != nil { // Any other has put off looking at the copy.
		p.surveys.pods.Load().forget(p.state.Work.Name)
	}
}
