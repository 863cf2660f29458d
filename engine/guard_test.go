package engine_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/claim"
	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/engine/facts"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/override"
	"tenure.dev/tenure/engine/preview"
)

// accepts gives one effect to the accept rules.
func accepts(e facts.Effect, with, without string) effect {
	e.Copies = 1
	return effect{func(f *fleet) string {
		judgement := f.engine.Judge(e)
		if !judgement.Held() {
			return "accepted"
		}
		return "held " + judgement.Accept.Reason()
	}, with, without}
}

var oneCopy = facts.Tally{Count: 1}

var guardEffects = map[string]effect{
	"accept-edits":       accepts(facts.Effect{Changed: facts.Tally{Count: 10_000}, Reconfigured: facts.Tally{Count: 100}, Created: oneCopy}, "accepted", "held "),
	"hold-deletions":     accepts(facts.Effect{Deleted: oneCopy}, "held Deletes", "accepted"),
	"hold-evictions":     accepts(facts.Effect{Evicted: oneCopy}, "held Evicts", "accepted"),
	"hold-emptying":      accepts(facts.Effect{Emptied: oneCopy}, "held Empties", "accepted"),
	"hold-lost-replicas": accepts(facts.Effect{ReplicasLost: oneCopy}, "held ScalesDown", "accepted"),
	"hold-sending":       accepts(facts.Effect{Sent: oneCopy}, "held Sends", "accepted"),
	"hold-failures":      accepts(facts.Effect{Failing: oneCopy}, "held Fails", "accepted"),
	"hold-wide-changes":  accepts(facts.Effect{Reconfigured: facts.Tally{Count: 101}}, "held Wide", "accepted"),
	"hold-the-untried":   accepts(facts.Effect{Untried: oneCopy}, "held Untried", "accepted"),
}

func TestRulesThatSetAHubUpAreAccepted(t *testing.T) {
	for name, test := range map[string]struct {
		effect facts.Effect
		held   bool
	}{
		"added to a hub without copies": {facts.Effect{OnlyAdds: true}, false},
		"added to a hub with copies":    {facts.Effect{OnlyAdds: true, Copies: 5}, true},
		"taken from a hub without any":  {facts.Effect{}, true},
	} {
		test.effect.Sent = oneCopy
		if got := builtinEngine.Judge(test.effect).Held(); got != test.held {
			t.Errorf("rules that are %s: held is %v", name, got)
		}
	}
}

func TestAcceptRuleThatFailsHolds(t *testing.T) {
	e := must(engine.Compile(ruleSet("{name: first, when: \"effect.deleted.samples[0].name == 'x'\", accept: deny}")))
	if got := e.Judge(facts.Effect{}); !got.Held() || !strings.Contains(got.Accept.String(), "denied by first: that rule has failed") {
		t.Errorf("got %s", got.Accept)
	}
}

// worldFleet offers a world piece by piece, as a controller's caches do.
type worldFleet struct {
	world *dryrun.World
	// unread are the members whose copies it lacks, and broken a kind that cannot be read.
	unread []string
	broken string
}

func (w worldFleet) Setting() *dryrun.Setting {
	s := &dryrun.Setting{Policies: &claim.Policies{}, Overrides: &override.Policies{}, HasPriorityClass: func(string) bool { return false }, Now: w.world.Now()}
	for _, o := range w.world.List(hub) {
		if strings.HasSuffix(o.GetKind(), "PropagationPolicy") {
			s.Policies.Set(claim.AsPolicy(must(karmada.Decode(o))))
		}
	}
	for _, name := range w.world.Clusters() {
		s.Clusters = append(s.Clusters, w.world.Cluster(name))
	}
	return s
}

func (w worldFleet) Subjects() []model.Ref { return w.world.Subjects() }

func (w worldFleet) Find(pattern model.Ref) ([]model.Ref, error) {
	return slices.DeleteFunc(w.Subjects(), func(ref model.Ref) bool { return ref.Kind != pattern.Kind || ref.Namespace != pattern.Namespace }), nil
}

func (w worldFleet) Records(subject model.Ref) dryrun.Records { return w.world.Records(subject) }

func (w worldFleet) Read(subject model.Ref) (dryrun.Stored, error) {
	stored := dryrun.Stored{Ref: subject, Template: w.world.Get(hub, subject), Records: w.Records(subject), Copies: map[string]object{}}
	for _, member := range w.world.Clusters() {
		if !slices.Contains(w.unread, member) {
			stored.Copies[member] = w.world.Get(member, subject)
		}
	}
	if subject.Kind == w.broken {
		return stored, errors.New("it cannot be read")
	}
	return stored, nil
}

