package e2e

import (
	"slices"
	"strings"
	"testing"

	"tenure.dev/tenure/test/internal/testbed"
)

// follow is [testbed.AuditLog.Follow] for a test.
func follow(t *testing.T, server *testbed.Server, keep func(testbed.Write) bool) func() []testbed.Write {
	list := server.Audit.Follow(keep)
	return func() []testbed.Write {
		t.Helper()
		writes, err := list()
		must(t, err)
		return writes
	}
}

// writes returns a function that lists the write requests that the controller
// has sent to the cluster from now on, for any test. Sentinels and heartbeats are left out.
func (c *cluster) writes() func() []testbed.Write {
	c.s.t.Helper()
	return follow(c.s.t, c.Server, func(w testbed.Write) bool {
		forSentinel := strings.HasPrefix(w.Name, "sentinel") || w.Resource == "namespaces" && w.Name == c.s.ns
		heartbeat := w.Resource == "leases" && (strings.HasPrefix(w.Name, "tenure-agent-") || w.Name == echoLease)
		return strings.HasPrefix(w.User, "system:serviceaccount:") && !forSentinel && !heartbeat
	})
}

// writesTo is writes for one object.
func (c *cluster) writesTo(ref string) func() []testbed.Write {
	c.s.t.Helper()
	all, object := c.writes(), c.locate(ref)
	mapping, err := c.mapper.RESTMapping(object.GroupVersionKind().GroupKind())
	must(c.s.t, err)
	return func() []testbed.Write {
		return slices.DeleteFunc(all(), func(w testbed.Write) bool {
			return w.Resource != mapping.Resource.Resource || w.Namespace != object.GetNamespace() || w.Name != object.GetName()
		})
	}
}

// writes is [cluster.writes] for all clusters together.
func (s *sandbox) writes() func() []testbed.Write {
	s.t.Helper()
	each := []func() []testbed.Write{s.hub.writes()}
	for _, member := range s.members {
		each = append(each, member.writes())
	}
	return func() (all []testbed.Write) {
		for _, writes := range each {
			all = append(all, writes()...)
		}
		return all
	}
}

// expectNone fails if there are writes.
func (s *sandbox) expectNone(writes []testbed.Write) {
	s.t.Helper()
	if len(writes) > 0 {
		s.t.Fatalf("got %d writes, want none: %v", len(writes), writes[:min(len(writes), 10)])
	}
}
