//go:build unix

package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// growingLoad is something that should cost at most twelve times as much at 10n as at n.
type growingLoad struct {
	name    string
	n       int
	prepare func(tb testing.TB, n int) (run func())
}

// cost is the process's CPU time, collector included, and the bytes that it has allocated.
type cost struct{ cpu, bytes float64 }

func spent(tb testing.TB) cost {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		tb.Fatal(err)
	}
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return cost{float64(usage.Utime.Nano() + usage.Stime.Nano()), float64(stats.TotalAlloc)}
}

// add counts the mean of some runs.
func (c *cost) add(tb testing.TB, runs int, run func()) {
	runtime.GC()
	start := spent(tb)
	for range runs {
		run()
	}
	end := spent(tb)
	c.cpu, c.bytes = c.cpu+(end.cpu-start.cpu)/float64(runs), c.bytes+(end.bytes-start.bytes)/float64(runs)
}

// growth reports each load's cost at n and at 10n. The small runs come before and after the large one, as a machine's speed drifts.
func growth(b *testing.B, loads ...growingLoad) {
	for _, l := range loads {
		b.Run(fmt.Sprintf("%s/%d", l.name, l.n), func(b *testing.B) {
			small, large := l.prepare(b, l.n), l.prepare(b, 10*l.n)
			small() // What a process does only once would flatter the growth.
			var twoSmall, oneLarge cost
			for b.Loop() {
				twoSmall.add(b, 3, small)
				oneLarge.add(b, 1, large)
				twoSmall.add(b, 3, small)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(oneLarge.cpu/1e6/float64(b.N), "cpu-ms/10n")
			b.ReportMetric(oneLarge.bytes/1e6/float64(b.N), "MB/10n")
			b.ReportMetric(2*oneLarge.cpu/twoSmall.cpu, "cpu-growth")
			b.ReportMetric(2*oneLarge.bytes/twoSmall.bytes, "B-growth")
		})
	}
}

func BenchmarkGrowthPolicies(b *testing.B) { growth(b, policyLoads()...) }
func BenchmarkGrowthList(b *testing.B)     { growth(b, listLoads()...) }
func BenchmarkGrowthClusters(b *testing.B) { growth(b, clusterLoads()...) }
func BenchmarkGrowthReports(b *testing.B)  { growth(b, reportLoads()...) }

// Unlike time, the bytes that are allocated hardly depend on the machine.
func TestAllocationsGrowWithTheLoad(t *testing.T) {
	for _, l := range slices.Concat(policyLoads(), listLoads(), clusterLoads(), reportLoads()) {
		if !slices.Contains([]string{"matchLabels", "prune", "retain", "repeated-key", "duplicated", "diff-list-set", "diff-move"}, l.name) {
			continue
		}
		t.Run(l.name, func(t *testing.T) {
			var small, large cost
			run := l.prepare(t, l.n/4*2)
			run()
			small.add(t, 1, run)
			large.add(t, 1, l.prepare(t, l.n/4*10))
			if times := large.bytes / small.bytes; times > 6 {
				t.Errorf("five times the load allocates %.1f times as much, want at most 6", times)
			}
		})
	}
}

func evalOf(tb testing.TB, want string, files ...string) func() {
	return commandOf(tb, "eval", want, files...)
}

// commandOf returns a function that runs a command, and wants a text in what it prints. Files are given as flag and text in turn.
func commandOf(tb testing.TB, command, want string, files ...string) func() {
	args := strings.Fields(command)
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(tb.TempDir(), "input.yaml")
		if err := os.WriteFile(path, []byte(files[i+1]), 0o600); err != nil {
			tb.Fatal(err)
		}
		args = append(args, files[i]+path)
	}
	return func() {
		var out bytes.Buffer
		cmd := newRootCommand()
		cmd.SetArgs(args)
		cmd.SetOut(&out)
		cmd.SetErr(&out)
		if err := cmd.Execute(); !strings.Contains(fmt.Sprint(out.String(), err), want) {
			tb.Fatalf("the output lacks %q: %v\n%.500s", want, err, out.String())
		}
	}
}

// times repeats a text, with # for the count.
func times(n int, text string) string {
	var all strings.Builder
	for i := range n {
		all.WriteString(strings.ReplaceAll(text, "#", fmt.Sprintf("%05d", i)))
	}
	return all.String()
}

