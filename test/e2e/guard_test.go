package e2e

import (
	"encoding/base64"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/sets"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/facts"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/test/internal/testbed"
)

const (
	selectMixed = "resourceSelectors: [{apiVersion: v1, kind: ConfigMap}, {apiVersion: v1, kind: Secret}, {apiVersion: apps/v1, kind: Deployment}], "
	emptyAll    = "{name: no-data, prune: [data]}"
	hubOnly     = "{name: hub-only, match: {kinds: [Secret]}, claim: deny}"
	keepsCount  = "{name: members-scale, match: {kinds: [Deployment]}, retain: [spec.replicas]}"
	password    = "correct-horse"
)

func secretYAML(name string) string {
	return "{apiVersion: v1, kind: Secret, metadata: {name: " + name + "}, stringData: {password: " + password + "}}"
}

// memberWrites is [sandbox.writes] without the hub's, and without dry runs.
func (s *sandbox) memberWrites() func() map[string][]testbed.Write {
	each := map[string]func() []testbed.Write{}
	for _, member := range s.members {
		each[member.Name] = member.writes()
	}
	return func() map[string][]testbed.Write {
		all := map[string][]testbed.Write{}
		for name, writes := range each {
			if found := slices.DeleteFunc(writes(), func(w testbed.Write) bool { return w.DryRun }); len(found) > 0 {
				all[name] = found
			}
		}
		return all
	}
}

// expectHeld waits for the trial of an edit, and fails unless it is held for just these reasons.
func (s *sandbox) expectHeld(reasons ...string) *engine.Judgement {
	s.t.Helper()
	held := s.awaitJudgement()
	if held == nil || !sets.New(held.Accept.Reasons...).Equal(sets.New(reasons...)) {
		s.t.Fatalf("got the judgement %+v, want a hold for %q", held, reasons)
	}
	return held
}

func (s *sandbox) expectAccepted() {
	s.t.Helper()
	if held := s.awaitJudgement(); held != nil {
		s.t.Fatalf("the edit is held: %s\n%s", held.Accept, strings.Join(held.Lines(), "\n"))
	}
}

// expectFirstRulesAccepted is for a hub that has no copies. On any other, this edit would be held.
func (s *sandbox) expectFirstRulesAccepted() {
	s.t.Helper()
	s.hub.apply(configMapYAML("early", "1"))
	s.policy("early", selectConfigMap("early")+"placement: {clusterAffinity: {clusterNames: [nowhere]}}")
	s.hub.awaitCondition(s.bindingOf("configmap/early"), "Scheduled=False")
	s.applyRules(`{name: broken, when: "object.absent == 1", claim: deny}`)
	s.expectAccepted()
	s.hub.delete("configmap/early")
	s.hub.delete("propagationpolicy/early")
}

