package e2e

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"tenure.dev/tenure/test/internal/testbed"
)

// A sandbox is one test's view of a fleet. Its methods end the test when they
// fail, and what it applied to the hub is deleted afterwards.
type sandbox struct {
	*fleet
	t *testing.T
	// ns is the test's namespace. In manifests and references, $NS stands for it.
	ns      string
	hub     *cluster
	members []*cluster

	member1, member2, member3 *cluster

	pushed int // sentinels
}

var sandboxes atomic.Int32

// newSandbox returns a sandbox in the shared fleet, whose members are member1 to member3.
func newSandbox(t *testing.T) *sandbox {
	t.Helper()
	sandboxed.enter(t)
	return shared.get(t).sandbox(t)
}

// newFleet is for a test that the others must not notice. It costs an API server for each name, and a hub.
func newFleet(t *testing.T, members ...string) *fleet {
	t.Helper()
	f := (&fleet{}).ownedBy(t)
	must(t, f.start(members...))
	return f
}

// ownedBy waits until there is room for a fleet that is yet to be started, and stops it after the test.
func (f *fleet) ownedBy(t *testing.T) *fleet {
	ownFleets.enter(t)
	t.Cleanup(func() { must(t, f.stop()) })
	return f
}

// view returns a sandbox in a namespace that exists, which cleans up nothing.
func (f *fleet) view(t *testing.T, namespace string) *sandbox {
	s := &sandbox{fleet: f, t: t, ns: namespace}
	s.hub = &cluster{server: f.servers[0], s: s}
	for i, member := range f.servers[1:] {
		s.members = append(s.members, &cluster{server: member, s: s})
		*[]**cluster{&s.member1, &s.member2, &s.member3}[i] = s.members[i]
	}
	return s
}

func (f *fleet) sandbox(t *testing.T) *sandbox {
	t.Helper()
	s := f.view(t, fmt.Sprint("test-", sandboxes.Add(1)))
	must(t, s.hub.Apply(t.Context(), s.expand("{apiVersion: v1, kind: Namespace, metadata: {name: $NS, labels: {team: $NS}}}")))
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the controller's log, without its requests, ends:\n%s", s.logTail(15))
		}
		s.wipe()
	})
	return s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s *sandbox) expand(text string) string { return strings.ReplaceAll(text, "$NS", s.ns) }

// eventually waits until check returns nil.
func (s *sandbox) eventually(check func() error) {
	s.t.Helper()
	must(s.t, s.poll(check))
}

func (s *sandbox) poll(check func() error) error {
	return testbed.Eventually(context.Background(), *patience, func(context.Context) error { return check() })
}

// log returns all that the controller has logged.
func (s *sandbox) log() string {
	s.t.Helper()
	log, err := os.ReadFile(s.controller.LogFile)
	must(s.t, err)
	return string(log)
}

func (s *sandbox) logTail(n int) string {
	lines := slices.DeleteFunc(strings.Split(s.log(), "\n"), func(line string) bool {
		return strings.Contains(line, "level=DEBUG") || strings.Contains(line, "Wrote to a member") || strings.Contains(line, "Added to the history")
	})
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}

// policy applies a PropagationPolicy. The spec is the inside of a YAML flow mapping.
func (s *sandbox) policy(name, spec string) {
	s.t.Helper()
	s.hub.apply("{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: " + name + "}, spec: {" + spec + "}}")
}

// clusterPolicy is policy for a ClusterPropagationPolicy named $NS, which should select only what is the test's own.
func (s *sandbox) clusterPolicy(spec string) {
	s.t.Helper()
	s.hub.apply("{apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: $NS}, spec: {" + spec + "}}")
}

// Parts of a policy's spec.
const (
	selectConfigMaps  = "resourceSelectors: [{apiVersion: v1, kind: ConfigMap}], "
	selectDeployments = "resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], "
	toMember1         = "placement: {clusterAffinity: {clusterNames: [member1]}}"
	toMember2         = "placement: {clusterAffinity: {clusterNames: [member2]}}"
	toBoth            = "placement: {clusterAffinity: {clusterNames: [member1, member2]}}"
)

func configMapYAML(name, value string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {key: %q}}", name, value)
}

func deploymentYAML(name string, replicas int) string {
	return fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  replicas: %[2]d
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec: {containers: [{name: app, image: "app:1", resources: {requests: {cpu: "0.5"}}}]}
`, name, replicas)
}
