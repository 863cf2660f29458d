package dispatch_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine/application"
	"tenure.dev/tenure/engine/dispatch"
	"tenure.dev/tenure/engine/drafts"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/engine/stagetest"
	"tenure.dev/tenure/engine/status"
	"tenure.dev/tenure/engine/tree"
	"tenure.dev/tenure/rules/fieldpath"
)

const (
	staged = "tenure.dev/rollout-by: wave"
	soaked = staged + ", tenure.dev/rollout-soak: 1h"
)

func policy(annotations string) any {
	return *stagetest.Decode[map[string]any]("metadata: {annotations: {" + annotations + "}}")
}

func inWave(name, wave string) *model.Cluster {
	return stagetest.Cluster(name, "metadata: {labels: {wave: '"+wave+"'}}")
}

func manifest(image string, replicas int32) *unstructured.Unstructured {
	return stagetest.Web(fmt.Sprintf("spec: {image: %s, replicas: %d}", image, replicas))
}

// state is a copy that is to get the image v2 with 2 replicas.
type state struct {
	// image and replicas are what its Work has. Without an image there is no Work.
	image    string
	replicas int32
	// health has been reported ten minutes ago.
	health              string
	replacing, required bool
}

var (
	absent   = state{}
	outdated = state{image: "v1", replicas: 2, health: workapi.Healthy}
	healthy  = state{image: "v2", replicas: 2, health: workapi.Healthy}
	failing  = state{image: "v2", replicas: 2, health: workapi.Unhealthy}
)

func (s state) in(cluster *model.Cluster) *model.Copy {
	c := &model.Copy{
		Cluster: cluster, Phase: model.PhaseWanted, Share: new(int32(2)), Replacing: s.replacing, Required: s.required,
		Body: model.Body{Manifest: manifest("v2", 2).Object}, Changed: s.image != "v2" || s.replicas != 2,
	}
	if s.image != "" {
		c.Work = stagetest.Work(c.Name(), manifest(s.image, s.replicas), "status: {conditions: [{type: Applied, status: 'True'}]}")
		report := record.Report{Since: metav1.NewTime(stagetest.Now.Add(-10 * time.Minute))}
		c.Work.Status.ManifestStatuses = report.After(workapi.ManifestStatus{Health: s.health})
	}
	return c
}

// rollout is about the clusters a and b, in that order of waves, which share 4 replicas.
type rollout struct {
	annotations, rule string
	a, b              state
	unconfirmed       string
	earlier           model.Rollout
}

func (r rollout) run(t *testing.T) (a, b *model.Copy, note model.Rollout) {
	t.Helper()
	a = r.a.in(inWave("a", "1"))
	b = r.b.in(inWave("b", "2"))
	stages := dispatch.StagesOf(policy(r.annotations), []*model.Cluster{a.Cluster, b.Cluster})
	a.Stage = stages["a"]
	b.Stage = stages["b"]
	drafted := map[*model.Copy]map[string]any{a: a.Body.Manifest, b: b.Body.Manifest}

	ev := stagetest.Evaluator(manifest("v2", 4), r.rule)
	set := drafts.Set{
		Policy: policy(r.annotations), Copies: []*model.Copy{a, b}, Met: true,
		Replicas: 4, ReplicasAt: fieldpath.At("spec", "replicas"),
		Confirmed: func(cluster string) bool { return cluster != r.unconfirmed },
		Draft:     func(c *model.Copy) { drafted[c] = c.Body.Manifest },
	}
	note = dispatch.Decide(ev, dispatch.Request{Set: set, Apps: []*application.View{aloneWith(set.Copies, stages)}, Earlier: r.earlier})
	if ev.Err() != nil {
		t.Fatal(ev.Err())
	}
	for c, last := range drafted {
		if !tree.Same(last, c.Body.Manifest) {
			t.Errorf("%s has another Body, and no draft of it", c.Name())
		}
		if (c.Phase == model.PhaseHeld) != slices.Contains(note.Held, c.Name()) {
			t.Errorf("%s is %s, and the note has %q as held", c.Name(), c.Phase, note.Held)
		}
	}
	return a, b, note
}

// aloneWith returns an application whose only part has these copies.
func aloneWith(copies []*model.Copy, stages dispatch.Stages) *application.View {
	fleet := application.Fleet{Stages: stages}
	var part application.Part
	for i, reported := range status.Of(copies) {
		standing := application.Standing{Cluster: reported.Cluster, Since: reported.Since, Tally: application.Tally{Copies: 1, Members: 1}}
		if reported.Health == workapi.Healthy {
			standing.Applied = 1
			standing.Healthy = 1
		}
		fleet.Clusters = append(fleet.Clusters, copies[i].Cluster)
		part.Standings = append(part.Standings, standing)
	}
	return application.Lone(fleet, part)
}

// gets returns the image and replicas in a copy's Body, and what it waits for.
func gets(c *model.Copy) string {
	text := "nothing"
	if spec, ok := c.Body.Manifest["spec"].(map[string]any); ok {
		text = fmt.Sprintf("%s x%d", spec["image"], spec["replicas"])
	}
	if c.Phase == model.PhaseHeld {
		text += ", waits for " + c.Wait.For
	}
	return text
}

