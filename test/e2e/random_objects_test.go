package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
)

// dice makes random objects. Names and numbers come from small pools, so that what two writers make collides.
type dice struct{ *rand.Rand }

func (d dice) oneOf(choices ...string) string { return choices[d.IntN(len(choices))] }

// maybe returns a field of a YAML flow mapping, or half of the time nothing.
func (d dice) maybe(format string, values ...any) string {
	return d.oneOf("", fmt.Sprintf(format, values...)+", ")
}

// list returns one to three items, which are told their number.
func (d dice) list(item func(i int) string) string {
	var items []string
	for _, i := range d.Perm(3)[:1+d.IntN(3)] {
		items = append(items, item(i))
	}
	return "[" + strings.Join(items, ", ") + "]"
}

func (d dice) word() string { return d.oneOf("a", "b", "c") }

func (d dice) port() int { return 80 + d.IntN(4) }

func (d dice) keys(value func() string) string {
	return "{" + strings.Trim(d.list(func(i int) string { return fmt.Sprintf("k%d: %s", i, value()) }), "[]") + "}"
}

func (d dice) probe() string {
	return d.oneOf(fmt.Sprintf("{httpGet: {port: %d}}", d.port()), fmt.Sprintf("{tcpSocket: {port: %d}}", d.port()), "{exec: {command: ["+d.word()+"]}}")
}

func (d dice) container(i int) string {
	variable := func(i int) string { // One in six repeats a name.
		return fmt.Sprintf("{name: V%d, %s}", i*min(1, d.IntN(6)), d.oneOf("value: "+d.word(), "valueFrom: {configMapKeyRef: {name: c, key: "+d.word()+"}}"))
	}
	return fmt.Sprintf("{name: c%d, ", i) +
		d.maybe("args: %s", d.list(func(int) string { return d.word() })) +
		d.maybe("env: %s", d.list(variable)) +
		d.maybe("ports: %s", d.list(func(j int) string { return fmt.Sprintf("{name: p%d%d, containerPort: %d}", i, j, d.port()) })) +
		d.maybe("livenessProbe: %s", d.probe()) +
		d.maybe("resources: %s", d.oneOf(`{requests: {cpu: "0.5"}}`, "{requests: {cpu: 2}}", "{limits: {cpu: 1}}")) +
		d.maybe("volumeMounts: [{name: v0, mountPath: /%s}]", d.word()) +
		"image: 'app:" + d.word() + "'}"
}

func (d dice) podSpec(more string) string {
	volume := func(i int) string {
		return fmt.Sprintf("{name: v%d, %s}", i, d.oneOf("emptyDir: {}", "configMap: {name: "+d.word()+"}", "secret: {secretName: "+d.word()+"}"))
	}
	return "{" + more + "volumes: [" + volume(0) + d.oneOf("", ", "+volume(1)) + "], " +
		d.maybe("tolerations: %s", d.list(func(i int) string { return fmt.Sprintf("{key: t%d, operator: Exists}", i) })) +
		d.maybe("nodeSelector: %s", d.keys(d.word)) +
		d.maybe("imagePullSecrets: %s", d.list(func(int) string { return "{name: " + d.word() + "}" })) +
		"containers: " + d.list(d.container) + "}"
}

func (d dice) workload(more string) string {
	return "spec: {" + more + "selector: {matchLabels: {app: a}}, template: {metadata: {" + d.maybe("annotations: %s", d.keys(d.word)) +
		"labels: {app: a}}, spec: " + d.podSpec("") + "}}"
}

func (d dice) job() string {
	return "{" + d.maybe("parallelism: %d", 1+d.IntN(3)) + "template: {spec: " + d.podSpec("restartPolicy: Never, ") + "}}"
}

func (d dice) backend() string {
	return d.oneOf(fmt.Sprintf("{service: {name: s, port: {number: %d}}}", d.port()), "{service: {name: s, port: {name: "+d.word()+"}}}", "{resource: {kind: K, name: r}}")
}

