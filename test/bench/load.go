package main

import (
	"context"
	"fmt"
	"log"
	"strings"

	"golang.org/x/sync/errgroup"

	"tenure.dev/tenure/test/internal/testbed"
)

const (
	namespace = "bench"
	// setLabel tells the Deployments of the load from each probe.
	setLabel = "bench.tenure.dev/set"
	loadSet  = "load"
	// prunedLabel is on every template, for a rule to remove from the copies.
	prunedLabel = "bench.tenure.dev/pruned"
	// probePrefix starts a probe's name, and so is in the names of its binding,
	// Works and Events. It sorts after the load, which leaves a probe last in lists.
	probePrefix = "probe-"
	warmUpName  = probePrefix + "warm-up"
)

const namespaceManifest = `{apiVersion: v1, kind: Namespace, metadata: {name: ` + namespace + `}}`

func deployment(name, set string) string { return deploymentWith(name, set, prunedLabel+`: "true"`) }

func deploymentWith(name, set, label string) string {
	return fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata:
  namespace: %s
  name: %s
  labels: {%s: %s, %s}
spec:
  replicas: 2
  selector: {matchLabels: {app: %[2]s}}
  template:
    metadata: {labels: {app: %[2]s}}
    spec:
      containers:
        - {name: web, image: "nginx:1.27", ports: [{containerPort: 80}]}
`, namespace, name, setLabel, set, label)
}

// policy duplicates to all members the Deployments that selector picks.
func (t *trial) policy(name, selector string) string {
	var members []string
	for _, member := range t.members {
		members = append(members, member.Name)
	}
	return fmt.Sprintf(`
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {namespace: %s, name: %s}
spec:
  resourceSelectors:
    - {apiVersion: apps/v1, kind: Deployment, %s}
  placement:
    clusterAffinity: {clusterNames: [%s]}
    replicaScheduling: {replicaSchedulingType: Duplicated}
`, namespace, name, selector, strings.Join(members, ", "))
}

func (t *trial) ownPolicy(name string) string { return t.policy(name, "name: "+name) }

func (t *trial) widePolicy() string {
	return t.policy("all", fmt.Sprintf("labelSelector: {matchLabels: {%s: %s}}", setLabel, loadSet))
}

const failoverPolicy = `
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {namespace: ` + namespace + `, name: all}
spec:
  resourceSelectors:
    - {apiVersion: apps/v1, kind: Deployment, labelSelector: {matchLabels: {` + setLabel + `: ` + loadSet + `}}}
  failover: {cluster: {purgeMode: Gracefully}}
  placement:
    replicaScheduling: {replicaSchedulingType: Divided, replicaDivisionPreference: Weighted}
`

func loadName(i int) string { return fmt.Sprintf("app-%05d", i) }

func loadDeployment(name string) string { return deployment(name, loadSet) }

// pruneRule is a rule ConfigMap that keeps a label out of the members.
func pruneRule(name, label string) string {
	return fmt.Sprintf(`
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: %s
  name: %s
  labels: {tenure.dev/rules: "true"}
data:
  rules.yaml: |
    apiVersion: tenure.dev/v1alpha1
    kind: RuleSet
    rules:
      - name: %[2]s
        prune:
          - metadata.labels[%[3]q]
`, testbed.TenureNamespace, name, label)
}

// createLoad applies each of the manifests for each of the load's n names.
func (t *trial) createLoad(ctx context.Context, manifests ...func(name string) string) error {
	log.Printf("creating %d objects", t.n*len(manifests))
	for _, manifest := range manifests {
		if err := t.forEach(ctx, func(ctx context.Context, name string) error { return t.hub.Apply(ctx, manifest(name)) }); err != nil {
			return err
		}
	}
	return nil
}

func (t *trial) forEach(ctx context.Context, do func(ctx context.Context, name string) error) error {
	return t.forEachOf(ctx, 8, do)
}

// forEachOf does something for each of the load's names, for some at a time.
func (t *trial) forEachOf(ctx context.Context, atOnce int, do func(ctx context.Context, name string) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for i := range t.n {
		group.Go(func() error { return do(ctx, loadName(i)) })
	}
	return group.Wait()
}
