package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"tenure.dev/tenure/controller/rulestore"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/test/internal/testbed"
)

// run runs the tenure binary against the hub, as its admin.
func (s *sandbox) run(args ...string) (stdout, stderr string, code int) {
	s.t.Helper()
	outcome, err := s.hub.RunTenure(s.t.Context(), args...)
	must(s.t, err)
	return outcome.Stdout, outcome.Stderr, outcome.Code
}

// runOK is run for a command that must succeed.
func (s *sandbox) runOK(args ...string) (stdout string) {
	s.t.Helper()
	stdout, stderr, code := s.run(args...)
	if code != 0 {
		s.t.Fatalf("tenure %s: exit %d\n%s%s", strings.Join(args, " "), code, stdout, stderr)
	}
	return stdout
}

// whileDown stops the controller, calls f, and starts it again.
func (s *sandbox) whileDown(f func()) {
	s.t.Helper()
	must(s.t, s.controller.Stop())
	defer func() { must(s.t, s.controller.Start()) }()
	f()
}

// restart restarts the controller, and waits until it has looked at everything.
func (s *sandbox) restart() {
	s.t.Helper()
	s.whileDown(func() {})
	s.settle()
}

// faulty returns the proxy through which the controller reaches the cluster, and heals it after the test.
func (c *cluster) faulty() *testbed.Proxy {
	c.s.t.Cleanup(func() { must(c.s.t, c.s.heal()) })
	return c.proxy
}

const (
	rulesRef       = "configmap/tenure-system/$NS"
	rulesStatusRef = "configmap/tenure-system/" + rulestore.StatusName
)

// rulesYAML returns a rule ConfigMap named $NS, with one rule on each line from the fourth on.
func rulesYAML(namespace string, rules ...string) string {
	return testbed.RuleConfigMap(namespace, "$NS", rules...)
}

// applyRules replaces the sandbox's rules, each a YAML flow mapping.
func (s *sandbox) applyRules(rules ...string) {
	s.t.Helper()
	s.hub.apply(rulesYAML(testbed.TenureNamespace, rules...))
}

// setRules is applyRules, and waits until they are in force.
func (s *sandbox) setRules(rules ...string) {
	s.t.Helper()
	s.applyRules(rules...)
	s.awaitRules()
}

// awaitRules waits until the controller runs on the rule ConfigMaps as they are.
func (s *sandbox) awaitRules() {
	s.t.Helper()
	s.eventually(func() error {
		store, err := rulestore.Read(context.Background(), s.hub.Client)
		must(s.t, err)
		compiled, err := engine.Compile(store.Files()...)
		must(s.t, err)
		return s.wantMetric(1, "tenure_rules_info", compiled.Rules().Revision())
	})
}

// metric returns the sum of a metric's series whose labels contain all the given texts.
func (s *sandbox) metric(name string, labels ...string) (sum float64, err error) {
	request, err := http.NewRequestWithContext(context.Background(), http.MethodGet, s.metricsURL, nil)
	must(s.t, err)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, errors.Join(err, s.controller.Check())
	}
	defer func() { _ = response.Body.Close() }()
	page, err := io.ReadAll(response.Body)
	for line := range strings.Lines(string(page)) {
		named := strings.HasPrefix(line, name+"{") || strings.HasPrefix(line, name+" ")
		if named && !slices.ContainsFunc(labels, func(label string) bool { return !strings.Contains(line, label) }) {
			value, _ := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndex(line, " "):]), 64)
			sum += value
		}
	}
	return sum, err
}

func (s *sandbox) wantMetric(want float64, name string, labels ...string) error {
	got, err := s.metric(name, labels...)
	if err == nil && got != want {
		err = fmt.Errorf("%s%v is %v, want %v", name, labels, got, want)
	}
	return err
}

// awaitCounted waits until a counter is above zero.
func (s *sandbox) awaitCounted(name string, labels ...string) {
	s.t.Helper()
	s.eventually(func() error {
		count, err := s.metric(name, labels...)
		if err == nil && count == 0 {
			err = fmt.Errorf("%s%v has counted nothing", name, labels)
		}
		return err
	})
}

// settle pushes a sentinel through to each member, and waits for empty queues.
// The sentinel can overtake a change that comes by another watch, and a retry
// that is not yet due does not count. So wait first for a sign that the change was seen.
// The sentinel is a PodTemplate, a kind that tests have no other use for.
func (s *sandbox) settle() {
	s.t.Helper()
	var names []string
	for _, member := range s.members {
		names = append(names, member.Name)
	}
	s.pushed++
	mark := fmt.Sprintf(`annotations: {push: "%d"}`, s.pushed)
	s.policy("sentinel", "resourceSelectors: [{apiVersion: v1, kind: PodTemplate, name: sentinel}], "+
		"placement: {clusterAffinity: {clusterNames: ["+strings.Join(names, ", ")+"]}}")
	s.hub.apply("{apiVersion: v1, kind: PodTemplate, metadata: {name: sentinel, " + mark + "}, template: {spec: {containers: [{name: a, image: a}]}}}")
	for _, member := range s.members {
		member.await("podtemplate/sentinel", "metadata: {"+mark+"}")
	}
	s.awaitIdle()
}

func (s *sandbox) awaitIdle() {
	s.t.Helper()
	s.eventually(func() error {
		return errors.Join(s.wantMetric(0, "workqueue_depth"), s.wantMetric(0, "controller_runtime_active_workers"))
	})
}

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
// has sent to the cluster from now on, for any test. Sentinels are left out.
func (c *cluster) writes() func() []testbed.Write {
	c.s.t.Helper()
	return follow(c.s.t, c.Server, func(w testbed.Write) bool {
		forSentinel := strings.HasPrefix(w.Name, "sentinel") || w.Resource == "namespaces" && w.Name == c.s.ns
		return strings.HasPrefix(w.User, "system:serviceaccount:") && !forSentinel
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

// awaitRest settles until a whole round passes without a write. The test must run alone.
func (s *sandbox) awaitRest() {
	s.t.Helper()
	s.eventually(func() error {
		writes := s.writes()
		s.settle()
		if got := writes(); len(got) > 0 {
			return fmt.Errorf("the controller goes on writing: %v", got)
		}
		return nil
	})
}

func (s *sandbox) awaitReady(clusters ...string) {
	s.t.Helper()
	for _, name := range clusters {
		s.hub.awaitCondition("cluster/"+name, clusterapi.Ready+"=True")
	}
}
