package engine_test

import (
	"strings"
	"testing"
)

// overridePolicy is an OverridePolicy for every object in one cluster.
func overridePolicy(name, cluster, overriders string) object {
	return obj("OverridePolicy "+name, "spec: {overrideRules: [{targetCluster: {clusterNames: ["+cluster+"]}, overriders: {"+overriders+"}}]}")
}

const (
	image    = "spec.template.spec.containers[*].image"
	setImage = "set: [{path: '" + image + "', to: "
	notSent  = "status.conditions[type=FullyApplied].message"
)

func plaintext(path, value string) string {
	return "plaintext: [{path: " + path + ", operator: add, value: " + value + "}]"
}

func TestSet(t *testing.T) {
	const env = "spec.template.spec.containers[*].env"
	for name, tc := range map[string]struct {
		rules      []string
		path, want string
	}{
		"the value and the cluster": {[]string{"{name: r, " + setImage + `"cluster.metadata.name + '/' + value"}]}`}, image, "a/v1"},
		"a missing field, and the maps on the way": {[]string{"{name: r, set: [{path: spec.strategy.rollingUpdate.maxSurge, to: 2}]}"},
			"spec.strategy", `{"rollingUpdate":{"maxSurge":2}}`},
		"a missing item gets its key": {[]string{"{name: r, set: [{path: '" + env + `[name=C]', to: "{'value': cluster.metadata.name}"}]}`},
			env, `[{"name":"C","value":"a"}]`},
		"a missing item on the way is no match": {[]string{"{name: r, set: [{path: 'spec.template.spec.containers[name=proxy].image', to: key}]}"}, image, "v1"},
		"where filters":                         {[]string{"{name: r, " + setImage + `key, where: "value == 'v2'"}]}`}, image, "v1"},
		"another namespace":                     {[]string{"{name: r, match: {namespaces: [other]}, " + setImage + "key}]}"}, image, "v1"},
		"its namespace":                         {[]string{"{name: r, match: {namespaces: [default]}, " + setImage + "key}]}"}, image, "image"},
		"two rules agree":                       {[]string{"{name: r, " + setImage + "key}]}", "{name: s, " + setImage + "key}]}"}, image, "image"},
		"the rule for the kind outranks two that disagree": {[]string{
			"{name: r, " + setImage + "key}]}", "{name: s, " + setImage + "value + value}]}",
			`{name: t, match: {kinds: [Deployment]}, set: [{path: 'spec.template.spec.containers[name=app].image', to: "'own'"}]}`,
		}, image, "own"},
		"no rule sees another's value": {[]string{
			"{name: r, " + setImage + "key}]}", "{name: s, set: [{path: metadata.labels.was, to: 'object.spec.template.spec.containers[0].image'}]}",
		}, "metadata.labels.was", "v1"},
		"prune has the last word": {[]string{"{name: r, " + setImage + "key}]}", "{name: s, prune: ['" + image + "']}"}, image, absent},
		"a wildcard spares the identity": {[]string{`{name: r, set: [{path: 'metadata[*]', where: "key in ['name', 'namespace']", to: key}]}`},
			"metadata.name", "web"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t, tc.rules...)
			f.propagate(deployment(web, 1))
			f.want("a", web, tc.path, tc.want)
		})
	}
}

func TestABadValueHoldsUpOneCopy(t *testing.T) {
	const inB = `when: "cluster.metadata.name == 'b'", `
	for name, tc := range map[string]struct {
		id    string
		rules []string
		want  string
	}{
		"the wrong type":                 {web, []string{"{name: r, " + inB + "set: [{path: spec.replicas, to: key}]}"}, "spec.replicas cannot be set to text"},
		"the wrong type for a new field": {web, []string{"{name: r, " + inB + "set: [{path: spec.paused, to: 1}]}"}, "spec.paused cannot be set to a number"},
		"the wrong type in a custom kind": {"Widget w", []string{"{name: r, " + inB + "set: [{path: spec.replicas, to: key}]}"},
			"spec.replicas is a number, and the expression gives text"},
		"null": {web, []string{"{name: r, " + inB + "set: [{path: spec.paused, to: 'null'}]}"}, "spec.paused cannot be set to null"},
		"two spellings of one place": {web, []string{
			"{name: r, " + inB + setImage + "key}]}", "{name: s, " + inB + "set: [{path: 'spec.template.spec.containers[name=app].image', to: value}]}",
		}, "gives another value for spec.template.spec.containers["},
		"a place within another": {web, []string{
			"{name: r, " + inB + "set: [{path: metadata.labels.team, to: key}]}", "{name: s, " + inB + `set: [{path: metadata.labels, to: "{'x': 'y'}"}]}`,
		}, `rule "r" failed on Deployment default/web: rule "s" gives another value for metadata.labels.team`},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t)
			f.propagate(deployment(tc.id, 1))
			f.mayFail = true
			f.setRules(tc.rules...)
			f.patch(tc.id, "metadata: {annotations: {version: two}}")
			f.want("a", tc.id, "metadata.annotations.version", "two")
			f.want("b", tc.id, "metadata.annotations.version", absent)
			if got := f.value(hub, "ResourceBinding "+refOf(tc.id).BindingName(), notSent); !strings.Contains(got, tc.want) {
				t.Errorf("the binding says %q, want %q in it", got, tc.want)
			}
		})
	}
}