func policyDocument(kind, name, spec string) string {
	return fmt.Sprintf("---\napiVersion: policy.karmada.io/v1alpha1\nkind: %s\nmetadata: {name: %s}\nspec: {%s}\n", kind, name, spec)
}

const (
	numberedCluster = `---
apiVersion: cluster.karmada.io/v1alpha1
kind: Cluster
metadata: {name: c#, labels: {site: s#}}
status: {resourceSummary: {allocatable: {pods: "1#"}}}
`
	numberedDeployment = `---
apiVersion: apps/v1
kind: Deployment
metadata: {name: app#, labels: {team: one, app: app#, has-#: "yes"}}
spec:
  replicas: 3
  selector: {matchLabels: {app: app#}}
  template: {metadata: {labels: {app: app#}}, spec: {containers: [{name: app, image: nginx}]}}
`
	allDeployments = "resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], "
	addAnnotation  = "overriders: {annotationsOverrider: [{operator: add, value: {for: x#}}]}"
)

// policyLoads have as many policies as Deployments, and each selects one by its labels.
func policyLoads() (loads []growingLoad) {
	const expressions = "matchExpressions: [{key: team, operator: Exists}, {key: app, operator: In, values: [app#, other#]}, {key: tier, operator: NotIn, values: [x]}]"
	for _, c := range []struct{ name, kind, selector string }{
		{"matchLabels", "PropagationPolicy", "matchLabels: {team: one, app: app#}"},
		{"matchExpressions", "PropagationPolicy", expressions},
		{"cluster-wide", "ClusterPropagationPolicy", "matchExpressions: [{key: has-#, operator: Exists}]"},
		{"overrides", "OverridePolicy", "matchLabels: {team: one, app: app#}"},
		{"cluster-wide-overrides", "ClusterOverridePolicy", expressions},
	} {
		loads = append(loads, growingLoad{c.name, 300, func(tb testing.TB, n int) func() {
			input, rest := times(2, numberedCluster)+times(n, numberedDeployment), "placement: {}"
			if strings.Contains(c.kind, "Override") {
				input, rest = input+policyDocument("PropagationPolicy", "all", allDeployments+rest), "overrideRules: [{"+addAnnotation+"}]"
			}
			input += times(n, policyDocument(c.kind, "p#", "resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, labelSelector: {"+c.selector+"}}], "+rest))
			return evalOf(tb, fmt.Sprintf("copies: %d created", 2*n), "-f=", input)
		}})
	}
	return loads
}

const env = "spec.template.spec.containers[name=*].env[name=*]"

func withVariables(n int, value string) string {
	return strings.Replace(times(1, numberedDeployment), "image: nginx", "image: "+value+", env: ["+times(n, "{name: V#, value: "+value+"#}, ")+"]", 1)
}

func ruleSet(action string) string {
	return "apiVersion: tenure.dev/v1alpha1\nkind: RuleSet\nrules: [{name: r, match: {kinds: [Deployment]}, " + action + "}]"
}

// reportLoads have the other commands report on a long list, and on many clusters.
func reportLoads() (loads []growingLoad) {
	placed := func(placement string) string {
		return policyDocument("PropagationPolicy", "all", allDeployments+"placement: {"+placement+"}")
	}
	for _, c := range [][2]string{{"prune", "prune: ['" + env + "']"}, {"set", `set: [{path: '` + env + `.value', to: "value + '-x'"}]`}} {
		loads = append(loads, growingLoad{"diff-list-" + c[0], 500, func(tb testing.TB, n int) func() {
			return commandOf(tb, "diff --all", fmt.Sprintf("(%d in 1 object)", n),
				"-f=", times(1, numberedCluster)+withVariables(n, "hub")+placed(""), "--rules=", ruleSet(c[1]))
		}})
	}
	fleet := func(n int) string { return times(n, numberedCluster) + times(1, numberedDeployment) }
	loads = append(loads, growingLoad{"diff-clusters", 200, func(tb testing.TB, n int) func() {
		return commandOf(tb, "diff --all", fmt.Sprintf("(%d in 1 object)", n), "-f=", fleet(n)+placed(""), "--rules=", ruleSet("prune: [metadata.labels.team]"))
	}})
	loads = append(loads, growingLoad{"diff-move", 200, func(tb testing.TB, n int) func() {
		half := "[" + times(n/2, "c#, ") + "]}"
		return commandOf(tb, "diff --all", fmt.Sprintf("Removed from members (%d)", n/2),
			"-f=", fleet(n)+placed("clusterAffinity: {clusterNames: "+half), "--apply-file=", placed("clusterAffinity: {exclude: "+half))
	}})
	loads = append(loads, growingLoad{"explain-clusters", 200, func(tb testing.TB, n int) func() {
		return commandOf(tb, "explain deployment/app00000", fmt.Sprintf("c%05d", n-1), "-f=", fleet(n)+placed(""))
	}})
	return loads
}

