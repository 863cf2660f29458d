package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/model"
)

// releasedCRDs returns Tenure's, with the failover that Karmada 1.12 to 1.14 have:
// only that of applications, and only with the older names of its purgeMode. Their bindings have no status.history.
func releasedCRDs() []*apiextensionsv1.CustomResourceDefinition {
	crds := karmada.CRDs()
	for _, crd := range crds {
		delete(crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["status"].Properties, "history")
		failover, found := crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"].Properties["failover"]
		if !found {
			continue
		}
		delete(failover.Properties, "cluster")
		failover.Properties["application"].Properties["purgeMode"] = apiextensionsv1.JSONSchemaProps{
			Type:    "string",
			Default: &apiextensionsv1.JSON{Raw: []byte(`"Graciously"`)},
			Enum:    []apiextensionsv1.JSON{{Raw: []byte(`"Graciously"`)}, {Raw: []byte(`"Immediately"`)}, {Raw: []byte(`"Never"`)}},
		}
	}
	return crds
}

// failingOver writes a Deployment, named after the member that Karmada has just evicted it from.
func (b *adoptionBed) failingOver(from, to *cluster) {
	const failover = "failover: {application: {decisionConditions: {tolerationSeconds: 3600}, gracePeriodSeconds: 3600}}"
	ref := "deployment/" + from.Name
	b.karmadasPolicy(from.Name, fmt.Sprintf(`resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, name: %s}], %s,
  placement: {spreadConstraints: [{spreadByField: cluster, minGroups: 1, maxGroups: 1}]}`, from.Name, failover))
	b.hub.apply(deploymentYAML(from.Name, 2))
	b.asKarmada(ref, propagated{policy: from.Name, shares: map[string]int64{from.Name: 2, to.Name: 2}})
	b.hub.patch(b.bindingOf(ref), fmt.Sprintf(`spec: {%s, replicas: 2, clusters: [{name: %s, replicas: 2}], gracefulEvictionTasks: [{
  fromCluster: %s, replicas: 2, reason: ApplicationFailure, producer: resource-binding-application-failover-controller,
  purgeMode: Graciously, gracePeriodSeconds: 3600, creationTimestamp: %q}]}`, failover, to.Name, from.Name, time.Now().UTC().Format(time.RFC3339)))
}

func TestAdoptionOfAReleasedKarmada(t *testing.T) {
	t.Parallel()
	f := (&fleet{ordinaryHub: true}).ownedBy(t)
	must(t, f.startServers(t.Context(), "member1", "member2"))
	b := &adoptionBed{f.view(t, "shop")}
	b.installAPI(releasedCRDs())
	for _, member := range b.members {
		member.apply("{apiVersion: v1, kind: Namespace, metadata: {name: $NS}}")
	}
	moves := map[*cluster]*cluster{b.member1: b.member2, b.member2: b.member1}
	for from, to := range moves {
		b.failingOver(from, to)
	}

	dump := b.tempFile(b.hub.kubectl("get", "clusters,propagationpolicies,resourcebindings,works,deployments", "--all-namespaces", "--output=yaml"))
	_, stderr, code := b.run("eval", "-f", dump)
	if code != 0 {
		t.Errorf("eval exits with %d: %s", code, stderr)
	}
	b.runOK("adopt", "--force", "--image", installImage) // The review lists the copies that are about to go.
	b.startController()
	b.awaitReady("member1", "member2")
	b.pull(b.member2)

	for from := range moves {
		ref := "deployment/" + from.Name
		b.awaitApplied(ref)
		b.eventually(func() error { return b.waitsOutTheGracePeriod(ref) })
	}
	b.settle()
	for from, to := range moves {
		ref := "deployment/" + from.Name
		from.expect(ref, "metadata: {deletionTimestamp: null}")
		b.hub.expect(b.bindingOf(ref), "spec: {failover: {application: {purgeMode: Graciously}}, clusters: [{name: "+to.Name+"}]}")
		to.patchStatus(ref, fmt.Sprintf("status: {observedGeneration: %d, replicas: 2, updatedReplicas: 2, readyReplicas: 2, availableReplicas: 2}", to.get(ref).GetGeneration()))
		from.awaitGone(ref)

		to.patchAs("night-shift", ref, "spec: {replicas: 7}")
		b.awaitInHistory(ref, model.WasRepaired)
	}
}

func (b *adoptionBed) waitsOutTheGracePeriod(ref string) error {
	if condition := b.hub.awaitCondition(b.bindingOf(ref), "Scheduled=True"); !strings.Contains(condition, "wait-out-the-grace-period") {
		return errors.New(condition)
	}
	return nil
}
