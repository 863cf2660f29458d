package chaos

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/rulestore"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/source"
	"tenure.dev/tenure/test/internal/testbed"
)

// A team is a class of templates, by what the user does to them beside editing their content.
type team string

// No edit gives anyone the right to delete a copy of these.
const (
	scaled    team = "scaled"    // Divided, with a replica or more for each member
	reclaimed team = "reclaimed" // relabelled, released, claimed again and preempted, on clusters that lose their label
	renamed   team = "renamed"   // follows a cluster label, which is replaced by another without a gap
	preserved team = "preserved" // deleted and moved under preserveResourcesOnDeletion
	guarded   team = "guarded"   // deleted and moved under a rule that denies deletion
	rescued   team = "rescued"   // deleted just after its policy was told to preserve
	spared    team = "spared"    // deleted just after a rule was told to deny that

	mistyped   team = "mistyped"   // placed on a cluster that does not exist, or by a label that none has
	overridden team = "overridden" // has a value of its own in each member
	needed     team = "needed"     // has no policy, and is a dependency of overridden
	staged     team = "staged"     // changes in the first member before the second
	released   team = "released"   // an application that does so as one, and whose odd revisions never start
	rotated    team = "rotated"    // changes only just after a snapshot

	stored  team = "stored"  // a claim, and an object that owns one in each member; placed on other clusters
	mounted team = "mounted" // claims that have no policy, and are dependencies of mounting and of failing
)

// Copies of these may be deleted while [user.unwanted] says so.
const (
	deleted   team = "deleted"   // deleted and created again
	moved     team = "moved"     // deleted, created again, and placed on other clusters
	following team = "following" // follows a cluster label that comes and goes
	clashing  team = "clashing"  // as deleted, and the first member has objects of its own by these names
	roaming   team = "roaming"   // placed on other clusters, where it becomes healthy
	carried   team = "carried"   // has no policy, and is a dependency of roaming
	refused   team = "refused"   // moved to a member that turns it down
	failing   team = "failing"   // is in one member, and fails over at an outage or a taint
	together  team = "together"  // an application that does so as one
	mounting  team = "mounting"  // mounts a claim; replaced, moved, scaled to one replica, and sent without its dependencies
	dropped   team = "dropped"   // a claim that is deleted and moved, of which only the first is a reason
	bulk      team = "bulk"      // enough objects for a backlog
)

const zoneLabel = "zone"

// user edits the hub, and remembers all that they wrote. Nothing here asks the engine.
type user struct {
	*fleet
	seed      uint64
	namespace string
	diary     *diary
	ledger    ledger
	rests     []time.Time // when everything had settled
	swept     *sweep      // nil until Works are lost
	rewinding sync.Mutex  // held from the restore of a snapshot until all has settled

	turn sync.Mutex // held by an edit, or by an accident that edits
	memory
}

// memory is what the user has written to the hub.
type memory struct {
	templates []*template
	policies  []*policy
	placed    map[team][]string // the clusters that a team's policies name
	inZone    map[string]bool   // by cluster
	tier      int               // numbers the label that the team renamed follows
	rules     ruleSet           // the last sound set
	brokenFor int               // edits until the rules may be mended

	overrideRevision int
	releasedAt       time.Time
	onFire           string // the member with the taint, if any

	// aboutToBreak holds sound edits of the rules back, so that the controller can store the last.
	aboutToBreak bool
	// failingMayBeInForce is set from an edit that makes rules fail, until a later set is known to be stored.
	failingMayBeInForce bool
}

func newUser(f *fleet, seed uint64) *user {
	f.users++
	u := &user{
		fleet: f, seed: seed, namespace: fmt.Sprintf("run%d", f.users), diary: &diary{}, ledger: ledger{},
		memory: memory{placed: map[team][]string{}, inZone: map[string]bool{}},
	}
	for _, name := range memberNames {
		u.inZone[name] = true
	}
	for _, t := range []team{preserved, guarded, moved, roaming, stored, mounting, dropped} {
		u.placed[t] = memberNames
	}
	u.placed[refused] = []string{memberNames[seed%2]}
	return u
}

func (u *user) inTurn(edit func() error) error {
	u.turn.Lock()
	defer u.turn.Unlock()
	return edit()
}

