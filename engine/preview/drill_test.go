package preview

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/engine/manifest"
	"tenure.dev/tenure/engine/slicesx"
	"tenure.dev/tenure/rules/source"
)

// Parts of a policy's spec.
const (
	onOutage   = "failover: {cluster: {}}, "
	evenly     = "replicaScheduling: {replicaSchedulingType: Divided}"
	byRoom     = "replicaScheduling: {replicaSchedulingType: Divided, weightPreference: {dynamicWeight: AvailableReplicas}}"
	onlyInA    = "clusterAffinity: {clusterNames: [a]}"
	inAAndB    = "clusterAffinity: {clusterNames: [a, b]}"
	inAElseInB = "clusterAffinities: [{affinityName: own, clusterNames: [a]}, {affinityName: spare, clusterNames: [b]}]"
)

func clusterYAML(name, rest string) string {
	return "---\n{apiVersion: cluster.karmada.io/v1alpha1, kind: Cluster, metadata: {name: " + name + "}, " + rest + "}\n"
}

func withCPUs(name string, cpus int) string {
	return clusterYAML(name, fmt.Sprintf(`status: {resourceSummary: {allocatable: {cpu: "%d"}}}`, cpus))
}

var threeClusters = clusterYAML("a", "spec: {region: eu}") + clusterYAML("b", "spec: {region: eu}") + clusterYAML("c", "spec: {region: us}")

// workloadYAML has pods of one CPU. The rest is added to their spec.
func workloadYAML(name string, replicas int, rest string) string {
	return fmt.Sprintf(`---
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  replicas: %[2]d
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec: {containers: [{name: app, image: app, resources: {requests: {cpu: "1"}}}], %[3]s}
`, name, replicas, rest)
}

// policyYAML selects the objects of its own name.
func policyYAML(name, spec string) string {
	selectors := slicesx.Map([]string{"apps/v1, kind: Deployment", "apps/v1, kind: StatefulSet", "v1, kind: Service", "batch/v1, kind: Job"},
		func(kind string) string { return "{apiVersion: " + kind + ", name: " + name + "}" })
	return "---\n{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: " + name + "}, " +
		"spec: {resourceSelectors: [" + strings.Join(selectors, ", ") + "], " + spec + "}}\n"
}

func webWith(spec string) string { return workloadYAML("web", 2, "") + policyYAML("web", spec) }

func tolerating(seconds string) string {
	return "clusterTolerations: [{key: cluster.karmada.io/not-ready, operator: Exists, effect: NoExecute, " + seconds + "}]"
}

func objectsOf(t *testing.T, text string) []*unstructured.Unstructured {
	t.Helper()
	objects, err := (&manifest.Reader{}).Read(source.File{Name: "input.yaml", Data: []byte(text)})
	if err != nil {
		t.Fatal(err)
	}
	return slicesx.Map(objects, func(o manifest.Object) *unstructured.Unstructured { return o.Unstructured })
}

func fleetOf(t *testing.T, hub, rules string) Fleet {
	t.Helper()
	e, err := engine.Compile(source.File{Name: "rules.yaml", Data: []byte("{apiVersion: tenure.dev/v1alpha1, kind: RuleSet, rules: [" + rules + "]}")})
	if err != nil {
		t.Fatal(err)
	}
	return Fleet{Rules: e, Objects: map[string][]*unstructured.Unstructured{dryrun.Hub: objectsOf(t, hub)}}
}

// edited returns the fleet once it has been propagated, and then edited.
func edited(t *testing.T, f Fleet, edits string) Fleet {
	t.Helper()
	f, err := f.Settled()
	if err != nil {
		t.Fatal(err)
	}
	f.Objects[dryrun.Hub] = append(f.Objects[dryrun.Hub], objectsOf(t, edits)...)
	return f
}

