package e2e

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
)

func TestRulesFollowTheNamespaceAndSayWhy(t *testing.T) {
	t.Parallel()
	s := newFleet(t, "member1", "member2").sandbox(t)
	s.setRules(`{name: confined, match: {namespaces: [$NS]},
    variables: [{name: home, expression: "namespaceObject.metadata.labels[?'home'].orValue(cluster.metadata.name)"}],
    when: variables.home != cluster.metadata.name, place: deny, reason: Confined, message: "'the namespace is at home in ' + variables.home"}`,
		`{name: go-home, when: "'Confined' in deniedFor", evict: allow}`)
	s.hub.patch("namespace/$NS", "metadata: {labels: {home: nowhere}}")
	s.hub.apply(configMapYAML("app", "1"))
	s.policy("app", selectApp+toBoth)
	const why = "place is denied by confined: the namespace is at home in "
	wantText(t, s.hub.awaitCondition(s.bindingOf(app), "Scheduled=False"), why+"nowhere")

	s.hub.patch("namespace/$NS", "metadata: {labels: {home: member1}}")
	s.member1.await(app, "")
	wantText(t, s.runOK("explain", app, "-n", s.ns), "member2: not there, as "+why+"member1")

	awaitUnusedKindsDropped(s)
	s.hub.patch("namespace/$NS", "metadata: {labels: {home: member2}}")
	s.member2.await(app, "")
	s.member1.awaitGone(app)
}

// awaitUnusedKindsDropped waits for the controller to end the watches of the kinds that no policy names.
func awaitUnusedKindsDropped(s *sandbox) {
	var begun, ended atomic.Bool
	s.hub.faulty().Before(func(r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/podtemplates") && r.URL.Query().Has("watch") {
			begun.Store(true)
			context.AfterFunc(r.Context(), func() { ended.Store(true) })
		}
	})
	await := func(flag *atomic.Bool, complaint string) {
		s.eventually(func() error {
			if !flag.Load() {
				return errors.New(complaint)
			}
			return nil
		})
	}
	s.policy("passing", "resourceSelectors: [{apiVersion: v1, kind: PodTemplate}], "+toMember1)
	await(&begun, "PodTemplates are not watched")
	s.hub.delete("propagationpolicy/passing")
	await(&ended, "PodTemplates are still watched")
}

func TestOneRuleChangesThePodsOfEveryKind(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	const pod = "{restartPolicy: OnFailure, containers: [{name: app, image: app}]}"
	for _, c := range append([]*cluster{s.hub}, s.members...) {
		c.apply(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: crews.example.com}, spec: {
  group: example.com, scope: Namespaced, names: {kind: Crew, plural: crews},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`)
		c.awaitCondition("customresourcedefinition/crews.example.com", "Established=True")
	}
	s.setRules(`{name: crew-pods, match: {kinds: [Crew]}, pods: [{path: spec.hands}]}`,
		`{name: mirror, match: {namespaces: [$NS]}, set: [{path: "$pod.containers[*].image", to: "cluster.metadata.name + '/mirrored'"}]}`)
	s.hub.apply(deploymentYAML("web", 1),
		"{apiVersion: batch/v1, kind: CronJob, metadata: {name: nightly}, spec: {schedule: '@daily', jobTemplate: {spec: {template: {spec: "+pod+"}}}}}",
		"{apiVersion: example.com/v1, kind: Crew, metadata: {name: deck}, spec: {hands: "+pod+"}}")
	s.policy("all", "resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}, {apiVersion: batch/v1, kind: CronJob}, {apiVersion: example.com/v1, kind: Crew}], "+toMember1)

	const mirrored = "{containers: [{image: member1/mirrored}]}"
	s.member1.await(web, "spec: {template: {spec: "+mirrored+"}}")
	s.member1.await("cronjob/nightly", "spec: {jobTemplate: {spec: {template: {spec: "+mirrored+"}}}}")
	s.member1.await("crew/deck", "spec: {hands: "+mirrored+"}")
}
