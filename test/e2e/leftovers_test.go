package e2e

import (
	"strings"
	"testing"
)

func TestWhatTheHubTakesBackIsNotRetained(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	const account = "serviceaccount/app"
	s.hub.apply("{apiVersion: v1, kind: ServiceAccount, metadata: {name: app}, imagePullSecrets: [{name: old}], secrets: [{name: old}]}")
	s.sendToMember1("v1", "ServiceAccount", "")
	s.awaitApplied(account)
	s.member1.patch(account, "imagePullSecrets: [{name: old}, {name: own}]")
	for _, name := range []string{"a", "b", "c", "new"} { // faster than the Work can report
		s.hub.patch(account, "{imagePullSecrets: [{name: "+name+"}], secrets: [{name: "+name+"}]}")
	}
	s.member1.await(account, "{imagePullSecrets: [{name: new}, {name: own}], secrets: [{name: new}]}")

	s.member1.patch(account, "imagePullSecrets: [{name: new}]")
	s.hub.patch(account, "{imagePullSecrets: null, secrets: null}")
	s.member1.await(account, "{imagePullSecrets: null, secrets: null}")
	s.awaitApplied(account)

	s.member1.patch(account, "imagePullSecrets: [{name: old}]")
	s.hub.patch(account, "imagePullSecrets: [{name: last}]")
	s.member1.await(account, "imagePullSecrets: [{name: last}, {name: old}]")
}

func TestTakeoverOfACopyThatWasLetGo(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	const web = "deployment/web"
	s.hub.apply(withContainer("}, {name: sidecar, image: sidecar"))
	s.sendToMember1("apps/v1", "Deployment", "preserveResourcesOnDeletion: true, conflictResolution: Overwrite, ")
	s.awaitApplied(web)
	s.member1.patchAs("mesh", web, "metadata: {labels: {mesh: x}}")
	s.hub.delete(web)
	s.member1.await(web, "metadata: {labels: {karmada.io/managed: null}}\n"+inContainer("name: app}, {name: sidecar"))
	s.hub.apply(deploymentYAML("web", 1))
	s.member1.await(web, "metadata: {labels: {mesh: x}}\n"+inContainer("name: app"))
}

func TestTakeoverFromHelm(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	const web = "deployment/web"
	installed := withContainer("env: [{name: A}, {name: B}]")
	s.member1.apply("{apiVersion: v1, kind: Namespace, metadata: {name: $NS}}")
	s.member1.helm("install", "web", chartOf(t, installed))
	s.hub.apply(installed)
	s.sendToMember1("apps/v1", "Deployment", "conflictResolution: Overwrite, ")
	s.awaitApplied(web)
	s.hub.apply(withContainer("env: [{name: A}]"))
	s.member1.await(web, inContainer("env: [{name: A}]"))
}

func TestPlaceholderIsPruned(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	s.setRules(`{name: hub-only, match: {kinds: [Namespace]}, prune: ['metadata.labels["billing"]']}`)
	s.hub.patch("namespace/$NS", "metadata: {labels: {billing: hub}}")
	s.hub.apply(configMapYAML("settings", "1"))
	s.sendToMember1("v1", "ConfigMap", "")
	s.member1.await("namespace/$NS", "metadata: {labels: {team: $NS, billing: null}}")
}

func TestFinishedJobDoesNotRunAgain(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	const (
		job      = "job/once"
		manifest = "{apiVersion: batch/v1, kind: Job, metadata: {name: once}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}"
		complete = `status: {succeeded: 1, startTime: "2026-01-01T00:00:00Z", completionTime: "2026-01-01T00:00:01Z",
  conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]}`
	)
	clearAway := func() { s.member1.kubectl("delete", job) }
	s.hub.apply(manifest)
	s.sendToMember1("batch/v1", "Job", "")
	s.awaitApplied(job)
	clearAway()
	s.member1.await(job, "status: {succeeded: null}") // It was cut short.

	s.member1.patchStatus(job, complete)
	clearAway()
	work := s.workOf(job, "member1")
	wantText(t, s.hub.awaitCondition(work, "Applied=True Success: the copy was deleted in the member"), "finished-jobs")
	s.hub.await(job, "status: {succeeded: 1}")
	s.hub.patch(job, "metadata: {labels: {new: x}}")
	s.hub.awaitCondition(work, "Applied=False NotRecreated")
	s.member1.expectGone(job)

	s.hub.kubectl("delete", job)
	s.hub.apply(strings.Replace(manifest, "image: a", "image: b", 1))
	s.member1.await(job, inContainer("image: b"))
}
