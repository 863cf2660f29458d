package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"tenure.dev/tenure/engine/karmada/bindingapi"
)

const (
	evenly      = "replicaScheduling: {replicaSchedulingType: Divided}"
	dynamically = "replicaScheduling: {weightPreference: {dynamicWeight: AvailableReplicas}}"
	packed      = "replicaScheduling: {replicaDivisionPreference: Aggregated}"
	firstThenBC = "clusterAffinities: [{affinityName: first, clusterNames: [a]}, {affinityName: second, clusterNames: [b, c]}]"
)

func placedBy(parts ...string) string { return "placement: {" + join(parts...) + "}" }

// spreading takes constraints such as "region 1 2" or "label:env 2 2".
func spreading(constraints ...string) string {
	for i, c := range constraints {
		f := strings.Fields(c)
		by := "spreadByField: " + f[0]
		if label, ok := strings.CutPrefix(f[0], "label:"); ok {
			by = "spreadByLabel: " + label
		}
		constraints[i] = fmt.Sprintf("{%s, minGroups: %s, maxGroups: %s}", by, f[1], f[2])
	}
	return "spreadConstraints: [" + join(constraints...) + "]"
}

func site(name, region, zones, env string, cpus int) object {
	return obj("Cluster "+name, fmt.Sprintf("metadata: {labels: {env: %s}}, spec: {region: %s, zones: [%s]}, status: {resourceSummary: {allocatable: {cpu: %d}}}", env, region, zones, cpus))
}

// bound returns the clusters of web's binding as [fleet.where] gives those of the copies.
func (f *fleet) bound() string {
	var places []string
	for _, t := range typed[bindingapi.ResourceBinding](f.world.Get(hub, refOf(webBinding))).Spec.Clusters {
		places = append(places, strings.TrimSuffix(fmt.Sprintf("%s=%d", t.Name, t.Replicas), "=0"))
	}
	return strings.Join(places, " ")
}

func (f *fleet) wantBound(want string) {
	f.t.Helper()
	if got := f.bound(); got != want {
		f.t.Fatalf("the binding has %q, want %q; %s", got, want, f.value(hub, webBinding, scheduledMessage))
	}
}

func (f *fleet) wait(d time.Duration) {
	f.t.Helper()
	if f.controller != nil {
		f.controller.run(d)
		return
	}
	f.world.Wait(d)
	f.settle()
}

func (f *fleet) rebalance(second int) {
	f.t.Helper()
	f.patch(webBinding, fmt.Sprintf("spec: {rescheduleTriggeredAt: '2020-01-01T00:00:%02dZ'}", second))
}

// sixSites has a and b too, which are made anew.
func sixSites(f *fleet) {
	f.apply(site("a", "north", "n1", "prod", 10), site("b", "north", "n2", "prod", 40), site("c", "north", "n2", "dev", 8),
		site("d", "south", "s1", "prod", 20), site("e", "south", "s1, s2", "dev", 7), site("f", "west", "w1", "test", 30))
}