// sourceCRD has a list with keys, a set, and two fields of which one must be set.
const sourceCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: sources.$NS.example.com}, spec: {
  group: $NS.example.com, scope: Namespaced, names: {kind: Source, plural: sources}, versions: [{name: v1, served: true, storage: true,
  schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, oneOf: [{required: [git]}, {required: [image]}], properties: {
    git: {type: string}, image: {type: string}, interval: {type: integer, default: 5},
    tags: {type: array, x-kubernetes-list-type: set, items: {type: string}},
    paths: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [id],
      items: {type: object, required: [id], properties: {id: {type: integer}, to: {type: string}}}}}}}}}}]}}`

// randomKinds give, for each apiVersion and kind, the fields of a valid object.
var randomKinds = map[string]func(d dice) string{
	"apps/v1 Deployment": func(d dice) string {
		return d.workload(d.maybe("replicas: %d", d.IntN(3)) + d.maybe("strategy: %s", d.oneOf("{type: Recreate}", "{rollingUpdate: {maxSurge: 2}}")))
	},
	"apps/v1 StatefulSet": func(d dice) string {
		return d.workload("serviceName: s, " + d.maybe("updateStrategy: %s", d.oneOf("{type: OnDelete}", "{rollingUpdate: {partition: 1}}")))
	},
	"apps/v1 DaemonSet": func(d dice) string { return d.workload(d.maybe("minReadySeconds: %d", 1+d.IntN(3))) },
	"batch/v1 Job":      func(d dice) string { return "spec: " + d.job() },
	"batch/v1 CronJob": func(d dice) string {
		return fmt.Sprintf("spec: {schedule: '%d * * * *', jobTemplate: {spec: %s}}", d.IntN(3), d.job())
	},
	"v1 Pod": func(d dice) string { return "spec: " + d.podSpec("") },
	"v1 Service": func(d dice) string {
		first := d.port()
		return "spec: {" + d.maybe("type: NodePort") + d.maybe("selector: %s", d.keys(d.word)) + d.maybe("sessionAffinity: ClientIP") +
			"ports: " + d.list(func(i int) string { return fmt.Sprintf("{name: p%d, port: %d}", i, first+i) }) + "}"
	},
	"v1 ConfigMap": func(d dice) string {
		return d.oneOf("data: "+d.keys(d.word), "binaryData: "+d.keys(func() string { return "YQ==" }))
	},
	"v1 Secret": func(d dice) string { return "data: " + d.keys(func() string { return d.oneOf("YQ==", "Yg==") }) },
	"v1 ServiceAccount": func(d dice) string {
		return "imagePullSecrets: " + d.list(func(i int) string { return fmt.Sprintf("{name: s%d}", i) })
	},
	"networking.k8s.io/v1 Ingress": func(d dice) string {
		rule := func(int) string {
			return "{host: " + d.word() + ".example.com, http: {paths: [{path: /, pathType: Prefix, backend: " + d.backend() + "}]}}"
		}
		return "spec: {" + d.maybe("rules: %s", d.list(rule)) + "defaultBackend: " + d.backend() + "}"
	},
	"networking.k8s.io/v1 NetworkPolicy": func(d dice) string {
		return "spec: {" + d.maybe("ingress: [{ports: [{port: %d}]}]", d.port()) + "podSelector: " + d.oneOf("{}", "{matchLabels: "+d.keys(d.word)+"}") + "}"
	},
	"rbac.authorization.k8s.io/v1 Role": func(d dice) string {
		return "rules: " + d.list(func(int) string { return "{apiGroups: [g], verbs: [get], resources: [" + d.word() + "]}" })
	},
	"policy/v1 PodDisruptionBudget": func(d dice) string {
		return fmt.Sprintf("spec: {%s: %d, selector: {matchLabels: %s}}", d.oneOf("minAvailable", "maxUnavailable"), 1+d.IntN(2), d.keys(d.word))
	},
	"$NS.example.com/v1 Source": func(d dice) string {
		return "spec: {" + d.maybe("tags: %s", d.list(func(i int) string { return fmt.Sprint("t", i) })) +
			d.maybe("paths: %s", d.list(func(i int) string { return fmt.Sprintf("{id: %d, to: %s}", i, d.word()) })) +
			d.oneOf("git", "image") + ": " + d.word() + "}"
	},
}

// cross returns a with one part as b has it, or for a list perhaps with one more of b's items. The result may be invalid.
func (d dice) cross(a, b any) any {
	switch a := a.(type) {
	case map[string]any:
		if b, ok := b.(map[string]any); ok && len(b) > 0 && d.IntN(5) > 0 {
			key := d.oneOf(slices.Sorted(maps.Keys(b))...)
			crossed := maps.Clone(a)
			crossed[key] = d.cross(a[key], b[key])
			return crossed
		}
	case []any:
		if b, ok := b.([]any); ok && len(a) > 0 && d.IntN(4) > 0 {
			crossed, i, item := slices.Clone(a), d.IntN(len(a)), b[d.IntN(len(b))]
			if d.IntN(3) == 0 {
				return slices.Insert(crossed, i, item)
			}
			crossed[i] = d.cross(a[i], item)
			return crossed
		}
	}
	return runtime.DeepCopyJSONValue(b)
}
