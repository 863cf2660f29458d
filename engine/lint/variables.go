package lint

import (
	"maps"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/internal/kinds"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/karmada/policyapi"
	"tenure.dev/tenure/rules"
)

// scope is what is known of each variable. One that it lacks can be anything.
type scope map[string]value

func (s scope) with(name string, v value) scope {
	s = maps.Clone(s)
	v.risks = nil // They belong to the expression that made the value, not to those that use it.
	s[name] = v
	return s
}

func variablesOf(action rules.Action, object shapes) scope {
	variables := scope{
		"object":   variable("object", object),
		"observed": variable("observed", object),
		"policy":   variable("policy", policyShapes()),
		"holder":   variable("holder", policyShapes()),
		"cluster":  variable("cluster", clusterShapes()),
	}
	switch action {
	case rules.Retain, rules.Delete:
		variables["object"].hide(strippedBy(engine.Content), "in "+string(action)+", object is what is sent to the member")
	case rules.Prune:
	default:
		variables["object"].hide(claimMarks(), "only prune rules see claim marks")
	}
	if action == rules.Evict || action == rules.Cleanup {
		policy := variables["policy"]
		policy.nullable = true
		variables["policy"] = policy
		variables["placementChanged"] = value{shapes: anything, ifTrue: guards{"policy"}} // It takes a holder to change a placement.
	}
	return variables
}

func variable(name string, of shapes) value {
	v := value{shapes: of, path: name, hidden: map[string]string{}}
	v.hide(strippedBy(engine.View), "rules do not see what every write changes")
	return v
}

// hide records that a variable lacks these paths, whatever its schema says.
func (v value) hide(paths []string, why string) {
	for _, path := range paths {
		v.hidden[v.path+"."+path] = why
	}
}

// strippedBy returns the paths that one of the engine's views removes from an object.
func strippedBy(view func(*unstructured.Unstructured) map[string]any) []string {
	metadata := map[string]any{}
	for name := range metadataShape().Fields {
		metadata[name] = map[string]any{"key": "value"}
	}
	seen := view(&unstructured.Unstructured{Object: map[string]any{"metadata": metadata, "status": true}})
	var paths []string
	if seen["status"] == nil {
		paths = append(paths, "status")
	}
	kept, _ := seen["metadata"].(map[string]any)
	for name := range metadata {
		if kept[name] == nil {
			paths = append(paths, child("metadata", name))
		}
	}
	return paths
}

func claimMarks() (paths []string) {
	for _, mark := range engine.ClaimMarks() {
		paths = append(paths, mark.String())
	}
	return paths
}

// asObjects adds what every object has, and a CRD's schema leaves unsaid.
func asObjects(s shapes) shapes {
	text := &kinds.Shape{Form: kinds.Text}
	return s.withFields(map[string]*kinds.Shape{"apiVersion": text, "kind": text, "metadata": metadataShape()})
}

var (
	metadataShape = sync.OnceValue(func() *kinds.Shape {
		return shippedShapes(schema.GroupKind{Kind: "ConfigMap"})[0].Fields["metadata"]
	})
	clusterShapes = sync.OnceValue(func() shapes {
		return asObjects(shippedShapes(clusterapi.GroupVersion.WithKind(clusterapi.Kind).GroupKind()))
	})
	policyShapes = sync.OnceValue(func() shapes {
		policy := asObjects(shippedShapes(policyapi.GroupVersion.WithKind(policyapi.Kind).GroupKind()))
		return policy.withFields(map[string]*kinds.Shape{"id": {Form: kinds.Text}, "specificity": {Form: kinds.Number}})
	})
)

func shippedShapes(kind schema.GroupKind) shapes {
	s, err := new(kinds.Catalog).Shapes(kind)
	utilruntime.Must(err)
	return s
}
