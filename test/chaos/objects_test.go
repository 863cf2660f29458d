package chaos

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// seedLabel is on all that a seed creates, and holds its namespace.
const seedLabel = "chaos.tenure.dev/seed"

// A kind's body has places for a template's revision, its replicas, and what it needs and mounts.
type kind struct {
	apiVersion, name, resource string
	clusterScoped              bool
	body                       string
}

var (
	configMap = kind{"v1", "ConfigMap", "configmaps", false, `data: {revision: "$REVISION"}`}
	secret    = kind{"v1", "Secret", "secrets", false, `stringData: {revision: "$REVISION"}`}
	role      = kind{
		"rbac.authorization.k8s.io/v1", "ClusterRole", "clusterroles", true,
		`rules: [{apiGroups: [example.com], resources: [r$REVISION], verbs: [get]}]`,
	}
	deployment = kind{"apps/v1", "Deployment", "deployments", false, `spec:
  replicas: $REPLICAS
  selector: {matchLabels: {app: app}}
  template:
    metadata: {labels: {app: app}}
    spec: {containers: [{name: app, image: "example.com/app:$REVISION", envFrom: [$NEEDS]}], volumes: [$MOUNTS]}`}
	volumeClaim = kind{
		"v1", "PersistentVolumeClaim", "persistentvolumeclaims", false,
		`spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`,
	}

	// kinds are those of which a whole team has one each.
	kinds = []kind{configMap, secret, role, deployment}
)

// template is what the user last wrote of one.
type template struct {
	kind               kind
	namespace, name    string // A cluster-scoped one has the namespace in its name and label only.
	team               team
	colour             string
	revision, replicas int
	exists             bool
	needs, mounts      string    // a Deployment's envFrom and volumes, as YAML
	dependant          *template // that for which a template without a policy is sent
}

func (t *template) String() string { return t.kind.name + " " + t.name }

func (t *template) key() string { return t.kind.resource + "/" + t.name }

func (t *template) manifest() string {
	body := strings.NewReplacer("$REVISION", fmt.Sprint(t.revision), "$REPLICAS", fmt.Sprint(t.replicas), "$NEEDS", t.needs, "$MOUNTS", t.mounts)
	return fmt.Sprintf(`
apiVersion: %s
kind: %s
metadata:
  name: %s
  namespace: %q
  labels: {%s: %s, team: %s, colour: %q%s}
  annotations: {note: "%d"}
%s`, t.kind.apiVersion, t.kind.name, t.name, t.stub().GetNamespace(), seedLabel, t.namespace, t.team, t.colour,
		when(t.team.isApplication(), ", app.kubernetes.io/instance: "+string(t.team)), t.revision, body.Replace(t.kind.body))
}

func (t *template) stub() *unstructured.Unstructured {
	if t.kind.clusterScoped {
		return stub(t.kind.apiVersion, t.kind.name, "", t.name)
	}
	return stub(t.kind.apiVersion, t.kind.name, t.namespace, t.name)
}

// policy is what the user last wrote of one.
type policy struct {
	namespace, name string
	clusterWide     bool
	exists          bool

	// It selects the one template, or else a team's templates of some kinds, and perhaps of one colour.
	only   *template
	team   team
	kinds  []kind
	colour string

	affinity                          string // as YAML
	priority                          int
	follow, divide, preserve, preempt bool
	overwrite, lazy, dependencies     bool
	stages, failover                  bool
}

func (p *policy) String() string { return p.stub().GetKind() + " " + p.name }

func (p *policy) selects(t *template) bool {
	if p.only != nil {
		return p.only == t
	}
	return p.team == t.team && slices.Contains(p.kinds, t.kind) && (p.colour == "" || p.colour == t.colour)
}

