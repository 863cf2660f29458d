package schedule_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/policyapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/schedule"
	"tenure.dev/tenure/engine/stagetest"
	"tenure.dev/tenure/engine/tree"
)

const (
	divided  = "replicaScheduling: {replicaSchedulingType: Divided}"
	oneOfAll = "spreadConstraints: [{spreadByField: cluster, maxGroups: 1}]"
	failover = "failover: {cluster: {}}"
	tainted  = "spec: {taints: [{key: k, effect: NoSchedule}]}"
)

func to(clusters string) string { return "clusterAffinity: {clusterNames: [" + clusters + "]}" }

// request is about a Deployment of 6 replicas, and the clusters a, b and c.
type request struct {
	placement, previous string
	terms               string // but the placement
	a, b, c             string // the fields of each cluster
	current             map[string]int32
	unconfirmed         string
	rule                string
	unclaimed           bool
}

func (r request) run(t *testing.T) schedule.Result {
	t.Helper()
	ev := stagetest.Evaluator(stagetest.Web("spec: {replicas: 6}"), r.rule)
	in := schedule.Request{
		Terms:     *stagetest.Decode[bindingapi.Terms]("placement: {"+r.placement+"}", r.terms),
		Policy:    tree.View(*stagetest.Decode[map[string]any]("metadata: {name: p}")),
		Workload:  schedule.WorkloadOf(ev),
		Counted:   6,
		Clusters:  []*model.Cluster{stagetest.Cluster("a", r.a), stagetest.Cluster("b", r.b), stagetest.Cluster("c", r.c)},
		Copies:    func() ([]any, map[string]any) { return nil, nil },
		LacksKind: func(*model.Cluster) bool { return false },
		Confirmed: func(cluster string) bool { return !slices.Contains(strings.Fields(r.unconfirmed), cluster) },
	}
	if r.previous != "" {
		in.Previous = stagetest.Decode[policyapi.Placement](r.previous)
	}
	for _, cluster := range in.Clusters {
		if replicas, has := r.current[cluster.Name()]; has {
			in.Current = append(in.Current, bindingapi.TargetCluster{Name: cluster.Name(), Replicas: replicas})
		}
	}
	place := schedule.Schedule
	if r.unclaimed {
		in.Policy = nil
		place = schedule.EvictUnclaimed
	}
	result := place(ev, in)
	if ev.Err() != nil {
		t.Fatal(ev.Err())
	}
	return result
}

// summary has the shares, the copies that leave, and the problem.
func summary(result schedule.Result) string {
	var parts []string
	for _, target := range result.Targets {
		parts = append(parts, fmt.Sprintf("%s=%d", target.Name, target.Replicas))
	}
	for _, task := range result.Leaving {
		parts = append(parts, task.FromCluster+" leaves")
	}
	if result.Problem != nil {
		parts = append(parts, result.Problem.Reason)
	}
	if result.Refused {
		parts = append(parts, "refused")
	}
	return strings.Join(parts, ", ")
}

