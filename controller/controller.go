// Package controller runs the engine on a hub. It watches, reads state, asks
// the engine and writes the plan, and holds no decision of its own.
package controller

import (
	"cmp"
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"tenure.dev/tenure/controller/internal/hub"
	"tenure.dev/tenure/controller/internal/member"
	"tenure.dev/tenure/controller/internal/observe"
	"tenure.dev/tenure/controller/internal/queue"
	"tenure.dev/tenure/controller/internal/reload"
	"tenure.dev/tenure/controller/internal/template"
	"tenure.dev/tenure/controller/internal/work"
)

// Run runs the controller until ctx ends, or until it loses the leadership.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	mgr, err := NewManager(config, options, "tenure")
	if err == nil {
		err = setup(ctx, mgr, options)
	}
	if meta.IsNoMatchError(err) {
		return fmt.Errorf("the hub lacks Tenure's CRDs; run tenure install: %w", err)
	} else if err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func setup(ctx context.Context, mgr manager.Manager, options Options) error {
	events := observe.NewEvents(mgr)
	h, err := hub.New(ctx, mgr)
	if err != nil {
		return err
	}
	rules, err := reload.Setup(mgr, events, false)
	if err != nil {
		return err
	}
	members, err := member.Setup(mgr, member.Options{QPS: options.QPS, Burst: options.Burst})
	if err != nil {
		return err
	}
	waiting, workers := queue.NewTemplates(), cmp.Or(options.Workers, DefaultWorkers)
	templates, err := template.New(mgr, h, waiting, rules, events, workers)
	if err != nil {
		return err
	}
	works := work.New(h, waiting, rules, members, events, workers)

	// Nothing is written before the caches and the rules are loaded.
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		ctx = log.IntoContext(ctx, mgr.GetLogger())
		if !h.WaitForSync(ctx) {
			return nil
		}
		templates.Watch(ctx)
		select {
		case <-rules.Loaded():
		case <-ctx.Done():
			return nil
		}
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error { return templates.Run(ctx) })
		group.Go(func() error { return works.Run(ctx) })
		return group.Wait()
	}))
}
