package preview

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/engine/model"
)

// A drill plans only what a failure touches, and only as far as matters. It must come to the same as the whole dry run.
func TestDrillAgreesWithSettlingEverything(t *testing.T) {
	hub := withCPUs("a", 200) + withCPUs("b", 400) + withCPUs("c", 800) + withCPUs("d", 1600) +
		"---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: shared}}\n"
	for i, placement := range []string{
		evenly, inAAndB, inAElseInB, inAAndB + ", " + evenly, inAElseInB + ", " + byRoom,
		"spreadConstraints: [{maxGroups: 1}]",
		"spreadConstraints: [{minGroups: 2, maxGroups: 2}]",
		"spreadConstraints: [{minGroups: 3, maxGroups: 3}], " + evenly,
		"clusterAffinities: [{affinityName: own, clusterNames: [a, b]}, {affinityName: spare, clusterNames: [c, d]}], spreadConstraints: [{minGroups: 2}]",
	} {
		lone, whole := fmt.Sprint("lone", i), fmt.Sprint("whole", i)
		hub += workloadYAML(lone, 5, "") + policyYAML(lone, onOutage+"placement: {"+placement+"}") +
			workloadYAML(whole, 4, "volumes: [{name: v, configMap: {name: shared}}]") +
			strings.Replace(workloadYAML(whole, 1, ""), "Deployment", "StatefulSet", 1) +
			"---\n{apiVersion: v1, kind: Service, metadata: {name: " + whole + "}, spec: {ports: [{port: 80}]}}\n" +
			policyYAML(whole, onOutage+"propagateDeps: true, placement: {"+placement+", "+tolerating(fmt.Sprint("tolerationSeconds: ", 10*i))+"}")
	}
	for name, rules := range map[string]string{
		"built-in": "",
		"the Service waits for the workloads": `{name: last, match: {kinds: [Service]}, evict: deny,
			when: "!ready && app.clusters.exists(c, c.reachable && !c.healthy)"}`,
	} {
		f := edited(t, fleetOf(t, hub, rules), "")
		before := placementsIn(t, f)
		for _, down := range []string{"a", "c,d"} {
			t.Run(name+"/"+down, func(t *testing.T) {
				got := maps.Clone(before)
				moved := 0
				for _, impact := range drillOf(t, f, DrillOptions{Down: []string{down}}).Failures[0].Applications {
					for _, o := range impact.Objects {
						if o.To != nil {
							got[o.Object] = o.To
							moved++
						}
					}
				}
				if diff := cmp.Diff(placementsIn(t, f, strings.Split(down, ",")...), got); diff != "" || moved == 0 {
					t.Errorf("%d objects have moved (-settled +drill):\n%s", moved, diff)
				}
			})
		}
	}
}

// placementsIn returns where the templates are an hour after some clusters have gone down.
func placementsIn(t *testing.T, f Fleet, down ...string) map[model.Ref][]Share {
	t.Helper()
	w, err := f.world(f.Rules)
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range down {
		since := w.Now().Add(time.Second).Format(time.RFC3339)
		patch := clusterYAML(name, `status: {conditions: [{type: Ready, status: "False", reason: Down, lastTransitionTime: "`+since+`"}]}`)
		if err := w.Patch(dryrun.Hub, objectsOf(t, patch)[0], "test"); err != nil {
			t.Fatal(err)
		}
	}
	w.Wait(time.Hour)
	if _, err := w.Settle(); err != nil {
		t.Fatal(err)
	}
	placements := map[model.Ref][]Share{}
	for _, ref := range w.Subjects() {
		placements[ref] = sharesOf(w.Targets(ref))
	}
	return placements
}