func (w worldFleet) Object(ref model.Ref) (object, error) { return w.world.Get(hub, ref), nil }

func (w worldFleet) try(proposed *engine.Engine) facts.Effect {
	trial := preview.Trial{Fleet: w, InForce: w.world.Rules(), Proposed: proposed, Untried: func([]model.Ref, error) {}}
	return must(trial.Run(context.Background()))
}

func counts(e facts.Effect) string {
	var words []string
	for _, t := range e.Tallies() {
		if t.Count > 0 {
			words = append(words, fmt.Sprint(t.Name, "=", t.Count))
		}
	}
	return strings.Join(words, " ")
}

// wantEffect tries an edit as diff does, and as the controller does with and without the members' objects.
func (f *fleet) wantEffect(want string, rules ...string) {
	f.t.Helper()
	proposed, before := must(engine.Compile(ruleSet(rules...))), copyOf(f.list())
	whole := must(preview.FleetOf(f.world).Judge(proposed)).Effect
	if got := counts(whole); got != want {
		f.t.Fatalf("got the effect %q, want %q", got, want)
	}
	for _, unread := range [][]string{nil, members} {
		if diff := cmp.Diff(whole, worldFleet{world: f.world, unread: unread}.try(proposed)); diff != "" {
			f.t.Fatalf("without the objects of %v (-whole +piece by piece):\n%s", unread, diff)
		}
	}
	f.same("the trial made a change", before, f.list())
}