// listLoads have one rule go over a container's variables. The member has the object, with other values.
func listLoads() (loads []growingLoad) {
	for _, c := range [][2]string{
		{"prune", "prune: ['" + env + "']"},
		{"prune-where", `prune: [{path: '` + env + `.value', where: "key != '' && managers != []"}]`},
		{"retain", "retain: ['" + env + ".value']"},
		{"set", `set: [{path: '` + env + `.value', to: "value + '-x'"}]`},
		{"repeated-key", "retain: ['" + env + ".valueFrom']"},
		{"depends", "depends: [{apiVersion: v1, kind: ConfigMap, path: '" + env + ".value'}]"},
	} {
		loads = append(loads, growingLoad{c[0], 500, func(tb testing.TB, n int) func() {
			template := withVariables(n, "hub")
			if c[0] == "repeated-key" { // It takes a plain write, and so Tenure's own merge.
				template = strings.Replace(template, "name: V00001", "name: V00000", 1)
			}
			input := times(2, numberedCluster) + template +
				policyDocument("PropagationPolicy", "all", allDeployments+"placement: {}, conflictResolution: Overwrite, propagateDeps: true")
			if c[0] == "depends" {
				input += times(n, "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: hub#}\n")
			}
			return evalOf(tb, "c00000: taken over", "-f=", input, "--member=c00000=", withVariables(n, "member"), "--rules=", ruleSet(c[1]))
		}})
	}
	return loads
}

// clusterLoads send five Deployments to every cluster.
func clusterLoads() (loads []growingLoad) {
	placed := func(placement string) string {
		return policyDocument("PropagationPolicy", "all", allDeployments+"propagateDeps: true, placement: {"+placement+"}")
	}
	divided := func(how string) string {
		return placed("replicaScheduling: {replicaSchedulingType: Divided, replicaDivisionPreference: Weighted, weightPreference: {" + how + "}}")
	}
	const rule = "{targetCluster: {clusterNames: [c#]}, " + addAnnotation + "}, "
	for _, c := range []struct {
		name     string
		policies func(n int) string
	}{
		{"duplicated", func(int) string { return placed("") }},
		{"by-name", func(n int) string { return placed("clusterAffinity: {clusterNames: [" + times(n, "c#, ") + "]}") }},
		{"static-weights", func(n int) string {
			return divided("staticWeightList: [" + times(n, "{targetCluster: {labelSelector: {matchLabels: {site: s#}}}, weight: 1#}, ") + "]")
		}},
		{"dynamic-weights", func(int) string { return divided("dynamicWeight: AvailableReplicas") }},
		{"override-rules", func(n int) string {
			return placed("") + policyDocument("OverridePolicy", "o", allDeployments+"overrideRules: ["+times(n, rule)+"]")
		}},
		{"override-policies", func(n int) string {
			return placed("") + times(n, policyDocument("OverridePolicy", "o#", allDeployments+"overrideRules: ["+rule+"]"))
		}},
	} {
		loads = append(loads, growingLoad{c.name, 200, func(tb testing.TB, n int) func() {
			apps := strings.ReplaceAll(times(5, numberedDeployment), "replicas: 3", fmt.Sprint("replicas: ", 3*n+1))
			return evalOf(tb, fmt.Sprintf("copies: %d created", 5*n), "-f=", times(n, numberedCluster)+apps+c.policies(n))
		}})
	}
	return loads
}

// BenchmarkGrowthAliases has a string of 100 kB aliased many times, which is refused.
func BenchmarkGrowthAliases(b *testing.B) {
	growth(b, growingLoad{"refused", 3000, func(tb testing.TB, n int) func() {
		return evalOf(tb, "aliases", "-f=", "kind: ConfigMap\ntext: &a "+strings.Repeat("x", 100_000)+"\nlist: ["+strings.Repeat("*a,", n)+"]\n")
	}})
}
