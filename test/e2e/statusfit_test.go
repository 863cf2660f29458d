package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"tenure.dev/tenure/test/internal/testbed"
)

// gadgetCRDWith takes the inside of the status's schema, and further keys for the schema of the whole object.
func gadgetCRDWith(status, root string) string {
	return strings.Replace(gadgetCRD, "x-kubernetes-preserve-unknown-fields: true", root+
		"properties: {spec: {type: object, x-kubernetes-preserve-unknown-fields: true}, status: {type: object, "+status+"}}", 1)
}

func (s *sandbox) reportInBoth(ref, patch string) {
	s.t.Helper()
	s.member1.patchStatus(ref, patch)
	s.member2.patchStatus(ref, patch)
}

func refusedOf(writes []testbed.Write) []testbed.Write {
	return slices.DeleteFunc(writes, func(w testbed.Write) bool { return w.Code != 422 })
}

func strictStatus(ready int, status string) string {
	return fmt.Sprintf(`status: {ready: %d, conditions: [{type: Ready, status: "%s", message: all is as it is, lastUpdateTime: "2026-01-01T00:00:00Z"}]}`, ready, status)
}

const strictSchema = `required: [ready], properties: {ready: {type: integer}, mode: {type: string, default: plain}, conditions: {type: array, items: {
  type: object, required: [type, status, lastUpdateTime], properties: {type: {type: string, enum: [Ready]}, status: {type: string},
    message: {type: string, maxLength: 20}, lastUpdateTime: {type: string, format: date-time}}}}}`

// It restarts the controller, so it runs alone.
func TestAStatusFitsAStrictSchema(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	s.spreadGadgetOf(gadgetCRDWith(strictSchema, ""))
	toGadget := s.hub.writesTo(gadget)
	s.reportInBoth(gadget, strictStatus(3, "True"))
	s.hub.await(gadget, `status: {ready: 3, conditions: [{type: Ready, status: "True", message: "member1: all is as …"}]}`)
	s.member2.patchStatus(gadget, strictStatus(1, "False"))
	s.hub.await(gadget, `status: {ready: 1, conditions: [{type: Ready, status: "False"}]}`)
	s.member2.patchStatus(gadget, "status: null")
	s.hub.await(gadget, `status: {ready: 0, conditions: [{type: Ready, status: Unknown}]}`)
	s.expectNone(refusedOf(toGadget()))

	s.awaitRest()
	writes := s.writes()
	s.restart()
	s.expectNone(writes())
}

func TestAStatusFollowsAChangeOfItsSchema(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.spreadGadgetOf(gadgetCRDWith(strictSchema, ""))
	s.reportInBoth(gadget, strictStatus(3, "True"))
	s.hub.await(gadget, `status: {conditions: [{message: "member1: all is as …"}]}`)
	s.hub.apply(gadgetCRDWith(strings.Replace(strictSchema, "maxLength: 20", "maxLength: 99", 1), ""))
	s.hub.await(gadget, `status: {conditions: [{message: "member1: all is as it is"}]}`)
}

func TestARefusedStatusLeavesNoGoodNews(t *testing.T) {
	t.Parallel()
	// Only the hub's messages name a cluster, so the members accept what it refuses.
	const schema = `properties: {observedGeneration: {type: integer}, conditions: {type: array, maxItems: 9, items: {type: object, properties: {
  type: {type: string}, status: {type: string}, reason: {type: string},
  message: {type: string, maxLength: 99, x-kubernetes-validations: [{rule: "self != 'member2: no disk'", message: not that}]}}}}}`
	const staysForEver = `x-kubernetes-validations: [{rule: "!has(oldSelf.status) || has(self.status)"}], `
	for name, c := range map[string]struct{ root, left string }{
		"it is removed":                        {"", "status: null"},
		"what can be removed of it is removed": {staysForEver, "status: {conditions: null}"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t)
			s.spreadGadgetOf(gadgetCRDWith(schema, c.root))
			s.reportInBoth(gadget, readyYAML("True", "fine", 1))
			s.hub.awaitCondition(gadget, "Ready=True")
			writes := s.hub.writesTo(gadget)
			s.member2.patchStatus(gadget, readyYAML("False", "no disk", 1))
			s.hub.await(gadget, c.left)
			s.hub.awaitEvent(gadget, `StatusRefused: The hub refuses the gathered status; see the binding or tenure status instead: `+
				`Gadget.$NS.example.com "one" is invalid: status.conditions[0].message`)

			// The waits are 1, 2 and 4 seconds.
			s.eventually(func() error {
				tries := refusedOf(writes())
				if n := len(tries); n < 2 || tries[n-1].Time.Sub(tries[n-2].Time) < 3*time.Second {
					return fmt.Errorf("the tries do not get rarer: %v", tries)
				}
				return nil
			})
			s.member2.patchStatus(gadget, readyYAML("True", "fine", 1))
			s.hub.awaitCondition(gadget, "Ready=True")
		})
	}
}

