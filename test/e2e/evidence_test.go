package e2e

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/test/internal/testbed"
)

// Each story is told once of member1, in push mode, and once of member2, in pull mode. No controllers run in them.
func TestOnlyFreshNewsCounts(t *testing.T) {
	startFirst(t)
	f := newFleet(t, "member1", "member2")
	first := f.sandbox(t)
	first.awaitReady("member1", "member2") // The join goes by the id.
	first.pull(first.member2)
	for _, story := range []struct {
		name string
		tell func(s *sandbox, member, other *cluster)
	}{
		{"a stage that failed unseen holds the next", stageFailsUnseen},
		{"a copy whose watch is broken holds the next stage", watchBreaks},
		{"the only reachable copy stays", narrowedToADeadMember},
		{"a member that answers 429 holds up no edit", memberStaysBusy},
		{"a rule that failed is asked again", failedRulesAreRetried},
	} {
		for i, mode := range []string{"push", "pull"} {
			t.Run(story.name+"/"+mode, func(t *testing.T) {
				s := f.sandbox(t)
				if !s.agent.process.Running() { // A story has failed halfway.
					must(t, s.agent.process.Start())
				}
				s.awaitReady("member1", "member2")
				story.tell(s, s.members[i], s.members[1-i])
			})
		}
	}
	t.Run("an agent vouches for nothing in a restored hub that it has not read", func(t *testing.T) { agentMissesARestore(f.sandbox(t)) })
	t.Run("a binding says that its kind cannot be read", func(t *testing.T) { kindCannotBeRead(f.sandbox(t)) })
}

// runs plays the controller of web.
func (c *cluster) runs(ready int) {
	c.s.t.Helper()
	generation := c.await(web, "").GetGeneration()
	c.patchStatus(web, fmt.Sprintf("status: {observedGeneration: %d, replicas: 2, updatedReplicas: 2, readyReplicas: %[2]d, availableReplicas: %[2]d}", generation, ready))
}

func (c *cluster) isPulled() bool { return c.s.agent != nil && c.s.agent.member == c.server }

func (s *sandbox) lastHeartbeat() time.Time {
	s.t.Helper()
	var lease coordinationv1.Lease
	must(s.t, s.hub.Client.Get(s.t.Context(), client.ObjectKey{Namespace: testbed.TenureNamespace, Name: "tenure-agent-" + s.agent.member.Name}, &lease))
	return lease.Spec.RenewTime.Time
}

func (s *sandbox) awaitHeartbeats(n int) {
	s.t.Helper()
	for range n {
		last := s.lastHeartbeat()
		s.eventually(func() error {
			if s.lastHeartbeat().Equal(last) {
				return fmt.Errorf("no heartbeat since %s", last)
			}
			return nil
		})
	}
}

// awaitMention waits until a condition of web's binding has a text anywhere in its message.
func (s *sandbox) awaitMention(condition, text string) {
	s.t.Helper()
	s.eventually(func() error {
		if found := s.hub.awaitCondition(s.bindingOf(web), condition); !strings.Contains(found, text) {
			return fmt.Errorf("%q is not in: %s", text, found)
		}
		return nil
	})
}

// stageWeb has web start in one member, and wait there for an hour once it is healthy.
func stageWeb(s *sandbox, member, other *cluster) {
	s.hub.patch("cluster/"+member.Name, `metadata: {labels: {wave: "1"}}`)
	s.hub.patch("cluster/"+other.Name, `metadata: {labels: {wave: "2"}}`)
	s.hub.apply(deploymentYAML("web", 2), `{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy,
  metadata: {name: web, annotations: {tenure.dev/rollout-by: wave, tenure.dev/rollout-soak: 1h}}, spec: {`+selectDeployments+toBoth+`}}`)
}

func (s *sandbox) endSoak() {
	s.hub.patch("propagationpolicy/web", "metadata: {annotations: {tenure.dev/rollout-soak: 0s}}")
}

// breakWatches cuts the connections through a proxy, which then refuses to list or watch a resource.
func (s *sandbox) breakWatches(proxy *testbed.Proxy, resource string) {
	proxy.Refuse()
	must(s.t, proxy.Heal())
	proxy.Answer(func(r *http.Request) int {
		if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/"+resource) {
			return http.StatusForbidden
		}
		return 0
	})
}

// opensOnlyWhenHealthy follows a first stage that has failed unseen. Mend lets that be seen.
func opensOnlyWhenHealthy(s *sandbox, member, other *cluster, mend func()) {
	s.endSoak()
	s.awaitMention("FullyApplied", "the change waits for fresh news from "+member.Name)
	if member.isPulled() {
		s.awaitHeartbeats(2)
	}
	mend()
	s.awaitMention("FullyApplied", "the change waits for it to be healthy in "+member.Name)
	s.hub.expectGone(s.workOf(web, other.Name))

	member.runs(2)
	other.await(web, "")
}

