package lint_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/cel-go/cel"

	"tenure.dev/tenure/engine/expr"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/lint"
	"tenure.dev/tenure/engine/manifest"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/source"
)

const sparseClusters = `
{apiVersion: cluster.karmada.io/v1alpha1, kind: ClusterList, items: [
  {metadata: {name: bare}},
  {metadata: {name: tainted}, spec: {taints: [{key: a, effect: NoSchedule}], secretRef: {}}, status: {resourceSummary: {}}},
  {metadata: {name: ready}, spec: {region: eu, zones: [a]}, status: {conditions: [{type: Ready, status: "True"}]}},
  {metadata: {name: small}, spec: {taints: [{key: a, value: b, effect: NoSchedule}]}, status: {resourceSummary: {allocatable: {pods: 1}}}},
]}`

// failsOnSomeCluster evaluates a place condition on Clusters that lack one thing or another.
func failsOnSomeCluster(t *testing.T, condition string) (fails bool) {
	t.Helper()
	compiled, err := expr.Scope{Variables: rules.Place.Definition().Variables}.Compile(condition, expr.Condition, func(_ int, message string) error { return errors.New(message) })
	objects, readErr := new(manifest.Reader).Read(source.File{Name: "clusters.yaml", Data: []byte(sparseClusters)})
	if err = errors.Join(err, readErr); err != nil {
		t.Fatal(err)
	}
	for _, object := range objects {
		typed, err := karmada.Decode(object.Unstructured)
		if err != nil {
			t.Fatal(err)
		}
		cluster := model.NewCluster(typed.(*clusterapi.Cluster))
		variables, _ := cel.NewActivation(map[string]any{
			"cluster": model.ClusterView(cluster), "ready": cluster.Ready(), "tolerated": cluster.Object().Spec.Taints == nil,
		})
		_, err = compiled.True(variables)
		fails = fails || err != nil
	}
	return fails
}

func TestOptionalFieldsOfAClusterAsCELFindsThem(t *testing.T) {
	short := strings.NewReplacer("$S", "cluster.spec", "$T", "cluster.spec.?taints.orValue([])", "$R", "cluster.status.resourceSummary")
	var tests []test
	for condition, lacks := range map[string]string{
		"!ready && $S.taints.exists(t, t.key == 'a')":                         `cluster.spec lacks "taints"; test for it with has(), or write cluster.spec.?taints.orValue([])`,
		"$S['region'] == 'eu'":                                                `"region"`,
		"'a' in $S.zones":                                                     `"zones"`,
		"has($S.zones) || 'a' in $S.zones":                                    `"zones"`,
		"has($S.region) && $S.taints.size() > 0":                              `"taints"`,
		"$R.allocatable.cpu == '4'":                                           `cluster lacks "status"`,
		"has($R) && $R.?allocatable.hasValue()":                               `cluster lacks "status"`,
		"has($S.secretRef.name) && $S.secretRef.name == 'a'":                  `"secretRef"`,
		"cluster.?status.?resourceSummary.hasValue() && has($R.allocated.a)":  `"allocated"`,
		"$R.?allocatable.hasValue()":                                          `cluster lacks "status"`,
		"$T.exists(t, t.value == 'b')":                                        `t lacks "value"`,
		"$T.exists(i, t, t.value == 'b')":                                     `t lacks "value"`,
		"$T.filter(t, t.key == 'a').exists(u, u.value == 'b')":                `u lacks "value"`,
		"$S.?secretRef.optMap(s, s.name).hasValue()":                          `cluster.spec.secretRef lacks "name"`,
		"$S.?region.value() == 'eu'":                                          "value() fails where cluster.spec.region is absent",
		"$T.size() == 0 && $S.taints[0].key == 'a'":                           `"taints"`,
		"cluster.?status.?resourceSummary.?allocatable.orValue({}).cpu == ''": `allocatable lacks "cpu"`,

		"cluster.metadata.name != cluster.metadata.namespace && has($S.region)": "",
		"has($S.taints) && $S.taints.exists(t, t.key + t.effect == 'a')":        "",
		"$S.taints.size() > 0 && has($S.taints)":                                "",
		"'zones' in $S && 'a' in $S.zones":                                      "",
		"!has($S.region) || $S.region == 'eu'":                                  "",
		"has($S.region) ? $S.region == 'eu' : false":                            "",
		"has(cluster.status) && has($R) && $R.?allocatable.hasValue()":          "",
		"cluster.?status.resourceSummary.allocatable.cpu.orValue('') == '4'":    "",
		"$T.exists(t, has(t.value) && t.value == 'b')":                          "",
		"$T.filter(t, has(t.value)).exists(u, u.value == 'b')":                  "",
		"$T.filter(t, has(t.value)).filter(t, ready).all(t, t.value == 'b')":    "",
		"$T.map(t, has(t.value), t.value) == ['b']":                             "",
		"$T.all(t, has(t.value)) && $T.exists(t, t.value == 'b')":               "",
		"$T.size() > 0 && $S.taints[0].key == 'a'":                              "",
		"size($T) == 0 || $S.taints[0].key == 'a'":                              "",
		"$T != [] && $S.taints[0].key == 'a'":                                   "",
		"$T.exists(t, t.key == 'a') && $S.taints.size() == 1":                   "",
		"$S.?region.optMap(r, r == 'eu').orValue(false)":                        "",
		"!tolerated && $S.taints.exists(t, t.key == 'a')":                       "",
		"ready && cluster.status.conditions.exists(c, c.type == 'Ready')":       "",
	} {
		condition = short.Replace(condition)
		if failsOnSomeCluster(t, condition) != (lacks != "") {
			t.Errorf("%s: CEL disagrees with the expected finding %q", condition, lacks)
		}
		if lacks != "" {
			lacks = "warning: " + lacks
		}
		tests = append(tests, test{when("place", condition), lacks})
	}
	run(t, tests)
}

