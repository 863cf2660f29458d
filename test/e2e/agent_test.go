package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"tenure.dev/tenure/test/internal/testbed"
)

// An agent serves one member of a fleet, and reaches both servers through proxies.
type agent struct {
	*testbed.Agent
	member     *server
	process    *testbed.Process
	hubProxy   *testbed.Proxy
	metricsURL string
}

// startAgent runs what a join has left in a member.
func (f *fleet) startAgent(ctx context.Context, member *server, args ...string) (err error) {
	a := &agent{member: member}
	if a.Agent, err = testbed.FindAgent(ctx, f.servers[0].Server, member.Server); err != nil {
		return err
	}
	if a.hubProxy, err = f.servers[0].StartProxy(); err != nil {
		return err
	}
	address, err := testbed.ReserveAddress()
	if err != nil {
		return err
	}
	a.Hub, a.Member, a.metricsURL = a.Hub.Via(a.hubProxy), a.Member.Via(member.proxy), "http://"+address.String()+"/metrics"
	a.process, err = a.Start(append(args, "--metrics-bind-address="+address.String())...)
	f.agent = a
	return err
}

// pull changes the mode of a member that has joined.
func (s *sandbox) pull(member *cluster, args ...string) {
	s.t.Helper()
	join := []string{"join", member.Name, "--pull", "--cluster-kubeconfig", member.Kubeconfig}
	_, stderr, _ := s.run(append(join, "--patience=0")...)
	wantText(s.t, stderr, "stays in push mode")
	must(s.t, s.startAgent(s.t.Context(), member.server, args...))
	s.runOK(join...)
	s.hub.awaitCondition("cluster/"+member.Name, "Ready=True ClusterReady: the member is healthy, and its agent reports")
}

// wantMetricOfAll is wantMetric for the controller and for any agent.
func (s *sandbox) wantMetricOfAll(want float64, name string, labels ...string) error {
	err := s.wantMetric(want, name, labels...)
	if s.agent == nil {
		return err
	}
	other := *s
	other.fleet = &fleet{controller: s.agent.process, metricsURL: s.agent.metricsURL}
	return errors.Join(err, other.wantMetric(want, name, labels...))
}

func logged(p *testbed.Process, text string) error {
	log, err := os.ReadFile(p.LogFile)
	if err == nil && !strings.Contains(string(log), text) {
		err = fmt.Errorf("%s has not logged %q", p.Name, text)
	}
	return err
}