func watchBreaks(s *sandbox, member, other *cluster) {
	stageWeb(s, member, other)
	member.runs(2)
	s.awaitHoldTimer()

	s.breakWatches(member.faulty(), "deployments")
	member.runs(0)
	opensOnlyWhenHealthy(s, member, other, func() { must(s.t, s.heal()) })
}

func agentMissesARestore(s *sandbox) {
	member, other := s.member2, s.member1
	s.awaitReady("member1", "member2")
	stageWeb(s, member, other)
	member.runs(2)
	s.awaitHoldTimer()
	snapshot := s.hub.etcdSnapshot()
	member.runs(0)
	s.awaitMention("FullyApplied", "the change waits for it to be healthy in "+member.Name)

	s.whileDown(func() {
		s.agent.hubProxy.Refuse()
		must(s.t, snapshot.Restore(s.t.Context()))
		must(s.t, s.agent.hubProxy.Heal())
		// Only its heartbeats get through, so no list shows the agent that the hub has gone back.
		s.agent.hubProxy.Answer(func(r *http.Request) int {
			if !strings.Contains(r.URL.Path, "/leases") {
				return http.StatusServiceUnavailable
			}
			return 0
		})
	})
	mend := func() { must(s.t, s.agent.hubProxy.Heal()) }
	s.t.Cleanup(mend)
	s.awaitHeartbeats(1)
	opensOnlyWhenHealthy(s, member, other, mend)
}

func stageFailsUnseen(s *sandbox, member, other *cluster) {
	stageWeb(s, member, other)
	member.runs(2)
	s.awaitHoldTimer()

	// The member passes its probes, and is slow to show its Deployments.
	slow := make(chan struct{})
	member.faulty().Before(func(r *http.Request) {
		if strings.Contains(r.URL.Path, "/deployments") {
			select {
			case <-slow:
			case <-r.Context().Done():
			}
		}
	})
	failAndEndTheSoak := func() {
		member.runs(0)
		s.endSoak()
	}
	waits := "the change waits for fresh news from " + member.Name
	if member.isPulled() {
		s.agent.process.Kill()
		failAndEndTheSoak()
		s.awaitMention("FullyApplied", waits)
		must(s.t, s.agent.process.Start())
		s.awaitHeartbeats(2)
	} else {
		s.whileDown(failAndEndTheSoak)
	}
	s.awaitMention("FullyApplied", waits)
	close(slow)
	s.awaitMention("FullyApplied", "the change waits for it to be healthy in "+member.Name)
	s.hub.expectGone(s.workOf(web, other.Name))

	member.runs(2)
	other.await(web, "")
}

func narrowedToADeadMember(s *sandbox, member, other *cluster) {
	const nodes = "daemonset/nodes"
	only := "placement: {clusterAffinity: {clusterNames: [" + member.Name + "]}}"
	s.hub.apply(deploymentYAML("web", 2), `{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: nodes}, spec: {selector: {matchLabels: {a: b}},
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}}}`)
	s.policy("web", selectDeployments+toBoth)
	s.policy("nodes", "resourceSelectors: [{apiVersion: apps/v1, kind: DaemonSet}], "+only)
	member.runs(2)
	other.runs(2)
	member.await(nodes, "")
	member.patchStatus(nodes, "status: {observedGeneration: 1, desiredNumberScheduled: 3, updatedNumberScheduled: 3, numberReady: 3, numberAvailable: 3}")
	s.hub.await(web, "status: {readyReplicas: 2}")
	s.hub.await(nodes, "status: {numberReady: 3}")

	s.whileDown(func() {
		s.policy("web", selectDeployments+only)
		if member.isPulled() {
			s.agent.process.Kill()
		} else {
			member.faulty().Refuse()
		}
	})
	down := s.notReadySince(member.Name)
	s.awaitMention("Scheduled", "the copy that is leaving "+other.Name+" waits for the object to be healthy in "+member.Name)
	other.expect(web, "")
	s.hub.await(web, "status: {readyReplicas: null, availableReplicas: null, unavailableReplicas: 2}")
	s.hub.await(nodes, "status: {numberReady: 0, numberAvailable: null, numberUnavailable: 3}")

	if member.isPulled() {
		const slowestElection = 39 * time.Second
		if silence := down.Sub(s.lastHeartbeat()); silence < slowestElection {
			s.t.Errorf("the member was given up after %s, in which another replica of its agent need not have taken over", silence)
		}
		must(s.t, s.agent.process.Start())
	}
	must(s.t, s.heal())
	other.awaitGone(web)
	s.hub.await(web, "status: {readyReplicas: 2}")
}

