package main

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"tenure.dev/tenure/test/internal/testbed"
)

// A system is all that the measurements know of Tenure or Karmada.
type system struct {
	// user is its name in the hub's audit log.
	user string
	// controllers are what a start or a restart starts.
	controllers []*testbed.Process
	// webhooks stay up throughout, as the hub admits no policy without them.
	webhooks []*testbed.Process
	// agents stay up too, and are metered apart.
	agents []*testbed.Process
}

// An installer sets up a system and leaves its controllers stopped.
type installer func(context.Context, *trial) (system, error)

func installTenure(ctx context.Context, t *trial) (system, error) {
	pushed, pulled := t.members, []*testbed.Server(nil)
	if t.pull {
		pushed, pulled = pulled, pushed
	}
	tenure, err := testbed.InstallTenure(ctx, t.hub, pushed...)
	if err != nil {
		return system{}, err
	}
	access := tenure.Access
	if t.delay > 0 {
		if access, err = t.moveAway(ctx, tenure); err != nil {
			return system{}, err
		}
	}
	var agents []*testbed.Process
	for _, member := range pulled {
		agent, err := t.startAgent(ctx, member)
		if err != nil {
			return system{}, err
		}
		agents = append(agents, agent)
	}
	controller, err := tenure.Controller(access, t.tenureArgs...)
	return system{user: access.User, controllers: []*testbed.Process{controller}, agents: agents}, err
}

func (t *trial) startAgent(ctx context.Context, member *testbed.Server) (*testbed.Process, error) {
	if _, err := t.hub.Tenure(ctx, "join", member.Name, "--pull", "--cluster-kubeconfig="+member.Kubeconfig); err != nil {
		return nil, err
	}
	agent, err := testbed.FindAgent(ctx, t.hub, member)
	if err != nil {
		return nil, err
	}
	return agent.Start()
}

// moveAway joins the members again through proxies that delay, and returns such a way to the hub.
func (t *trial) moveAway(ctx context.Context, tenure *testbed.Tenure) (testbed.Access, error) {
	for _, member := range t.members {
		access, err := member.ClusterAdmin(ctx, testbed.MemberAccount)
		if err == nil {
			access, err = t.delayed(member, access)
		}
		if err == nil {
			err = tenure.Join(ctx, member.Name, access)
		}
		if err != nil {
			return access, err
		}
	}
	return t.delayed(t.hub, tenure.Access)
}

func (t *trial) delayed(server *testbed.Server, access testbed.Access) (testbed.Access, error) {
	proxy, err := server.StartProxy()
	if err != nil {
		return access, err
	}
	proxy.Before(func(*http.Request) { time.Sleep(t.delay) })
	return access.Via(proxy), nil
}

func installKarmada(ctx context.Context, t *trial) (system, error) {
	karmada, err := testbed.InstallKarmada(ctx, t.karmada, t.hub, t.members...)
	if err != nil {
		return system{}, err
	}
	return system{
		user:        karmada.Access.User,
		controllers: []*testbed.Process{karmada.ControllerManager, karmada.Scheduler},
		webhooks:    []*testbed.Process{karmada.Webhook},
	}, nil
}

func (s system) start() error {
	var err error
	for _, p := range s.controllers {
		err = errors.Join(err, p.Start())
	}
	return err
}

func (s system) stop() {
	for _, p := range s.controllers {
		p.Kill()
	}
}

// usage sums over all processes, and fails if one of them has died.
func (s system) usage() (testbed.Usage, error) {
	return totalUsage(slices.Concat(s.controllers, s.webhooks))
}

func totalUsage(processes []*testbed.Process) (testbed.Usage, error) {
	var total testbed.Usage
	for _, p := range processes {
		usage, err := p.Usage()
		if err != nil {
			return total, err
		}
		total.CPU += usage.CPU
		total.PeakRSS += usage.PeakRSS
	}
	return total, nil
}