func (u *user) addTeams() {
	everywhere := byNames(memberNames)
	u.addTeam(policy{team: scaled, affinity: everywhere, divide: true})
	u.addTeam(policy{team: renamed, affinity: byLabel(u.tierLabel()), follow: true})
	u.addTeam(policy{team: preserved, affinity: everywhere, overwrite: true, preserve: true})
	u.addTeam(policy{team: guarded, affinity: everywhere, overwrite: true})
	u.addTeam(policy{team: deleted, affinity: everywhere})
	u.addTeam(policy{team: moved, affinity: everywhere})
	u.addTeam(policy{team: following, affinity: byLabel(zoneLabel), follow: true})
	u.addTeam(policy{team: clashing, affinity: everywhere})
	u.addPair(policy{team: mistyped, affinity: everywhere})
	u.addPair(policy{team: refused, affinity: byNames(u.placed[refused])})
	u.addDependency(needed, configMap, u.addPair(policy{team: overridden, affinity: everywhere, dependencies: true}))
	u.addDependency(carried, secret, u.addPair(policy{team: roaming, affinity: everywhere, dependencies: true}))
	u.addPair(policy{team: staged, affinity: everywhere, stages: true})
	u.addDependency(mounted, volumeClaim, u.addPair(policy{team: failing, affinity: everywhere, failover: true, dependencies: true}))
	u.addApplication(policy{team: released, affinity: everywhere, stages: true})
	u.addApplication(policy{team: together, affinity: everywhere, failover: true})
	u.addClaims()
	u.addLoner(rotated, secret)
	u.addRivals()
	u.addLoner(rescued, configMap)
	u.addLoner(spared, configMap)
}

// addTeam adds a template of each kind, and a policy of each scope for them.
func (u *user) addTeam(p policy) {
	for _, k := range kinds {
		u.addTemplate(p.team, k)
	}
	p.kinds = []kind{configMap, secret, deployment}
	u.addPolicy(p)
	p.kinds, p.clusterWide = []kind{role}, true
	u.addPolicy(p)
}

// addPair adds a smaller team, with a template of each scope, and returns its Deployment.
func (u *user) addPair(p policy) *template {
	p.only, p.clusterWide = u.addTemplate(p.team, role), true
	u.addPolicy(p)
	p.only, p.clusterWide = u.addTemplate(p.team, deployment), false
	return u.addPolicy(p).only
}

func (u *user) addDependency(t team, k kind, dependant *template) {
	dependency := u.addTemplate(t, k)
	dependency.dependant = dependant
	switch k {
	case configMap:
		dependant.needs = "{configMapRef: {name: " + dependency.name + "}}"
	case secret:
		dependant.needs = "{secretRef: {name: " + dependency.name + "}}"
	case volumeClaim:
		dependant.mounts = "{name: data, persistentVolumeClaim: {claimName: " + dependency.name + "}}"
	}
}

// addRivals adds policies that compete for one team. All have the same placement, so no new holder moves anything.
func (u *user) addRivals() {
	p := policy{team: reclaimed, affinity: byLabel(zoneLabel)}
	for _, k := range kinds {
		u.addPolicy(policy{team: p.team, affinity: p.affinity, only: u.addTemplate(p.team, k), clusterWide: k.clusterScoped, preempt: true}).exists = false
	}
	for _, p.colour = range []string{"red", "blue"} {
		p.kinds, p.clusterWide = []kind{configMap, secret, deployment}, false
		u.addPolicy(p)
		p.kinds, p.clusterWide = kinds, true
		u.addPolicy(p)
	}
}

// addLoner adds a template with a policy of its own.
func (u *user) addLoner(t team, k kind) *policy {
	return u.addPolicy(policy{team: t, affinity: byNames(memberNames), only: u.addTemplate(t, k), clusterWide: k.clusterScoped})
}

func (u *user) addTemplate(t team, k kind) *template {
	name := fmt.Sprintf("%s-%s-%d", u.namespace, t, len(u.templates))
	u.templates = append(u.templates, &template{kind: k, namespace: u.namespace, name: name, team: t, colour: "red", replicas: 4, exists: true})
	return u.templates[len(u.templates)-1]
}

func (u *user) addPolicy(p policy) *policy {
	p.namespace, p.name, p.exists = u.namespace, fmt.Sprintf("%s-%s-p%d", u.namespace, p.team, len(u.policies)), true
	u.policies = append(u.policies, &p)
	return &p
}

func (u *user) templatesOf(teams ...team) []*template {
	return slices.DeleteFunc(slices.Clone(u.templates), func(t *template) bool { return !slices.Contains(teams, t.team) })
}

