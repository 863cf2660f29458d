//go:build unix

package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
)

// These benchmarks run a load at N and at 10N. The second run reports cpu-growth and B-growth, its
// cost over the first one's, which should be 12 at most. CPU time is the process's, collector included.

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func allocated() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.TotalAlloc
}

func growth(b *testing.B, name string, n int, prepare func(b *testing.B, n int) (run func())) {
	var firstCPU, firstBytes float64
	for _, size := range []int{n, 10 * n} {
		b.Run(fmt.Sprintf("%s/%d", name, size), func(b *testing.B) {
			run := prepare(b, size)
			if size == n {
				run() // What a process does only once would flatter the growth.
			}
			runtime.GC()
			b.ReportAllocs()
			startCPU, startBytes := cpuTime(b), allocated()
			for b.Loop() {
				run()
			}
			cpu, bytes := float64(cpuTime(b)-startCPU)/float64(b.N), float64(allocated()-startBytes)/float64(b.N)
			b.ReportMetric(cpu/1e6, "cpu-ms/op")
			if size == n {
				firstCPU, firstBytes = cpu, bytes
			} else if firstCPU > 0 {
				b.ReportMetric(cpu/firstCPU, "cpu-growth")
				b.ReportMetric(bytes/firstBytes, "B-growth")
			}
		})
	}
}

func evalOf(b *testing.B, want string, files ...string) func() {
	return commandOf(b, "eval", want, files...)
}

