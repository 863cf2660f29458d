package controller

import (
	"cmp"
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/internal/agent"
	"tenure.dev/tenure/controller/internal/cluster"
	"tenure.dev/tenure/controller/internal/hub"
	"tenure.dev/tenure/controller/internal/members"
	"tenure.dev/tenure/controller/internal/observe"
	"tenure.dev/tenure/controller/internal/queue"
	"tenure.dev/tenure/controller/internal/reload"
	"tenure.dev/tenure/controller/internal/work"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/model"
)

// RunAgent runs the loop of one member in pull mode, until ctx ends or it loses the leadership.
// Its replicas elect their leader in the member, so that it goes on while the hub is away.
func RunAgent(ctx context.Context, name string, hubConfig, member *rest.Config, options Options) error {
	hubConfig, err := renewAgentToken(ctx, name, hubConfig, member, options.Timing)
	if err != nil {
		return err
	}
	for ctx.Err() == nil {
		if err := runAgentUntilRestore(ctx, name, hubConfig, member, options); err != nil {
			return err
		}
	}
	return nil
}

func runAgentUntilRestore(ctx context.Context, name string, hubConfig, member *rest.Config, options Options) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	observe.ResetGauges()
	restored := startingOver(ctx, stop)
	mgr, err := newManager(hubConfig, options, election{agent.Name(name), member}, map[client.Object]cache.ByObject{
		&corev1.ConfigMap{}:   reload.Followed(),
		&clusterapi.Cluster{}: {Field: fields.OneTermEqualSelector("metadata.name", name)},
	}, restored)
	if err != nil {
		return err
	}
	h, err := hub.OfMember(ctx, mgr, options.Timing, name, restored)
	if err != nil {
		return err
	}
	rules, err := reload.Follow(mgr, options.Timing)
	if err != nil {
		return err
	}
	pool, events := members.NewPool(), observe.NewEventsIn(ctx, mgr, options.Timing, karmada.WorkNamespace(name))
	loop := work.Config{Hub: h, Rules: rules, Members: pool, Events: events, Workers: cmp.Or(options.Workers, DefaultWorkers), InMember: true}
	// Only the hub knows what a user has just changed. It writes those Works first.
	if _, err := work.Setup(mgr, loop, func(model.Ref) int { return queue.Backlog }); err != nil {
		return err
	}
	if err := errors.Join(
		events.Renew(mgr),
		cluster.SetupLocal(mgr, h, pool, func() bool { return rules.Engine() != nil }, name, member, options.forMembers()),
	); err != nil {
		return err
	}
	return mgr.Start(ctx)
}