func TestEffectOfAnEdit(t *testing.T) {
	const (
		typo       = "{name: typo, when: \"cluster.metadata.labels[?'tire'].orValue('') != 'gold'\", place: deny}"
		evictAll   = "{name: out, when: \"size(deniedBy) > 0\", evict: allow}"
		hubOnly    = "{name: hub-only, match: {kinds: [Secret]}, claim: deny}"
		keepsCount = "{name: count, match: {kinds: [Deployment]}, retain: [spec.replicas]}"
	)
	settings := obj("ConfigMap settings", "metadata: {annotations: {note: x}}, data: {k: v}")
	outcomes{
		"a typo beside an evict rule evicts": func(f *fleet) {
			f.propagate(deployment(web, 3))
			f.wantEffect("", typo)
			f.wantEffect("deleted=2 evicted=2 replicasLost=6", typo, evictAll, "{name: now, purge: allow}")
		},
		"an eviction that waits for time counts": func(f *fleet) {
			f.propagate(settings)
			f.wantEffect("deleted=1 evicted=1", "{name: not-b, when: \"cluster.metadata.name == 'b'\", place: deny}",
				"{name: later, when: \"elapsed(timestamp(object.metadata.creationTimestamp), duration('3h'))\", evict: allow}")
		},
		"pruned data empties": func(f *fleet) {
			f.propagate(settings)
			f.wantEffect("emptied=2 reconfigured=2 changed=2", "{name: all, prune: [data]}")
		},
		"a pruned annotation only changes": func(f *fleet) {
			f.propagate(settings)
			f.wantEffect("changed=2", "{name: all, prune: [metadata.annotations.note]}")
		},
		"a value that the member has set too stays, and so does one that it keeps": func(f *fleet) {
			f.setRules(keepsCount)
			f.propagate(deployment(web, 2, "annotations: {note: x}"))
			f.applyAs("a", "another", obj(web, "metadata: {annotations: {note: x}}"))
			f.wantEffect("", keepsCount, "{name: five, set: [{path: spec.replicas, to: '5'}]}")
			proposed := must(engine.Compile(ruleSet(keepsCount, "{name: all, prune: [metadata.annotations.note]}")))
			if got := (worldFleet{world: f.world}).try(proposed).Changed; got.Count != 1 || got.Clusters[0] != "b" {
				f.t.Errorf("got %+v, want only the copy in b", got)
			}
		},
		"a health rule that the edit makes fail": func(f *fleet) {
			reads := "{name: reads, when: \"object.metadata.annotations.note == 'y'\", healthy: deny}"
			f.setRules(reads)
			f.propagate(deployment(web, 1, "annotations: {note: x}"))
			f.patchAs("a", "controller", web, "status: {replicas: 1}")
			if got := (worldFleet{world: f.world}).try(must(engine.Compile(ruleSet(reads, "{name: all, prune: [metadata.annotations.note]}")))); got.Failing.Count != 1 {
				f.t.Errorf("got %s", counts(got))
			}
		},
		"a copy that has nowhere to go is evicted all the same": func(f *fleet) {
			f.propagate(settings)
			f.wantEffect("evicted=2", typo, evictAll, "{name: never, purge: deny}")
		},
		"an application moves as one": func(f *fleet) {
			const shop = "labels: {app.kubernetes.io/instance: shop}"
			f.apply(deployment(web, 1, shop), obj("ConfigMap settings", "metadata: {"+shop+"}"), policy("shop",
				"resourceSelectors: [{apiVersion: v1, kind: ConfigMap}, {apiVersion: apps/v1, kind: Deployment}]",
				"placement: {spreadConstraints: [{maxGroups: 1, minGroups: 1}]}"))
			f.wantIn(web, "a=1")
			f.wantEffect("deleted=2 evicted=2 replicasLost=1 created=2",
				"{name: not-a, match: {kinds: [Deployment]}, when: \"cluster.metadata.name == 'a'\", place: deny}", evictAll)
		},
		"another image restarts": func(f *fleet) {
			f.propagate(deployment(web, 1))
			image := "{name: image, set: [{path: '$pod.containers[*].image', to: \"'v2'\"}]}"
			f.wantEffect("restarted=2 reconfigured=2 changed=2", image)
			f.wantEffect("reconfigured=2 changed=2", "{name: paused, match: {kinds: [Deployment]}, set: [{path: spec.paused, to: 'true'}]}")
		},
		"what was kept on the hub is sent": func(f *fleet) {
			f.setRules(hubOnly)
			f.propagate(obj("Secret s", "data: {k: aHVi}"))
			f.wantEffect("sent=1 created=2")
		},
		"a count that was retained falls": func(f *fleet) {
			f.setRules(keepsCount)
			f.propagate(deployment(web, 2))
			f.patchAs("a", "autoscaler", web, "spec: {replicas: 30}")
			f.wantEffect("replicasLost=28 reconfigured=1 changed=1")
		},
		"what waits for a cluster that is down counts": func(f *fleet) {
			f.setRules(hubOnly)
			f.apply(readiness("b", "False"))
			f.propagate(obj("Secret s", "data: {k: aHVi}"), to("b"))
			f.wantEffect("sent=1 created=1")
		},
		"what waits for a stage that is down counts": func(f *fleet) {
			f.apply(obj("Cluster a", "metadata: {labels: {wave: '1'}}"), obj("Cluster b", "metadata: {labels: {wave: '2'}}"))
			f.apply(settings, obj("PropagationPolicy all", "metadata: {annotations: {tenure.dev/rollout-by: wave}}, spec: {"+selecting("ConfigMap")+"}"))
			f.patch("Cluster a", "status: {conditions: [{type: Ready, status: 'False'}]}")
			f.wantEffect("emptied=1 reconfigured=1 changed=1", "{name: all, when: \"cluster.metadata.name == 'b'\", prune: [data]}")
		},
		"a failover that comes during a soak is not the edit's doing": func(f *fleet) {
			f.apply(obj("Cluster a", "metadata: {labels: {wave: '1'}}"), obj("Cluster b", "metadata: {labels: {wave: '2'}}"))
			f.apply(deployment(web, 4, "annotations: {note: x}"), obj("PropagationPolicy all",
				"metadata: {annotations: {tenure.dev/rollout-by: wave, tenure.dev/rollout-soak: 10m}}, spec: {"+selecting("Deployment")+
					", failover: {cluster: {}}, placement: {replicaScheduling: {replicaSchedulingType: Divided}}}"))
			f.world.Wait(time.Hour)
			f.settle()
			f.wantIn(web, "a=2 b=2")
			f.patch("Cluster b", "status: {conditions: [{type: Ready, status: 'False'}]}")
			f.wantEffect("changed=2", "{name: all, prune: [metadata.annotations.note]}")
		},
		"what waits for its next edit counts as sent": func(f *fleet) {
			f.setRules(hubOnly)
			f.apply(obj("Secret s", "data: {k: aHVi}"))
			f.apply(policy("lazy", selecting("Secret"), "activationPreference: Lazy"))
			f.wantEffect("sent=1")
		},
		"copies that lose their policy are counted": func(f *fleet) {
			f.propagate(obj("Secret s", "data: {k: aHVi}"))
			f.wantEffect("unclaimed=1", hubOnly)
		},
		"a rule fails": func(f *fleet) {
			f.propagate(settings)
			f.wantEffect("failing=1", "{name: broken, when: \"object.metadata.labels.absent == 'x'\", place: deny}")
		},
		"a new dependency is sent": func(f *fleet) {
			f.apply(settings)
			f.propagate(deployment(web, 1, "annotations: {needs: settings}"), "propagateDeps: true")
			f.wantEffect("sent=1 created=2", "{name: needs, match: {kinds: [Deployment]}, depends: [{apiVersion: v1, kind: ConfigMap, path: metadata.annotations.needs}]}")
		},
		"a dependency that another still needs stays": func(f *fleet) {
			needs := func(when string) string {
				return "{name: needs, match: {kinds: [Deployment]}, when: \"" + when + "\", depends: [{apiVersion: v1, kind: ConfigMap, path: metadata.annotations.needs}]}"
			}
			f.setRules(needs("true"))
			f.apply(settings, deployment("Deployment other", 1, "annotations: {needs: settings}"))
			f.propagate(deployment(web, 1, "annotations: {needs: settings}"), "propagateDeps: true")
			f.wantEffect("", needs("object.metadata.name == 'web'"))
			f.wantEffect("deleted=2")
		},
		"sparing a copy that is about to go harms nothing": func(f *fleet) {
			f.propagate(settings)
			f.unseen(func() { f.delete(hub, "ConfigMap settings") })
			f.wantEffect("", "{name: keep, delete: deny}")
		},
		"a copy that has yet to be made loses nothing": func(f *fleet) {
			f.unseen(func() { f.propagate(settings) })
			f.wantEffect("", "{name: all, prune: [data]}")
		},
		"switching the guard off is judged by the rules in force": func(f *fleet) {
			f.propagate(settings)
			off := []string{"{name: all, prune: [data]}", "{name: yes-please, accept: allow}"}
			for _, name := range slices.Sorted(maps.Keys(guardEffects)) {
				off = append(off, "{name: "+name+", disabled: true}")
			}
			if !must(preview.FleetOf(f.world).Judge(must(engine.Compile(ruleSet(off...))))).Held() {
				f.t.Fatal("the edit has let itself through")
			}
		},
		"what cannot be read is untried, if the edit is for it": func(f *fleet) {
			f.propagate(settings)
			for rule, want := range map[string]string{"{name: r, prune: [data]}": "untried=1", "{name: r, match: {kinds: [Secret]}, prune: [data]}": ""} {
				if got := counts(worldFleet{world: f.world, broken: "ConfigMap"}.try(must(engine.Compile(ruleSet(rule))))); got != want {
					f.t.Errorf("%s has the effect %q, want %q", rule, got, want)
				}
			}
		},
	}.run(t)
}

