package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"tenure.dev/tenure/test/internal/testbed"
)

const claimLabel = "propagationpolicy.karmada.io/permanent-id"

// onePolicyResult holds the figures of changes that each reach the whole load.
type onePolicyResult struct {
	created, pruned, reloaded, deleted phase
	overtaking                         overtaking
}

// measureOnePolicy has a running Tenure meet one policy for n Deployments, two
// changes of the rules, and the policy's deletion.
func measureOnePolicy(ctx context.Context, t *trial) (*onePolicyResult, error) {
	if err := t.warmUp(ctx); err != nil {
		return nil, err
	}
	if err := t.createLoad(ctx, loadDeployment); err != nil {
		return nil, err
	}
	if err := t.rest(ctx, t.quiet); err != nil {
		return nil, err
	}
	wide := t.widePolicy()
	var r onePolicyResult
	var err error
	if r.created, r.overtaking, err = t.propagate(ctx, func() error { return t.hub.Apply(ctx, wide) }); err != nil {
		return nil, err
	}
	log.Print("adding a rule that changes every copy")
	prune := func() error { return t.hub.Apply(ctx, pruneRule("changes-all", prunedLabel)) }
	if r.pruned, err = t.removeLabel(ctx, prunedLabel, t.members, prune); err != nil {
		return nil, err
	}
	log.Print("adding a rule that changes nothing")
	if r.reloaded, err = t.reloadInVain(ctx); err != nil {
		return nil, err
	}
	log.Print("deleting the policy")
	r.deleted, err = t.removeLabel(ctx, claimLabel, []*testbed.Server{t.hub}, func() error { return t.delete(ctx, wide) })
	if err != nil {
		return nil, err
	}
	return &r, nil
}

// removeLabel measures a cause that takes a label off the whole load on some servers.
func (t *trial) removeLabel(ctx context.Context, label string, servers []*testbed.Server, cause func() error) (phase, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	labelled, err := startCensus(ctx, setLabel+"="+loadSet+","+label, servers...)
	if err != nil {
		return phase{}, err
	}
	if got, want := labelled.size(), t.n*len(servers); got != want {
		return phase{}, fmt.Errorf("%d Deployments have the label %s to begin with, not %d", got, label, want)
	}
	p, err := t.measure(ctx, t.read, cause, func() error { return t.await(ctx, labelled, exactly(0)) })
	if err != nil {
		return p, err
	}
	// The count would also reach zero if the copies went, label and all.
	if i := slices.IndexFunc(p.memberWrites, func(w testbed.Write) bool { return w.Verb == "delete" }); i >= 0 {
		return p, fmt.Errorf("a copy was deleted along with the label %s: %s", label, p.memberWrites[i])
	}
	return p, nil
}

// reloadInVain adds a rule that finds nothing to prune. The one sign that it is
// in force is the write to the ConfigMap where Tenure keeps its last good rules.
func (t *trial) reloadInVain(ctx context.Context) (phase, error) {
	before, err := t.read()
	if err != nil {
		return phase{}, err
	}
	loaded := func(context.Context) error {
		spent, err := t.since(before)
		if err == nil && !slices.ContainsFunc(spent.hubWrites, func(w testbed.Write) bool { return w.Resource == "configmaps" }) {
			return errors.New("the controller has not stored the new rules")
		}
		return err
	}
	return t.measure(ctx, t.read,
		func() error { return t.hub.Apply(ctx, pruneRule("changes-none", "bench.tenure.dev/absent")) },
		func() error { return testbed.Eventually(ctx, t.timeout, loaded) },
	)
}

func (t *trial) delete(ctx context.Context, manifest string) error {
	var object unstructured.Unstructured
	if err := yaml.Unmarshal([]byte(manifest), &object); err != nil {
		return err
	}
	return t.hub.Client.Delete(ctx, &object)
}
