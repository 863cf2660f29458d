package purge

import (
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenure.dev/tenure/engine/application"
	"tenure.dev/tenure/engine/doubt"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/karmada/policyapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/engine/schedule"
	"tenure.dev/tenure/engine/stagetest"
)

func cluster(name string, ready metav1.ConditionStatus) *model.Cluster {
	c := &clusterapi.Cluster{ObjectMeta: metav1.ObjectMeta{Name: name}}
	c.Status.Conditions = []metav1.Condition{{Type: clusterapi.Ready, Status: ready}}
	return model.NewCluster(c)
}

func healthyCopy(name string, phase model.Phase) *model.Copy {
	w := &workapi.Work{ObjectMeta: metav1.ObjectMeta{Namespace: karmada.WorkNamespace(name)}}
	w.Status.Conditions = []metav1.Condition{{Type: workapi.Applied, Status: metav1.ConditionTrue}}
	w.Status.ManifestStatuses = record.Report{Generation: 1}.After(workapi.ManifestStatus{Health: workapi.Healthy})
	return &model.Copy{Cluster: cluster(name, metav1.ConditionTrue), Phase: phase, Work: w, Placed: phase == model.PhaseWanted}
}

// move is from the cluster "old" to the cluster "new".
type move struct {
	Request
	old, new *model.Copy
}

// finishedMove returns one whose copies are both healthy.
func finishedMove() *move {
	m := &move{old: healthyCopy("old", model.PhaseLeaving), new: healthyCopy("new", model.PhaseWanted)}
	m.old.Task = &bindingapi.EvictionTask{FromCluster: "old", Reason: bindingapi.PlacementChanged}
	m.Request = Request{
		Policy:  map[string]any{},
		Claimed: true,
		App:     application.Lone(application.Fleet{}, application.Part{}),
		Copies:  []*model.Copy{m.new, m.old},
		Placement: schedule.Result{
			Leaving:  []bindingapi.EvictionTask{*m.old.Task},
			Clusters: []model.ClusterTrace{{Name: "new", Selected: true, Place: &model.Verdict{Allowed: []string{"r"}}}, {Name: "old"}},
		},
	}
	return m
}

type edits = []func(*move)

func oldFails(m *move)      { m.old.Work.Status.ManifestStatuses[0].Health = workapi.Unhealthy }
func newFails(m *move)      { m.new.Work.Status.ManifestStatuses[0].Health = workapi.Unhealthy }
func newUnapplied(m *move)  { m.new.Changed = true }
func oldWasHealthy(m *move) { m.WereHealthy = []string{"old"} }

func decided(t *testing.T, rule string, edits edits) (m *move, wereHealthy []string) {
	t.Helper()
	m = finishedMove()
	for _, edit := range edits {
		edit(m)
	}
	return m, Decide(stagetest.Evaluator(stagetest.Object("v1", "ConfigMap", "settings"), rule), m.Request)
}

func TestWhatALeavingCopyWaitsFor(t *testing.T) {
	alone := func(m *move) { m.Copies = []*model.Copy{m.old} }
	lost := func(m *move) { m.old.Work = nil }
	refused := func(m *move) { m.Placement.Refused = true }
	unclaimed := func(m *move) { m.Claimed = false }
	unconfirmed := func(m *move) { m.Confirmed = func(cluster string) bool { return cluster != "new" } }
	suspended := func(m *move) {
		m.Suspension = &bindingapi.Suspension{Suspension: policyapi.Suspension{Dispatching: new(true)}}
	}
	down := func(m *move) {
		m.old.Cluster = cluster("old", metav1.ConditionFalse)
		m.Placement.Clusters[1].Selected = true
	}

	for name, c := range map[string]struct {
		rule  string
		edits edits
		// want is empty for a copy that is withdrawn.
		want string
	}{
		"it has been replaced":            {},
		"there is no other copy":          {edits: edits{alone}, want: "another cluster to take the object"},
		"the other is not applied":        {edits: edits{newUnapplied}, want: "the object to be applied in new"},
		"the other is not healthy":        {edits: edits{newFails}, want: "the object to be healthy in new"},
		"nor is this one":                 {edits: edits{newFails, oldFails}},
		"but it has been":                 {edits: edits{newFails, oldFails, oldWasHealthy}, want: "the object to be healthy in new"},
		"the other's health is old news":  {edits: edits{unconfirmed}, want: doubt.WaitsFor([]string{"new"})},
		"its cluster is wanted, and down": {edits: edits{down}, want: "its cluster to be ready"},
		"dispatching is suspended":        {edits: edits{suspended}, want: "dispatching to be resumed"},
		"the other comes before that":     {edits: edits{suspended, newFails}, want: "the object to be healthy in new"},
		"its Work is lost":                {edits: edits{lost}, want: "its Work to be recreated"},
		"the placement is refused":        {edits: edits{refused}, want: "the placement to be fixed"},
		"nobody claims or evicts it":      {edits: edits{unclaimed}, want: "a policy to claim the object"},
		"an operator's rule denies":       {rule: "name: own, purge: deny", edits: edits{newFails}, want: "the purge rules"},
		"it says what it waits for":       {rule: `name: own, purge: deny, waitsFor: "'a backup'"`, edits: edits{newFails}, want: "a backup"},
		"so does one that would allow": {
			rule: `name: own, when: "false", purge: allow, waitsFor: "'a backup'"`, edits: edits{alone}, want: "a backup, or another cluster to take the object",
		},
		"an operator's rule allows":        {rule: "name: own, purge: allow", edits: edits{newFails, unconfirmed}},
		"an operator's rule has no answer": {rule: "name: own, when: object.missing == 1, purge: allow", want: "the rule own to stop failing"},
	} {
		t.Run(name, func(t *testing.T) {
			m, _ := decided(t, c.rule, c.edits)
			if m.old.Wait.For != c.want {
				t.Errorf("it waits for %q, want %q (failure: %v)", m.old.Wait.For, c.want, m.old.Failure)
			}
			if withdrawn := m.old.Phase == model.PhaseWithdrawn; withdrawn != (c.want == "") {
				t.Errorf("it is %s", m.old.Phase)
			}
		})
	}
}

func TestHealthIsRememberedWhileACopyWaits(t *testing.T) {
	for name, c := range map[string]struct {
		edits edits
		want  []string
	}{
		"it is healthy":     {edits{newUnapplied}, []string{"old"}},
		"it has been":       {edits{newUnapplied, oldFails, oldWasHealthy}, []string{"old"}},
		"it has never been": {edits{newUnapplied, oldFails}, nil},
		"it goes":           {edits{oldWasHealthy}, nil},
	} {
		if _, got := decided(t, "", c.edits); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