func TestWhatTheSecondStageGets(t *testing.T) {
	const broken = `name: broken, when: "stage == 2 && object.missing", dispatch: deny`
	for name, c := range map[string]struct {
		rollout
		want string
	}{
		"the change at once without stages":  {rollout{a: outdated, b: outdated}, "v2 x2"},
		"the change after a healthy stage":   {rollout{annotations: staged, a: healthy, b: outdated}, "v2 x2"},
		"no change on old health":            {rollout{annotations: staged, a: outdated, b: outdated}, "v1 x2, waits for it to reach a"},
		"no change after a failure":          {rollout{annotations: staged, a: failing, b: outdated}, "v1 x2, waits for it to be healthy in a"},
		"no change during the soak time":     {rollout{annotations: soaked, a: healthy, b: outdated}, "v1 x2, waits for time to pass"},
		"no change on unconfirmed health":    {rollout{annotations: staged, a: healthy, b: outdated, unconfirmed: "a"}, "v1 x2, waits for fresh news from a"},
		"no change that a rule denies":       {rollout{rule: "name: r, dispatch: deny", a: healthy, b: outdated}, "v1 x2, waits for the dispatch rules"},
		"no change while a rule fails":       {rollout{annotations: staged, rule: broken, a: healthy, b: outdated}, "v1 x2, waits for the rule broken to stop failing"},
		"a new count alone":                  {rollout{annotations: staged, a: failing, b: state{image: "v2", replicas: 1}}, "v2 x2"},
		"a new count in the old manifest":    {rollout{annotations: staged, a: failing, b: state{image: "v1", replicas: 1}}, "v1 x2, waits for it to be healthy in a"},
		"no first copy":                      {rollout{annotations: staged, a: failing, b: absent}, "nothing, waits for it to be healthy in a"},
		"a first copy that replaces one":     {rollout{annotations: staged, a: failing, b: state{replacing: true}}, "v2 x2"},
		"the first copy of a dependency":     {rollout{annotations: staged, a: failing, b: state{required: true}}, "v2 x2"},
		"no later change of that dependency": {rollout{annotations: staged, a: failing, b: state{image: "v1", required: true}}, "v1 x2, waits for it to be healthy in a"},
	} {
		t.Run(name, func(t *testing.T) {
			a, b, _ := c.run(t)
			if got := gets(a); got != "v2 x2" {
				t.Errorf("the first stage gets %q, want the change", got)
			}
			if got := gets(b); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestNoShareShrinksWhileReplicasWaitForAFirstCopy(t *testing.T) {
	a, _, _ := rollout{annotations: staged, a: state{image: "v2", replicas: 4}, b: absent}.run(t)
	if got := gets(a); got != "v2 x4" {
		t.Errorf("got %q, want all 4 replicas", got)
	}
}

func TestWhatIsNotedOfAHold(t *testing.T) {
	earlier := model.Rollout{Held: []string{"b"}, Since: stagetest.Now.Add(-time.Hour)}
	t.Run("when the soak time ends", func(t *testing.T) {
		_, b, _ := rollout{annotations: soaked, a: healthy, b: outdated}.run(t)
		if want := stagetest.Now.Add(50 * time.Minute); !b.Wait.Due.Equal(want) {
			t.Errorf("it is due at %s, want %s", b.Wait.Due, want)
		}
	})
	t.Run("when it began, and that the change has failed", func(t *testing.T) {
		_, _, note := rollout{annotations: staged, a: failing, b: outdated, earlier: earlier}.run(t)
		if !note.Since.Equal(earlier.Since) || note.Failed["b"] == "" {
			t.Errorf("got %+v", note)
		}
	})
	t.Run("nothing once it is released", func(t *testing.T) {
		_, b, note := rollout{annotations: staged, a: healthy, b: outdated, earlier: earlier}.run(t)
		if !b.Released || !cmp.Equal(note, model.Rollout{}) {
			t.Errorf("released is %t, and the note %+v", b.Released, note)
		}
	})
}

func TestStagesAreNumbersThenTextThenTheUnlabelled(t *testing.T) {
	clusters := []*model.Cluster{stagetest.Cluster("a"), inWave("b", "inf"), inWave("c", "10"), inWave("d", "9"), inWave("e", "9"), inWave("f", "eu")}
	want := dispatch.Stages{
		"d": {Number: 1, Name: "wave=9", Value: "9"}, "e": {Number: 1, Name: "wave=9", Value: "9"}, "c": {Number: 2, Name: "wave=10", Value: "10"},
		"f": {Number: 3, Name: "wave=eu", Value: "eu"}, "b": {Number: 4, Name: "wave=inf", Value: "inf"}, "a": {Number: 5, Name: "no wave"},
	}
	if diff := cmp.Diff(want, dispatch.StagesOf(policy(staged), clusters)); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestWarnsOfStagesThatCannotWork(t *testing.T) {
	clusters := []*model.Cluster{inWave("a", "1"), stagetest.Cluster("b")}
	if got := dispatch.Warnings(policy(soaked), clusters); got != nil {
		t.Errorf("a sound policy has the warnings %q", got)
	}
	for annotations, want := range map[string]string{
		staged + ", tenure.dev/rollout-soak: 1d":      "is not a duration",
		"tenure.dev/rollout-soak: 1h":                 "has no effect without",
		staged + ", tenure.dev/rollout-tolerate: one": "is neither a number nor a percentage",
		staged + ", tenure.dev/rollout-approve: prod": "no cluster has wave=prod",
		"tenure.dev/rollout-by: ring":                 `no cluster has the label "ring"`,
	} {
		if got := strings.Join(dispatch.Warnings(policy(annotations), clusters), "\n"); !strings.Contains(got, want) {
			t.Errorf("with %s, got %q, want %q", annotations, got, want)
		}
	}
}
