package doubt_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"tenure.dev/tenure/engine/application"
	"tenure.dev/tenure/engine/doubt"
	"tenure.dev/tenure/engine/eval"
	"tenure.dev/tenure/engine/facts"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/stagetest"
	"tenure.dev/tenure/engine/tree"
	"tenure.dev/tenure/rules"
)

func only(clusters string) doubt.Confirmed {
	return func(cluster string) bool { return slices.Contains(strings.Fields(clusters), cluster) }
}

// stored returns a value of `copies`: a is healthy in stage 1, b is in stage 2, and c has not reported.
func stored() []any {
	in := func(name string) facts.Cluster { return model.ClusterView(stagetest.Cluster(name)) }
	status := facts.Status{"ready": true}
	return facts.Views([]facts.Copy{
		{Cluster: in("a"), Stage: 1, Applied: true, Current: true, Healthy: true, Health: workapi.Healthy, Status: status},
		{Cluster: in("b"), Stage: 2, Applied: true, Current: true, Healthy: true, Health: workapi.Healthy, Status: status},
		{Cluster: in("c"), Stage: 2, Health: workapi.Unknown},
	})
}

// storedApplication has only the object with those copies.
func storedApplication() *application.View {
	first, second := &model.Stage{Number: 1}, &model.Stage{Number: 2}
	fleet := application.Fleet{
		Clusters: []*model.Cluster{stagetest.Cluster("a"), stagetest.Cluster("b"), stagetest.Cluster("c")},
		Stages:   map[string]*model.Stage{"a": first, "b": second, "c": second},
	}
	healthy := application.Tally{Copies: 1, Members: 1, Applied: 1, Healthy: 1}
	return application.Lone(fleet, application.Part{Standings: []application.Standing{
		{Cluster: "a", Tally: healthy}, {Cluster: "b", Tally: healthy}, {Cluster: "c", Tally: application.Tally{Copies: 1, Members: 1}},
	}})
}

func TestWhoIsInDoubt(t *testing.T) {
	for name, c := range map[string]struct {
		confirmed doubt.Confirmed
		want      []string
	}{
		"nobody without a way to confirm":                 {nil, nil},
		"a member that has not confirmed its report":      {only("a c"), []string{"b"}},
		"no member whose item tells nothing to doubt yet": {only(""), []string{"a", "b"}},
	} {
		t.Run(name, func(t *testing.T) {
			if got := c.confirmed.About(stored()).Unconfirmed; !slices.Equal(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestOnlyUnconfirmedCopiesAreSupposedUnwell(t *testing.T) {
	copies := stored()
	doubts := only("a").About(copies)
	for i, health := range []string{workapi.Unknown, workapi.Unhealthy} {
		supposed := doubts.Cases[i]
		b := doubts.Item(supposed, "b").(map[string]any)
		if b["health"] != health || b["healthy"] != false || b["current"] != false || b["applied"] != (health == workapi.Unhealthy) {
			t.Errorf("as %s, b is %v", health, b)
		}
		if !cmp.Equal(doubts.Item(supposed, "a"), copies[0]) {
			t.Errorf("with b as %s, the confirmed a has changed too", health)
		}
		if item := doubts.Item(supposed, "other"); item != nil {
			t.Errorf("a cluster without a copy has the item %v", item)
		}
	}
	if !cmp.Equal(copies, stored()) {
		t.Error("what is stored has changed")
	}
	if got := doubts.With("a"); !slices.Equal(got, []string{"a", "b"}) {
		t.Errorf("with a, the clusters in doubt are %q", got)
	}
}

// Each case is a yes to dispatching to the second stage.
func TestWhetherAYesStands(t *testing.T) {
	for name, c := range map[string]struct {
		confirmed, rule string
		want            bool
	}{
		"it stands if it rests only on confirmed copies": {confirmed: "a", want: true},
		"it falls if it rests on an unconfirmed one":     {confirmed: "b"},
		"it falls if only a failure would stop it": {
			confirmed: "a", rule: `name: r, when: "copies.exists(c, c.health == 'Unhealthy')", dispatch: deny`,
		},
		"it falls if only silence would stop it": {
			confirmed: "a", rule: `name: r, when: "!copies[1].applied", dispatch: deny`,
		},
		"it falls, and voids no plan, if a rule fails on what is supposed": {
			confirmed: "a", rule: `name: r, when: "!copies[1].status.ready", dispatch: deny`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			ev := stagetest.Evaluator(stagetest.Web(), c.rule)
			variables := eval.Variables{
				"policy":  tree.View(*stagetest.Decode[map[string]any]("metadata: {name: p}")),
				"cluster": model.ClusterView(stagetest.Cluster("c")),
				"stage":   int64(2), "failed": false, "copies": stored(),
				"app": storedApplication().Doubt(only(c.confirmed).Lacks).In("c"),
			}
			got := only(c.confirmed).About(stored()).Allow(ev, rules.Dispatch, variables)
			if got != c.want {
				t.Errorf("got %t, want %t", got, c.want)
			}
			variables["app"] = storedApplication().In("c")
			if verdict := ev.Decide(rules.Dispatch, variables); !verdict.Yes() || ev.Err() != nil {
				t.Errorf("with what is stored, it is %s, and the error is %v", verdict, ev.Err())
			}
		})
	}
}