func memberStaysBusy(s *sandbox, member, other *cluster) {
	s.hub.apply(deploymentYAML("web", 2))
	s.policy("web", selectDeployments+onOutage+fmt.Sprintf(
		"placement: {clusterAffinities: [{affinityName: first, clusterNames: [%s]}, {affinityName: second, clusterNames: [%s]}]}", other.Name, member.Name))
	other.runs(2)
	s.hub.awaitCondition(s.bindingOf(web), "Healthy=True")

	s.whileDown(func() {
		member.faulty().Fail(testbed.Failures{Fraction: 1, Codes: []int{http.StatusTooManyRequests}})
		s.taint(other.Name, "{key: fire, effect: NoExecute}")
		s.hub.patch(web, withImage("app:2"))
	})
	other.await(web, withImage("app:2"))
	s.awaitMention("Scheduled", "the eviction from "+other.Name+" waits for fresh news from "+member.Name)

	s.hub.apply(configMapYAML("app", "1"))
	s.policy("app", selectConfigMaps+"placement: {clusterAffinity: {clusterNames: ["+member.Name+"]}}")
	why := "the member is too busy to say who it is"
	if member.isPulled() {
		why = "a request to the member failed"
	}
	s.hub.awaitCondition(s.workOf(app, member.Name), "Applied=False Unreachable: "+why)

	must(s.t, s.heal())
	member.runs(2)
	other.awaitGone(web)
}

// A rule that ran out of time once fails like any other, so it is enough that one which goes on failing is asked again.
func failedRulesAreRetried(s *sandbox, member, _ *cluster) {
	s.hub.apply(deploymentYAML("web", 2), configMapYAML("app", "1"))
	s.policy("all", "resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}, {apiVersion: v1, kind: ConfigMap}], placement: {clusterAffinity: {clusterNames: ["+member.Name+"]}}")
	s.awaitApplied(web, app)
	s.setRules(
		`{name: on-the-hub, match: {kinds: [Deployment], namespaces: [$NS]}, status: [{path: status.collisionCount, to: "int(object.metadata.name)"}]}`,
		`{name: in-the-member, match: {kinds: [ConfigMap], namespaces: [$NS]}, when: "int(observed.metadata.name) > 0", healthy: deny}`)
	s.hub.awaitCondition(s.bindingOf(app), "Healthy=Unknown")
	s.awaitRest()

	awaitRetry := func(s *sandbox, rule string) {
		before, err := s.metric("tenure_rule_errors_total", rule)
		must(s.t, err)
		s.eventually(func() error {
			now, err := s.metric("tenure_rule_errors_total", rule)
			if err == nil && now == before {
				return fmt.Errorf("%s has not been asked again", rule)
			}
			return err
		})
	}
	if member.isPulled() {
		inAgent := *s
		inAgent.fleet = &fleet{controller: s.agent.process, metricsURL: s.agent.metricsURL}
		awaitRetry(&inAgent, "in-the-member")
	} else {
		awaitRetry(s, "on-the-hub")
	}
}

func kindCannotBeRead(s *sandbox) {
	const gadget, definition = "gadget/one", "customresourcedefinition/gadgets.example.com"
	crd := `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: gadgets.example.com}, spec: {
  group: example.com, scope: Namespaced, names: {kind: Gadget, plural: gadgets}, versions: [{name: v1, served: true, storage: true,
  schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`
	must(s.t, s.hub.Apply(s.t.Context(), crd))
	s.member1.apply(crd)
	s.member2.apply(crd)
	s.hub.apply("{apiVersion: example.com/v1, kind: Gadget, metadata: {name: one}}")
	s.policy("gadgets", "resourceSelectors: [{apiVersion: example.com/v1, kind: Gadget}], "+toBoth)
	binding := s.bindingOf(gadget)
	s.hub.awaitCondition(binding, "Healthy=True")

	s.whileDown(func() {
		s.hub.faulty().Before(func(r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "/gadgets") {
				r.URL.RawQuery = "labelSelector=!!"
			}
		})
	})
	s.hub.awaitCondition(binding, "Scheduled=False TemplateUnreadable: Gadget.example.com cannot be read on the hub")
	s.hub.awaitCondition(binding, "Healthy=Unknown")
	must(s.t, s.heal())
	s.hub.awaitCondition(binding, "Healthy=True")

	hanging, release := context.WithCancel(s.t.Context())
	defer release()
	s.whileDown(func() {
		s.hub.faulty().Before(func(r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "/gadgets") {
				<-hanging.Done()
			}
		})
	})
	wantText(s.t, s.hub.awaitCondition(binding, "Scheduled=False TemplateUnreadable"), "the hub has not finished listing it")
	release()
	must(s.t, s.heal())
	s.hub.awaitCondition(binding, "Healthy=True")

	s.whileDown(func() {
		s.hub.delete(definition)
		s.hub.awaitGone(definition)
	})
	wantText(s.t, s.hub.awaitCondition(binding, "Scheduled=False TemplateUnreadable"), "the kind is not served")
	s.hub.awaitCondition(binding, "Healthy=Unknown")
	s.member1.expect(gadget, "")
	s.member2.expect(gadget, "")

	s.hub.delete(binding)
	s.member1.awaitGone(gadget)
	s.member2.awaitGone(gadget)
}