func TestOptionalFieldsOfOtherVariables(t *testing.T) {
	const replicas = "set: [{path: spec.minReadySeconds, to: object.spec.replicas}]"
	run(t, []test{
		{when("claim", "policy.spec.propagateDeps"), `warning: policy.spec lacks "propagateDeps"`},
		{when("preempt", "holder.spec.placement.clusterAffinity.clusterNames == []"), `warning: lacks "clusterAffinity"`},
		{when("claim", "policy.spec.resourceSelectors.exists(s, s.name == 'a')"), `warning: s lacks "name"`},
		{when("preempt", "policy.spec.priority > holder.spec.priority && policy.spec.preemption + holder.spec.conflictResolution == policy.id"), ""},
		{when("claim", "policy.spec.resourceSelectors.exists(s, s.kind == object.kind) && policy.metadata.creationTimestamp != ''"), ""},
		{when("claim", "object.metadata.ownerReferences.size() > 0"), `warning: object.metadata lacks "ownerReferences"`},
		{when("claim", "object.spec.unknown.deep == 1"), ""},

		{when("purge", "copies.all(c, c.cluster.spec.region == 'eu')"), `warning: c.cluster.spec lacks "region"`},
		{when("purge", "copies.all(c, c.healthy && c.desired == c.replicas && c.cluster.metadata.name != '' && c.status != {})"), ""},
		// Even what a status requires is absent until the copy reports.
		{"match: {kinds: [DaemonSet]}\nstatus: [{path: status.numberReady, to: 'copies.map(c, c.status.numberReady).sum()'}]", `warning: c.status lacks "numberReady"`},
		{"match: {kinds: [DaemonSet]}\n" + when("recreate", "lastStatus.numberReady == 0"), `warning: lastStatus lacks "numberReady"`},
		{"match: {kinds: [Job]}\n" + when("recreate", "lastStatus.?succeedd.hasValue()"), `error: did you mean "succeeded"`},
		{"match: {kinds: [Job]}\n" + when("recreate", "lastStatus.?succeeded.orValue(0) > 0"), ""},
		{"match: {kinds: [DaemonSet]}\n" + when("healthy", "observed.status.numberReady == 0"), ""},
		{deployment + when("healthy", "observed.status.readyReplicas == 0"), `warning: observed.status lacks "readyReplicas"`},
		{deployment + when("delete", "object.spec.template.spec.containers.exists(c, c.name == 'a')"), ""},
		{"match: {kinds: [ConfigMap]}\n" + when("claim", "has(object.data) && object.data['a.b'] == ''"), `warning: write [?"a.b"].orValue("")`},

		{deployment + replicas, `warning: to: this fails where object.spec lacks "replicas"`},
		{deployment + "when: has(object.spec.replicas)\n" + replicas, ""},
		{deployment + "set: [{path: spec.minReadySeconds, where: has(object.spec.replicas), to: object.spec.replicas}]", ""},
		{service + "set: [{path: 'spec.ports[*].name', to: 'string(object.spec.ports.size())'}]", ""},
		{service + "prune: [{path: 'spec.ports[*]', where: value.nodePort > 1}]", `warning: where: this fails where value lacks "nodePort"`},
		{service + "prune: [{path: 'spec.ports[name=*]', where: value.name + value.protocol == string(value.port)}]", ""},
		{service + "retain: [{path: spec.clusterIP, where: observed.spec.clusterIP != object.spec.clusterIP}]", `warning: object.spec lacks "clusterIP"`},
		{service + "depends: [{apiVersion: v1, kind: Secret, path: metadata.name, name: object.spec.externalName}]", `warning: name: this fails where object.spec lacks`},

		{widget + when("claim", "has(object.spec) && object.spec.size > 1"), `warning: object.spec lacks "size"`},
		{widget + when("claim", "object.?spec.?values.hasValue() && object.spec.values.free == 1"), ""},
	})
}

