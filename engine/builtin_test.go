package engine_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// effect is a story, and what it ends in with a built-in rule and without.
type effect struct {
	story         func(*fleet) string
	with, without string
}

func refuses(id string, fields ...string) effect {
	return effect{func(f *fleet) string {
		f.propagate(obj(id, fields...))
		return f.holder(id)
	}, "", "all"}
}

// contest sets a challenger against the holder of web.
func contest(holder, challenger object, with, without string) effect {
	return effect{func(f *fleet) string {
		f.apply(holder, deployment(web, 1))
		f.apply(challenger)
		return f.holder(web)
	}, with, without}
}

func prunes(id, fields, path, value string) effect {
	return effect{func(f *fleet) string {
		f.propagate(obj(id, fields))
		return f.value("a", id, path)
	}, absent, value}
}

func prunesAnnotation(id, key string) effect {
	return prunes(id, "metadata: {annotations: {"+key+": x}}", `metadata.annotations["`+key+`"]`, "x")
}

// prunesAllocated is about fields of a Service that have no manager.
func prunesAllocated(field, value string) effect {
	return effect{func(f *fleet) string {
		service := obj("Service s", "metadata: {managedFields: [{manager: user, operation: Update, apiVersion: v1, fieldsType: FieldsV1, "+
			"fieldsV1: {'f:spec': {'f:type': {}}}}]}", "spec: {type: LoadBalancer, "+field+": "+value+"}")
		f.load(map[string][]object{hub: {obj("Cluster a"), service}})
		f.apply(policy("p", selecting("Service")))
		return f.value("a", "Service s", "spec."+field)
	}, absent, value}
}

// retains has a member change hub to mine, in fields that the function makes around the value.
func retains(id, path string, fields func(value string) string) effect {
	return effect{func(f *fleet) string {
		f.propagate(obj(id, fields("aHVi")))
		f.patchAs("a", "controller", id, fields("bWluZQ=="))
		return f.value("a", id, path)
	}, "bWluZQ==", "aHVi"}
}

func around(before, after string) func(string) string {
	return func(value string) string { return before + value + after }
}

// moves tells where web is after it went to the local clusters a and b, and then a change.
func moves(spec string, change func(*fleet), with, without string) effect {
	return effect{func(f *fleet) string {
		f.apply(localCluster("a"), localCluster("b"), policy("p", selecting(web), spec), deployment(web, 2))
		change(f)
		return f.where(web)
	}, with, without}
}

func placing(placement string) func(*fleet) {
	return func(f *fleet) { f.patch("PropagationPolicy p", "spec: {"+placement+"}") }
}

func unchanged(*fleet) {}

func deleting(id string) func(*fleet) { return func(f *fleet) { f.delete(hub, id) } }