func drillOf(t *testing.T, f Fleet, o DrillOptions) *Drill {
	t.Helper()
	d, err := f.Drill(o)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// linesOf has a line for each application. One that asks for failover and is stranded ends in "!".
func linesOf(c Consequence) (lines []string) {
	for _, i := range c.Applications {
		line := i.Name + " " + string(i.Result)
		if i.AfterSeconds != nil {
			line += fmt.Sprintf(" to %v after %d", i.To, *i.AfterSeconds)
		}
		if i.Stranding != nil {
			line += fmt.Sprintf(", %s: %s", i.Cause, i.Detail)
		}
		if i.LetDown() {
			line += "!"
		}
		lines = append(lines, line)
	}
	return lines
}

func TestDrillOfOneCluster(t *testing.T) {
	const (
		service  = "---\n{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}\n"
		settings = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}\n"
		mounts   = "volumes: [{name: v, configMap: {name: settings}}]"
		claim    = "---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: files}}\n"
		stores   = "volumes: [{name: v, persistentVolumeClaim: {claimName: files}}]"
		database = "---\n{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {replicas: 1, volumeClaimTemplates: [{metadata: {name: v}}]}}\n"
		job      = "---\n{apiVersion: batch/v1, kind: Job, metadata: {name: job}, spec: {template: {spec: {containers: [{name: a, image: a}]}}}}\n"
		toSpare  = onOutage + "placement: {" + inAElseInB + "}"
	)
	settingsInA := "---\n{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: settings}, " +
		"spec: {resourceSelectors: [{apiVersion: v1, kind: ConfigMap}], placement: {" + onlyInA + "}}}\n"
	for name, c := range map[string]struct {
		clusters, hub, rules string
		// edits come once the rest has been propagated, and inB is what that member has.
		edits, inB  string
		withoutData bool
		want        []string
	}{
		"divided replicas move after five minutes": {
			hub:  webWith(onOutage + "placement: {" + inAAndB + ", " + evenly + "}"),
			want: []string{"web moves to [b] after 300"},
		},
		"a toleration sets the time": {
			hub:  webWith(onOutage + "placement: {" + inAElseInB + ", " + tolerating("tolerationSeconds: 45") + "}"),
			want: []string{"web moves to [b] after 45"},
		},
		"a toleration of no time moves it at once": {
			hub:  webWith(onOutage + "placement: {" + inAElseInB + ", " + tolerating("tolerationSeconds: 0") + "}"),
			want: []string{"web moves to [b] after 0"},
		},
		"a rule of the operator's sets the time": {
			hub:   webWith(toSpare),
			rules: `{name: failover-when-not-ready, when: "!ready && elapsed(readiness.since, duration('20s'))", evict: allow, reason: Outage}`,
			want:  []string{"web moves to [b] after 20"},
		},
		"an application moves with its parts and dependencies": {
			hub:  workloadYAML("web", 2, mounts) + service + settings + policyYAML("web", "propagateDeps: true, "+toSpare),
			want: []string{"web moves to [b] after 300"},
		},
		"what is elsewhere is not touched": {
			hub: webWith("placement: {clusterAffinity: {clusterNames: [c]}}"),
		},
		"a duplicate runs on, with failover or without": {
			hub:  webWith(onOutage+"placement: {}") + workloadYAML("api", 2, "") + policyYAML("api", "placement: {"+inAAndB+"}"),
			want: []string{"api runs on", "web runs on"},
		},
		"no failover": {
			hub:  webWith("placement: {" + inAElseInB + "}"),
			want: []string{"web stranded, no failover: PropagationPolicy default/web has no spec.failover.cluster"},
		},
		"a share is lost although the Service is everywhere": {
			hub:  service + webWith("placement: {"+inAAndB+", "+evenly+"}"),
			want: []string{"web stranded, no failover: PropagationPolicy default/web has no spec.failover.cluster"},
		},
		"failover of unhealthy copies is none for an outage": {
			hub:  webWith("failover: {application: {decisionConditions: {tolerationSeconds: 10}}}, placement: {" + inAElseInB + "}"),
			want: []string{"web stranded, no failover: PropagationPolicy default/web has no spec.failover.cluster"},
		},
		"a toleration without end": {
			hub:  webWith(onOutage + "placement: {" + inAElseInB + ", " + tolerating("") + "}"),
			want: []string{"web stranded, no failover: PropagationPolicy default/web tolerates an outage for ever!"},
		},
		"a Lazy policy whose failover has not taken effect": {
			hub:   policyYAML("web", "activationPreference: Lazy, placement: {"+inAElseInB+"}") + workloadYAML("web", 2, ""),
			edits: policyYAML("web", "activationPreference: Lazy, "+toSpare),
			want:  []string{"web stranded, no failover: the failover of PropagationPolicy default/web has not reached it yet!"},
		},
		"an object that has lost its policy": {
			hub:   webWith("placement: {" + inAElseInB + "}"),
			edits: strings.ReplaceAll(policyYAML("web", "placement: {}"), ", name: web}", ", name: other}"),
			want:  []string{"web stranded, no failover: no policy claims it"},
		},
		"no other cluster is selected": {
			hub:  webWith(onOutage + "placement: {" + onlyInA + "}"),
			want: []string{"web stranded, no other cluster: it may go to none of the others: the cluster is not selected (2)!"},
		},
		"the spare is drained": {
			clusters: clusterYAML("a", "") + clusterYAML("b", "spec: {taints: [{key: tenure.dev/drain, effect: NoSchedule}]}"),
			hub:      webWith(toSpare),
			want:     []string{"web stranded, no other cluster: it may go to none of the others: place is denied by draining (1)!"},
		},
		"a duplicate in a cluster that is down already does not run on": {
			hub:   webWith(onOutage + "placement: {" + inAAndB + "}"),
			edits: clusterYAML("b", `spec: {region: eu}, status: {conditions: [{type: Ready, status: "False", reason: Down}]}`),
			want:  []string{"web stranded, no other cluster: it may go to none of the others: the cluster is not ready (1); the cluster is not selected (1)!"},
		},
		"the spread constraints cannot be met without it": {
			hub:  webWith(onOutage + "placement: {" + inAAndB + ", " + evenly + ", spreadConstraints: [{minGroups: 2, maxGroups: 2}]}"),
			want: []string{"web stranded, no other cluster: its policy lets none of the clusters that are left take its place!"},
		},
		"no room": {
			clusters: withCPUs("a", 2) + withCPUs("b", 1),
			hub:      webWith(onOutage + "placement: {" + inAElseInB + ", " + byRoom + "}"),
			want:     []string{"web stranded, no room: no cluster that may have it has room for its 2 replicas in a!"},
		},
		"room that one has taken is none for the next": {
			clusters: withCPUs("a", 4) + withCPUs("b", 3),
			hub: webWith(onOutage+"placement: {"+inAElseInB+", "+byRoom+"}") +
				workloadYAML("api", 2, "") + policyYAML("api", onOutage+"placement: {"+inAElseInB+", "+byRoom+"}"),
			want: []string{"api moves to [b] after 300", "web stranded, no room: no cluster that may have it has room for its 2 replicas in a!"},
		},
		"the first to leave gets the room": {
			clusters: withCPUs("a", 4) + withCPUs("b", 3),
			hub: webWith(onOutage+"placement: {"+inAElseInB+", "+byRoom+", "+tolerating("tolerationSeconds: 10")+"}") +
				workloadYAML("api", 2, "") + policyYAML("api", onOutage+"placement: {"+inAElseInB+", "+byRoom+"}"),
			want: []string{"api stranded, no room: no cluster that may have it has room for its 2 replicas in a!", "web moves to [b] after 10"},
		},
		"a share grows beyond the room": {
			clusters: withCPUs("a", 3) + withCPUs("b", 5),
			hub:      workloadYAML("web", 6, "") + policyYAML("web", onOutage+"placement: {"+evenly+"}"),
			want:     []string{"web stranded to [b] after 300, no room: it goes to b, where not all of its pods fit!"},
		},
		"a share grows to just the room": {
			clusters: withCPUs("a", 3) + withCPUs("b", 6),
			hub:      workloadYAML("web", 6, "") + policyYAML("web", onOutage+"placement: {"+evenly+"}"),
			want:     []string{"web moves to [b] after 300"},
		},
		"whole applications fill the spare": {
			clusters: withCPUs("a", 4) + withCPUs("b", 2),
			hub: workloadYAML("api", 2, "") + strings.Replace(service, "web", "api", 1) + policyYAML("api", toSpare) +
				service + webWith(toSpare),
			want: []string{"api moves to [b] after 300", "web stranded to [b] after 300, no room: it goes to b, where not all of its pods fit!"},
		},
		"a claim stays behind": {
			hub: workloadYAML("web", 1, stores) + claim + policyYAML("web", "propagateDeps: true, "+toSpare),
			want: []string{
				"web stranded to [b] after 300, data stays behind: it starts empty in b, without the data of PersistentVolumeClaim files in a!",
			},
		},
		"so do those that a StatefulSet makes": {
			hub:  database + policyYAML("db", toSpare),
			want: []string{"db stranded to [b] after 300, data stays behind: it starts empty in b, without the data of its volumeClaimTemplates in a!"},
		},
		"unless starting empty will do": {
			hub: database + policyYAML("db", toSpare), withoutData: true,
			want: []string{"db moves to [b] after 300"},
		},
		"what it mounts does not go along": {
			hub: workloadYAML("web", 2, mounts) + settings + settingsInA + policyYAML("web", toSpare),
			want: []string{
				"settings stranded, no failover: PropagationPolicy default/settings has no spec.failover.cluster",
				"web stranded to [b] after 300, would not run: it goes to b, which does not get ConfigMap default/settings!",
			},
		},
		"the spare has an object of that name": {
			hub: webWith(toSpare), inB: workloadYAML("web", 1, ""),
			want: []string{"web stranded to [b] after 300, would not run: it goes to b, where it is not applied: " +
				"the member has a Deployment of this name that is not this Work's; conflictResolution: Overwrite takes it over!"},
		},
		"its manifest cannot be made for the spare": {
			hub:   webWith(toSpare),
			rules: `{name: mirror, when: "cluster.metadata.name == 'b'", set: [{path: metadata.labels.mirror, to: cluster.metadata.labels.mirror}]}`,
			want: []string{"web stranded to [b] after 300, would not run: it goes to b, where it is not applied: " +
				`rules.yaml:1: rule "mirror" failed on Deployment default/web: no such key: mirror!`},
		},
		"a rule holds it": {
			hub: webWith(toSpare), rules: "{name: never-move, evict: deny}",
			want: []string{"web stranded, held in place: evict is denied by never-move!"},
		},
		"the failover rule is off": {
			hub: webWith(toSpare), rules: "{name: failover-when-not-ready, disabled: true}",
			want: []string{"web stranded, held in place: no evict rule lets it leave a!"},
		},
		"a rule evicts it to nowhere": {
			hub: webWith("placement: {" + onlyInA + "}"), rules: `{name: leave-at-once, when: "!ready", evict: allow}`,
			want: []string{"web stranded to [] after 0, no other cluster: it may go to none of the others: the cluster is not selected (2)!"},
		},
		"a rule fails only in an outage": {
			hub: webWith(toSpare), rules: `{name: by-tier, when: "!ready && cluster.metadata.labels.tier == 'gold'", evict: deny}`,
			want: []string{`web stranded, a rule fails: rules.yaml:1: rule "by-tier" failed on Deployment default/web: no such key: tier!`},
		},
		"a Job that runs moves": {
			hub:  job + policyYAML("job", toSpare),
			want: []string{"job moves to [b] after 300"},
		},
		"a Job needs room too": {
			clusters: withCPUs("a", 1) + withCPUs("b", 1),
			hub: strings.Replace(job, "image: a", `image: a, resources: {limits: {cpu: "1"}}`, 1) + policyYAML("job", toSpare) +
				workloadYAML("web", 1, "") + policyYAML("web", "placement: {clusterAffinity: {clusterNames: [b]}}"),
			want: []string{"job stranded to [b] after 300, no room: it goes to b, where not all of its pods fit!"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			if c.clusters == "" {
				c.clusters = threeClusters
			}
			f := fleetOf(t, c.clusters+c.hub, c.rules)
			if c.edits != "" {
				f = edited(t, f, c.edits)
			}
			if c.inB != "" {
				f.Objects["b"] = objectsOf(t, c.inB)
			}
			d := drillOf(t, f, DrillOptions{Down: []string{"a"}, WithoutData: c.withoutData})
			if diff := cmp.Diff(c.want, linesOf(d.Failures[0])); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if slices.ContainsFunc(d.Failures[0].Applications, Impact.LetDown) && d.AskForFailover == 0 {
				t.Error("none is counted as asking for failover")
			}
			if d.Untried != nil {
				t.Errorf("not tried: %v", d.Untried)
			}
		})
	}
}