func TestOverrides(t *testing.T) {
	const imageOfApp = "/spec/template/spec/containers/0/image"
	outcomes{
		"creating, editing and deleting one reaches its cluster": func(f *fleet) {
			f.propagate(deployment(web, 1))
			f.apply(overridePolicy("o", "a", plaintext(imageOfApp, "v2")))
			f.want("a", web, image, "v2")
			f.want("b", web, image, "v1")
			f.apply(overridePolicy("o", "a", plaintext(imageOfApp, "v3")))
			f.want("a", web, image, "v3")
			f.delete(hub, "OverridePolicy o")
			f.want("a", web, image, "v1")
		},
		"the order is replicas, cluster-wide, namespaced, set": func(f *fleet) {
			f.setRules("{name: r, " + setImage + `"value + '-' + string(object.spec.replicas)"}]}`)
			f.apply(obj("ClusterOverridePolicy z", "spec: {overriders: {"+plaintext(imageOfApp, "wide")+"}}"), overridePolicy("o", "a", plaintext(imageOfApp, "own")))
			f.propagate(deployment(web, 4), even)
			f.want("a", web, image, "own-2")
			f.want("b", web, image, "wide-2")
		},
		"a prune rule still sees the template's replica count": func(f *fleet) {
			f.setRules("{name: r, when: object.spec.replicas == 4, prune: [metadata.labels.x]}")
			f.apply(overridePolicy("o", "a", plaintext(imageOfApp, "v2")))
			f.propagate(deployment(web, 4, "labels: {x: y1}"), even)
			f.want("a", web, "metadata.labels.x", absent)
		},
		"a node port that an override gives is meant": func(f *fleet) {
			f.apply(overridePolicy("o", "a", plaintext("/spec/ports/0/nodePort", "30080")))
			f.propagate(obj("Service s", "spec: {type: NodePort, ports: [{port: 80, protocol: TCP}]}"))
			f.want("a", "Service s", "spec.ports[*].nodePort", "30080")
		},
		"one that fails holds up its copy, and the binding names policy and path": func(f *fleet) {
			f.propagate(deployment(web, 1))
			f.apply(overridePolicy("o", "b", plaintext("/spec/no/such", "1")), deployment(web, 2))
			f.wantIn(web, "a=2 b=1")
			if got := f.value(hub, webBinding, notSent); !strings.Contains(got, "OverridePolicy default/o") || !strings.Contains(got, "/spec/no/such") {
				f.t.Fatalf("the binding says %q", got)
			}
		},
		"a tenant's reaches nothing outside its namespace": func(f *fleet) {
			f.apply(overridePolicy("tenant/o", "a", "labelsOverrider: [{operator: add, value: {by: tenant}}]"))
			f.apply(clusterPolicy("p", "resourceSelectors: [{apiVersion: v1, kind: ConfigMap}, {apiVersion: v1, kind: Namespace}]"),
				obj(settings), obj("ConfigMap tenant/own"), obj("Namespace tenant"))
			f.want("a", "ConfigMap tenant/own", "metadata.labels.by", "tenant")
			f.want("a", settings, "metadata.labels.by", absent)
			f.want("a", "Namespace tenant", "metadata.labels.by", absent)
		},
		"frozen Works get none": func(f *fleet) {
			f.propagate(deployment(web, 1))
			f.delete(hub, "ClusterPropagationPolicy all")
			f.apply(overridePolicy("o", "a", plaintext(imageOfApp, "v2")))
			f.want("a", web, image, "v1")
		},
		"dependentOverrides sends nothing until they exist": func(f *fleet) {
			f.apply(policy("p", selecting(web), to("a"), "dependentOverrides: [o]"), deployment(web, 1))
			f.wantIn(web, "")
			f.apply(overridePolicy("o", "a", plaintext(imageOfApp, "v2")))
			f.want("a", web, image, "v2")
			f.delete(hub, "OverridePolicy o")
			f.want("a", web, image, "v2")
		},
	}.run(t)
}

func TestSlipsStripNoOverride(t *testing.T) {
	overridden := func(f *fleet, spec ...string) {
		f.apply(overridePolicy("o", "a", plaintext("/spec/paused", "true")))
		f.apply(policy("p", append(spec, selecting(web))...), deployment(web, 1))
		f.want("a", web, "spec.paused", "true")
	}
	outcomes{
		"a dependent override is deleted while a change of the policy waits": func(f *fleet) {
			overridden(f, "dependentOverrides: [o]")
			f.patch("PropagationPolicy p", "spec: {activationPreference: Lazy, "+to("a")+"}")
			f.delete(hub, "OverridePolicy o")
			f.want("a", web, "spec.paused", "true")
		},
		"a selector names another namespace": func(f *fleet) {
			overridden(f)
			f.patch("OverridePolicy o", "spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, namespace: other}]}")
			f.want("a", web, "spec.paused", "true")
		},
		"a custom kind's metadata gets a value of the wrong type": func(f *fleet) {
			f.propagate(obj("Widget w"))
			f.apply(overridePolicy("o", "a", plaintext("/metadata/finalizers", "text")))
			f.want(hub, "ResourceBinding w-widget", "status.conditions[type=FullyApplied].reason", "OverrideFailed")
		},
	}.run(t)
}
