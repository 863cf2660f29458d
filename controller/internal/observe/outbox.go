package observe

import (
	"cmp"
	"context"
	"os"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/record/util"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/engine"
)

// maxWaiting bounds the memory of Events that the hub has yet to take.
const maxWaiting = 20_000

// outbox sends Events one at a time, warnings first. client-go's recorder sends
// each at once and keeps it for minutes, which in a backlog takes the hub's time
// from the copies, and more memory than the caches.
type outbox struct {
	hub client.Client
	log logr.Logger

	mu      sync.Mutex
	waiting map[string][]letter // by the type of Event
	sending bool
}

type letter struct {
	regarding               corev1.ObjectReference
	eventType, reason, note string
	at                      time.Time
}

func (o *outbox) post(object engine.Object, eventType, reason, note string) {
	kind, err := o.hub.GroupVersionKindFor(object)
	if err != nil {
		o.log.Error(err, "Could not record an Event", "reason", reason)
		return
	}
	regarding := corev1.ObjectReference{Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID()}
	regarding.SetGroupVersionKind(kind)

	o.mu.Lock()
	defer o.mu.Unlock()
	if o.waiting == nil {
		o.waiting = map[string][]letter{}
	}
	if len(o.waiting[eventType]) < maxWaiting {
		o.waiting[eventType] = append(o.waiting[eventType], letter{regarding, eventType, reason, note, time.Now()})
	}
	if !o.sending {
		o.sending = true
		go o.drain()
	}
}

func (o *outbox) next() (letter, bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, eventType := range []string{corev1.EventTypeWarning, corev1.EventTypeNormal} {
		if waiting := o.waiting[eventType]; len(waiting) > 0 {
			o.waiting[eventType] = waiting[1:]
			return waiting[0], true
		}
	}
	o.waiting, o.sending = nil, false
	return letter{}, false
}

func (o *outbox) drain() {
	host, _ := os.Hostname()
	for l, ok := o.next(); ok; l, ok = o.next() {
		event := &eventsv1.Event{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: cmp.Or(l.regarding.Namespace, metav1.NamespaceDefault),
				Name:      util.GenerateEventName(l.regarding.Name, l.at.UnixNano()),
			},
			EventTime: metav1.NewMicroTime(l.at), ReportingController: reporter, ReportingInstance: reporter + "-" + host,
			Action: action, Regarding: l.regarding, Type: l.eventType, Reason: l.reason, Note: l.note,
		}
		if err := o.send(event); err != nil {
			o.log.Info("Could not record an Event", "reason", l.reason, "cause", err.Error())
		}
	}
}

// send outlasts a short outage of the hub. A namespace that is going refuses for good.
func (o *outbox) send(event *eventsv1.Event) error {
	passing := func(err error) bool {
		return !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) && !apierrors.IsInvalid(err)
	}
	return retry.OnError(wait.Backoff{Duration: 100 * time.Millisecond, Factor: 3, Steps: 6}, passing, func() error {
		ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
		defer cancel()
		return client.IgnoreAlreadyExists(o.hub.Create(ctx, event))
	})
}
