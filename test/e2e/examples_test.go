package e2e

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/scenario"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/source"
)

var pulled = flag.Int("pull", 2, "the number of the member that an agent serves in TestExamples, or 0 for none")

// TestExamples runs the files that tenure test runs in memory.
func TestExamples(t *testing.T) {
	startFirst(t)
	scenarios, err := scenario.Load([]string{"../../examples"}, nil)
	must(t, err)
	// Minutes can pass only in memory. TestMovesAndRollouts has the timers on real servers.
	scenarios = slices.DeleteFunc(scenarios, func(s *scenario.Scenario) bool { return s.Duration() > 0 })
	f := newFleet(t, "member1", "member2", "member3")
	if outer := f.sandbox(t); *pulled > 0 {
		outer.awaitReady("member1", "member2", "member3")
		outer.pull(outer.members[*pulled-1])
	}
	// Those with the same members run in a row, as joining takes a while.
	slices.SortStableFunc(scenarios, func(a, b *scenario.Scenario) int { return len(a.Clusters) - len(b.Clusters) })
	for _, story := range scenarios {
		t.Run(story.Name, func(t *testing.T) {
			target := realTarget{f.sandbox(t)}
			target.keepOnly(story.Clusters)
			t.Cleanup(target.reset)
			must(t, story.Run(target))
		})
	}
}

// realTarget is a scenario.Target on real servers.
type realTarget struct{ *sandbox }

// keepOnly leaves the named members joined, and without labels.
func (r realTarget) keepOnly(names []string) {
	r.members = nil
	for _, member := range []*cluster{r.member1, r.member2, r.member3} {
		ref := "cluster/" + member.Name
		switch wanted, joined := slices.Contains(names, member.Name), r.hub.get(ref) != nil; {
		case wanted && joined:
			r.hub.patch(ref, "metadata: {labels: null}")
		case wanted:
			must(r.t, r.join(context.Background(), member.Name, member.server))
		case joined:
			r.hub.delete(ref)
			r.hub.awaitGone(ref)
		}
		if slices.Contains(names, member.Name) {
			r.members = append(r.members, member)
		}
	}
	r.awaitReady(names...)
}

// reset removes the scenario's objects everywhere, since the next one may use the same names.
func (r realTarget) reset() {
	objects := slices.Clone(r.hub.applied)
	r.hub.applied = slices.DeleteFunc(r.hub.applied, func(o *unstructured.Unstructured) bool { return o.GetKind() == "CustomResourceDefinition" })
	r.wipe()
	r.eventually(func() error {
		var works unstructured.UnstructuredList
		works.SetGroupVersionKind(workapi.GroupVersion.WithKind(workapi.Kind))
		must(r.t, r.hub.Client.List(context.Background(), &works))
		if len(works.Items) > 0 {
			return fmt.Errorf("the Work %s is still there", works.Items[0].GetName())
		}
		return nil
	})
	for _, c := range append(r.members, r.hub) {
		for _, object := range slices.Concat(objects, c.applied) {
			if _, err := c.mapper.RESTMapping(object.GroupVersionKind().GroupKind()); err != nil || object.GetKind() == "Namespace" || object.GetKind() == "Cluster" {
				continue
			}
			_ = c.Client.Patch(context.Background(), object.DeepCopy(), c.mergePatch("metadata: {finalizers: null}"))
			if err := c.Client.Delete(context.Background(), object); !meta.IsNoMatchError(err) {
				must(r.t, client.IgnoreNotFound(err))
			}
		}
	}
}

func (r realTarget) cluster(name string) *cluster {
	if i := slices.IndexFunc(r.members, func(c *cluster) bool { return c.Name == name }); i >= 0 {
		return r.members[i]
	}
	return r.hub
}

func (r realTarget) Join(name string) error {
	if r.cluster(name) == r.hub {
		return fmt.Errorf("the fleet has no member %s", name)
	}
	return nil
}

func (r realTarget) SetRules(files []source.File) error {
	r.applyFiles(files)
	r.awaitRules()
	return nil
}

func (r realTarget) ProposeRules(files []source.File) (*engine.Judgement, error) {
	r.applyFiles(files)
	return r.awaitJudgement(), nil
}

func (r realTarget) applyFiles(files []source.File) {
	configMap := &corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Namespace: rules.Namespace, Name: r.ns, Labels: map[string]string{rules.Label: "true"}},
		Data:       map[string]string{},
	}
	for i, file := range files {
		configMap.Data[fmt.Sprint(i, ".yaml")] = string(file.Data)
	}
	text, err := json.Marshal(configMap)
	must(r.t, err)
	r.hub.apply(string(text))
}

func (r realTarget) Apply(cluster string, object *unstructured.Unstructured) error {
	r.cluster(cluster).defaultNamespace(object.DeepCopy()) // It waits for a new kind.
	return r.cluster(cluster).applyObject(object)
}

func (r realTarget) Patch(cluster string, patch *unstructured.Unstructured) error {
	data, err := patch.MarshalJSON()
	must(r.t, err)
	c, raw, owner := r.cluster(cluster).Client, client.RawPatch(types.MergePatchType, data), client.FieldOwner(scenario.PatchManager)
	if err := c.Patch(r.t.Context(), patch.DeepCopy(), raw, owner); err != nil || patch.Object["status"] == nil {
		return err
	}
	return c.Status().Patch(r.t.Context(), patch.DeepCopy(), raw, owner)
}

func (r realTarget) Delete(cluster string, object *unstructured.Unstructured) error {
	return r.cluster(cluster).Client.Delete(r.t.Context(), object.DeepCopy())
}

func (r realTarget) Get(cluster string, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	return r.cluster(cluster).find(object)
}

func (r realTarget) Await(check func() error) error {
	if err := r.poll(check); err != nil {
		return err
	}
	r.awaitRest()
	return check()
}
