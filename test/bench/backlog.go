package main

import (
	"context"
	"fmt"
	"log"
	"slices"
	"time"

	"tenure.dev/tenure/test/internal/testbed"
)

// A phase is a change, from its cause until the system is at rest again.
type phase struct {
	// took is the time until the effect was complete.
	took time.Duration
	cost
}

// backlogResult holds the figures that are compared between the systems.
type backlogResult struct {
	start, restart phase
	// agents is what all of them have used until the end of the start, in pull mode.
	agents     testbed.Usage
	overtaking overtaking
	idle       time.Duration
}

// measureBacklog starts a system on n Deployments with a policy each.
func measureBacklog(ctx context.Context, t *trial) (*backlogResult, error) {
	if err := t.warmUp(ctx); err != nil {
		return nil, err
	}
	t.system.stop()
	if err := t.createLoad(ctx, t.ownPolicy, loadDeployment); err != nil {
		return nil, err
	}
	var r backlogResult
	var err error
	if r.start, r.overtaking, err = t.rollOut(ctx); err != nil {
		return nil, err
	}
	if r.agents, err = totalUsage(t.system.agents); err != nil {
		return nil, err
	}
	if r.idle, err = t.idleLatency(ctx); err != nil {
		return nil, err
	}
	if r.restart, err = t.restart(ctx); err != nil {
		return nil, err
	}
	return &r, nil
}

// rollOut lasts from the controllers' start until the hub says that the whole load is ready.
func (t *trial) rollOut(ctx context.Context) (p phase, o overtaking, err error) {
	log.Print("rolling out")
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ready, err := t.startReadiness(ctx, loadSet)
	if err != nil {
		return p, o, err
	}
	overtaker, err := t.newProbe(ctx, "overtaker")
	if err != nil {
		return p, o, err
	}
	before, err := t.readStopped()
	if err != nil {
		return p, o, err
	}
	start := time.Now()
	if err := t.system.start(); err != nil {
		return p, o, err
	}
	if _, o, err = t.drain(ctx, ready.copies, overtaker); err != nil {
		return p, o, err
	}
	if p, err = t.untilReady(ctx, ready, start, before); err != nil {
		return p, o, err
	}
	log.Printf("all were ready after %.1f s, with %.1f s of CPU, and %.1f s of the hub's and etcd's", p.took.Seconds(), p.CPU.Seconds(), p.hubCPU.Seconds())
	return p, o, nil
}

// propagate measures the load's way to the members, once release lets it go.
func (t *trial) propagate(ctx context.Context, release func() error) (p phase, o overtaking, err error) {
	log.Print("propagating")
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	load, err := startCensus(ctx, setLabel+"="+loadSet, t.members...)
	if err != nil {
		return p, o, err
	}
	overtaker, err := t.newProbe(ctx, "overtaker")
	if err != nil {
		return p, o, err
	}
	before, err := t.read()
	if err != nil {
		return p, o, err
	}
	start := time.Now()
	if err := release(); err != nil {
		return p, o, err
	}
	end, o, err := t.drain(ctx, load, overtaker)
	if err != nil {
		return p, o, err
	}
	p.took = end.Sub(start)
	p.cost, err = t.settle(ctx, before)
	return p, o, err
}

// idleLatency is the median time of a new object to the members.
func (t *trial) idleLatency(ctx context.Context) (time.Duration, error) {
	log.Print("timing new objects")
	times := make([]time.Duration, t.probes)
	for i := range times {
		var err error
		if times[i], err = t.timeProbe(ctx, fmt.Sprint("idle-", i)); err != nil {
			return 0, err
		}
	}
	slices.Sort(times)
	return times[len(times)/2], t.rest(ctx, t.quiet)
}

// restart kills the controllers, creates a probe and starts them again. The
// probe's arrival also shows that a count of no writes is a working system's.
func (t *trial) restart(ctx context.Context) (p phase, err error) {
	log.Print("restarting")
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	t.system.stop()
	newcomer, err := t.newProbe(ctx, "restart")
	if err != nil {
		return p, err
	}
	if err := t.create(ctx, newcomer); err != nil {
		return p, err
	}
	return t.measure(ctx, t.readStopped, t.system.start, func() error {
		return t.await(ctx, newcomer.copies, exactly(len(t.members)))
	})
}

// measure times a cause until its effect, and meters it until rest.
func (t *trial) measure(ctx context.Context, read func() (reading, error), cause, effect func() error) (p phase, err error) {
	before, err := read()
	if err != nil {
		return p, err
	}
	start := time.Now()
	if err := cause(); err != nil {
		return p, err
	}
	if err := effect(); err != nil {
		return p, err
	}
	p.took = time.Since(start)
	p.cost, err = t.settle(ctx, before)
	return p, err
}