// commandOf returns a function that runs a command, and wants a text in what it prints. Files are given as flag and text in turn.
func commandOf(b *testing.B, command, want string, files ...string) func() {
	args := strings.Fields(command)
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(b.TempDir(), "input.yaml")
		if err := os.WriteFile(path, []byte(files[i+1]), 0o600); err != nil {
			b.Fatal(err)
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
			b.Fatalf("the output lacks %q: %v\n%.500s", want, err, out.String())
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

// BenchmarkGrowthPolicies has as many policies as Deployments, and each selects one by its labels.
func BenchmarkGrowthPolicies(b *testing.B) {
	const expressions = "matchExpressions: [{key: team, operator: Exists}, {key: app, operator: In, values: [app#, other#]}, {key: tier, operator: NotIn, values: [x]}]"
	for _, c := range []struct{ name, kind, selector string }{
		{"matchLabels", "PropagationPolicy", "matchLabels: {team: one, app: app#}"},
		{"matchExpressions", "PropagationPolicy", expressions},
		{"cluster-wide", "ClusterPropagationPolicy", "matchExpressions: [{key: has-#, operator: Exists}]"},
		{"overrides", "OverridePolicy", "matchLabels: {team: one, app: app#}"},
		{"cluster-wide-overrides", "ClusterOverridePolicy", expressions},
	} {
		growth(b, c.name, 300, func(b *testing.B, n int) func() {
			input, rest := times(2, numberedCluster)+times(n, numberedDeployment), "placement: {}"
			if strings.Contains(c.kind, "Override") {
				input, rest = input+policyDocument("PropagationPolicy", "all", allDeployments+rest), "overrideRules: [{"+addAnnotation+"}]"
			}
			input += times(n, policyDocument(c.kind, "p#", "resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, labelSelector: {"+c.selector+"}}], "+rest))
			return evalOf(b, fmt.Sprintf("copies: %d created", 2*n), "-f=", input)
		})
	}
}

const env = "spec.template.spec.containers[name=*].env[name=*]"

func withVariables(n int, value string) string {
	return strings.Replace(times(1, numberedDeployment), "image: nginx", "image: "+value+", env: ["+times(n, "{name: V#, value: "+value+"#}, ")+"]", 1)
}

func ruleSet(action string) string {
	return "apiVersion: tenure.dev/v1alpha1\nkind: RuleSet\nrules: [{name: r, match: {kinds: [Deployment]}, " + action + "}]"
}

// BenchmarkGrowthReports has the other commands report on a long list, and on many clusters.
func BenchmarkGrowthReports(b *testing.B) {
	placed := func(placement string) string {
		return policyDocument("PropagationPolicy", "all", allDeployments+"placement: {"+placement+"}")
	}
	for _, c := range [][2]string{{"prune", "prune: ['" + env + "']"}, {"set", `set: [{path: '` + env + `.value', to: "value + '-x'"}]`}} {
		growth(b, "diff-list-"+c[0], 500, func(b *testing.B, n int) func() {
			return commandOf(b, "diff --all", fmt.Sprintf("(%d in 1 object)", n),
				"-f=", times(1, numberedCluster)+withVariables(n, "hub")+placed(""), "--rules=", ruleSet(c[1]))
		})
	}
	fleet := func(n int) string { return times(n, numberedCluster) + times(1, numberedDeployment) }
	growth(b, "diff-clusters", 200, func(b *testing.B, n int) func() {
		return commandOf(b, "diff --all", fmt.Sprintf("(%d in 1 object)", n), "-f=", fleet(n)+placed(""), "--rules=", ruleSet("prune: [metadata.labels.team]"))
	})
	growth(b, "diff-move", 200, func(b *testing.B, n int) func() {
		half := "[" + times(n/2, "c#, ") + "]}"
		return commandOf(b, "diff --all", fmt.Sprintf("Removed from members (%d)", n/2),
			"-f=", fleet(n)+placed("clusterAffinity: {clusterNames: "+half), "--apply-file=", placed("clusterAffinity: {exclude: "+half))
	})
	growth(b, "explain-clusters", 200, func(b *testing.B, n int) func() {
		return commandOf(b, "explain deployment/app00000", fmt.Sprintf("c%05d", n-1), "-f=", fleet(n)+placed(""))
	})
}

// BenchmarkGrowthList has one rule go over a container's variables. The member has the object, with other values.
func BenchmarkGrowthList(b *testing.B) {
	for _, c := range [][2]string{
		{"prune", "prune: ['" + env + "']"},
		{"prune-where", `prune: [{path: '` + env + `.value', where: "key != '' && managers != []"}]`},
		{"retain", "retain: ['" + env + ".value']"},
		{"set", `set: [{path: '` + env + `.value', to: "value + '-x'"}]`},
		{"repeated-key", "retain: ['" + env + ".valueFrom']"},
		{"depends", "depends: [{apiVersion: v1, kind: ConfigMap, path: '" + env + ".value'}]"},
	} {
		growth(b, c[0], 500, func(b *testing.B, n int) func() {
			template := withVariables(n, "hub")
			if c[0] == "repeated-key" { // It takes a plain write, and so Tenure's own merge.
				template = strings.Replace(template, "name: V00001", "name: V00000", 1)
			}
			input := times(2, numberedCluster) + template +
				policyDocument("PropagationPolicy", "all", allDeployments+"placement: {}, conflictResolution: Overwrite, propagateDeps: true")
			if c[0] == "depends" {
				input += times(n, "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: hub#}\n")
			}
			return evalOf(b, "c00000: taken over", "-f=", input, "--member=c00000=", withVariables(n, "member"), "--rules=", ruleSet(c[1]))
		})
	}
}

// BenchmarkGrowthClusters sends five Deployments to every cluster.
func BenchmarkGrowthClusters(b *testing.B) {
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
		growth(b, c.name, 200, func(b *testing.B, n int) func() {
			apps := strings.ReplaceAll(times(5, numberedDeployment), "replicas: 3", fmt.Sprint("replicas: ", 3*n+1))
			return evalOf(b, fmt.Sprintf("copies: %d created", 5*n), "-f=", times(n, numberedCluster)+apps+c.policies(n))
		})
	}
}

// BenchmarkGrowthAliases has a string of 100 kB aliased many times, which is refused.
func BenchmarkGrowthAliases(b *testing.B) {
	growth(b, "refused", 3000, func(b *testing.B, n int) func() {
		return evalOf(b, "aliases", "-f=", "kind: ConfigMap\ntext: &a "+strings.Repeat("x", 100_000)+"\nlist: ["+strings.Repeat("*a,", n)+"]\n")
	})
}
