// Package controller runs the engine on a hub. It watches, reads state, asks
// the engine and writes the plan, and holds no decision of its own. It has three main
// loops: one for templates, one for Clusters, and one for the Works of each member.
// For a member in pull mode, [RunAgent] runs that last one inside the member.
package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"tenure.dev/tenure/controller/internal/adoption"
	"tenure.dev/tenure/controller/internal/agent"
	"tenure.dev/tenure/controller/internal/cluster"
	"tenure.dev/tenure/controller/internal/hub"
	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/controller/internal/members"
	"tenure.dev/tenure/controller/internal/observe"
	"tenure.dev/tenure/controller/internal/queue"
	"tenure.dev/tenure/controller/internal/reload"
	"tenure.dev/tenure/controller/internal/renewal"
	"tenure.dev/tenure/controller/internal/template"
	"tenure.dev/tenure/controller/internal/trial"
	"tenure.dev/tenure/controller/internal/work"
)

// Run runs the controller until ctx ends, or until it loses the leadership. While the hub is Karmada's, it only serves probes and metrics.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	for ctx.Err() == nil {
		err := runUntilHandover(ctx, config, options)
		if meta.IsNoMatchError(err) {
			return fmt.Errorf("the hub does not have Tenure's CRDs; run tenure install: %w", err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// runUntilHandover works or stands still, and returns when it is time for the other, or the hub has been restored.
// Nothing is kept from one run to the next.
func runUntilHandover(ctx context.Context, config *rest.Config, options Options) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	observe.ResetGauges()
	reader, err := client.New(config, client.Options{Scheme: kube.Scheme()})
	if err != nil {
		return err
	}
	standstill, err := adoption.Check(ctx, reader)
	if err != nil {
		return err
	}
	still := standstill.Reason != ""
	options.LeaderElect = options.LeaderElect && !still
	mgr, err := newHubManager(config, options, "tenure", startingOver(ctx, stop))
	if err != nil {
		return err
	}
	observe.StandingStill(still)
	if still {
		mgr.GetLogger().Error(errors.New(standstill.Reason), "Paused")
		events := observe.NewEvents(ctx, mgr, options.Timing)
		events.Warn(ctx, standstill.Object, "StandingStill", "Tenure writes nothing: "+standstill.Reason)
		err = events.Renew(mgr)
	} else {
		err = setup(ctx, mgr, options)
	}
	if err != nil {
		return err
	}
	if err := standstill.Watch(mgr, options.Timing, stop); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func setup(ctx context.Context, mgr manager.Manager, options Options) error {
	events := observe.NewEvents(ctx, mgr, options.Timing)
	h, err := hub.New(ctx, mgr, options.Timing)
	if err != nil {
		return err
	}
	rules, err := reload.Setup(mgr, options.Timing, events, false)
	if err != nil {
		return err
	}
	pool, templates, workers := members.NewPool(), queue.NewTemplates(options.Timing), cmp.Or(options.Workers, DefaultWorkers)
	view, err := template.Setup(ctx, mgr, h, pool, templates, rules, events, workers)
	if err != nil {
		return err
	}
	// Only the priority links the two loops: the Works of a user's fresh change overtake a backlog too.
	copies, err := work.Setup(mgr, work.Config{Hub: h, Rules: rules, Members: pool, Events: events, Workers: workers}, templates.Priority)
	if err != nil {
		return err
	}
	rules.Try = trial.Caches{Hub: h, View: view, Copies: copies}.Try
	tokens, forMembers := renewal.New(h, mgr.GetClient(), events), options.forMembers()
	forMembers.SecretRead = tokens.SecretRead
	return errors.Join(
		tokens.AddTo(mgr),
		events.Renew(mgr),
		mgr.Add(observe.Fleet(h.Clusters)),
		h.FinishDeletions(mgr),
		agent.GrantAccess(mgr, h),
		cluster.Setup(mgr, pool, events, forMembers),
	)
}