var builtinEffects = map[string]effect{
	"claim-selected": moves("", unchanged, "a=2 b=2", ""),
	"deleted-policies": {func(f *fleet) string {
		f.propagate(deployment(web, 1))
		f.patch("ClusterPropagationPolicy all", "metadata: {finalizers: [example.com/f]}")
		f.delete(hub, "ClusterPropagationPolicy all")
		return f.holder(web)
	}, "", "all"},
	"system-namespaces":        refuses("ConfigMap kube-system/c"),
	"system-namespace-objects": refuses("Namespace kube-public"),
	"events":                   refuses("Event e"),
	"leases":                   refuses("Lease l"),
	"root-certificates":        refuses("ConfigMap kube-root-ca.crt"),
	"claimed-elsewhere":        refuses(settings, "metadata: {labels: {resourcetemplate.karmada.io/claimed-by: x}}"),
	"policy-order": {func(f *fleet) string {
		f.apply(clusterPolicy("a", selecting(web), "priority: 9"), policy("b", selecting(web)),
			policy("c", selecting("Deployment"), "priority: 1"), policy("d", selecting(web), "priority: 1"), deployment(web, 1))
		return f.holder(web)
	}, "d", "a"},
	"preempt-cluster-wide":    contest(clusterPolicy("old", selecting(web), "priority: 9"), policy("new", selecting(web), preempting), "new", "old"),
	"preempt-lower-priority":  contest(policy("old", selecting(web)), policy("new", selecting(web), preempting, "priority: 1"), "new", "old"),
	"preempt-only-on-request": contest(policy("old", selecting(web)), policy("new", selecting(web), "priority: 1"), "old", "new"),
	"preempt-only-by-name":    contest(policy("old", selecting(web)), policy("new", selecting("Deployment"), preempting, "priority: 1"), "old", "new"),
	"cleanup-cluster-wide":    contest(clusterPolicy("old", selecting(web)), policy("new", selecting(web), preempting), "new", "new old"),
	"cleanup-namespaced": {func(f *fleet) string {
		lazyOverOlder(f)
		f.delete(hub, "PropagationPolicy p")
		return f.holder(web)
	}, "", "p"},

	"activate-at-once":       moves("", placing(even), "a=1 b=1", "a=2 b=2"),
	"activate-on-edit":       moves(lazy, unchanged, "a=2 b=2", ""),
	"place-selected":         moves(to("a"), unchanged, "a=2", ""),
	"evict-on-new-placement": moves("", placing(to("b")), "b=2", "a=2 b=2"),
	"evict-when-following": moves(local, func(f *fleet) {
		f.patch("PropagationPolicy p", "metadata: {annotations: {tenure.dev/placement: follow}}")
		f.apply(obj("Cluster a"))
	}, "b=2", "a=2 b=2"),
	"stay-on-a-typo":      moves("", placing(to("a, bb")), "a=2 b=2", "a=2"),
	"purge-when-replaced": moves("", placing(to("b")), "b=2", "a=2 b=2"),
	"purge-when-unwanted": moves(local, func(f *fleet) {
		f.patch("PropagationPolicy p", "metadata: {annotations: {tenure.dev/placement: follow}}")
		f.apply(obj("Cluster a"), obj("Cluster b"))
	}, "", "a=2 b=2"),
	"purge-after-the-outage": {func(f *fleet) string {
		f.propagate(deployment(web, 1))
		f.patch("ClusterPropagationPolicy all", "spec: {suspension: {dispatching: true}}")
		f.patch("ClusterPropagationPolicy all", "spec: {"+to("b")+"}")
		f.apply(readiness("a", "False"))
		f.patch("ClusterPropagationPolicy all", "spec: {suspension: null, "+to("a, b")+"}")
		return f.value(hub, webBinding, leavingClusters)
	}, "a", absent},
	"delete-copies":       moves("", deleting(web), "", "a=2 b=2"),
	"preserve-on-request": moves("preserveResourcesOnDeletion: true", deleting(web), "a=2 b=2", ""),
	"preserve-on-unjoin":  moves("", deleting("Cluster a"), "a=2 b=2", "b=2"),
	"workload-replicas":   moves(even, unchanged, "a=1 b=1", "a=2 b=2"),
	"job-replicas": {func(f *fleet) string {
		f.propagate(obj("Job j", "spec: {parallelism: 2}"), even)
		return f.value(hub, "ResourceBinding j-job", scheduledReason)
	}, "Unsupported", "Success"},

	"claim-marks":                prunes(settings, "", clusterWideHolder, "all"),
	"owner-references":           prunes(settings, "metadata: {ownerReferences: [{uid: u}]}", "metadata.ownerReferences[*].uid", "u"),
	"finalizers":                 prunes(settings, "metadata: {finalizers: [f]}", "metadata.finalizers[*]", "f"),
	"last-applied-configuration": prunesAnnotation(settings, "kubectl.kubernetes.io/last-applied-configuration"),
	"restore-labels":             prunes(settings, "metadata: {labels: {velero.io/backup-name: x}}", `metadata.labels["velero.io/backup-name"]`, "x"),
	"deployment-revision":        prunesAnnotation(web, "deployment.kubernetes.io/revision"),
	"daemonset-generation":       prunesAnnotation("DaemonSet d", "deprecated.daemonset.template.generation"),
	"volume-binding-annotations": prunesAnnotation("PersistentVolumeClaim c", "volume.kubernetes.io/selected-node"),
	"job-selector":               prunes("Job j", "spec: {template: {metadata: {labels: {batch.kubernetes.io/controller-uid: u}}}}", "spec.template.metadata.labels[*]", "u"),
	"job-ttl":                    prunes("Job j", "spec: {ttlSecondsAfterFinished: 5}", "spec.ttlSecondsAfterFinished", "5"),
	"pod-hub-node":               prunesTheHubsNode,
	"service-cluster-ips":        prunes("Service s", "spec: {clusterIP: 10.0.0.1}", "spec.clusterIP", "10.0.0.1"),
	"service-node-ports":         prunesAllocated("healthCheckNodePort", "30001"),
	"service-ip-families":        prunesAllocated("ipFamilyPolicy", "SingleStack"),
	"service-account-hub-tokens": prunes("ServiceAccount s", "secrets: [{name: s-token-x}]", "secrets[*].name", "s-token-x"),
	"token-secrets":              prunes("Secret s", "type: kubernetes.io/service-account-token, data: {token: aHVi}", "data.token", "aHVi"),
	"aggregated-cluster-roles":   prunes("ClusterRole r", "aggregationRule: {}, rules: [{verbs: [get]}]", "rules[*].verbs[*]", "get"),
	"pv-claim-uid":               prunes("PersistentVolume v", "spec: {claimRef: {name: c, uid: u}}", "spec.claimRef.uid", "u"),
	"hub-bound-volume": prunes("PersistentVolumeClaim c",
		"metadata: {annotations: {pv.kubernetes.io/bound-by-controller: 'yes'}}, spec: {volumeName: v}", "spec.volumeName", "v"),

	"retain-replicas":        retains("Widget w", "spec.replicas", around("metadata: {"+retainReplicas+"}, spec: {replicas: ", "}")),
	"pvc-volume":             retains("PersistentVolumeClaim c", "spec.volumeName", around("spec: {volumeName: ", "}")),
	"pv-claim":               retains("PersistentVolume v", "spec.claimRef.name", around("spec: {claimRef: {name: ", "}}")),
	"pod-node-and-volumes":   retains("Pod p", "spec.nodeName", around("spec: {nodeName: ", "}")),
	"api-service-ca-bundles": retains("APIService s", "spec.caBundle", around("spec: {caBundle: ", "}")),
	"webhook-ca-bundles": retains("ValidatingWebhookConfiguration h", "webhooks[*].clientConfig.caBundle",
		around("webhooks: [{name: h, clientConfig: {caBundle: ", "}}]")),
	"crd-ca-bundles": retains("CustomResourceDefinition widgets.example.com", "spec.conversion.webhook.clientConfig.caBundle",
		around("spec: {conversion: {webhook: {clientConfig: {caBundle: ", "}}}}")),
	"service-account-secrets": {func(f *fleet) string {
		f.propagate(obj("ServiceAccount s", "imagePullSecrets: [{name: hub}]"))
		f.patchAs("a", "controller", "ServiceAccount s", "imagePullSecrets: [{name: mine}]")
		return f.value("a", "ServiceAccount s", "imagePullSecrets[*].name")
	}, "hub mine", "hub"},
}