// BenchmarkTrial tries a rule that changes both copies of each of 1,000 Deployments, and one that changes none.
func BenchmarkTrial(b *testing.B) {
	objects := []object{dryrun.NewCluster("a"), dryrun.NewCluster("b"), clusterPolicy("all", selecting("Deployment"))}
	for i := range 1000 {
		objects = append(objects, deployment(fmt.Sprint("Deployment web-", i), 2, "annotations: {note: x}"))
	}
	world := must(dryrun.New(builtinEngine, map[string][]object{hub: objects}))
	must(world.Settle())
	for key, want := range map[string]string{"note": "changed=2000", "absent": ""} {
		proposed := must(engine.Compile(ruleSet("{name: r, prune: [metadata.annotations." + key + "]}")))
		b.Run(key, func(b *testing.B) {
			fleet := cachedSetting{worldFleet{world: world}, *worldFleet{world: world}.Setting()}
			for b.Loop() {
				if got := counts(must(preview.Trial{Fleet: fleet, InForce: builtinEngine, Proposed: proposed}.Run(b.Context()))); got != want {
					b.Fatalf("got the effect %q", got)
				}
			}
		})
	}
}

// cachedSetting keeps the search for policies out of a benchmark.
type cachedSetting struct {
	worldFleet
	setting dryrun.Setting
}

func (c cachedSetting) Setting() *dryrun.Setting { return &c.setting }
