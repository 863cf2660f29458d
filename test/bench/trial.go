package main

import (
	"context"
	"fmt"
	"log"
	"slices"
	"strings"
	"time"

	"tenure.dev/tenure/test/internal/testbed"
)

const defaultIdleShare = 0.05

var agentUser = testbed.ServiceAccountUser(testbed.TenureNamespace, "tenure-agent-")

// A trial is one system on its own servers, with the means to observe it.
type trial struct {
	options
	system  system
	hub     *testbed.Server
	members []*testbed.Server
	// idleShare is the share of one core below which the system is taken to do nothing.
	idleShare float64
	// restLimit is how long rest is waited for, if not zero. A system that has not come to it by then is counted in restless.
	restLimit time.Duration
	restless  int
	// profiles is the URL of the controller's, if it serves them.
	profiles string
}

// copies is how many copies of the load the members should hold.
func (t *trial) copies() int { return t.n * len(t.members) }

// warmUp starts the controllers and sends one object through, so that joining
// the members and making their namespaces is part of no figure.
func (t *trial) warmUp(ctx context.Context) error {
	log.Print("warming up")
	if err := t.hub.Apply(ctx, namespaceManifest); err != nil {
		return err
	}
	if err := t.system.start(); err != nil {
		return err
	}
	if _, err := t.timeProbe(ctx, strings.TrimPrefix(warmUpName, probePrefix)); err != nil {
		return err
	}
	return t.rest(ctx, t.quiet)
}

// await returns at the moment that done holds, or when a process has died.
func (t *trial) await(ctx context.Context, c *census, done func(count int) bool) error {
	health := time.NewTicker(10 * time.Second)
	defer health.Stop()
	for !done(c.size()) {
		select {
		case <-c.changed:
		case <-health.C:
			if _, err := t.system.usage(); err != nil {
				return err
			}
			log.Printf("%d %s", c.size(), c.what)
		case <-ctx.Done():
			return fmt.Errorf("still %d %s: %w", c.size(), c.what, ctx.Err())
		}
	}
	return nil
}

func exactly(want int) func(int) bool { return func(count int) bool { return count == want } }

// rest waits for a whole window in which the system writes nothing and is idle.
func (t *trial) rest(ctx context.Context, window time.Duration) error {
	for began := time.Now(); ; {
		start, err := t.read()
		if err != nil {
			return err
		}
		select {
		case <-time.After(window):
		case <-ctx.Done():
			return fmt.Errorf("waiting for the system to come to rest: %w", ctx.Err())
		}
		spent, err := t.since(start)
		if err != nil {
			return err
		}
		writes, cores := len(spent.hubWrites)+len(spent.memberWrites), spent.CPU.Seconds()/window.Seconds()
		if writes == 0 && cores <= t.idleShare {
			return nil
		}
		if t.restLimit > 0 && time.Since(began) > t.restLimit {
			log.Printf("going on without rest: %d writes and %.2f cores in the last %s", writes, cores, window)
			t.restless++
			return nil
		}
	}
}

// A reading is where the meters stood at one moment.
type reading struct {
	cpu, hubCPU time.Duration
	marks       map[*testbed.Server]testbed.Mark
}

func (t *trial) read() (reading, error) {
	return t.readWith(slices.Concat(t.system.controllers, t.system.webhooks))
}

// readStopped is read for controllers that are about to start, from zero.
func (t *trial) readStopped() (reading, error) { return t.readWith(t.system.webhooks) }

func (t *trial) readWith(running []*testbed.Process) (reading, error) {
	usage, err := totalUsage(running)
	if err != nil {
		return reading{}, err
	}
	hub, err := totalUsage(t.hub.Processes())
	if err != nil {
		return reading{}, err
	}
	r := reading{cpu: usage.CPU, hubCPU: hub.CPU, marks: map[*testbed.Server]testbed.Mark{}}
	for _, server := range append([]*testbed.Server{t.hub}, t.members...) {
		if r.marks[server], err = server.Audit.Mark(); err != nil {
			return r, err
		}
	}
	return r, nil
}

// A cost is what the system has spent since a reading. PeakRSS is since its start.
type cost struct {
	testbed.Usage
	// hubCPU is that of the hub's API server and of etcd.
	hubCPU                  time.Duration
	hubWrites, memberWrites []testbed.Write
}

func (t *trial) since(start reading) (cost, error) {
	usage, err := t.system.usage()
	if err != nil {
		return cost{}, err
	}
	hub, err := totalUsage(t.hub.Processes())
	if err != nil {
		return cost{}, err
	}
	c := cost{Usage: usage, hubCPU: hub.CPU - start.hubCPU}
	c.CPU -= start.cpu
	for server, mark := range start.marks {
		writes, _, err := server.Audit.Since(mark)
		if err != nil {
			return c, err
		}
		for _, w := range writes {
			switch {
			case w.Resource == "leases":
			case server == t.hub && (w.User == t.system.user || strings.HasPrefix(w.User, agentUser)):
				c.hubWrites = append(c.hubWrites, w)
			case w.User == testbed.MemberUser || strings.HasPrefix(w.User, agentUser):
				c.memberWrites = append(c.memberWrites, w)
			}
		}
	}
	return c, nil
}

// settle waits for rest, and returns the cost since start without the probes' writes.
func (t *trial) settle(ctx context.Context, start reading) (cost, error) {
	log.Print("waiting for rest")
	if err := t.rest(ctx, t.quiet); err != nil {
		return cost{}, err
	}
	c, err := t.since(start)
	forProbe := func(w testbed.Write) bool { return strings.Contains(w.Name, probePrefix) }
	c.hubWrites, c.memberWrites = slices.DeleteFunc(c.hubWrites, forProbe), slices.DeleteFunc(c.memberWrites, forProbe)
	return c, err
}