func (u *user) policiesOf(t team) []*policy {
	return slices.DeleteFunc(slices.Clone(u.policies), func(p *policy) bool { return p.team != t })
}

func (u *user) tierLabel() string { return fmt.Sprint("tier-", u.tier) }

// mortal reports whether any edit can make a team's copies unwanted.
func (t team) mortal() bool {
	return slices.Contains([]team{deleted, moved, following, clashing, roaming, carried, refused, failing, together, mounting, dropped, bulk}, t)
}

func (t team) failsOver() bool { return t == failing || t == together }

// foreign reports whether a member has an object of its own by a template's name.
func (t *template) foreign(cluster string) bool {
	return t.team == clashing && cluster == memberNames[0]
}

// unwanted reports whether what the user has written asks for a copy not to be there.
func (u *user) unwanted(t *template, cluster string) bool {
	if cluster == anywhere {
		return u.wantedNowhere(t)
	}
	if u.inAnyOne(t) { // Either copy may go, and never both.
		return true
	}
	if t.holdsData() { // No move is a reason.
		return t.team.mortal() && !t.exists
	}
	placed, moves := u.placed[t.team]
	if t.team == carried {
		placed, moves = u.placed[roaming], true
	}
	return t.team.mortal() && !t.foreign(cluster) &&
		(!t.exists || moves && !slices.Contains(placed, cluster) || t.team == following && !u.inZone[cluster])
}

// inAnyOne reports whether a template is to be in one member, and the user has not said which.
func (u *user) inAnyOne(t *template) bool {
	if t.team == mounting {
		return t.exists && t.replicas < len(u.placed[mounting])
	}
	return t.team.failsOver()
}

// wantedNowhere reports whether a template may be without any copy. No move gives that right.
func (u *user) wantedNowhere(t *template) bool {
	return t.team.mortal() && !t.exists ||
		t.team == following && !slices.ContainsFunc(memberNames, func(cluster string) bool { return u.inZone[cluster] })
}

// send makes a request that the user's memory already reflects. A right to
// delete begins before the request, and ends only after it.
func (u *user) send(ctx context.Context, what string, request func(context.Context) error) error {
	for _, t := range u.templates {
		for _, cluster := range places {
			if u.unwanted(t, cluster) {
				u.ledger.open(copyID{cluster, t.key()}, time.Now())
			}
		}
	}
	if err := insist(ctx, request); err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	for _, t := range u.templates {
		for _, cluster := range places {
			if !u.unwanted(t, cluster) {
				u.ledger.close(copyID{cluster, t.key()}, time.Now())
			}
		}
	}
	u.diary.note("  %s", what)
	return nil
}

func (u *user) apply(ctx context.Context, what, manifest string) error {
	return u.send(ctx, what, func(ctx context.Context) error { return u.hub.Apply(ctx, manifest) })
}

func (u *user) delete(ctx context.Context, object *unstructured.Unstructured) error {
	return u.send(ctx, "delete "+object.GetKind()+" "+object.GetName(), func(ctx context.Context) error {
		return ignoreGone(u.hub.Client.Delete(ctx, object))
	})
}

// discard deletes by accident, which gives nobody the right to delete a copy.
func (f *fleet) discard(ctx context.Context, object *unstructured.Unstructured) error {
	return insist(ctx, func(ctx context.Context) error { return ignoreGone(f.hub.Client.Delete(ctx, object.DeepCopy())) })
}

func ignoreGone(err error) error {
	// A server that is starting may answer 404 for a whole kind.
	if apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) {
		return nil
	}
	return err
}

func (u *user) writeTemplates(ctx context.Context, templates ...*template) (err error) {
	for _, t := range templates {
		if t.exists {
			err = u.apply(ctx, fmt.Sprintf("apply %s: revision %d, %s, %d replicas", t, t.revision, t.colour, t.replicas), t.manifest())
		} else {
			err = u.delete(ctx, t.stub())
		}
		if err != nil {
			break
		}
	}
	return err
}

func (u *user) writePolicies(ctx context.Context, policies ...*policy) (err error) {
	for _, p := range policies {
		if p.exists {
			err = u.apply(ctx, fmt.Sprintf("apply %s: %s%s", p, p.affinity, when(p.preserve, ", preserving")+when(p.dependencies, ", with dependencies")), p.manifest())
		} else {
			err = u.delete(ctx, p.stub())
		}
		if err != nil {
			break
		}
	}
	return err
}

