package e2e

import "testing"

// newWorkingFleet is newFleet with member1 and member2, which complete their rollouts.
// Each has a kubelet, as in s.member1.kubelet.FailPull("app:2").
func newWorkingFleet(t *testing.T) *fleet {
	t.Helper()
	f := newFleet(t, "member1", "member2")
	for _, member := range f.servers[1:] {
		var err error
		member.kubelet, err = member.StartWorkloads(t.Context())
		must(t, err)
	}
	return f
}

// kubectl runs the real kubectl in the sandbox's namespace, and returns what it printed.
func (c *cluster) kubectl(args ...string) string {
	c.s.t.Helper()
	printed, err := c.Kubectl(c.s.t.Context(), append([]string{"--namespace=" + c.s.ns}, args...)...)
	must(c.s.t, err)
	return printed
}

// helm is kubectl for the real Helm.
func (c *cluster) helm(args ...string) string {
	c.s.t.Helper()
	printed, err := c.Helm(c.s.t.Context(), append([]string{"--namespace=" + c.s.ns}, args...)...)
	must(c.s.t, err)
	return printed
}