func TestChoices(t *testing.T) {
	overflow := "clusterAffinities: [{affinityName: own, clusterNames: [a], overflowAffinities: [{affinityName: rented, clusterNames: [c, e]}]}, " +
		"{affinityName: spare, clusterNames: [b]}]"
	for name, c := range map[string]struct {
		replicas       int
		placement      string
		want, unplaced string
	}{
		"the roomiest":                         {6, spreading("cluster 1 1"), "b=6", ""},
		"as many as allowed":                   {6, spreading("cluster 2 3"), "b=6 d=6 f=6", ""},
		"all, without a maximum":               {6, spreading("cluster 2 0"), "a=6 b=6 c=6 d=6 e=6 f=6", ""},
		"too few clusters":                     {6, spreading("cluster 7 7"), "", "NoClusterFit"},
		"regions with more clusters that fit":  {6, spreading("region 2 2", "cluster 2 2"), "b=6 d=6", ""},
		"regions whose clusters fit at all":    {25, spreading("region 2 2", "cluster 2 2"), "b=25 f=25", ""},
		"no more regions than needed":          {6, spreading("region 1 3", "cluster 4 4"), "a=6 b=6 c=6 d=6", ""},
		"a region with enough clusters":        {25, spreading("region 1 1", "cluster 3 3"), "a=25 b=25 c=25", ""},
		"a cluster in two zones counts twice":  {6, spreading("zone 3 3", "cluster 2 2"), "b=6 e=6", ""},
		"limits that contradict each other":    {6, spreading("region 2 2", "cluster 1 1"), "", "NoClusterFit"},
		"all of a label's groups":              {6, spreading("label:env 1 1"), "a=6 b=6 d=6", ""},
		"a label and regions at once":          {6, spreading("label:env 3 3", "region 3 3", "cluster 3 3"), "b=6 e=6 f=6", ""},
		"a label that no cluster has":          {6, spreading("label:evn 1 1"), "", "NoClusterFit"},
		"static weights heed the counts":       {6, join(spreading("cluster 2 2"), evenly), "b=3 f=3", ""},
		"only clusters with a weight":          {6, join(spreading("cluster 1 1"), "replicaScheduling: {weightPreference: {staticWeightList: [{targetCluster: {clusterNames: [e]}, weight: 1}]}}"), "e=6", ""},
		"packing does not undercut minGroups":  {6, join(spreading("cluster 2 3"), packed), "b=5 f=1", ""},
		"a further region for room":            {70, join(spreading("region 1 2", "cluster 1 4"), dynamically), "a=8 b=32 c=6 f=24", ""},
		"too little room":                      {71, join(spreading("cluster 2 2"), dynamically), "", "Unschedulable"},
		"the first affinity":                   {6, firstThenBC, "a=6", ""},
		"the next, for room":                   {12, join(firstThenBC, dynamically), "b=10 c=2", ""},
		"the next, for spread":                 {6, join(firstThenBC, spreading("cluster 2 2")), "b=6 c=6", ""},
		"no overflow while there is room":      {10, join(overflow, dynamically), "a=10", ""},
		"overflow":                             {15, join(overflow, packed), "a=10 c=5", ""},
		"the next, when the overflow is full":  {26, join(overflow, packed), "b=26", ""},
		"a region without a count of clusters": {6, spreading("region 1 1"), "", "InvalidPlacement"},
		"a maximum below the minimum":          {6, spreading("cluster 3 2"), "", "InvalidPlacement"},
		"one grouping twice":                   {6, spreading("cluster 1 2", "cluster 1 3"), "", "InvalidPlacement"},
		"both kinds of affinity":               {6, join(firstThenBC, "clusterAffinity: {}"), "", "InvalidPlacement"},
		"overflow of what is not divided":      {6, overflow, "", "InvalidPlacement"},
		"one affinity name twice":              {6, strings.Replace(firstThenBC, "second", "first", 1), "", "InvalidPlacement"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t)
			sixSites(f)
			f.apply(policy("p", selecting(web), placedBy(c.placement)), deployment(web, c.replicas))
			if f.wantBound(c.want); c.unplaced != "" {
				f.wantScheduled(c.unplaced)
			}
		})
	}
}