func TestAJobIsSuspendedWhileEveryCopyIs(t *testing.T) {
	t.Parallel()
	const (
		job       = "job/batch"
		started   = `startTime: "2026-01-01T00:00:00Z"`
		suspended = `status: {active: 0, conditions: [{type: Suspended, status: "True", reason: JobSuspended}]}`
		resumed   = "status: {" + started + `, active: 1, conditions: [{type: Suspended, status: "False", reason: JobResumed}]}`
		failed    = `status: {active: 0, failed: 1, conditions: [{type: FailureTarget, status: "True"}, {type: Failed, status: "True", reason: Test}]}`
	)
	s := newSandbox(t)
	suspend := func(value string) {
		s.hub.patch(job, "spec: {suspend: "+value+"}")
		s.member1.await(job, "spec: {suspend: "+value+"}")
		s.member2.await(job, "spec: {suspend: "+value+"}")
	}
	s.policy("jobs", "resourceSelectors: [{apiVersion: batch/v1, kind: Job}], "+toBoth)
	s.hub.apply("{apiVersion: batch/v1, kind: Job, metadata: {name: batch}, spec: {suspend: true, template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}")
	s.awaitApplied(job)
	writes := s.hub.writesTo(job)
	s.reportInBoth(job, suspended)
	s.hub.awaitCondition(job, "Suspended=True JobSuspended: suspended in every cluster")

	suspend("false")
	s.reportInBoth(job, resumed)
	s.hub.await(job, "status: {active: 2, conditions: null, "+started+"}")

	suspend("true")
	s.reportInBoth(job, suspended)
	s.hub.awaitCondition(job, "Suspended=True")
	s.member1.patchStatus(job, failed)
	s.hub.await(job, `status: {conditions: [{type: FailureTarget}, {type: Failed}]}`)
	s.expectNone(refusedOf(writes()))
}

func TestAPodsResourceClaimsFollowIt(t *testing.T) {
	t.Parallel()
	const (
		claim    = "resourceclaims.resource.k8s.io/shared"
		template = "resourceclaimtemplates.resource.k8s.io/each"
		devices  = "devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}"
	)
	s := newSandbox(t)
	s.withDependencies("web", toMember1)
	s.hub.apply(strings.Replace(deploymentYAML("web", 1), "spec: {containers:",
		"spec: {resourceClaims: [{name: a, resourceClaimName: shared}, {name: b, resourceClaimTemplateName: each}], containers:", 1))
	s.member1.await("deployment/web", "") // Whether or not the hub serves those kinds.

	for _, c := range []*cluster{s.hub, s.member1} {
		_, err := c.mapper.RESTMapping(schema.GroupKind{Group: "resource.k8s.io", Kind: "ResourceClaim"}, "v1")
		if err != nil {
			t.Skipf("%s does not serve resource.k8s.io/v1: %v", c.Name, err)
		}
	}
	s.hub.apply("{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: shared}, spec: {"+devices+"}}",
		"{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: each}, spec: {spec: {"+devices+"}}}")
	s.member1.await(claim, "")
	s.member1.await(template, "")
	s.awaitApplied(claim, template)
}