func (p *policy) selectors() string {
	if t := p.only; t != nil {
		return fmt.Sprintf("{apiVersion: %s, kind: %s, namespace: %q, name: %s}", t.kind.apiVersion, t.kind.name, t.stub().GetNamespace(), t.name)
	}
	labels := fmt.Sprintf("%s: %s, team: %s", seedLabel, p.namespace, p.team) + when(p.colour != "", ", colour: "+p.colour)
	var selectors []string
	for _, k := range p.kinds {
		selectors = append(selectors, fmt.Sprintf("{apiVersion: %s, kind: %s, labelSelector: {matchLabels: {%s}}}", k.apiVersion, k.name, labels))
	}
	return strings.Join(selectors, ", ")
}

func (p *policy) manifest() string {
	object := p.stub()
	return fmt.Sprintf(`
apiVersion: %s
kind: %s
metadata: {name: %s, namespace: %q, annotations: {%s}}
spec:
  resourceSelectors: [%s]
  priority: %d
  preserveResourcesOnDeletion: %t
  placement:
    clusterAffinity: %s
`, object.GetAPIVersion(), object.GetKind(), p.name, object.GetNamespace(), when(p.follow, "tenure.dev/placement: follow")+when(p.stages, "tenure.dev/rollout-by: "+canaryLabel),
		p.selectors(), p.priority, p.preserve, p.affinity) +
		when(p.divide, "    replicaScheduling: {replicaSchedulingType: Divided, replicaDivisionPreference: Weighted}\n") +
		when(!p.failover, "    clusterTolerations: [{key: "+fireTaint+", operator: Exists}]\n") +
		when(p.failover, `    clusterTolerations: [{key: cluster.karmada.io/not-ready, operator: Exists, tolerationSeconds: 1}]
    spreadConstraints: [{maxGroups: 1}]
  failover: {cluster: {}}
`) +
		when(p.preempt, "  preemption: Always\n") +
		when(p.overwrite, "  conflictResolution: Overwrite\n") +
		when(p.dependencies, "  propagateDeps: true\n") +
		when(p.lazy, "  activationPreference: Lazy\n")
}

func (p *policy) stub() *unstructured.Unstructured {
	if p.clusterWide {
		return stub("policy.karmada.io/v1alpha1", "ClusterPropagationPolicy", "", p.name)
	}
	return stub("policy.karmada.io/v1alpha1", "PropagationPolicy", p.namespace, p.name)
}

func byNames(clusters []string) string {
	return "{clusterNames: [" + strings.Join(clusters, ", ") + "]}"
}

func byLabel(key string) string { return "{labelSelector: {matchLabels: {" + key + `: "true"}}}` }

// ruleSet is what the user's rules say, while they are sound.
type ruleSet struct {
	spared    []string // names of templates
	pruneNote bool
	failing   bool
}

func (r ruleSet) text() string {
	return fmt.Sprintf(`apiVersion: tenure.dev/v1alpha1
kind: RuleSet
rules:
  - name: guard
    when: object.metadata.labels[?'team'].orValue('') == '%s' || object.metadata.name in ['%s']
    delete: deny
`, guarded, strings.Join(r.spared, "', '")) + when(r.pruneNote, `
  - name: no-notes
    prune: [metadata.annotations.note]
`) + when(r.failing, `
  - name: fails-to-evict
    when: object.metadata.labels['absent'] == 'x'
    evict: allow
  - name: fails-to-claim
    match: {apiGroups: [""], kinds: [Secret]}
    when: object.metadata.labels['absent'] == 'x'
    claim: deny
`)
}

// brokenRules lack the guard, and what is sound in them would remove copies if it came into force.
var brokenRules = []string{
	"rules: [",
	evictAll + "  - {name: typo, when: objekt.kind == 'Pod', claim: deny}\n",
	evictAll + "  - {name: no-such-rule, disabled: true}\n",
	evictAll + "  - {name: bad-path, prune: ['spec.containers[0]']}\n",
}

const evictAll = `apiVersion: tenure.dev/v1alpha1
kind: RuleSet
rules:
  - {name: evict-all, evict: allow}
`

func stub(apiVersion, kind, namespace, name string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{Object: map[string]any{"apiVersion": apiVersion, "kind": kind}}
	object.SetNamespace(namespace)
	object.SetName(name)
	return object
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
