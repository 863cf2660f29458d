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

func TestEachWorkingMemberRollsOutByItself(t *testing.T) {
	t.Parallel()
	s := newWorkingFleet(t).sandbox(t)
	s.member2.kubelet.FailPull("app:1")
	s.hub.apply(deploymentYAML("web", 2))
	s.policy("web", selectDeployments+toBoth)
	s.member1.await("deployment/web", "status: {availableReplicas: 2}")
	s.member2.await("deployment/web", "status: {replicas: 2, availableReplicas: null}")
	s.member2.kubelet.Heal("app:1")
	s.member2.kubectl("rollout", "status", "deployment/web", "--timeout="+patience.String())
}
