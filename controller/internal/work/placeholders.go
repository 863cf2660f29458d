package work

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/controller/internal/members"
	"tenure.dev/tenure/controller/internal/queue"
	"tenure.dev/tenure/engine/apply"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
)

// placeholderPrefix makes a key of a loop's queue from a namespace. No Work's name has a slash.
const placeholderPrefix = "namespace/"

// namespacesPerProbe bounds how many of the hub's namespaces an agent reads between two heartbeats. It may not watch them.
const namespacesPerProbe = 10

var namespaces = kube.Resource{GroupVersionKind: corev1.SchemeGroupVersion.WithKind("Namespace"), Plural: "namespaces"}

// placeholders keeps the hub's labels on the namespaces that Tenure has made in one member to hold copies.
type placeholders struct {
	// onHub is nil in an agent.
	onHub *kube.Cache

	mu         sync.Mutex
	connection *members.Connection
	inMember   *kube.Cache
}

func placeholderOf(key string) (namespace string, ok bool) {
	return strings.CutPrefix(key, placeholderPrefix)
}

// enqueuePlaceholders has all namespaces looked at in which the member has copies.
func (l *loop) enqueuePlaceholders() {
	for _, namespace := range l.Hub.CopyNamespaces(karmada.WorkNamespace(l.cluster)) {
		l.queue.Put(queue.Backlog, placeholderPrefix+namespace)
	}
}

// enqueuePlaceholderOf has the namespace of a Work's copy looked at. The Works of a burst share one look.
func (l *loop) enqueuePlaceholderOf(w *workapi.Work) {
	if subject, _ := model.WorkSubject(w); subject.Namespace != "" {
		l.relabelSoon(subject.Namespace)
	}
}

// relabelSoon keeps a fight over a label slow.
func (l *loop) relabelSoon(namespace string) {
	l.queue.AddWithOpts(priorityqueue.AddOpts{Priority: new(queue.Backlog), After: l.timing.Recheck}, placeholderPrefix+namespace)
}

// namespaceChanged puts a hub namespace's labels ahead of a backlog, as they may restrict the copies that are in it.
func (d *dispatcher) namespaceChanged(_, after *kube.Item, _ bool) {
	if after == nil {
		return
	}
	for _, value := range d.loops.Range {
		l := value.(*loop)
		if !l.isStandIn() && len(d.Hub.WorksInto(karmada.WorkNamespace(l.cluster), after.Name)) > 0 {
			l.queue.Put(queue.Now, placeholderPrefix+after.Name)
		}
	}
}

// relabel brings one placeholder into line with the hub's namespace.
func (l *loop) relabel(ctx context.Context, name string) (reconcile.Result, error) {
	connection, err := l.Members.Get(l.cluster)
	if err != nil || connection == members.ByAgent {
		return reconcile.Result{}, nil // A connection that comes enqueues.
	}
	cluster, w := l.Hub.Cluster(l.cluster), l.workInPlaceholder(name)
	if cluster == nil || w == nil {
		return reconcile.Result{}, nil
	}
	member := &copies{connection: connection, resource: namespaces}
	observed, err := l.namespaceInMember(ctx, member, name)
	if apierrors.IsForbidden(err) {
		return reconcile.Result{}, nil // With such a token, it has made no namespace either.
	}
	if observed == nil || !apply.IsPlaceholder(observed) {
		return reconcile.Result{}, err
	}
	err = l.updatePlaceholder(ctx, member, observed, cluster)
	switch {
	case err == nil:
		l.Events.Warn(ctx, w, "NamespaceNotLabelled", "")
	case errors.As(err, new(*model.RuleError)), !isTransient(err):
		l.Events.Warn(ctx, w, "NamespaceNotLabelled", fmt.Sprintf("the namespace %s in the member lacks the hub's labels: %v", name, err))
	}
	if err != nil || !l.InMember {
		return reconcile.Result{}, err
	}
	count := len(l.Hub.CopyNamespaces(w.Namespace))
	return reconcile.Result{RequeueAfter: max(l.timing.Probe, l.timing.Probe*time.Duration(count)/namespacesPerProbe), Priority: new(queue.Now)}, nil
}

// workInPlaceholder returns the first Work that is being dispatched into a namespace.
// It is nil if there is none, or if the namespace has a Work of its own, which then decides on its labels.
func (l *loop) workInPlaceholder(name string) *workapi.Work {
	workNamespace := karmada.WorkNamespace(l.cluster)
	if l.Hub.WorkFor(workNamespace, model.NamespaceRef(name)) != nil {
		return nil
	}
	works := slices.DeleteFunc(l.Hub.WorksInto(workNamespace, name), func(w *workapi.Work) bool {
		return w.DeletionTimestamp != nil || ptr.Deref(w.Spec.SuspendDispatching, false)
	})
	if len(works) == 0 {
		return nil
	}
	return slices.MinFunc(works, func(a, b *workapi.Work) int { return strings.Compare(a.Name, b.Name) })
}

func (l *loop) updatePlaceholder(ctx context.Context, member *copies, observed *unstructured.Unstructured, cluster *model.Cluster) error {
	onHub, err := l.namespaceOnHub(ctx, observed.GetName())
	if onHub == nil {
		return err
	}
	update, err := l.Rules.Engine().Relabelled(onHub, observed, cluster)
	if update == nil {
		return err
	}
	err = member.applyNamespace(ctx, update)
	l.noteNamespaceWrite(ctx, observed.GetName(), apply.NamespaceLabels, err)
	return err
}

// namespaceOnHub returns nil for one that is not there, or not yet in the cache.
func (l *loop) namespaceOnHub(ctx context.Context, name string) (*unstructured.Unstructured, error) {
	if l.InMember {
		ctx, done := l.toHub(ctx)
		defer done()
		onHub, err := l.Hub.API.Get(ctx, namespaces, "", name)
		if err != nil {
			return nil, fmt.Errorf("reading the hub's namespace: %v", err) //nolint:errorlint // It must not pass for the member's answer.
		}
		return onHub, nil
	}
	if cached := l.placeholders.onHub.Get("", name); cached != nil {
		return cached.Object(namespaces)
	}
	return nil, nil
}

// namespaceInMember starts the watch by which a change in the member, or its restore, is noticed.
func (l *loop) namespaceInMember(ctx context.Context, member *copies, name string) (*unstructured.Unstructured, error) {
	p := &l.placeholders
	p.mu.Lock()
	if p.connection != member.connection && member.connection.Context.Err() == nil {
		p.connection = member.connection
		p.inMember = member.connection.API.Watch(member.connection.Context, namespaces, "", nil, func(_, after *kube.Item, _ bool) {
			if after != nil {
				l.relabelSoon(after.Name)
			}
		})
	}
	cache := p.inMember
	p.mu.Unlock()

	if cache == nil || !cache.HasSynced() {
		ctx, done := member.whileConnected(ctx)
		defer done()
		return member.connection.API.Get(ctx, namespaces, "", name)
	}
	if cached := cache.Get("", name); cached != nil {
		return cached.Object(namespaces)
	}
	return nil, nil
}
