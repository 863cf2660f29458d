package lint

import (
	"maps"
	"reflect"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"tenure.dev/tenure/engine/facts"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/karmada/policyapi"
	"tenure.dev/tenure/engine/kinds"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/slicesx"
	"tenure.dev/tenure/engine/tree"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/fieldpath"
)

// scope is what is known of each variable. One that it lacks can be anything.
type scope map[string]value

func (s scope) with(name string, v value) scope {
	s = maps.Clone(s)
	v.risks = nil // They belong to the expression that made the value, not to those that use it.
	s[name] = v
	return s
}

// variablesOf goes by the table of actions. With inNamespaces, every object that the rule matches is in a namespace.
func variablesOf(action rules.Action, object shapes, inNamespaces bool) scope {
	variables := scope{}
	for _, declared := range action.Definition().Variables {
		v := value{shapes: anything}
		if fact, ok := facts.Types[declared.Type]; ok {
			v = value{shapes: factShapes(fact, object), path: declared.Name}
		}
		switch declared.Type {
		case rules.TypeItemOfCopies, rules.TypeEvictionOrNull:
			v.nullable = true
		case rules.TypeNamespace:
			v = variable(declared.Name, namespaceShapes())
			v.nullable = !inNamespaces
		case rules.TypeTemplate:
			v = variable(declared.Name, object)
			v.hide(claimMarks(), "this action does not see claim marks")
		case rules.TypeManifest:
			v = variable(declared.Name, object)
			v.hide(unsent(), "in "+string(action)+", object is what is sent to the member")
		case rules.TypeMarkedTemplate, rules.TypeCopy:
			v = variable(declared.Name, object)
		case rules.TypePolicy, rules.TypePolicyOrNull, rules.TypeHolder:
			v = variable(declared.Name, policyShapes())
			v.nullable = declared.Type == rules.TypePolicyOrNull
		case rules.TypePolicies:
			v = value{shapes: policyShapes().listed(), path: declared.Name}
		case rules.TypeOverridePolicy:
			v = variable(declared.Name, overridePolicyShapes())
		case rules.TypeVersionedCopy, rules.TypeVersionedTemplate:
			v = variable(declared.Name, object)
			delete(v.hidden, declared.Name+".metadata.generation")
			if declared.Type == rules.TypeVersionedTemplate {
				v.hide([]string{"status"}, "status rules cannot read their own output")
			}
		case rules.TypeFailover:
			v = value{shapes: shapes{policyShapes()[0].Fields["spec"].Fields["failover"]}, path: declared.Name}
		case rules.TypeStatus:
			v = value{shapes: statusShapes(object), path: declared.Name}
		case rules.TypeCluster:
			v = variable(declared.Name, clusterShapes())
		}
		switch {
		case declared.Name == "placementChanged" && action == rules.Evict:
			v.ifTrue = guards{"policy"} // It takes a holder to change a placement.
		case declared.Name == "ready":
			v.ifTrue = guards{"cluster.status.conditions"}
		case declared.Name == "tolerated":
			v.ifFalse = guards{"cluster.spec.taints"}
		}
		variables[declared.Name] = v
	}
	return variables
}

func variable(name string, of shapes) value {
	v := value{shapes: of, path: name, hidden: map[string]string{}}
	v.hide(inMetadata(tree.Volatile), "rules do not see fields that change on every write")
	return v
}

// hide records that a variable lacks these paths, whatever its schema says.
func (v value) hide(paths []string, why string) {
	for _, path := range paths {
		v.hidden[v.path+"."+path] = why
	}
}

func inMetadata(keys []string) []string {
	return slicesx.Map(keys, func(key string) string { return "metadata." + key })
}

// unsent returns the paths that no member gets.
func unsent() []string { return append(inMetadata(tree.ServerMetadata), "status") }

func claimMarks() []string {
	return slicesx.Map(model.ClaimMarks, fieldpath.Location.String)
}

// statusShapes returns the shapes of a copy's status, which is empty until the copy reports.
func statusShapes(object shapes) shapes {
	statuses, _ := object.field("", "status")
	return statuses.orEmpty()
}

// factShapes returns the shapes of one of the Go types of package facts.
func factShapes(fact reflect.Type, object shapes) shapes {
	switch fact {
	case reflect.TypeFor[facts.Cluster]():
		return clusterShapes()
	case reflect.TypeFor[facts.Status]():
		return statusShapes(object)
	case reflect.TypeFor[time.Time](), reflect.TypeFor[time.Duration]():
		return anything // No object has such values, so they have no form.
	}
	switch fact.Kind() {
	case reflect.Pointer:
		return factShapes(fact.Elem(), object)
	case reflect.Slice:
		return factShapes(fact.Elem(), object).listed()
	case reflect.Map:
		return shapes{{Form: kinds.Map, Element: factShapes(fact.Elem(), object)[0]}}
	case reflect.Struct:
		return structShapes(fact, object)
	case reflect.Bool:
		return shapes{{Form: kinds.Bool}}
	case reflect.String:
		return shapes{{Form: kinds.Text}}
	}
	return shapes{{Form: kinds.Number}}
}

// structShapes has one shape for each that a field can have, as a status has one for each kind.
func structShapes(fact reflect.Type, object shapes) shapes {
	all := shapes{{Form: kinds.Map}}
	for _, f := range facts.Fields(fact) {
		name, field := f.Name, f.Type
		var grown shapes
		for _, shape := range factShapes(field, object) {
			grown = append(grown, all.withFields(map[string]*kinds.Shape{name: shape})...)
		}
		for _, shape := range grown {
			shape.Always[name] = field.Kind() != reflect.Pointer
		}
		all = grown
	}
	return all
}

// asObjects adds what every object has, and a CRD's schema leaves unsaid.
func asObjects(s shapes) shapes {
	text := &kinds.Shape{Form: kinds.Text}
	return s.withFields(map[string]*kinds.Shape{"apiVersion": text, "kind": text, "metadata": metadataShape()})
}

var (
	metadataShape = sync.OnceValue(func() *kinds.Shape {
		metadata := shippedShapes(schema.GroupKind{Kind: "ConfigMap"})[0].Fields["metadata"]
		// A server sets some of these, and the view that rules have fills in the others.
		for _, name := range []string{"name", "namespace", "labels", "annotations", "uid", "creationTimestamp", "generation"} {
			metadata.Always[name] = true
		}
		return metadata
	})
	clusterShapes = sync.OnceValue(func() shapes {
		return asObjects(shippedShapes(clusterapi.GroupVersion.WithKind(clusterapi.Kind).GroupKind()))
	})
	namespaceShapes      = sync.OnceValue(func() shapes { return asObjects(shippedShapes(schema.GroupKind{Kind: "Namespace"})) })
	podSpecShapes        = sync.OnceValue(func() shapes { return shapes{shippedShapes(schema.GroupKind{Kind: "Pod"})[0].Fields["spec"]} })
	overridePolicyShapes = sync.OnceValue(func() shapes {
		return asObjects(shippedShapes(policyapi.GroupVersion.WithKind(policyapi.OverrideKind).GroupKind()))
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
