package handover_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"tenure.dev/tenure/engine/handover"
	"tenure.dev/tenure/engine/served"
)

const (
	deployment    = "apiVersion: apps/v1, kind: Deployment, spec: {replicas: 4, template: {spec: {containers: [{name: app, image: 'app:1'}]}}}"
	widget        = "apiVersion: example.com/v1, kind: Widget, spec: {replicas: 4, size: 1, secret: key}"
	kustomization = "apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, spec: {suspend: false}"
	nodePort      = "apiVersion: v1, kind: Service, spec: {type: NodePort, ports: [{port: 80, protocol: TCP, nodePort: 30080}]}"
	ports         = `'f:spec': {'f:type': {}, 'f:ports': {'k:{"port":80,"protocol":"TCP"}': {'.': {}, 'f:port': {}, 'f:protocol': {}%s}}}`
	toOne         = "{clusterAffinity: {clusterNames: [one]}}"
	divided       = "{replicaScheduling: {replicaSchedulingType: Divided, replicaDivisionPreference: Weighted}}"
)

var (
	inOne  = map[string]int{"one": 4}
	halved = map[string]int{"one": 2, "two": 2}
)

type story struct {
	name                string
	template, placement string
	shares              map[string]int
	change              func(*hub)
	rules               []string
	// want has "check cluster message" of each finding.
	want []string
	// mended is set if the rules in the findings leave none.
	mended bool
}

func (s story) hub(t *testing.T) *hub {
	h := newHub(t, s.template, s.placement, s.shares)
	if s.change != nil {
		s.change(h)
	}
	return h
}

func expect(t *testing.T, review *handover.Review, err error, want ...string) (rules []string) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, f := range review.Findings {
		got, rules = append(got, strings.Join(strings.Fields(fmt.Sprint(f.Check, " ", f.Cluster, " ", f.Message)), " ")), append(rules, f.Rule)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("findings (-want +got):\n%s", diff)
	}
	return slices.Compact(slices.Sorted(slices.Values(rules)))
}

func withScript(name, lua string) func(*hub) {
	return func(h *hub) {
		h.others = append(h.others, h.parse(`{apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: widgets},
  spec: {target: {apiVersion: example.com/v1, kind: Widget}, customizations: {%s: {luaScript: %q}}}}`, name, lua))
	}
}