func TestHarmfulEditOfTheRulesIsHeld(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	const settings, key = "configmap/settings", "secret/key"

	s.setRules(hubOnly, keepsCount)
	s.hub.apply(configMapYAML("settings", "1"), secretYAML("key"), deploymentYAML("web", 2))
	s.policy("all", selectMixed+toBoth)
	s.awaitApplied(settings, web)
	s.member1.patchAs("autoscaler", web, "spec: {replicas: 30}")
	s.awaitRest()
	inForce, _ := s.editedRules()
	writes := s.memberWrites()
	untouched := func() {
		t.Helper()
		s.awaitRest()
		if got := writes(); len(got) > 0 {
			t.Fatalf("members were written to: %v", got)
		}
		must(t, s.wantMetric(1, "tenure_rules_info", inForce))
	}

	t.Log("a misspelt label, beside an evict rule")
	s.applyRules(hubOnly, keepsCount,
		`{name: gold, when: "cluster.metadata.?labels[?'tire'].orValue('') != 'gold'", place: deny}`, `{name: out, when: "size(deniedBy) > 0", evict: allow}`)
	if evicted := s.awaitJudgement(); evicted == nil || evicted.Effect.Evicted.Count < 4 {
		t.Fatalf("got %+v, want a hold for the eviction of all copies", evicted)
	}
	s.hub.awaitEvent(rulesRef, "RulesHeld")
	untouched()

	t.Log("a further edit is judged afresh, and cannot let itself through")
	s.applyRules(hubOnly, keepsCount, emptyAll, "{name: hold-emptying, disabled: true}", "{name: mine, accept: allow}")
	s.expectHeld("Empties")
	first, _ := s.editedRules()
	s.hub.patch(rulesRef, "metadata: {annotations: {"+rules.ApprovedAnnotation+": '"+inForce+"'}}")
	untouched()

	t.Log("taking it back clears the hold")
	s.applyRules(hubOnly, keepsCount)
	s.eventually(func() error { return s.wantMetric(0, "tenure_rules_held") })
	s.runOK("rules", "--live")

	t.Log("the ConfigMap is deleted")
	s.hub.delete(rulesRef)
	effect := s.expectHeld("Sends", "ScalesDown").Effect
	if effect.ReplicasLost.Count != 28 || effect.Sent.Count != 1 || effect.Created.Count != 2 {
		t.Errorf("got the effect %+v", effect)
	}
	told := []string{"Replicas lost: 28, such as Deployment " + s.ns + "/web in member1", "only on the hub: 1, such as Secret " + s.ns + "/key"}
	live, _, code := s.run("rules", "--live")
	shown := s.runOK("approve", "rules", "--dry-run")
	for _, text := range []string{s.hub.awaitEvent(rulesStatusRef, "RulesHeld: Revision "+builtinRevision(t)), live, s.runOK("status", "-n", s.ns), shown} {
		wantText(t, text, told...)
		if strings.Contains(text, password) || strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(password))) {
			t.Errorf("a Secret's value is in:\n%s", text)
		}
	}
	wantText(t, shown, "spec.replicas: 30 -> 2")
	if code != 1 {
		t.Errorf("rules --live exits %d while an edit is held", code)
	}
	s.eventually(func() error { return s.wantMetric(28, "tenure_rules_held_effect", "replicasLost") })

	t.Log("neither a restart nor an approval of another revision changes that, and the rules in force go on working")
	s.approveRules(first)
	s.hub.await(rulesStatusRef, "metadata: {annotations: null}")
	s.awaitRest()
	all := s.writes()
	s.restart()
	s.expectNone(all())
	must(t, s.wantMetric(1, "tenure_rules_held"))
	untouched()
	s.hub.apply(configMapYAML("settings", "2"))
	s.member1.await(settings, "data: {key: '2'}")
	s.member1.expectGone(key)

	t.Log("a person approves it")
	if _, stderr, code := s.run("approve", "rules"); code == 0 || !strings.Contains(stderr, "nothing was approved") {
		t.Fatalf("without a yes: exit %d: %s", code, stderr)
	}
	s.runOK("approve", "rules", "--yes")
	s.member1.await(web, "spec: {replicas: 2}")
	s.member1.await(key, "")
	s.eventually(func() error { return s.wantMetric(0, "tenure_rules_held") })
}

func builtinRevision(t *testing.T) string {
	set, err := rules.Load()
	must(t, err)
	return set.Revision()
}

func TestApprovalInGitCountsOnce(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	const settings, later = "configmap/settings", "configmap/tenure-system/$NS-later"
	s.hub.apply(configMapYAML("settings", "1"), secretYAML("key"))
	s.policy("all", selectMixed+toMember1)
	s.awaitApplied(settings, "secret/key")

	edit := "{name: no-data, match: {kinds: [ConfigMap]}, prune: [data]}"
	var predicted struct {
		Revision string            `json:"proposedRevision"`
		Guard    *engine.Judgement `json:"guard"`
	}
	s.runJSON(&predicted, 1, "diff", "--rules", s.tempFile(rulesYAML(testbed.TenureNamespace, edit)))
	s.applyRules(edit)
	if diff := cmp.Diff(predicted.Guard, s.expectHeld("Empties")); diff != "" {
		t.Errorf("-diff +controller:\n%s", diff)
	}
	s.hub.patch(rulesRef, "metadata: {annotations: {"+rules.ApprovedAnnotation+": '"+predicted.Revision+"'}}")
	s.member1.await(settings, "data: null")

	t.Log("deleting a later ConfigMap leads back to the approved revision")
	s.hub.apply(testbed.RuleConfigMap(testbed.TenureNamespace, "$NS-later",
		`{name: new-ones, match: {kinds: [Secret]}, when: "object.metadata.name == 'new'", claim: deny}`))
	s.expectAccepted()
	s.hub.apply(secretYAML("new"))
	s.settle()
	s.hub.delete(later)
	s.expectHeld("Sends")

	t.Log("and so does making the approved ConfigMap again")
	approved := s.hub.get(rulesRef)
	approved.SetResourceVersion("")
	s.hub.delete(rulesRef)
	s.expectHeld("Sends")
	must(t, s.hub.Client.Create(t.Context(), approved))
	s.expectHeld("Sends")

	t.Log("the hold outlasts the controller's ConfigMap")
	s.awaitIdle()
	s.whileDown(func() { s.hub.delete(rulesStatusRef) })
	s.expectHeld("Sends")
	s.settle()
	s.member1.expectGone("secret/new")
}

