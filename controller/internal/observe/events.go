package observe

import (
	"cmp"
	"context"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/record/util"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"tenure.dev/tenure/engine"
)

const (
	reporter = "tenure"
	action   = "Reconcile"
	maxNote  = 1024 // what an API server accepts
)

// Events records Events. A warning is recorded when it starts or changes, and not again while it lasts.
type Events struct {
	client client.Client
	hub    client.Reader
	log    logr.Logger

	pendingWarnings, pendingNormal chan *pendingEvent

	recall   sync.Once
	mu       sync.Mutex
	warnings map[types.UID]map[string]string // the last note for each reason
}

// NewEvents returns a recorder for the manager's cluster, which sends until ctx ends.
func NewEvents(ctx context.Context, mgr manager.Manager) *Events {
	e := &Events{client: mgr.GetClient(), hub: mgr.GetAPIReader(), log: mgr.GetLogger(), warnings: map[types.UID]map[string]string{}}
	e.pendingWarnings, e.pendingNormal = make(chan *pendingEvent, maxPending), make(chan *pendingEvent, maxPending)
	go e.run(ctx)
	return e
}

// Normal records that something happened.
func (e *Events) Normal(object engine.Object, reason, note string) {
	e.enqueue(e.pendingNormal, object, corev1.EventTypeNormal, reason, shorten(note))
}

// Warn records a warning about an object or, with an empty note, forgets it. It reports whether the warning is new.
func (e *Events) Warn(ctx context.Context, object engine.Object, reason, note string) bool {
	if note != "" {
		e.recall.Do(func() { e.recallWarnings(ctx) })
	}
	note = shorten(note)
	if !e.remember(object.GetUID(), reason, note) {
		return false
	}
	e.enqueue(e.pendingWarnings, object, corev1.EventTypeWarning, reason, note)
	return true
}

// RuleError reports a rule that failed on an object or, with nil, that none does any more.
func (e *Events) RuleError(ctx context.Context, object engine.Object, err *engine.RuleError) {
	const reason = "RuleFailed"
	if err == nil {
		e.Warn(ctx, object, reason, "")
		return
	}
	ruleErrors.WithLabelValues(err.Rule).Inc()
	if e.Warn(ctx, object, reason, err.Error()) {
		log.FromContext(ctx).Error(err, "A rule failed; the object is left as it is", "rule", err.Rule)
	}
}

// Forget drops what is remembered of an object that is gone.
func (e *Events) Forget(uid types.UID) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.warnings, uid)
}

func (e *Events) remember(uid types.UID, reason, note string) (isNew bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.warnings[uid][reason] == note {
		return false
	}
	if e.warnings[uid] == nil {
		e.warnings[uid] = map[string]string{}
	}
	e.warnings[uid][reason] = note
	return note != ""
}

// recallWarnings reads those of an earlier run, so that a restart does not repeat them.
func (e *Events) recallWarnings(ctx context.Context) {
	var list eventsv1.EventList
	if err := e.hub.List(ctx, &list, client.MatchingFields{"reportingController": reporter, "type": corev1.EventTypeWarning}); err != nil {
		log.FromContext(ctx).Error(err, "Could not list earlier Events; some may be repeated")
	}
	for _, event := range list.Items { // Their names end in the time, so the last comes last.
		e.remember(event.Regarding.UID, event.Reason, event.Note)
	}
}

func shorten(note string) string {
	if len(note) <= maxNote {
		return note
	}
	return strings.ToValidUTF8(note[:maxNote-len("…")], "") + "…"
}

// maxPending bounds the Events of each type that the hub has yet to take. Further ones are dropped.
const maxPending = 20_000

type pendingEvent struct {
	regarding               corev1.ObjectReference
	eventType, reason, note string
	at                      time.Time
}

func (e *Events) enqueue(pending chan<- *pendingEvent, object engine.Object, eventType, reason, note string) {
	kind, err := e.client.GroupVersionKindFor(object)
	if err != nil {
		e.log.Error(err, "Could not record an Event", "reason", reason)
		return
	}
	regarding := corev1.ObjectReference{Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID()}
	regarding.SetGroupVersionKind(kind)
	select {
	case pending <- &pendingEvent{regarding, eventType, reason, note, time.Now()}:
	default:
	}
}

// run sends Events one at a time, warnings first. client-go's recorder sends
// each at once and keeps it for minutes, which in a backlog takes the hub's time
// from the copies, and more memory than the caches.
func (e *Events) run(ctx context.Context) {
	for {
		normal := e.pendingNormal
		if len(e.pendingWarnings) > 0 {
			normal = nil
		}
		select {
		case p := <-e.pendingWarnings:
			e.send(p)
		case p := <-normal:
			e.send(p)
		case <-ctx.Done():
			return
		}
	}
}

// send outlasts a short outage of the hub. A namespace that is going refuses for good.
func (e *Events) send(p *pendingEvent) {
	host, _ := os.Hostname()
	event := &eventsv1.Event{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: cmp.Or(p.regarding.Namespace, metav1.NamespaceDefault),
			Name:      util.GenerateEventName(p.regarding.Name, p.at.UnixNano()),
		},
		EventTime: metav1.NewMicroTime(p.at), ReportingController: reporter, ReportingInstance: reporter + "-" + host,
		Action: action, Regarding: p.regarding, Type: p.eventType, Reason: p.reason, Note: p.note,
	}
	isTransient := func(err error) bool {
		return !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) && !apierrors.IsInvalid(err)
	}
	err := retry.OnError(wait.Backoff{Duration: 100 * time.Millisecond, Factor: 3, Steps: 6}, isTransient, func() error {
		ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
		defer cancel()
		return client.IgnoreAlreadyExists(e.client.Create(ctx, event))
	})
	if err != nil {
		e.log.Info("Could not record an Event", "reason", p.reason, "cause", err.Error())
	}
}
