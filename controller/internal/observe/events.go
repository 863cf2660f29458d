package observe

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"tenure.dev/tenure/controller/timing"
	"tenure.dev/tenure/engine/model"
)

const (
	// Reporter is the controller as its Events name it.
	Reporter = "tenure"
	action   = "Reconcile"
	maxNote  = 1024 // what an API server accepts
	// ruleAnnotation lets a later run tell apart an object's warnings that have the same reason.
	ruleAnnotation = "tenure.dev/rule"
)

var ownWarnings = fields.Set{"reportingController": Reporter, "type": corev1.EventTypeWarning}

// Events records Events. A warning is recorded when it starts or changes, and not again while its Event exists.
type Events struct {
	client    client.Client
	hub       client.Reader
	log       logr.Logger
	timing    *timing.Timing
	namespace string

	pendingWarnings, pendingNormal chan *pendingEvent

	mu       sync.Mutex
	recalled bool
	warnings map[types.UID]map[topic]*warning
}

// topic is what an object has at most one warning of.
type topic struct{ reason, rule string }

func topicOf(event *eventsv1.Event) topic {
	return topic{event.Reason, event.Annotations[ruleAnnotation]}
}

// warning is the last note on a topic.
type warning struct {
	regarding corev1.ObjectReference
	topic
	note string
	// asserted is false while it is only known from an earlier run, and may have ended since.
	asserted bool
	// The name of its Event, and the resourceVersion once the hub has answered with one.
	event, version string
}

// NewEvents returns a recorder for the manager's cluster, which sends until ctx ends.
func NewEvents(ctx context.Context, mgr manager.Manager, t *timing.Timing) *Events {
	return NewEventsIn(ctx, mgr, t, metav1.NamespaceAll)
}

// NewEventsIn is [NewEvents] for the objects of one namespace.
func NewEventsIn(ctx context.Context, mgr manager.Manager, t *timing.Timing, namespace string) *Events {
	e := &Events{namespace: namespace, timing: t, client: mgr.GetClient(), hub: mgr.GetAPIReader(), log: mgr.GetLogger(), warnings: map[types.UID]map[topic]*warning{}}
	e.pendingWarnings = make(chan *pendingEvent, maxPending)
	e.pendingNormal = make(chan *pendingEvent, maxPending)
	go e.run(ctx)
	return e
}

// Normal records that something happened.
func (e *Events) Normal(object model.Object, reason, note string) {
	if regarding, ok := e.referTo(object); ok {
		offer(e.pendingNormal, newPending(regarding, corev1.EventTypeNormal, topic{reason: reason}, shorten(note)))
	}
}

// Warn records a warning about an object or, with an empty note, withdraws it. It reports whether the warning is new.
// Withdraw each warning that ends, or [Events.Renew] keeps it for as long as the object exists.
func (e *Events) Warn(ctx context.Context, object model.Object, reason, note string) bool {
	return e.WarnOfRule(ctx, object, reason, "", note)
}

// WarnOfRule is [Events.Warn] for a reason of which an object can have one warning for each rule.
func (e *Events) WarnOfRule(ctx context.Context, object model.Object, reason, rule, note string) bool {
	uid, about := object.GetUID(), topic{reason, rule}
	e.mu.Lock()
	defer e.mu.Unlock()
	if note == "" {
		e.drop(uid, about)
		return false
	}
	e.recall(ctx)
	note = shorten(note)
	if known := e.warnings[uid][about]; known != nil && known.note == note {
		known.asserted = true
		return false
	}
	if regarding, ok := e.referTo(object); ok {
		w := &warning{regarding: regarding, topic: about, note: note, asserted: true}
		e.remember(w)
		e.record(w, false)
	}
	return true
}

// RuleError reports a rule that failed on an object or, with nil, that none does any more.
func (e *Events) RuleError(ctx context.Context, object model.Object, err *model.RuleError) {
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

// remember, drop and stands need the lock.
func (e *Events) remember(w *warning) {
	uid := w.regarding.UID
	if e.warnings[uid] == nil {
		e.warnings[uid] = map[topic]*warning{}
	}
	e.warnings[uid][w.topic] = w
}

func (e *Events) drop(uid types.UID, about topic) {
	delete(e.warnings[uid], about)
	if len(e.warnings[uid]) == 0 {
		delete(e.warnings, uid)
	}
}

func (e *Events) stands(w *warning) bool { return e.warnings[w.regarding.UID][w.topic] == w }

// recall reads the warnings of an earlier run, once, so that a restart does not repeat them.
// It keeps the lock meanwhile, or the deletion of an Event could be heard before the Event.
func (e *Events) recall(ctx context.Context) {
	if e.recalled {
		return
	}
	e.recalled = true
	var list eventsv1.EventList
	if err := e.hub.List(ctx, &list, client.InNamespace(e.namespace), client.MatchingFields(ownWarnings)); err != nil {
		log.FromContext(ctx).Error(err, "Could not list earlier Events; some may be repeated")
	}
	slices.SortStableFunc(list.Items, func(a, b eventsv1.Event) int { return a.EventTime.Compare(b.EventTime.Time) })
	for _, event := range list.Items {
		e.remember(&warning{regarding: event.Regarding, topic: topicOf(&event), note: event.Note, event: event.Name, version: event.ResourceVersion})
	}
}

func (e *Events) referTo(object model.Object) (regarding corev1.ObjectReference, ok bool) {
	kind, err := e.client.GroupVersionKindFor(object)
	if err != nil {
		e.log.Error(err, "Could not record an Event")
		return regarding, false
	}
	regarding = corev1.ObjectReference{Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID()}
	regarding.SetGroupVersionKind(kind)
	return regarding, true
}

func shorten(note string) string {
	if len(note) <= maxNote {
		return note
	}
	return strings.ToValidUTF8(note[:maxNote-len("…")], "") + "…"
}