func TestChoicesOverTime(t *testing.T) {
	start := func(f *fleet, replicas int, placement ...string) {
		sixSites(f)
		f.apply(policy("p", selecting(web), placedBy(placement...)), deployment(web, replicas))
	}
	outcomes{
		"a roomier cluster moves nothing, until a rebalancing": func(f *fleet) {
			start(f, 6, spreading("cluster 1 1"))
			f.apply(site("a", "north", "n1", "prod", 99))
			f.patch(web, "spec: {replicas: 7}")
			f.restart()
			f.wantBound("b=7")
			f.rebalance(1)
			f.wantIn(web, "a=7")
			f.apply(site("c", "north", "n2", "dev", 200))
			f.wantBound("a=7")
		},
		"a lost binding moves nothing": func(f *fleet) {
			f.apply(readiness("a", "False"))
			f.apply(policy("p", selecting(web), placedBy(firstThenBC)), deployment(web, 2))
			f.apply(readiness("a", "True"))
			f.delete(hub, webBinding)
			f.wantIn(web, "b=2")
			f.want(hub, webBinding, "status.schedulerObservingAffinityName", "second")
			f.rebalance(1)
			f.wantIn(web, "a=2")
		},
		"new limits keep what they can": func(f *fleet) {
			start(f, 6, spreading("cluster 1 1"))
			f.apply(site("a", "north", "n1", "prod", 99), site("c", "north", "n2", "dev", 98))
			f.respec(placedBy(spreading("cluster 2 2")))
			f.wantBound("a=6 b=6")
			f.respec(placedBy(spreading("region 2 2", "cluster 2 2")))
			f.wantBound("a=6 d=6")
			f.want("b", web, "kind", gone)
		},
		"a cluster that is down is not replaced unasked": func(f *fleet) {
			start(f, 6, spreading("cluster 1 1"))
			f.patch("Cluster b", "status: {conditions: [{type: Ready, status: 'False'}]}")
			f.wait(time.Hour)
			f.wantBound("b=6")
		},
		"limits that cannot be met any more move nothing, and the count still flows": func(f *fleet) {
			start(f, 6, spreading("cluster 1 1"))
			f.respec(placedBy(spreading("cluster 9 9")))
			f.patch(web, "spec: {replicas: 7}")
			f.wantIn(web, "b=7")
			f.wantScheduled("NoClusterFit", "at least 9 by cluster")
		},
		"a typo in an affinity moves nothing": func(f *fleet) {
			start(f, 6, firstThenBC)
			f.respec(placedBy(strings.Replace(firstThenBC, "[a]", "[aa]", 1)))
			f.wantIn(web, "a=6")
			f.wantScheduled("UnknownCluster", "aa")
		},
		"the overflow fills last, and empties first": func(f *fleet) {
			start(f, 8, aOverflowingToB, dynamically)
			f.patch(web, "spec: {replicas: 14}")
			f.wantIn(web, "a=10 b=4")
			f.patch(web, "spec: {replicas: 9}")
			f.wantIn(web, "a=9")
		},
		"a roomier cluster is swapped in when the replicas outgrow theirs": func(f *fleet) {
			start(f, 6, spreading("cluster 1 1"), dynamically)
			f.apply(site("b", "north", "n2", "prod", 0))
			f.patch(web, "spec: {replicas: 25}")
			f.wantBound("f=25")
		},
		"an operator's order": func(f *fleet) {
			f.setRules(`{name: dev-first, match: {kinds: [Deployment]}, prefer: ["cluster.metadata.labels.env == 'dev'", "-room"]}`)
			start(f, 6, spreading("cluster 1 1"))
			f.wantBound("e=6")
			f.setRules(`{name: roomy, prefer: [room]}`)
			f.wantBound("e=6")
		},
		"two operators' orders fail": func(f *fleet) {
			f.mayFail = true
			f.setRules(`{name: one, prefer: [room]}`, `{name: two, prefer: [inUse]}`)
			start(f, 6, spreading("cluster 1 1"))
			if failures := f.failures(); len(failures) != 1 || !strings.Contains(failures[0].Error(), `"one" also gives an order`) {
				f.t.Fatal(failures)
			}
		},
		"replicas that are added in an outage go to the others": func(f *fleet) {
			f.apply(policy("p", selecting(web), placedBy(evenly)), deployment(web, 4))
			f.apply(readiness("a", "False"))
			f.patch(web, "spec: {replicas: 10}")
			f.wantBound("a=2 b=8")
			f.apply(readiness("a", "True"))
			f.wantIn(web, "a=2 b=8")
			f.rebalance(1)
			f.wantIn(web, "a=5 b=5")
		},
		"a member that is listed without the kind gets no share": func(f *fleet) {
			f.patch("Cluster a", "status: {apiEnablements: [{groupVersion: v1, resources: [{name: configmaps, kind: ConfigMap}]}]}")
			f.apply(policy("p", selecting(web), placedBy(evenly)), deployment(web, 4))
			f.wantIn(web, "b=4")
		},
	}.run(t)
}
