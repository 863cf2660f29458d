// Package trial tries an edit of the rules on what the controller has in its caches. It writes nothing.
package trial

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"tenure.dev/tenure/controller/internal/hub"
	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/controller/internal/queue"
	"tenure.dev/tenure/controller/internal/template"
	"tenure.dev/tenure/controller/internal/work"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/engine/facts"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/preview"
	"tenure.dev/tenure/engine/served"
)

// Caches are those of the hub's loop and of the members'.
type Caches struct {
	Hub *hub.Hub
	template.View
	Copies work.Copies
}

// Try returns what would be different under the proposed rules. It first waits for caches that are loading.
func (c Caches) Try(ctx context.Context, inForce, proposed *engine.Engine) (facts.Effect, error) {
	select {
	case <-c.Synced:
	case <-ctx.Done():
		return facts.Effect{}, ctx.Err()
	}
	began := time.Now()
	loaded := func(context.Context) (bool, error) {
		awaitsMembers := time.Since(began) < c.Hub.Timing.MemberLoad && c.Copies.Loading()
		return !c.Kinds.Loading() && !awaitsMembers, nil
	}
	if err := wait.PollUntilContextCancel(ctx, c.Hub.Timing.Soon, true, loaded); err != nil {
		return facts.Effect{}, err
	}
	kinds, err := c.Hub.API.Kinds()
	if kinds == nil { // The objects of a group that does not answer count as untried.
		return facts.Effect{}, err
	}

	defer collectLessOften()()
	f := &fleet{Caches: c, ctx: ctx, served: kinds, clusters: c.Hub.Clusters(), now: time.Now()}
	var logged sync.Once
	untried := func(templates []model.Ref, cause error) {
		logged.Do(func() {
			log.FromContext(ctx).Error(model.Redact(templates[0], cause), "Could not try an edit of the rules on an object", "object", templates[0].String())
		})
	}
	effect, err := preview.Trial{Fleet: f, InForce: inForce, Proposed: proposed, Untried: untried}.Run(ctx)
	if failure := f.failure.Load(); failure != nil {
		return effect, *failure
	}
	return effect, err
}

// headroom is added to GOGC during a trial, a third of whose time otherwise goes to collecting its garbage.
const headroom = 30

func collectLessOften() (undo func()) {
	usual := debug.SetGCPercent(-1)
	if usual >= 0 {
		debug.SetGCPercent(usual + headroom)
	}
	return func() { debug.SetGCPercent(usual) }
}

// fleet is the caches during one trial. A kind that only the edit has a use for is not cached, and is read from the hub.
type fleet struct {
	Caches
	ctx      context.Context
	served   served.Kinds
	clusters []*model.Cluster
	now      time.Time

	// objects are the Namespaces and CRDs that have been asked for.
	objects queue.PerKey[model.Ref, func() (*unstructured.Unstructured, error)]
	// failure is that of a request, and has the trial made again.
	failure atomic.Pointer[error]
}

// failed has the kind watched. So if the failure lasts, a later trial finds the kind in trouble, and counts its objects as untried.
func (f *fleet) failed(kind schema.GroupKind, err error) error {
	if kube.IgnoreNotServed(err) != nil {
		f.Kinds.Want(kind)
		f.failure.Store(new(fmt.Errorf("reading %s to try an edit of the rules: %w", kind, err)))
	}
	return err
}

func (f *fleet) Setting() *dryrun.Setting {
	return &dryrun.Setting{
		Policies: &f.Hub.Policies, Overrides: &f.Hub.Overrides, Clusters: f.clusters,
		Served: f.served, HasPriorityClass: f.Hub.HasPriorityClass, Now: f.now,
	}
}

func (f *fleet) Subjects() []model.Ref {
	subjects := sets.New(slices.DeleteFunc(f.Kinds.All(), model.Ref.Reserved)...).Insert(f.Hub.Subjects()...)
	for _, w := range f.Hub.AllWorks() {
		if _, bound := model.WorkSubject(w); !bound {
			subjects.Insert(model.RefOf(w))
		}
	}
	return subjects.UnsortedList()
}

func (f *fleet) Find(pattern model.Ref) (found []model.Ref, _ error) {
	if f.Kinds.Has(pattern.GroupKind()) {
		return f.Kinds.Find(pattern), nil
	}
	if trouble := f.Kinds.Trouble(pattern.GroupKind()); trouble != nil {
		return nil, trouble
	}
	kind, served := f.served.Get(pattern.GroupKind())
	if !served {
		return nil, nil
	}
	list, err := f.Hub.API.Objects(kube.Preferred(kind), pattern.Namespace).List(f.ctx, metav1.ListOptions{})
	if err != nil {
		return nil, f.failed(pattern.GroupKind(), err)
	}
	for _, object := range list.Items {
		found = append(found, model.RefOf(&object))
	}
	return found, nil
}

func (f *fleet) Records(subject model.Ref) dryrun.Records {
	if !dryrun.IsWork(subject) {
		return dryrun.Records{Bindings: f.Hub.Bindings(subject), Works: f.Hub.Works(subject)}
	}
	if w := f.Hub.Work(subject.Namespace, subject.Name); w != nil {
		return dryrun.Records{Works: []*workapi.Work{w}}
	}
	return dryrun.Records{}
}

func (f *fleet) Read(subject model.Ref) (stored dryrun.Stored, err error) {
	stored = dryrun.Stored{Ref: subject, Records: f.Records(subject), Copies: map[string]*unstructured.Unstructured{}}
	for _, w := range stored.Works {
		stored.Copies[model.ClusterOf(w)] = f.Copies.Get(model.ClusterOf(w), copyRef(subject, w))
	}
	if dryrun.IsWork(subject) {
		return stored, nil
	}
	stored.Template, err = f.object(subject)
	if len(stored.Works) == 0 {
		err = kube.IgnoreNotServed(err)
	}
	return stored, err
}

// copyRef is the subject, unless that is a Work which was written by hand.
func copyRef(subject model.Ref, w *workapi.Work) model.Ref {
	if !dryrun.IsWork(subject) {
		return subject
	}
	manifest, err := model.Manifest(w)
	if err != nil {
		return subject
	}
	return model.RefOf(manifest)
}

func (f *fleet) Object(ref model.Ref) (*unstructured.Unstructured, error) {
	f.objects.LoadOrStore(ref, sync.OnceValues(func() (*unstructured.Unstructured, error) { return f.object(ref) }))
	return f.objects.Get(ref)()
}

func (f *fleet) object(ref model.Ref) (*unstructured.Unstructured, error) {
	if f.Kinds.Has(ref.GroupKind()) {
		return f.Kinds.Object(ref)
	}
	if trouble := f.Kinds.Trouble(ref.GroupKind()); trouble != nil {
		return nil, trouble
	}
	object, err := f.Hub.Live.Object(f.ctx, ref)
	return object, f.failed(ref.GroupKind(), err)
}