func TestAdoption(t *testing.T) {
	for _, s := range []story{
		{name: "a sound hub", template: deployment, placement: divided, shares: map[string]int{"one": 3, "two": 1}},
		{name: "a Lazy policy that waits", template: deployment, placement: toOne, shares: inOne, change: func(h *hub) {
			h.merge(h.policy, "spec: {activationPreference: Lazy, placement: {clusterAffinity: {clusterNames: [two]}}}")
		}},
		{name: "a node port that the hub allocated", template: nodePort,
			placement: toOne, shares: map[string]int{"one": 0}, change: func(h *hub) {
				h.written(h.template, "kubectl", fmt.Sprintf(ports, ""))
				h.written(h.copyIn("one"), "karmada-controller-manager", fmt.Sprintf(ports, ", 'f:nodePort': {}"))
			}},
		{name: "the same in a member that is not described", template: nodePort, placement: toOne, shares: map[string]int{"one": 0},
			change: func(h *hub) { h.written(h.template, "kubectl", fmt.Sprintf(ports, "")) }},
		{name: "a field that a script retains", template: widget, placement: toOne, shares: inOne, mended: true, change: func(h *hub) {
			withScript("retention", "function Retain(d, o)\n -- d.spec.old = o.spec.old\n d.spec.size = o.spec.size\n return d end")(h)
			h.merge(h.copyIn("one"), "spec: {size: 7}")
			h.written(h.members["one"], "scaler", "'f:spec': {'f:size': {}}")
		}, want: []string{"copy-changes one spec.size", "lua-script retention for Widget.example.com"}},
		{name: "replicas that a script divides", template: widget, placement: divided, shares: halved, mended: true,
			change: withScript("replicaRevision", "function ReviseReplica(obj, n)\n obj.spec.replicas = n\n return obj\nend"),
			want:   []string{"copy-changes one spec.replicas", "copy-changes two spec.replicas", "lua-script replicaRevision for Widget.example.com"}},
		{name: "health by a script", template: widget, placement: toOne, shares: inOne, mended: true,
			change: withScript("healthInterpretation", `function InterpretHealth(o) return o.status.phase == "Up" end`),
			want:   []string{"lua-script healthInterpretation for Widget.example.com"}},
		{name: "a status that a script sums", template: widget, placement: toOne, shares: inOne, mended: true,
			change: withScript("statusAggregation", "ready = ready + items[i].status.ready\n"),
			want:   []string{"lua-script statusAggregation for Widget.example.com"}},
		{name: "two scripts that one rule replaces", template: widget, placement: toOne, shares: inOne, mended: true,
			change: func(h *hub) {
				withScript("statusAggregation", "ready = ready + items[i].status.ready\n")(h)
				h.merge(h.others[len(h.others)-1], "spec: {customizations: {statusReflection: {luaScript: return o.status}}}")
			},
			want: []string{"lua-script statusAggregation for Widget.example.com", "lua-script statusReflection for Widget.example.com"}},
		{name: "a count that a script computes", template: widget, placement: toOne, shares: inOne,
			change: withScript("componentResource", "return components"),
			want:   []string{"lua-script componentResource for Widget.example.com"}},
		{name: "a script that Karmada bundles", template: kustomization, placement: toOne, shares: map[string]int{"one": 0}},
		{name: "replicas that a bundled script divides", placement: divided, shares: halved,
			template: "apiVersion: apps.kruise.io/v1alpha1, kind: UnitedDeployment, spec: {replicas: 4}"},
		{name: "a user's script for a kind of the library", template: kustomization, placement: toOne, shares: map[string]int{"one": 0}, mended: true,
			change: func(h *hub) {
				withScript("retention", "function Retain(d, o) d.spec.path = o.spec.path return d end")(h)
				h.merge(h.others[len(h.others)-1], "spec: {target: {apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization}}")
			}, want: []string{"lua-script retention for Kustomization.kustomize.toolkit.fluxcd.io"}},
		{name: "a dependency that a script names", template: widget, placement: toOne, shares: inOne, mended: true, change: func(h *hub) {
			h.merge(h.policy, "spec: {propagateDeps: true}")
			h.merge(h.binding, "spec: {propagateDeps: true}")
			needed := newHub(h.t, "apiVersion: v1, kind: Secret", toOne, map[string]int{"one": 0})
			for _, o := range []object{needed.template, needed.binding} {
				h.merge(o, "metadata: {labels: {propagationpolicy.karmada.io/permanent-id: null}, annotations: null}")
			}
			h.merge(h.template, "spec: {secret: web}")
			h.merge(h.manifest("one"), "spec: {secret: web}")
			h.merge(needed.binding, "{metadata: {labels: {resourcebinding.karmada.io/permanent-id: s}}, spec: {placement: null, clusters: null, requiredBy: [{namespace: shop, name: web-widget, clusters: [{name: one}]}]}}")
			h.merge(needed.works["one"], "metadata: {name: secret, labels: {resourcebinding.karmada.io/permanent-id: s}}")
			h.merge(needed.manifest("one"), "metadata: {annotations: {work.karmada.io/name: secret}}")
			h.others = append(h.others, needed.template, needed.binding, needed.works["one"])
		}, want: []string{"copy-deleted one is deleted"}},
		{name: "a deletion that waits for its member", template: deployment, placement: toOne, shares: inOne, change: func(h *hub) {
			h.template, h.binding = nil, nil
			h.merge(h.works["one"], "metadata: {deletionTimestamp: "+longAgo+"}")
		}, want: []string{"copy-deleted one is deleted"}},
		{name: "a dormant preemption", template: deployment, placement: toOne, shares: inOne, change: func(h *hub) {
			high := h.policy.DeepCopy()
			h.merge(high, `{metadata: {name: high, uid: high, labels: null}, spec: {priority: 1, preemption: Always,
  resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, name: web}], placement: {clusterAffinity: {clusterNames: [two]}}}}`)
			h.others = append(h.others, high)
		}, want: []string{"copy-deleted one is deleted", "copy-created two is created", "claim-moves PropagationPolicy shop/high takes it from PropagationPolicy shop/p"}},
		{name: "a dormant failover", template: deployment, placement: toOne, shares: inOne,
			change: func(h *hub) { h.merge(h.policy, "spec: {failover: {cluster: {}}}") },
			want:   []string{"dormant-failover its objects will leave a cluster that is down for five minutes, or has a NoExecute taint"}},
		{name: "another scheduler", template: deployment, placement: toOne, shares: inOne,
			change: func(h *hub) { h.merge(h.policy, "spec: {schedulerName: mine}") },
			want:   []string{"not-propagated Tenure does not implement spec.schedulerName"}},
		{name: "an autoscaler and an agent", template: deployment, placement: toOne, shares: inOne, change: func(h *hub) {
			h.merge(h.clusters["two"], "spec: {syncMode: Pull}")
			h.others = append(h.others, h.parse("{apiVersion: autoscaling.karmada.io/v1alpha1, kind: FederatedHPA, metadata: {namespace: shop, name: web}}"))
		}, want: []string{"not-implemented Karmada's agent serves it", "not-implemented nothing acts on it"}},
	} {
		t.Run(s.name, func(t *testing.T) {
			h := s.hub(t)
			review, err := handover.Adoption(h.fleet(), handover.AdoptionOptions{})
			if rules := expect(t, review, err, s.want...); s.mended {
				review, err = handover.Adoption(h.fleet(rules...), handover.AdoptionOptions{})
				expect(t, review, err)
			}
		})
	}
}

