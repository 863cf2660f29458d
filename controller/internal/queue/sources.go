package queue

import (
	"context"
	"sync"

	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// syncingSource keeps a controller's workers from starting until all its channels are closed.
type syncingSource[Key comparable] struct {
	source.TypedFunc[Key]
	synced []<-chan struct{}
}

func (s *syncingSource[Key]) WaitForSync(ctx context.Context) error {
	for _, synced := range s.synced {
		select {
		case <-synced:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// InformerSource hands the informers' events to a handler. Unlike [source.Informer],
// it has synced only when the handler has seen every object that was there at the start.
func InformerSource[Key comparable](handler toolscache.ResourceEventHandler, informers ...toolscache.SharedIndexInformer) source.TypedSource[Key] {
	s := &syncingSource[Key]{}
	s.TypedFunc = func(context.Context, workqueue.TypedRateLimitingInterface[Key]) error {
		for _, informer := range informers {
			registration, err := informer.AddEventHandler(handler)
			if err != nil {
				return err
			}
			s.synced = append(s.synced, registration.HasSyncedChecker().Done())
		}
		return nil
	}
	return s
}

// Together returns several sources as one, which closes synced when all of them have.
func Together[Key comparable](synced chan<- struct{}, sources ...source.TypedSource[Key]) source.TypedSource[Key] {
	return together[Key]{sources, synced}
}

type together[Key comparable] struct {
	sources []source.TypedSource[Key]
	synced  chan<- struct{}
}

func (t together[Key]) Start(ctx context.Context, q workqueue.TypedRateLimitingInterface[Key]) error {
	for _, s := range t.sources {
		if err := s.Start(ctx, q); err != nil {
			return err
		}
	}
	return nil
}

func (t together[Key]) WaitForSync(ctx context.Context) error {
	for _, s := range t.sources {
		if syncing, ok := s.(source.TypedSyncingSource[Key]); ok {
			if err := syncing.WaitForSync(ctx); err != nil {
				return err
			}
		}
	}
	close(t.synced)
	return nil
}

// String names the Source in the log.
func (together[Key]) String() string { return "the hub" }

// Signal tells any number of controllers that some value has been set or has changed. The zero value is ready to use.
type Signal struct {
	mu    sync.Mutex
	fired bool
	next  chan struct{} // closed by the next Fire
}

// Fire never blocks. Call it after the value has changed.
func (s *Signal) Fire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next != nil {
		close(s.next)
	}
	s.fired = true
	s.next = nil
}

func (s *Signal) state() (fired bool, next <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = make(chan struct{})
	}
	return s.fired, s.next
}

// SignalSource calls handle when a Signal fires, and at the start if it already has. It has synced
// after the first call, so no worker runs before there is a value. Several firings may share one call.
func SignalSource[Key comparable](signal *Signal, handle func()) source.TypedSource[Key] {
	synced := make(chan struct{})
	markSynced := sync.OnceFunc(func() { close(synced) })
	start := func(ctx context.Context, _ workqueue.TypedRateLimitingInterface[Key]) error {
		go func() {
			for ctx.Err() == nil {
				fired, next := signal.state()
				if fired {
					handle()
					markSynced()
				}
				select {
				case <-next:
				case <-ctx.Done():
				}
			}
		}()
		return nil
	}
	return &syncingSource[Key]{start, []<-chan struct{}{synced}}
}