func (u *user) label(ctx context.Context, key string, present bool, clusters ...string) error {
	value := "null"
	if present {
		value = `"true"`
	}
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata": {"labels": {%q: %s}}}`, key, value))
	for _, cluster := range clusters {
		err := u.send(ctx, fmt.Sprintf("label %s %s=%s", cluster, key, value), func(ctx context.Context) error {
			return u.hub.Client.Patch(ctx, stub("cluster.karmada.io/v1alpha1", "Cluster", "", cluster), patch)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (u *user) writeRules(ctx context.Context, what, text, approved string) error {
	quoted, err := json.Marshal(text)
	if err != nil {
		return err
	}
	return u.apply(ctx, what, fmt.Sprintf(`
apiVersion: v1
kind: ConfigMap
metadata: {name: chaos, namespace: %s, labels: {%s: "true"}, annotations: {%s: %q}}
data: {rules.yaml: %s}`, rules.Namespace, rules.Label, rules.ApprovedAnnotation, approved, quoted))
}

// writeSoundRules approves those that fail, and those that may mend such, as that lets waiting evictions go on. All others must pass their trial.
func (u *user) writeSoundRules(ctx context.Context) error {
	set, err := rules.Load(source.File{Data: []byte(u.rules.text())})
	if err != nil {
		return err
	}
	u.failingMayBeInForce = u.failingMayBeInForce || u.rules.failing
	approved := when(u.failingMayBeInForce, set.Revision())
	return u.writeRules(ctx, fmt.Sprintf("apply rules %+v", u.rules), u.rules.text(), approved)
}

// rulesStored returns nil if the controller's last good set is the user's last sound one.
func (u *user) rulesStored(ctx context.Context) error {
	store, err := rulestore.Read(ctx, u.hub.Client)
	if err != nil {
		return err
	}
	status, err := store.Status()
	if err != nil {
		return err
	}
	if len(status.Files) != 1 || string(status.Files[0].Data) != u.rules.text() {
		return errors.New("the stored rules are not the last sound set")
	}
	return nil
}

// moveIn creates what the first member owns, and then all that the hub starts with.
func (u *user) moveIn(ctx context.Context) error {
	namespace := fmt.Sprintf("apiVersion: v1\nkind: Namespace\nmetadata: {name: %s, labels: {%s: %[1]s}}\n", u.namespace, seedLabel)
	own := namespace
	for _, t := range u.ownObjects() {
		own += "\n---" + t.manifest()
	}
	if err := u.members[0].Apply(ctx, own); err != nil {
		return err
	}
	return errors.Join(
		u.apply(ctx, "apply the namespace", namespace),
		u.writeSoundRules(ctx),
		u.label(ctx, zoneLabel, true, memberNames...),
		u.label(ctx, u.tierLabel(), true, memberNames...),
		u.label(ctx, canaryLabel, true, memberNames[0]),
		u.setOnFire(ctx, ""),
		u.changeOverrides(ctx, nil),
		u.writePolicies(ctx, u.policies...),
		u.writeTemplates(ctx, u.templates...),
	)
}

// ownObjects are the first member's: those that clash with templates, and one of each kind that does not.
func (u *user) ownObjects() []template {
	var own []template
	for _, t := range u.templatesOf(clashing) {
		clash := template{kind: t.kind, namespace: t.namespace, name: t.name, team: "member", revision: 1000}
		bystander := clash
		bystander.name += "-bystander"
		own = append(own, clash, bystander)
	}
	return own
}

// moveOut deletes the templates and policies, and waits until the hub is clear for the next seed.
func (u *user) moveOut(ctx context.Context) error {
	templates := slices.DeleteFunc(slices.Clone(u.templates), func(t *template) bool { return !t.exists })
	for _, t := range templates {
		t.exists = false
	}
	for _, p := range u.policies {
		p.exists = false
	}
	err := errors.Join(u.writeTemplates(ctx, templates...), u.writePolicies(ctx, u.policies...), u.label(ctx, u.tierLabel(), false, memberNames...))
	for _, o := range u.overrides() {
		err = errors.Join(err, u.delete(ctx, o))
	}
	if err != nil {
		return err
	}
	return testbed.Eventually(ctx, patience, func(ctx context.Context) error {
		s, err := u.lookForLeftovers(ctx)
		if err != nil {
			return err
		}
		return s.leftovers()
	})
}