func TestWhereATemplateGoes(t *testing.T) {
	const (
		weighted = "replicaScheduling: {weightPreference: {staticWeightList: " +
			"[{targetCluster: {clusterNames: [a]}, weight: 2}, {targetCluster: {clusterNames: [b]}, weight: 1}]}}"
		inTurn   = "clusterAffinities: [{affinityName: first, clusterNames: [a]}, {affinityName: second, clusterNames: [b]}]"
		packed   = "replicaScheduling: {replicaDivisionPreference: Aggregated}"
		small    = "status: {resourceSummary: {allocatable: {pods: 1}}}"
		large    = "status: {resourceSummary: {allocatable: {pods: 9}}}"
		labelled = "clusterAffinity: {labelSelector: {matchLabels: {env: prod}}}"
		prod     = "metadata: {labels: {env: prod}}"
	)
	inA := map[string]int32{"a": 6}
	longDown := stagetest.DownFor(time.Hour)
	for name, c := range map[string]struct {
		request
		want string
	}{
		"to every selected cluster, with all replicas": {request{placement: to("a, b")}, "a=6, b=6"},
		"to no cluster that is down or tainted":        {request{a: longDown, b: tainted}, "c=6"},
		"to a tainted one that is tolerated":           {request{placement: to("b") + ", clusterTolerations: [{key: k, operator: Exists}]", b: tainted}, "b=6"},
		"to none that a rule denies":                   {request{rule: `name: r, when: "cluster.metadata.name != 'b'", place: deny`}, "b=6"},
		"nowhere if no cluster fits":                   {request{placement: to("unknown")}, "NoClusterFit"},

		"in equal shares":                     {request{placement: divided}, "a=2, b=2, c=2"},
		"in shares by weight":                 {request{placement: weighted}, "a=4, b=2"},
		"to as few clusters as hold it":       {request{placement: packed, a: small, b: large, c: small}, "b=6"},
		"nowhere if the room does not add up": {request{placement: packed, a: small, b: small, c: small}, "Unschedulable"},
		"by the first affinity that fits":     {request{placement: inTurn, a: tainted}, "b=6"},
		"to the roomiest, given a choice":     {request{placement: oneOfAll, a: small, b: small, c: large}, "c=6"},

		"it stays, though a roomier one is there": {request{placement: oneOfAll, a: small, c: large, current: inA}, "a=6"},
		"it stays where the labels have changed":  {request{placement: labelled, b: prod, current: inA}, "a=6, b=6"},
		"it follows a new placement":              {request{placement: to("b"), previous: to("a"), current: inA}, "b=6, a leaves"},
		"it stays on a typo":                      {request{placement: to("bb"), previous: to("a"), current: inA}, "a=6, NoClusterFit"},
		"it stays if a schedule rule says so":     {request{placement: to("b"), previous: to("a"), current: inA, rule: "name: r, schedule: deny"}, "a=6"},
		"it stays while a queue holds it":         {request{terms: "suspension: {scheduling: true}", current: inA}, "a=6, SchedulingSuspended"},
		"it stays under terms that are refused":   {request{terms: "schedulerName: other", current: inA}, "a=6, Unsupported, refused"},
		"it stays while nobody claims it":         {request{unclaimed: true, current: inA}, "a=6"},
		"unclaimed, it leaves by a rule":          {request{unclaimed: true, current: inA, rule: "name: r, evict: allow"}, "a leaves"},

		"it sits out an outage without failover": {request{placement: oneOfAll, a: longDown, current: inA}, "a=6"},
		"it sits out a short one with failover":  {request{placement: oneOfAll, terms: failover, a: stagetest.DownFor(time.Minute), current: inA}, "a=6"},
		"it fails over after a long one":         {request{placement: oneOfAll, terms: failover, a: longDown, current: inA}, "b=6, a leaves"},
		"but not without a replacement":          {request{placement: to("a"), terms: failover, a: longDown, current: inA}, "a=6"},
		"nor on old news of the outage":          {request{placement: oneOfAll, terms: failover, a: longDown, current: inA, unconfirmed: "a"}, "a=6"},
		"nor on old news of the successor":       {request{placement: oneOfAll, terms: failover, a: longDown, current: inA, unconfirmed: "b"}, "a=6"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := summary(c.run(t)); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestAFailoverSaysWhenAndWhy(t *testing.T) {
	r := request{placement: oneOfAll, terms: failover, a: stagetest.DownFor(time.Minute), current: map[string]int32{"a": 6}}
	if got, want := r.run(t).Clusters[0].Due, stagetest.Now.Add(4*time.Minute); !got.Equal(want) {
		t.Errorf("it is due at %s, want %s", got, want)
	}
	r.a = stagetest.DownFor(5 * time.Minute)
	if got := r.run(t).Notes.Evictions["a"].Reasons; !slices.Equal(got, []string{"Outage"}) {
		t.Errorf("it has left for the reasons %q, want Outage", got)
	}
}

func TestAPlacementStaysPendingUntilItIsFollowed(t *testing.T) {
	r := request{placement: to("bb"), previous: to("a"), current: map[string]int32{"a": 6}}
	if got := r.run(t).Applied; got != "" {
		t.Errorf("a typo is applied as %s", got)
	}
	r.placement = to("b")
	if got, want := r.run(t).Applied, `{"clusterAffinity":{"clusterNames":["b"]}}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestClustersShareAnAnswerOnlyIfTheRulesCannotTellThemApart(t *testing.T) {
	const readySince = `status: {conditions: [{type: Ready, status: "True", lastTransitionTime: "2001-01-01T00:00:00Z"}]}`
	for name, r := range map[string]request{
		"by name":                     {rule: `name: r, when: "cluster.metadata.name == 'b'", place: deny`},
		"in a variable":               {rule: `name: r, variables: [{name: it, expression: cluster.metadata.name}], when: "variables.it == 'b'", place: deny`},
		"by a taint":                  {rule: `name: r, when: "size(taints) > 0", place: deny`, b: "spec: {taints: [{key: k, effect: PreferNoSchedule}]}"},
		"by how long they were ready": {rule: `name: r, when: "readiness.since == timestamp('2001-01-01T00:00:00Z')", place: deny`, b: readySince},
	} {
		if got := summary(r.run(t)); got != "a=6, c=6" {
			t.Errorf("%s: got %s, want a and c", name, got)
		}
	}
	if clusters := (request{}).run(t).Clusters; clusters[0].Place != clusters[2].Place {
		t.Error("the built-in rules were asked of each cluster")
	}
}