// withCopyIn gives the copy in a member a status, and has that reach the hub.
func withCopyIn(t *testing.T, f Fleet, member, kind string, status map[string]any) Fleet {
	t.Helper()
	f, err := f.Running()
	if err != nil {
		t.Fatal(err)
	}
	for i, object := range f.Objects[member] {
		if object.GetKind() == kind {
			f.Objects[member][i] = object.DeepCopy()
			f.Objects[member][i].Object["status"] = status
		}
	}
	f, err = f.Settled()
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func conditionOf(kind, status, reason string) map[string]any {
	return map[string]any{"conditions": []any{map[string]any{"type": kind, "status": status, "reason": reason}}}
}

func TestFinishedWorkIsNotStranded(t *testing.T) {
	const job = "---\n{apiVersion: batch/v1, kind: Job, metadata: {name: job}, spec: {template: {spec: {containers: [{name: a, image: a}]}}}}\n"
	f := fleetOf(t, threeClusters+job+policyYAML("job", onOutage+"placement: {"+inAElseInB+"}"), "")
	d := drillOf(t, withCopyIn(t, f, "a", "Job", conditionOf("Complete", "True", "")), DrillOptions{Down: []string{"a"}})
	if got := linesOf(d.Failures[0]); got != nil || d.Applications != 1 {
		t.Errorf("got %v of %d applications, want nothing of 1", got, d.Applications)
	}
}

func TestACopyThatHasFailedIsNoRefuge(t *testing.T) {
	for name, c := range map[string]struct{ placement, want string }{
		"divided":    {inAAndB + ", " + evenly, "web stranded to [b] after 300, would not run: it goes to b, where its copy has failed"},
		"duplicated": {inAAndB, "web stranded, would not run: it is also in b, where its copy has failed"},
	} {
		t.Run(name, func(t *testing.T) {
			f := fleetOf(t, threeClusters+webWith(onOutage+"placement: {"+c.placement+"}"), "")
			f = withCopyIn(t, f, "b", "Deployment", conditionOf("Progressing", "False", "ProgressDeadlineExceeded"))
			got := linesOf(drillOf(t, f, DrillOptions{Down: []string{"a"}}).Failures[0])
			if len(got) != 1 || !strings.HasPrefix(got[0], c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestAMoveThatHangsStillNeedsTheOldCluster(t *testing.T) {
	f := fleetOf(t, threeClusters+webWith(onOutage+"placement: {"+onlyInA+"}"), "")
	f = edited(t, f, policyYAML("web", onOutage+"placement: {clusterAffinity: {clusterNames: [b]}}"))
	f.Objects["b"] = objectsOf(t, workloadYAML("web", 1, ""))
	got := linesOf(drillOf(t, f, DrillOptions{Down: []string{"a"}}).Failures[0])
	if want := "web stranded, would not run: it is also in b, where it is not applied"; len(got) != 1 || !strings.HasPrefix(got[0], want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFailuresLeaveNoTraceInEachOther(t *testing.T) {
	f := fleetOf(t, threeClusters+workloadYAML("web", 6, "")+policyYAML("web", onOutage+"placement: {"+evenly+"}"), "")
	got := map[string][]Share{}
	for _, c := range drillOf(t, f, DrillOptions{}).Failures {
		got[c.Name] = c.Applications[0].Objects[0].To
	}
	want := map[string][]Share{
		"a": {{"b", 3}, {"c", 3}}, "b": {{"a", 3}, {"c", 3}}, "c": {{"a", 3}, {"b", 3}},
		"region=eu": {{"c", 6}}, "region=us": {{"a", 3}, {"b", 3}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestWhatCannotBeTriedIsNoPass(t *testing.T) {
	nowhere := "placement: {clusterAffinity: {clusterNames: [typo]}}"
	withoutTemplate := edited(t, fleetOf(t, threeClusters+webWith("placement: {}"), ""), "")
	withoutTemplate.Objects[dryrun.Hub] = slicesx.Filter(withoutTemplate.Objects[dryrun.Hub],
		func(o *unstructured.Unstructured) bool { return o.GetKind() != "Deployment" })
	for name, c := range map[string]struct {
		fleet      Fleet
		why        string
		conclusive bool
	}{
		"it is nowhere":                   {fleetOf(t, threeClusters+webWith(onOutage+nowhere), ""), "there is no cluster typo", false},
		"it is nowhere, without failover": {fleetOf(t, threeClusters+webWith(nowhere), ""), "there is no cluster typo", true},
		"a rule fails":                    {fleetOf(t, threeClusters+webWith("placement: {}"), `{name: r, when: "object.nope", place: deny}`), "no such key", false},
		"a dump lacks the template":       {withoutTemplate, "has its binding", false},
	} {
		t.Run(name, func(t *testing.T) {
			d := drillOf(t, c.fleet, DrillOptions{})
			if len(d.Untried) != 1 || !strings.Contains(d.Untried[0].Why, c.why) || d.Conclusive() != c.conclusive {
				t.Errorf("got %+v, want %q, and conclusive to be %t", d.Untried, c.why, c.conclusive)
			}
		})
	}
}

func TestWhichClustersFail(t *testing.T) {
	clusters := clusterYAML("a, labels: {tier: gold}", "spec: {region: eu, zones: [z1, z2]}") + clusterYAML("b, labels: {region: eu}", "spec: {zone: z2}") +
		clusterYAML("c, labels: {topology.kubernetes.io/region: us, tier: gold}", "")
	f := fleetOf(t, clusters+webWith("placement: {}"), "")
	for _, c := range []struct {
		options DrillOptions
		want    string
	}{
		{DrillOptions{}, "a [a]; b [b]; c [c]; region=eu [a b]; region=us [c]"},
		{DrillOptions{Each: []string{"zone", "tier", "zone"}}, "zone=z1 [a]; zone=z2 [a b]; tier=gold [a c]"},
		{DrillOptions{Down: []string{"region=eu"}}, "region=eu [a b]"},
		{DrillOptions{Down: []string{"region=eu,tier=gold"}}, "region=eu,tier=gold [a]"},
		{DrillOptions{Down: []string{"b", "region=us"}}, "b and region=us [b c]"},
		{DrillOptions{Down: []string{"a,c"}}, "a,c [a c]"},
		{DrillOptions{Down: []string{"a", "member9"}}, `there is no cluster "member9"; there are a, b, c`},
		{DrillOptions{Down: []string{"eu"}}, `there is no cluster "eu"; did you mean "region=eu"?`},
		{DrillOptions{Down: []string{"regoin=eu"}}, `no cluster has a label or a field "regoin"; did you mean "region"?`},
		{DrillOptions{Down: []string{"tier=glod"}}, `no cluster has tier=glod; did you mean "gold"?`},
		{DrillOptions{Down: []string{"region!=eu"}}, `"region!=eu" is not of the form KEY=VALUE`},
		{DrillOptions{Down: []string{"region=eu,region=us"}}, "no cluster has all of region=eu,region=us; to fail several groups together, give each by itself"},
		{DrillOptions{Each: []string{"cluster", "zoen"}}, `no cluster has a label or a field "zoen"; did you mean "zone"?`},
	} {
		d, err := f.Drill(c.options)
		got := fmt.Sprint(err)
		if err == nil {
			got = strings.Join(slicesx.Map(d.Failures, func(c Consequence) string { return fmt.Sprint(c.Name, " ", c.Clusters) }), "; ")
		}
		if got != c.want {
			t.Errorf("%+v gives %s, want %s", c.options, got, c.want)
		}
	}
}

func TestDrillTakesNoCopyForAStandInThatWouldNotServe(t *testing.T) {
	const override = "---\n{apiVersion: policy.karmada.io/v1alpha1, kind: OverridePolicy, metadata: {name: o}, spec: {overrideRules: " +
		"[{targetCluster: {clusterNames: [b]}, overriders: {plaintext: [{path: /spec/replicas, operator: replace, value: 0}]}}]}}\n"
	const settings = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}\n" +
		"---\n{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: settings}, " +
		"spec: {resourceSelectors: [{apiVersion: v1, kind: ConfigMap}], placement: {" + onlyInA + "}}}\n"
	roomy, everywhere := withCPUs("a", 9)+withCPUs("b", 9), policyYAML("web", onOutage+"placement: {}")
	withoutCount := strings.Replace(workloadYAML("web", 1, ""), "  replicas: 1\n", "", 1)
	withMemory := strings.Replace(workloadYAML("web", 1, ""), `cpu: "1"`, "memory: 1Gi", 1)
	for want, hub := range map[string]string{
		"where not all of its pods fit!":                withCPUs("a", 9) + withCPUs("b", 1) + workloadYAML("web", 2, "") + everywhere,
		"where it has no replicas!":                     roomy + workloadYAML("web", 2, "") + everywhere + override,
		"where there is no ConfigMap default/settings!": roomy + workloadYAML("web", 2, "volumes: [{name: v, configMap: {name: settings}}]") + everywhere + settings,
		"has room for its replica in a!":                withCPUs("a", 9) + withCPUs("b", 0) + withoutCount + policyYAML("web", onOutage+"placement: {"+byRoom+"}"),
		"b reports no memory!": clusterYAML("a", "status: {resourceSummary: {allocatable: {memory: 9Gi}}}") + withCPUs("b", 9) +
			withMemory + policyYAML("web", onOutage+"placement: {"+byRoom+"}"),
	} {
		lines := linesOf(drillOf(t, fleetOf(t, hub, ""), DrillOptions{Down: []string{"a"}}).Failures[0])
		if !strings.HasSuffix(lines[len(lines)-1], want) {
			t.Errorf("got %q, want it to end in %q", lines, want)
		}
	}
}