func TestWhatACRDRequiresOrDefaultsNeedsNoGuard(t *testing.T) {
	crd := strings.NewReplacer(
		"          type: object\n          properties:\n            spec:\n", "          type: object\n          required: [spec]\n          properties:\n            spec:\n              required: [port]\n",
		"size: {type: integer}", "size: {type: integer, default: 0}",
	).Replace(widgetCRD)
	got := check(t, ruleFile(widget+when("claim", "object.spec.size == object.spec.port")), source.File{Name: "crd.yaml", Data: []byte(crd)})
	if len(got) > 0 {
		t.Errorf("got %q", got)
	}
}

func TestEveryActionIsCheckedForOptionalFields(t *testing.T) {
	const read = "object.metadata.finalizers == []"
	bodies := map[rules.Shape]string{
		rules.ShapeDecision: "deny", rules.ShapeKeys: "['" + read + "']", rules.ShapePaths: "[spec.a]", rules.ShapeMarks: "[metadata.labels.a]",
		rules.ShapeReplicas: "{path: spec.a}", rules.ShapeValues: "[{path: spec.a, to: '1'}]", rules.ShapeStatus: "[{path: status.a, to: '1'}]",
		rules.ShapeReferences: "[{apiVersion: v1, kind: Secret, path: spec.a}]",
		rules.ShapeNames:      "[\"'a'\"]",
		rules.ShapePods:       "[{path: spec.a}]",
	}
	for _, action := range rules.Actions() {
		if !slices.Contains(action.Variables(), "object") {
			continue
		}
		shape, start := action.Definition().Shape, "name: r, when: '"+read+"'"
		if shape == rules.ShapeKeys {
			start = map[rules.Action]string{rules.Rank: "name: policy-order", rules.Prefer: "name: r"}[action]
		}
		got := check(t, []source.File{{Name: "r.yaml", Data: []byte(header + "  - {" + start + ", " + string(action) + ": " + bodies[shape] + "}")}})
		if len(got) != 1 || got[0].Severity != lint.Warning || !strings.Contains(got[0].Message, `lacks "finalizers"`) {
			t.Errorf("%s: got %q", action, got)
		}
	}
}