func TestWhatAnEditIsMeantToPreventWaitsForItsTrial(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	s.hub.apply(configMapYAML("settings", "1"), secretYAML("old"))
	s.policy("all", selectMixed+toMember1)
	s.awaitApplied("configmap/settings", "secret/old")
	s.awaitRest()

	// The trial has to read the Namespace, and nothing else does.
	trying, release := make(chan struct{}, 100), make(chan struct{})
	endTrial := sync.OnceFunc(func() { close(release) })
	defer endTrial()
	s.hub.faulty().Before(func(r *http.Request) {
		if r.Method == http.MethodGet && r.URL.Path == "/api/v1/namespaces/"+s.ns {
			trying <- struct{}{}
			<-release
		}
	})
	s.applyRules(`{name: hub-only, when: "object.metadata.name == 'new'", claim: deny}`)
	<-trying
	s.hub.apply(secretYAML("new"), secretYAML("other"), configMapYAML("settings", "2"))
	s.member1.await("secret/other", "")
	s.member1.await("configmap/settings", "data: {key: '2'}")
	if stdout := s.runOK("status", "-n", s.ns); !strings.Contains(stdout, "has still to try it") {
		t.Errorf("status does not tell of the trial:\n%s", stdout)
	}
	time.AfterFunc(time.Second, endTrial)
	s.runOK("rules", "--live", "hub-only") // It waits for the trial, or would not know that rule.
	s.expectAccepted()
	s.awaitRest()
	s.member1.expectGone("secret/new")
}

func TestPruningAnAnnotationNeedsNoApprovalAtAnySize(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	var all []string
	for i := range 34 {
		s.hub.apply(fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: c%d, annotations: {note: x}}, data: {key: v}}", i))
		all = append(all, fmt.Sprint("configmap/c", i))
	}
	s.policy("all", selectConfigMaps+"placement: {}")
	s.awaitApplied(all...)

	s.applyRules(`{name: more, match: {kinds: [ConfigMap]}, set: [{path: data.more, to: "'x'"}]}`)
	if count := s.expectHeld("Wide").Effect.Reconfigured.Count; count != 102 {
		t.Errorf("%d copies would change, want 102", count)
	}
	s.applyRules("{name: no-notes, prune: [metadata.annotations.note]}")
	s.expectAccepted()
	s.member3.await(all[33], "metadata: {annotations: {note: null}}")
}

var editSeed = flag.Uint64("edit-seed", 1, "the seed of the random edits of rules")

