package lint_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/go-cmp/cmp"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/expr"
	"tenure.dev/tenure/engine/lint"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/source"
)

const (
	header     = "apiVersion: tenure.dev/v1alpha1\nkind: RuleSet\nrules:\n"
	deployment = "match: {apiGroups: [apps], kinds: [Deployment]}\n"
	service    = "match: {apiGroups: [''], kinds: [Service]}\n"
	widget     = "match: {apiGroups: [example.com], kinds: [Widget]}\n"
)

const widgetCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                size: {type: integer}
                port: {x-kubernetes-int-or-string: true}
                values: {type: object, x-kubernetes-preserve-unknown-fields: true}
    - name: v2
      served: true
      schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {scale: {type: integer}}}}}}
    - name: v0
      served: false
      schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {retired: {type: integer}}}}}}
`

func check(t *testing.T, files []source.File, crds ...source.File) []lint.Finding {
	t.Helper()
	e, err := engine.Compile(files...)
	if err != nil {
		t.Fatal(err)
	}
	linter, err := lint.New(crds...)
	if err != nil {
		t.Fatal(err)
	}
	return linter.Check(e)
}

func ruleFile(body string) []source.File {
	return []source.File{{Name: "r.yaml", Data: []byte(header + "  - name: r\n    " + strings.ReplaceAll(body, "\n", "\n    "))}}
}

// when returns the body of a decision.
func when(action, condition string) string {
	return fmt.Sprintf("when: %q\n%s: deny", condition, action)
}

// A test is a rule's body, and its one finding as "severity: part of the message", or "" for none.
type test struct{ rule, want string }

// aboutOptionalFields is for the tests of other findings, whose rules are shorter without guards.
func aboutOptionalFields(f lint.Finding) bool {
	return strings.Contains(f.Message, "test for it with has()")
}

func run(t *testing.T, tests []test, ignored ...func(lint.Finding) bool) {
	for _, tt := range tests {
		t.Run(tt.rule, func(t *testing.T) {
			got := check(t, ruleFile(tt.rule), source.File{Name: "crd.yaml", Data: []byte(widgetCRD)})
			for _, ignore := range ignored {
				got = slices.DeleteFunc(got, ignore)
			}
			severity, part, _ := strings.Cut(tt.want, ": ")
			switch {
			case tt.want == "" && len(got) == 0:
			case tt.want != "" && len(got) == 1 && string(got[0].Severity) == severity && strings.Contains(got[0].Message, part):
			default:
				t.Errorf("got %q, want %q", got, tt.want)
			}
		})
	}
}

func TestFields(t *testing.T) {
	const containers = "object.spec.template.spec.containers"
	run(t, []test{
		{when("claim", "policy.spec.priorty > 1"), `error: policy.spec has no field "priorty"; did you mean "priority"?`},
		{when("claim", "policy.id != '' && policy.specificity > 1"), ""},
		{when("preempt", "holder.specifcity > 1"), `error: did you mean "specificity"?`},
		{when("place", "cluster.spec.?regoin.orValue('') == 'eu'"), `error: did you mean "region"?`},
		{when("place", "cluster['spec']['regoin'] == 'eu'"), `error: did you mean "region"?`},
		{when("place", "cluster.spec[?'regoin'].hasValue()"), `error: did you mean "region"?`},
		{when("place", "has(cluster.?spec.orValue({}).regoin)"), `error: did you mean "region"?`},
		{when("place", "cluster.spec.taints.exists_one(t, t.key in ['a', 'b'])"), ""},
		{when("place", "has(cluster.spec.regoin)"), `error: did you mean "region"?`},
		{when("place", "'regoin' in cluster.spec"), `error: did you mean "region"?`},
		{when("place", "'eu-1' in cluster.spec.zones"), ""},
		{when("place", "cluster.spec.taints.exists(t, t.kye == 'x')"), `error: t has no field "kye"`},
		{when("place", "cluster.spec.taints.exists(i, t, t.kye == 'x')"), `error: t has no field "kye"`},
		{when("place", "cluster.spec.?taints.orValue([]).exists(t, t.kye == 'x')"), `error: t has no field "kye"`},
		{when("place", "cluster.spec.taints.exists(cluster, cluster.key == 'x')"), ""},
		{when("place", "cluster.spec.taints[0].kye == 'x'"), `error: cluster.spec.taints[0] has no field "kye"`},
		{when("place", "cluster.spec.taints.key == 'x'"), "error: cluster.spec.taints is a list"},
		{when("place", "cluster.spec[0] == 'x'"), "error: cluster.spec is a map, not a list"},
		{when("place", "cluster.spec.region.all(r, r == 'x')"), "error: cluster.spec.region is text, not a list or a map"},
		{when("place", "cluster.?spec.optMap(s, s.regoin).hasValue()"), `error: did you mean "region"?`},
		{when("place", "cluster.?spec.?region.optMap(r, r == 'eu').orValue(false)"), ""},
		{when("place", "cluster.?spec.optFlatMap(s, s.?region).orValue('') == 'eu'"), ""},
		{when("place", "cluster.status.resourceSummary.allocatable.cpu == '4'"), ""},
		{when("place", "cluster.metadata.labels.exists(k, k == 'x' && cluster.metadata.labels[k] == 'y')"), ""},
		{when("place", "cluster.metadata.labels.transformList(k, v, v).exists(v, v == 'x')"), ""},
		{when("place", "cluster.metadata.labels.transformMap(k, v, {'a': v}).exists(k, v, v.a == 'x')"), ""},
		{when("place", "cluster.spec.taints.sortBy(t, t.key)[0].key == 'x'"), ""},
		{when("place", "{'a': cluster.spec.regoin}.a == 'x'"), `error: did you mean "region"?`},
		{when("claim", "object.metadata.lables.size() > 0"), `error: did you mean "labels"?`},
		{when("claim", "object.spec.whatever.deep == 1"), ""},
		{deployment + when("claim", "object.spec.replcas > 1"), `error: did you mean "replicas"?`},
		{deployment + when("claim", containers+".filter(c, c.name == 'a').all(c, c.imgae == 'b')"), `error: did you mean "image"?`},
		{deployment + when("claim", containers+".map(c, c.resources).all(r, has(r.limist))"), `error: did you mean "limits"?`},
		{deployment + when("claim", "("+containers+" + object.spec.template.spec.volumes).all(c, has(c.secret) || has(c.image))"), ""},
		{deployment + when("claim", "object.status.readyReplicas > 0"), ""},
		{deployment + "when: observed.spec.replcas > 1\nretain: [spec.replicas]", `error: observed.spec has no field "replcas"`},
		{service + "prune: [{path: 'spec.ports[*]', where: value.nodeport > 1}]", `error: where: value has no field "nodeport"; did you mean "nodePort"?`},
		{"match: {apiGroups: [apps], kinds: [Deployment, StatefulSet]}\n" + when("claim", "has(object.spec.serviceName)"), ""},
		{"match: {apiGroups: [apps]}\n" + when("claim", "has(object.spec.replcas)"), `error: did you mean "replicas"?`},
		{"match: {kinds: [HorizontalPodAutoscaler]}\n" + when("claim", "has(object.spec.metrics) || has(object.spec.targetCPUUtilizationPercentage)"), ""},
		{"disabled: true\n" + when("claim", "policy.spec.priorty > 1"), ""},
	}, aboutOptionalFields)
}

func TestWhatViewsLack(t *testing.T) {
	run(t, []test{
		{when("claim", "object.metadata.generation > 1"), "error: object.metadata.generation is never set"},
		{when("claim", "has(policy.metadata.managedFields)"), "error: is never set"},
		{when("claim", "object.metadata.uid != '' && object.metadata.namespace == ''"), ""},
		{when("claim", "'propagationpolicy.karmada.io/permanent-id' in object.metadata.labels"), "error: this action does not see claim marks"},
		{when("delete", "has(object.status)"), "error: object is what is sent to the member"},
		{"when: has(object.metadata.uid)\nretain: [spec.x]", "error: object.metadata.uid is never set"},
		{"when: has(observed.metadata.uid) && has(observed.status)\nretain: [spec.x]", ""},
		{"when: has(object.status)\nprune: [spec.x]", ""},
	})
}

func TestTypes(t *testing.T) {
	run(t, []test{
		{when("claim", "policy.spec.priority"), "error: when: policy.spec.priority is a number, not a bool"},
		{when("claim", "policy.spec.?preemption.orValue('')"), "error: is text, not a bool"},
		{when("claim", "policy.spec.propagateDeps"), ""},
		{when("claim", "object.spec.enabled"), ""},
		{when("place", "ready && !cluster.spec.region"), "error: is text, not a bool"},
		{when("claim", "policy.spec.priority == '1'"), "error: is a number, so it never equals text"},
		{when("claim", "policy.spec.priority > '1'"), "error: is a number, so it cannot be compared with text"},
		{when("claim", "policy.spec.priority >= 1.5 && object.metadata.name < 'm'"), ""},
		{when("place", "cluster.metadata.labels[?'a'] == 'x'"), "error: is an optional and never equals text; add .orValue"},
		{when("place", "'x' != cluster.spec[?'region']"), "error: cluster.spec.region is read with ?"},
		{when("place", "cluster.metadata.labels[?'a'] in ['x']"), "error: is an optional and never equals text"},
		{when("place", "cluster.metadata.labels[?'a'] == optional.of('x')"), ""},
		{when("place", "cluster.metadata.labels[?'a'] == object.metadata.labels[?'a']"), ""},
		{when("place", "cluster.metadata.labels[?'a'] in [object.metadata.labels[?'a'], object.metadata.labels[?'b']]"), ""},
		{when("place", "cluster.metadata.labels[?'a'] in cluster.spec.taints.map(t, t.?value)"), ""},
		{when("place", "'x' in cluster.spec.taints"), "error: an item of cluster.spec.taints is a map, so it never equals text"},
		{when("place", "'x' in cluster.spec.zones && 'x' in cluster.?spec.?zones.orValue([])"), ""},
		{when("claim", "true != object.metadata.name"), "error: is text, so it never equals a bool"},
		{when("claim", "policy.spec.priority == 1.0 && object.metadata.creationTimestamp != ''"), ""},
		{service + when("claim", "object.spec.ports.exists(p, p.targetPort == 80 || 'http' == p.targetPort)"), ""},
	}, aboutOptionalFields)
}

// canFail evaluates an evict condition for an object that nobody holds, on a cluster without the label a.
func canFail(t *testing.T, condition string) bool {
	t.Helper()
	compiled, err := expr.Scope{Variables: rules.Evict.Definition().Variables}.Compile(condition, expr.Condition, func(_ int, message string) error { return errors.New(message) })
	if err != nil {
		t.Fatal(err)
	}
	labelled := func(key string) map[string]any {
		return map[string]any{"metadata": map[string]any{"labels": map[string]any{key: "x"}, "annotations": map[string]any{}}}
	}
	return slices.ContainsFunc([]bool{false, true}, func(ready bool) bool {
		variables, _ := cel.NewActivation(map[string]any{
			"object": labelled("a"), "cluster": labelled("b"), "policy": types.NullValue,
			"ready": ready, "selected": true, "placementChanged": false,
		})
		_, err := compiled.True(variables)
		return err != nil
	})
}

func TestGuards(t *testing.T) {
	const l = "cluster.metadata.labels"
	const unguarded = `warning: this fails where cluster.metadata.labels lacks "a"`
	const null = "warning: where policy is null"
	var tests []test
	for condition, want := range map[string]string{
		"L.a == 'x'": unguarded,
		"L[?'a'].orValue('') in ['', 'y'] && L.a == 'x'":  unguarded,
		"L[?'a'].orValue('') in ['x', 'y'] && L.a == 'x'": "",
		"L['a'] == 'x'":                                        unguarded,
		"'b' in L && L.a == 'x'":                               unguarded,
		"'a' in object.metadata.labels && L.a == 'x'":          unguarded,
		"'a' in L || L.a == 'x'":                               unguarded,
		"!('a' in L) && L.a == 'x'":                            unguarded,
		"('a' in L || ready) && L.a == 'x'":                    unguarded,
		"'a' in L ? true : L.a == 'x'":                         unguarded,
		"L[?'a'].orValue('') != 'y' && L.a == 'x'":             unguarded,
		"L[?'a'].orValue('') == '' && L.a == 'x'":              unguarded,
		"['x'].exists(v, L.a == v)":                            unguarded,
		"L.?a.value() == 'x'":                                  "warning: value() fails where",
		"'a' in L && L['a'] == 'x'":                            "",
		"L['a'] == 'x' && 'a' in L":                            "",
		"has(L.a) && ready && selected && L['a'] == 'x'":       "",
		"!has(L.a) || L.a == 'x'":                              "",
		"has(L.a) == false || L.a == 'x'":                      "",
		"!(!has(L.a) || !ready) && L.a == 'x'":                 "",
		"(has(L.a) && ready || 'a' in L) && L.a == 'x'":        "",
		"'a' in L ? L.a == 'x' : false":                        "",
		"!('a' in L) ? false : L.a == 'x'":                     "",
		"(ready ? 'a' in L : false) && L.a == 'x'":             "",
		"'a' in L && ['x'].exists(v, L.a == v)":                "",
		"L[?'a'].orValue('') == 'x'":                           "",
		"L[?'a'] == optional.of('x') && L.a != ''":             "",
		"L[?'a'] != optional.none() && L.a != ''":              "",
		"L.?a.hasValue() && L.?a.value() == 'x'":               "",
		"L[?'a'].orValue('') != '' && L.a == 'x'":              "",
		"L[?'a'].orValue('').startsWith('x') && L.a != 'xy'":   "",
		"cluster.metadata.?labels.a.orValue('') == 'x'":        "",
		"'a' in L && L.a.b == 'x'":                             "error: cluster.metadata.labels.a is text",
		"cluster.metadata.annotations['example.com/a'] == 'x'": `warning: annotations lacks "example.com/a"`,

		"policy.spec.priority > 1":                     null,
		"policy == null && policy.spec.priority > 1":   null,
		"has(policy.spec.priority)":                    null,
		"policy != null && policy.spec.priority > 1":   "",
		"null == policy || policy.spec.priority > 1":   "",
		"placementChanged && policy.spec.priority > 1": "",
		"policy.?spec.priority.orValue(0) > 1":         "",
		"has(policy.spec) && policy.id != ''":          "",
	} {
		condition = strings.ReplaceAll(condition, "L", l)
		tests = append(tests, test{when("evict", condition), want})
		if !strings.HasPrefix(want, "error") && canFail(t, condition) != (want != "") {
			t.Errorf("%s: CEL disagrees with the expected finding %q", condition, want)
		}
	}
	const where = "prune: [{path: spec.x, where: value == " + l + ".a}]"
	run(t, append(tests, []test{
		{where, unguarded},
		{"when: has(" + l + ".a)\n" + where, ""},
		{"when: has(" + l + ".a) || true\n" + where, unguarded},
		{"prune: [{path: metadata.labels.a, where: object.metadata.labels.a == 'x'}]", ""},
		{"retain: [{path: metadata.labels.a, where: observed.metadata.labels.a == 'x'}]", ""},
		{"retain: [{path: metadata.labels.a, where: object.metadata.labels.a == 'x'}]", "warning: object.metadata.labels lacks"},
		{when("claim", "object.spec.template.metadata.labels.a == 'x'"), "warning: object.spec.template.metadata.labels lacks"},
		{when("place", "policy.spec.priority > 1"), ""},
		{"cleanup: [{path: 'metadata.labels[*]', where: key == policy.id}]", null},
		{"when: policy != null\ncleanup: [{path: 'metadata.labels[*]', where: key == policy.id}]", ""},
	}...))
}

func TestPaths(t *testing.T) {
	const containers = "spec.template.spec.containers"
	path := func(action, path string) string { return fmt.Sprintf("%s: [%q]", action, path) }
	run(t, []test{
		{deployment + path("retain", "spec.replcas"), `error: retain spec.replcas: spec has no field "replcas"; did you mean "replicas"?`},
		{deployment + path("prune", "sepc.replicas"), `error: the object has no field "sepc"`},
		{path("prune", "metadata.anotations.x"), `error: did you mean "annotations"?`},
		{path("prune", "spec.whatever[a=b].c[*]"), ""},
		{path("prune", "status.conditions"), "error: status is never sent"},
		{deployment + "replicas: {path: status.replicas}", "error: status is never sent"},
		{path("retain", "metadata.uid"), "error: metadata.uid is never sent"},
		{path("retain", `metadata.labels["karmada.io/managed"]`), "error: no rule can edit a copy's ownership marks"},
		{path("prune", `metadata.annotations["work.karmada.io/name"]`), "error: no rule can edit a copy's ownership marks"},
		{path("cleanup", "metadata.labels[name=a]"), "error: metadata.labels is a map, not a list"},
		{deployment + path("prune", containers+".image"), "error: as in " + containers + "[name=*]"},
		{deployment + path("prune", containers+"[nam=a].image"), `error: did you mean "name"?`},
		{deployment + path("prune", containers+"[env=a]"), "error: cannot be the key"},
		{deployment + path("prune", containers+"[*].resources.limits.cpu"), ""},
		{deployment + path("prune", "spec.replicas[*]"), "error: has no keys or items"},
		{deployment + path("prune", "spec.replicas.count"), "error: spec.replicas is a number"},
		{deployment + path("retain", "spec[*].matchLabels"), ""},
		{deployment + path("retain", containers+"[*].image"), "error: pair them by key, as in " + containers + "[name=*]"},
		{deployment + path("retain", containers+"[*]"), ""},
		{deployment + path("retain", "spec.template.spec.tolerations[*].value"), "error: retain the whole list"},
		{service + path("retain", "spec.ports[*].nodePort"), "error: as in spec.ports[port=*]"},
		{service + "retain: [{path: 'spec.ports[*]', where: value.port == 80}]", "warning: only some of the items"},
		{deployment + "replicas: {path: spec.replica}", `error: did you mean "replicas"?`},
		{deployment + "replicas: {path: spec.paused}", "error: this is a bool, not a number"},
		{deployment + "replicas: {count: 'object.spec.?replcas.orValue(1)'}", `error: did you mean "replicas"?`},
		{deployment + "replicas: {count: 'object.spec.?replicas.orValue(1) + 1'}", ""},
		{deployment + "replicas: {path: spec.replicas, podSpec: spec.template}", `error: did you mean "spec.template.spec"?`},
		{"match: {kinds: [CustomResourceDefinition]}\n" + path("retain", "spec.convresion"), `error: did you mean "conversion"?`},
		{widget + path("retain", "spec.sise"), `error: did you mean "size"?`},
		{widget + "retain: [spec.size, spec.scale, spec.port, spec.values.a.b, metadata.labels.a]", ""},
		{widget + path("retain", "spec.retired"), `error: has no field "retired"`},
		{widget + path("retain", "metadata.lables"), `error: did you mean "labels"?`},
	})
}

func TestMatch(t *testing.T) {
	match := func(text string) string { return "match: {" + text + "}\nprune: [spec.replicas]" }
	run(t, []test{
		{match("apiGroups: [apps], kinds: [Deploymnet]"), `error: did you mean "Deployment"?`},
		{match("apiGroups: [apps], kinds: [Rollout]"), `error: there is no kind "Rollout"`},
		{match("apiGroups: [''], kinds: [Deployment]"), `error: Deployment is in ["apps"]`},
		{match("apiGroups: [extensions], kinds: [Deployment]"), `error: Deployment is in ["apps"]`},
		{match("apiGroups: [app]"), `error: there is no group "app"; did you mean "apps"?`},
		{match("apiGroups: [core], kinds: [Service]"), `error: the core group is ""`},
		{match("apiGroups: [policy.karmada.io]"), "error: never propagate"},
		{match("kinds: [deployments]"), `error: did you mean "Deployment"?`},
		{match("kinds: [Route]"), `warning: no schema covers the kind "Route"`},
		{match("apiGroups: [serving.knative.dev], kinds: [Service]"), `warning: no schema covers the group "serving.knative.dev"`},
		{match("apiGroups: [networking.k8s.oi]"), `warning: did you mean "networking.k8s.io"?`},
		{match("apiGroups: [example.com], kinds: [Widgte]"), `warning: did you mean "Widget"?`},
		{match("apiGroups: [example.com], kinds: [Sprocket]"), `warning: no schema covers the kind "Sprocket"`},
		{match("apiGroups: [example.com]"), ""},
		{match("apiGroups: ['', apps], kinds: [Service, Deployment]"), ""},
		{match("kinds: [APIService]"), ""},
	})
}

func TestAResourcesNameIsCaughtWithoutASchema(t *testing.T) {
	findings := check(t, ruleFile("match: {apiGroups: [example.org], kinds: [routes]}\nclaim: deny"))
	if got := fmt.Sprint(findings); !strings.Contains(got, `"routes" looks like the name of a resource`) {
		t.Errorf("got %s", got)
	}
}

func TestFindingsNameTheirLines(t *testing.T) {
	got := check(t, []source.File{{Name: "r.yaml", Data: []byte(header + `  - name: policy-order
    rank:
      - policy.spec.placement
      - |
        policy.specificity +
        policy.spec.priorty
`)}})
	want := []lint.Finding{
		{Severity: lint.Error, Position: source.Position{File: "r.yaml", Line: 6}, Rule: "policy-order", Message: "rank: policy.spec.placement is a map, not a bool or a number or text"},
		{Severity: lint.Error, Position: source.Position{File: "r.yaml", Line: 9}, Rule: "policy-order", Message: `rank: policy.spec has no field "priorty"; did you mean "priority"?`},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestBadCRDs(t *testing.T) {
	for text, want := range map[string]string{
		"kind: ConfigMap": "crd.yaml: no CustomResourceDefinition is among",
		strings.Replace(widgetCRD, "k8s.io/v1", "k8s.io/v1beta1", 1):  "crd.yaml:2: not a valid CustomResourceDefinition: apiVersion must be",
		strings.Replace(widgetCRD, "group: example.com", "", 1):       "it needs spec.group",
		strings.Replace(widgetCRD, "served: true", "served: much", 1): "crd.yaml:2: not a valid",
		strings.Replace(widgetCRD, "type: integer", "type: int", 1):   "crd.yaml:2: not a valid",
	} {
		if _, err := lint.New(source.File{Name: "crd.yaml", Data: []byte(text)}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
