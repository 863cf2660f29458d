package main

import (
	"context"
	"errors"
	"log"
	"time"
)

// A probe is a user's new Deployment, with a policy of its own.
type probe struct {
	name   string
	copies *census
}

// newProbe creates the policy and watches the members until ctx ends, which
// leaves nothing but the Deployment to the timed part.
func (t *trial) newProbe(ctx context.Context, name string) (probe, error) {
	name = probePrefix + name
	if err := t.hub.Apply(ctx, t.ownPolicy(name)); err != nil {
		return probe{}, err
	}
	copies, err := startCensus(ctx, setLabel+"="+name, t.members...)
	return probe{name, copies}, err
}

func (t *trial) create(ctx context.Context, p probe) error {
	return t.hub.Apply(ctx, deployment(p.name, p.name))
}

// deliver creates the Deployment and returns how long it takes to every member.
func (t *trial) deliver(ctx context.Context, p probe) (time.Duration, error) {
	start := time.Now()
	if err := t.create(ctx, p); err != nil {
		return 0, err
	}
	err := t.await(ctx, p.copies, exactly(len(t.members)))
	return time.Since(start), err
}

// timeProbe delivers a new probe as soon as the system is idle.
func (t *trial) timeProbe(ctx context.Context, name string) (time.Duration, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p, err := t.newProbe(ctx, name)
	if err != nil {
		return 0, err
	}
	if err := t.rest(ctx, 500*time.Millisecond); err != nil {
		return 0, err
	}
	return t.deliver(ctx, p)
}

// An overtaking is how a probe fared in the middle of a backlog.
type overtaking struct {
	took time.Duration
	// waiting is the share of the load's copies that arrived after the probe.
	waiting float64
}

// drain waits until the whole load has arrived, and delivers p after the first tenth.
func (t *trial) drain(ctx context.Context, load *census, p probe) (end time.Time, o overtaking, err error) {
	if err := t.await(ctx, load, func(count int) bool { return count*10 >= t.copies() }); err != nil {
		return end, o, err
	}
	// The probe may be the last to arrive, and must not hide when the load did.
	delivered := make(chan error, 1)
	go func() {
		took, err := t.deliver(ctx, p)
		o = overtaking{took, 1 - float64(load.size())/float64(t.copies())}
		log.Printf("a new object took %s", took.Round(time.Millisecond))
		delivered <- err
	}()
	err = t.await(ctx, load, exactly(t.copies()))
	end = time.Now()
	err = errors.Join(err, <-delivered)
	return end, o, err
}