// randomRules returns a few that move, keep, send and change the objects of [TestEffectIsWhatThenHappens].
func randomRules(random *rand.Rand) (chosen []string) {
	some := func() string { return fmt.Sprintf("object.metadata.name.endsWith('%d')", random.IntN(3)) }
	member := func() string { return fmt.Sprintf("cluster.metadata.name == 'member%d'", 1+random.IntN(3)) }
	for _, rule := range []string{
		fmt.Sprintf(`{name: avoid, when: "%s && %s", place: deny, reason: Avoided}`, some(), member()),
		fmt.Sprintf(`{name: hub-only, match: {kinds: [Secret]}, when: "%s", claim: deny}`, some()),
		fmt.Sprintf(`{name: no-notes, when: "%s", prune: [metadata.annotations.note]}`, member()),
		fmt.Sprintf(`{name: no-data, when: "%s", prune: [data]}`, some()),
		fmt.Sprintf(`{name: mirror, match: {kinds: [Deployment]}, when: "%s", set: [{path: "$pod.containers[*].image", to: "'mirror/' + value"}]}`, member()),
		fmt.Sprintf(`{name: tag, when: "%s", set: [{path: metadata.labels.tag, to: "'v%d'"}]}`, some(), random.IntN(2)),
		fmt.Sprintf(`{name: needs, match: {kinds: [Deployment]}, when: "%s", depends: [{apiVersion: v1, kind: ServiceAccount, path: metadata.name}]}`, some()),
	} {
		if random.IntN(2) == 0 {
			chosen = append(chosen, rule)
		}
	}
	return append(chosen,
		`{name: leave, when: "policy == null || 'Avoided' in deniedFor", evict: allow}`,
		"{name: at-once, purge: allow}", // No member runs pods.
		"{name: hold-all, accept: deny, reason: Always}")
}

func TestEffectIsWhatThenHappens(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	var templates []string
	for i := range 3 {
		name := fmt.Sprint("x", i)
		s.hub.apply(configMapYAML(name, "1"), secretYAML(name), deploymentYAML(name, 2), "{apiVersion: v1, kind: ServiceAccount, metadata: {name: "+name+"}}")
		for _, kind := range []string{"configmap", "secret", "deployment"} {
			s.hub.patch(kind+"/"+name, "metadata: {annotations: {note: x}}")
			templates = append(templates, kind+"/"+name)
		}
	}
	s.policy("all", selectMixed+"propagateDeps: true, placement: {}")
	s.awaitApplied(templates...)
	s.setRules("{name: hold-all, accept: deny, reason: Always}")

	random := rand.New(rand.NewPCG(*editSeed, 0))
	var total tallied
	for round := range 8 {
		s.awaitRest()
		copies, writes, edit := s.copiesIn(), s.memberWrites(), randomRules(random)
		s.applyRules(edit...)
		held := s.awaitJudgement()
		if held == nil {
			continue // The same rules were drawn again.
		}
		s.awaitRules()
		s.awaitRest()
		happened := tally(copies, writes())
		if predicted := talliedOf(held.Effect); predicted != happened {
			t.Fatalf("round %d: predicted %+v, and %+v happened\n%s\n%s\n%v", round, predicted, happened, strings.Join(held.Lines(), "\n"), strings.Join(edit, "\n"), writes())
		}
		total = tallied{total.created + happened.created, total.changed + happened.changed, total.deleted + happened.deleted}
	}
	t.Logf("in all: %+v", total)
	if min(total.created, total.changed, total.deleted) == 0 {
		t.Error("the edits have not had each sort of effect")
	}
}

// tallied counts copies.
type tallied struct{ created, changed, deleted int64 }

func talliedOf(e facts.Effect) tallied {
	return tallied{e.Created.Count, e.Changed.Count, e.Deleted.Count}
}

// copiesIn returns the sandbox's copies, each as CLUSTER/RESOURCE/NAME.
func (s *sandbox) copiesIn() sets.Set[string] {
	copies := sets.New[string]()
	for _, member := range s.members {
		for _, kind := range []string{"configmap", "secret", "deployment", "serviceaccount"} {
			for i := range 3 {
				if name := fmt.Sprint("x", i); member.get(kind+"/"+name) != nil {
					copies.Insert(member.Name + "/" + kind + "s/" + name)
				}
			}
		}
	}
	return copies
}

// tally sorts the copies that members were asked to write, given those that were there before.
func tally(before sets.Set[string], writes map[string][]testbed.Write) (t tallied) {
	lastVerb := map[string]string{}
	for member, all := range writes {
		for _, w := range all {
			lastVerb[member+"/"+w.Resource+"/"+w.Name] = w.Verb
		}
	}
	for copied, verb := range lastVerb {
		switch {
		case verb == "delete":
			t.deleted++
		case before.Has(copied):
			t.changed++
		default:
			t.created++
		}
	}
	return t
}
