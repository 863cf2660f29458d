package observe

import (
	"cmp"
	"context"
	"os"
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

// maxPending bounds the Events of each type that the hub has yet to take. Further ones are dropped.
const maxPending = 20_000

// sender sends Events one at a time, warnings first. client-go's recorder sends
// each at once and keeps it for minutes, which in a backlog takes the hub's time
// from the copies, and more memory than the caches.
type sender struct {
	client                         client.Client
	log                            logr.Logger
	pendingWarnings, pendingNormal chan *pendingEvent
}

type pendingEvent struct {
	regarding               corev1.ObjectReference
	eventType, reason, note string
	at                      time.Time
}

func (s *sender) enqueue(pending chan<- *pendingEvent, object engine.Object, eventType, reason, note string) {
	kind, err := s.client.GroupVersionKindFor(object)
	if err != nil {
		s.log.Error(err, "Could not record an Event", "reason", reason)
		return
	}
	regarding := corev1.ObjectReference{Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID()}
	regarding.SetGroupVersionKind(kind)
	select {
	case pending <- &pendingEvent{regarding, eventType, reason, note, time.Now()}:
	default:
	}
}

func (s *sender) run(ctx context.Context) {
	for {
		normal := s.pendingNormal
		if len(s.pendingWarnings) > 0 {
			normal = nil
		}
		select {
		case e := <-s.pendingWarnings:
			s.send(e)
		case e := <-normal:
			s.send(e)
		case <-ctx.Done():
			return
		}
	}
}

// send outlasts a short outage of the hub. A namespace that is going refuses for good.
func (s *sender) send(e *pendingEvent) {
	host, _ := os.Hostname()
	event := &eventsv1.Event{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: cmp.Or(e.regarding.Namespace, metav1.NamespaceDefault),
			Name:      util.GenerateEventName(e.regarding.Name, e.at.UnixNano()),
		},
		EventTime: metav1.NewMicroTime(e.at), ReportingController: reporter, ReportingInstance: reporter + "-" + host,
		Action: action, Regarding: e.regarding, Type: e.eventType, Reason: e.reason, Note: e.note,
	}
	isTransient := func(err error) bool {
		return !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) && !apierrors.IsInvalid(err)
	}
	err := retry.OnError(wait.Backoff{Duration: 100 * time.Millisecond, Factor: 3, Steps: 6}, isTransient, func() error {
		ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
		defer cancel()
		return client.IgnoreAlreadyExists(s.client.Create(ctx, event))
	})
	if err != nil {
		s.log.Info("Could not record an Event", "reason", e.reason, "cause", err.Error())
	}
}
