package engine_test

import (
	"fmt"
	"log"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/karmada/policyapi"
	"tenure.dev/tenure/rules/source"
)

// Compile a rule over the built-in ones, and plan one ConfigMap.
func Example() {
	e, err := engine.Compile(source.File{Name: "rules.yaml", Data: []byte(`
apiVersion: tenure.dev/v1alpha1
kind: RuleSet
rules:
  - name: no-debug-in-members
    match: {apiGroups: [""], kinds: [ConfigMap]}
    prune: [data.debug]
`)})
	if err != nil {
		log.Fatal(err)
	}

	template := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1",
		"kind":       "ConfigMap",
		"metadata":   map[string]any{"namespace": "shop", "name": "settings", "uid": "1"},
		"data":       map[string]any{"colour": "blue", "debug": "true"},
	}}
	var policies engine.Policies
	policies.Set(engine.NewPolicy(
		metav1.ObjectMeta{Namespace: "shop", Name: "everywhere", UID: "2"},
		policyapi.Spec{ResourceSelectors: []policyapi.ResourceSelector{{APIVersion: "v1", Kind: "ConfigMap"}}},
	))
	member := engine.NewCluster(&clusterapi.Cluster{
		ObjectMeta: metav1.ObjectMeta{Name: "member1"},
		Status:     clusterapi.Status{Conditions: []metav1.Condition{{Type: clusterapi.Ready, Status: metav1.ConditionTrue}}},
	})

	plan, err := e.Plan(engine.State{Ref: engine.RefOf(template), Template: template, Policies: &policies, Clusters: []*engine.Cluster{member}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("held by", plan.Trace.Holder)
	for _, write := range plan.Writes {
		fmt.Println(write.Verb, engine.RefOf(write.Object()).Kind)
	}
	for _, edit := range plan.Trace.Clusters[0].Pruned {
		fmt.Println(edit.Rule, "prunes", edit.Path)
	}
	// Output:
	// held by PropagationPolicy shop/everywhere
	// patch ConfigMap
	// create ResourceBinding
	// create Work
	// claim-marks prunes metadata.labels["propagationpolicy.karmada.io/permanent-id"]
	// claim-marks prunes metadata.annotations["propagationpolicy.karmada.io/name"]
	// claim-marks prunes metadata.annotations["propagationpolicy.karmada.io/namespace"]
	// no-debug-in-members prunes data.debug
}