func TestEveryBuiltinRuleHasItsEffect(t *testing.T) {
	maps.Copy(builtinEffects, applicationEffects)
	maps.Copy(builtinEffects, conventionEffects)
	maps.Copy(builtinEffects, togetherEffects)
	maps.Copy(builtinEffects, copyEffects)
	maps.Copy(builtinEffects, dataEffects)
	maps.Copy(builtinEffects, failoverEffects)
	maps.Copy(builtinEffects, rolloutEffects)
	maps.Copy(builtinEffects, meantEffects)
	maps.Copy(builtinEffects, worldEffects)
	maps.Copy(builtinEffects, tenantEffects)
	maps.Copy(builtinEffects, podEffects)
	maps.Copy(builtinEffects, guardEffects)
	var names []string
	for _, rule := range builtinEngine.Rules().Rules {
		names = append(names, rule.Name)
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(names)), slices.Sorted(maps.Keys(builtinEffects))); diff != "" {
		t.Errorf("-built-in rules +effects:\n%s", diff)
	}
	for name, effect := range builtinEffects {
		t.Run(name, func(t *testing.T) {
			off := "{name: " + name + ", disabled: true}"
			if name == "policy-order" {
				off = "{name: policy-order, rank: [0]}" // One rank rule must be in force.
			}
			with, without := effect.story(newFleet(t)), effect.story(newFleet(t, off))
			if with != effect.with || without != effect.without || with == without {
				t.Errorf("got %q with the rule and %q without, want %q and %q", with, without, effect.with, effect.without)
			}
		})
	}
}

func TestBuiltinRulesSpareWhatUsersMean(t *testing.T) {
	for name, sent := range map[string]effect{
		"a headless Service":      prunes("Service s", "spec: {clusterIP: None}", "spec.clusterIP", "None"),
		"a chosen IP family":      prunes("Service s", "spec: {ipFamilies: [IPv6]}", "spec.ipFamilies[*]", "IPv6"),
		"a manual Job selector":   prunes("Job j", "spec: {manualSelector: true, selector: {matchLabels: {k: v}}}", "spec.selector.matchLabels.k", "v"),
		"a chosen volume":         prunes("PersistentVolumeClaim c", "spec: {volumeName: v}", "spec.volumeName", "v"),
		"an ordinary Secret":      prunes("Secret s", "data: {k: aHVi}", "data.k", "aHVi"),
		"an ordinary ClusterRole": prunes("ClusterRole r", "rules: [{verbs: [get]}]", "rules[*].verbs[*]", "get"),
	} {
		t.Run(name, func(t *testing.T) {
			if got := sent.story(newFleet(t)); got != sent.without {
				t.Errorf("the member got %s, want %s", got, sent.without)
			}
		})
	}
}

func localCluster(name string) object {
	return obj("Cluster "+name, "metadata: {labels: {type: local}}")
}