func TestAScriptThatIsNotPlainGetsNoGuess(t *testing.T) {
	h := newHub(t, widget, toOne, inOne)
	withScript("replicaRevision", "function ReviseReplica(obj, n)\n obj.spec.workers = n - 1\n return obj\nend")(h)
	review, err := handover.Adoption(h.fleet(), handover.AdoptionOptions{})
	if rules := expect(t, review, err, "lua-script replicaRevision for Widget.example.com"); !strings.Contains(rules[0], "spec.FIELD") {
		t.Errorf("want only the form of a rule, got %s", rules[0])
	}
}

func TestAMemberThatWasNotReadIsAFinding(t *testing.T) {
	h := newHub(t, deployment, divided, halved)
	h.copyIn("two")
	fleet := h.fleet()
	fleet.Served = served.Kinds{}
	review, err := handover.Adoption(fleet, handover.AdoptionOptions{})
	if expect(t, review, err, "not-read copies that were checked only by their Works: 1"); review.Unchanged != 1 || review.Copies != 2 {
		t.Errorf("got %d of %d copies unchanged, want 1 of 2", review.Unchanged, review.Copies)
	}
}

func TestUndo(t *testing.T) {
	for _, s := range []story{
		{name: "a sound hub", template: deployment, placement: divided, shares: halved},
		{name: "a Lazy policy that waits", template: deployment, placement: toOne, shares: inOne, change: func(h *hub) {
			h.merge(h.policy, "spec: {activationPreference: Lazy, placement: {clusterAffinity: {clusterNames: [two]}}}")
		}, want: []string{"copy-deleted one is deleted", "copy-created two is created"}},
		{name: "a kind that only Tenure divides", template: "apiVersion: argoproj.io/v1alpha1, kind: Rollout, spec: {replicas: 4}", placement: divided, shares: halved,
			want: []string{"copy-changes one spec.replicas", "copy-changes two spec.replicas"}},
		{name: "an autoscaler and a restart in the member", template: deployment, placement: toOne, shares: inOne, change: func(h *hub) {
			h.merge(h.template, "spec: {replicas: 1}")
			h.written(h.template, "kubectl", "'f:spec': {'f:template': {}}")
			h.merge(h.manifest("one"), "{spec: {replicas: null}, metadata: {annotations: {resourcetemplate.karmada.io/managed-annotations: null}}}")
			h.merge(h.copyIn("one"), "spec: {replicas: 8, template: {metadata: {annotations: {restartedAt: now}}}}")
			h.written(h.members["one"], "autoscaler", "'f:spec': {'f:replicas': {}}", "restarter", "'f:spec': {'f:template': {'f:metadata': {'f:annotations': {'f:restartedAt': {}}}}}")
		}, want: []string{"copy-changes one spec.replicas", "copy-changes one spec.template.metadata.annotations.restartedAt"}},
		{name: "an edit of an object that no policy holds", template: deployment, placement: toOne, shares: inOne, change: func(h *hub) {
			h.policy = nil
			h.merge(h.binding, strings.Replace(isTrue("FullyApplied"), "True", "False", 1))
		}, want: []string{"copy-changes one gets any edit that it is missing"}},
		{name: "replicas that a script divides", template: widget, placement: divided, shares: halved,
			change: withScript("replicaRevision", "function ReviseReplica(obj, n) obj.spec.replicas = n return obj end"),
			rules:  []string{"- {name: widgets, match: {kinds: [Widget]}, replicas: {path: spec.replicas}}"}},
		{name: "a rule of the operator's", template: widget, placement: toOne, shares: inOne,
			rules: []string{"- {name: bigger, set: [{path: spec.size, to: '2'}]}"}, want: []string{"copy-changes one spec.size"}},
		{name: "a staged policy", template: deployment, placement: toOne, shares: inOne,
			change: func(h *hub) { h.merge(h.policy, "metadata: {annotations: {tenure.dev/rollout-by: wave}}") },
			want:   []string{"not-implemented it has tenure.dev/rollout-by"}},
	} {
		t.Run(s.name, func(t *testing.T) {
			review, err := handover.Undo(s.hub(t).fleet(s.rules...))
			expect(t, review, err, s.want...)
		})
	}
}
