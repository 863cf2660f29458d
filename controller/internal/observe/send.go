package observe

import (
	"cmp"
	"context"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/record/util"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// maxPending bounds the Events of each type that the hub has yet to take.
const maxPending = 20_000

type pendingEvent struct {
	regarding corev1.ObjectReference
	topic
	name, eventType, note string
	at                    time.Time

	warning *warning // nil for a normal Event
	renewal bool
}

func newPending(regarding corev1.ObjectReference, eventType string, about topic, note string) *pendingEvent {
	now := time.Now()
	return &pendingEvent{
		regarding: regarding, topic: about, eventType: eventType, note: note,
		at: now, name: util.GenerateEventName(regarding.Name, now.UnixNano()),
	}
}

func offer(pending chan<- *pendingEvent, p *pendingEvent) (taken bool) {
	select {
	case pending <- p:
		return true
	default:
		return false
	}
}

// record gives a warning a new Event. It needs the lock.
func (e *Events) record(w *warning, renewal bool) {
	p := newPending(w.regarding, corev1.EventTypeWarning, w.topic, w.note)
	p.warning = w
	p.renewal = renewal
	w.event = p.name
	w.version = "" // The watch may tell of the Event's deletion before the hub has answered.
	if !offer(e.pendingWarnings, p) {
		e.recordLater(p)
	}
}

// recordLater is for a warning that found no room, or no hub. A normal Event is dropped.
func (e *Events) recordLater(failed *pendingEvent) {
	time.AfterFunc(e.timing.Resync, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		if w := failed.warning; e.stands(w) && w.event == failed.name {
			e.record(w, true)
		}
	})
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
	event := p.event()
	isTransient := func(err error) bool {
		return !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) && !apierrors.IsInvalid(err) && !apierrors.IsBadRequest(err)
	}
	err := retry.OnError(wait.Backoff{Duration: e.timing.Retry.First, Factor: 2, Steps: 10}, isTransient, func() error {
		ctx, cancel := context.WithTimeout(context.Background(), e.timing.Request)
		defer cancel()
		if p.renewal {
			if lasts, err := e.lasts(ctx, p.warning); !lasts {
				return err
			}
		}
		return client.IgnoreAlreadyExists(e.client.Create(ctx, event))
	})
	switch {
	case err != nil:
		e.log.Info("Could not record an Event", "reason", p.reason, "cause", err.Error())
		if p.warning != nil && isTransient(err) {
			e.recordLater(p)
		}
	case p.warning != nil:
		e.mu.Lock()
		defer e.mu.Unlock()
		if p.warning.event == p.name {
			p.warning.version = event.ResourceVersion
		}
	}
}

func (p *pendingEvent) event() *eventsv1.Event {
	host, _ := os.Hostname()
	event := &eventsv1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: cmp.Or(p.regarding.Namespace, metav1.NamespaceDefault), Name: p.name},
		EventTime:  metav1.NewMicroTime(p.at), ReportingController: Reporter, ReportingInstance: Reporter + "-" + host,
		Action: action, Regarding: p.regarding, Type: p.eventType, Reason: p.reason, Note: p.note,
	}
	if p.rule != "" {
		event.Annotations = map[string]string{ruleAnnotation: p.rule}
	}
	return event
}
