package chaos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"tenure.dev/tenure/test/internal/testbed"
)

const pace = 15 * time.Millisecond

// errNotNow is the answer of an edit that would make it uncertain which rules are in force.
var errNotNow = errors.New("not now")

type edit struct {
	name string
	make func(*user, context.Context, *rand.Rand) error
}

var edits = []edit{
	{"edit a template", (*user).editContent},
	{"scale", (*user).scale},
	{"relabel a template", (*user).recolour},
	{"delete or create a template", (*user).toggleTemplate},
	{"replace a template", (*user).replaceTemplate},
	{"delete or create a policy", (*user).toggleRival},
	{"change priority or activation", (*user).rerank},
	{"change a placement", (*user).move},
	{"move data", (*user).moveData},
	{"unsettle what mounts a claim", (*user).unsettleMounting},
	{"change the overrides", (*user).changeOverrides},
	{"label or unlabel a cluster", (*user).toggleZone},
	{"rename a cluster label", (*user).renameTier},
	{"taint or untaint a cluster", (*user).toggleTaint},
	{"release by stages", (*user).release},
	{"release an application", (*user).releaseApplication},
	{"preserve, then delete", (*user).rescue},
	{"deny by rule, then delete", (*user).spare},
	{"change the rules", (*user).changeRules},
	{"break the rules", (*user).breakRules},
}

// editUntil makes every kind of edit once in each round, until the faults are over and each has been made.
// It then takes out the rules and the release that fail, as they hold objects up.
func (u *user) editUntil(ctx context.Context, stream uint64, over <-chan struct{}) error {
	made, deadline := map[string]bool{}, time.Time{}
	for round := uint64(0); ; round++ {
		random := rand.New(rand.NewPCG(u.seed, stream+round))
		for _, e := range shuffled(random, edits) {
			// With numbers of its own, an edit that is left out shifts no other.
			own := rand.New(rand.NewPCG(random.Uint64(), 0))
			switch err := u.inTurn(func() error {
				defer func() { u.brokenFor-- }()
				return e.make(u, ctx, own)
			}); {
			case err == nil:
				made[e.name] = true
				u.diary.count("edits", e.name, 1)
			case !errors.Is(err, errNotNow):
				return fmt.Errorf("%s: %w", e.name, err)
			}
			pause(ctx, pace)
		}
		select {
		case <-over:
			if len(made) == len(edits) {
				return errors.Join(u.mendRules(ctx), u.mendRelease(ctx))
			}
			deadline = cmp.Or(deadline, time.Now().Add(patience))
			if time.Now().After(deadline) {
				return errors.Join(errors.New("some edits never had their turn"), u.rulesStored(ctx))
			}
		default:
		}
	}
}

func (u *user) mendRules(ctx context.Context) error {
	u.rules.failing, u.brokenFor, u.aboutToBreak = false, 0, false
	return u.writeSoundRules(ctx)
}

// lastEdit has odd seeds end on a broken set of rules.
func (u *user) lastEdit(ctx context.Context) error {
	if u.seed%2 == 0 {
		return nil
	}
	if err := testbed.Eventually(ctx, patience, u.rulesStored); err != nil {
		return err
	}
	u.diary.count("edits", "break the rules", 1)
	return u.writeRules(ctx, "break the rules", brokenRules[u.seed/2%uint64(len(brokenRules))], "")
}

func (u *user) editContent(ctx context.Context, random *rand.Rand) error {
	scripted := func(t *template) bool {
		return slices.Contains([]team{rescued, spared, rotated, released, bulk}, t.team)
	}
	t := pick(random, slices.DeleteFunc(slices.Clone(u.templates), scripted))
	t.revision++
	t.exists = true
	return u.writeTemplates(ctx, t)
}

func (u *user) scale(ctx context.Context, random *rand.Rand) error {
	for _, t := range u.templatesOf(scaled) {
		if t.kind == deployment {
			t.replicas = len(memberNames) + random.IntN(8)
			return u.writeTemplates(ctx, t)
		}
	}
	return errors.New("there is no Deployment to scale")
}

func (u *user) recolour(ctx context.Context, random *rand.Rand) error {
	t := pick(random, u.templatesOf(reclaimed))
	t.colour = pick(random, []string{"red", "blue", "grey"})
	return u.writeTemplates(ctx, t)
}

func (u *user) deletable() []*template {
	return u.templatesOf(preserved, guarded, deleted, moved, clashing, dropped)
}

func (u *user) toggleTemplate(ctx context.Context, random *rand.Rand) error {
	t := pick(random, u.deletable())
	t.exists = !t.exists
	return u.writeTemplates(ctx, t)
}

func (u *user) replaceTemplate(ctx context.Context, random *rand.Rand) error {
	return u.replace(ctx, pick(random, u.deletable()))
}

func (u *user) replace(ctx context.Context, t *template) error {
	t.exists = false
	if err := u.writeTemplates(ctx, t); err != nil {
		return err
	}
	t.exists = true
	t.revision++
	return u.writeTemplates(ctx, t)
}

func (u *user) toggleRival(ctx context.Context, random *rand.Rand) error {
	p := pick(random, u.policiesOf(reclaimed))
	p.exists = !p.exists
	return u.writePolicies(ctx, p)
}

func (u *user) rerank(ctx context.Context, random *rand.Rand) error {
	p := pick(random, u.policiesOf(reclaimed))
	p.exists, p.priority, p.lazy = true, random.IntN(4), random.IntN(3) == 0
	return u.writePolicies(ctx, p)
}

func (u *user) move(ctx context.Context, random *rand.Rand) error {
	t := pick(random, []team{moved, preserved, guarded, roaming})
	return u.place(ctx, t, pick(random, placements))
}

var placements = [][]string{memberNames, memberNames[:1], memberNames[1:]}

func (u *user) place(ctx context.Context, t team, clusters []string) error {
	// While the team's two policies are being written, only what the old and the new both name is wanted.
	u.placed[t] = slices.DeleteFunc(slices.Clone(u.placed[t]), func(name string) bool { return !slices.Contains(clusters, name) })
	err := u.writeAffinity(ctx, t, byNames(clusters))
	u.placed[t] = clusters
	return err
}

func (u *user) writeAffinity(ctx context.Context, t team, affinity string) error {
	policies := u.policiesOf(t)
	for _, p := range policies {
		p.affinity = affinity
	}
	return u.writePolicies(ctx, policies...)
}

func (u *user) toggleZone(ctx context.Context, random *rand.Rand) error {
	cluster := pick(random, memberNames)
	u.inZone[cluster] = !u.inZone[cluster]
	return u.label(ctx, zoneLabel, u.inZone[cluster], cluster)
}

// renameTier keeps every cluster selected at every moment. Only a view that mixes old and new can think otherwise.
func (u *user) renameTier(ctx context.Context, _ *rand.Rand) error {
	old := u.tierLabel()
	u.tier++
	return errors.Join(u.label(ctx, u.tierLabel(), true, memberNames...), u.writeAffinity(ctx, renamed, byLabel(u.tierLabel())), u.label(ctx, old, false, memberNames...))
}

func (u *user) rescue(ctx context.Context, random *rand.Rand) error {
	p := last(u.policiesOf(rescued))
	p.preserve = true
	if err := u.writePolicies(ctx, p); err != nil {
		return err
	}
	return u.succeed(ctx, random, p.only)
}

func (u *user) spare(ctx context.Context, random *rand.Rand) error {
	if u.brokenFor > 0 || u.aboutToBreak {
		return errNotNow
	}
	t := last(u.templatesOf(spared))
	u.rules.spared = append(u.rules.spared, t.name)
	if err := u.writeSoundRules(ctx); err != nil {
		return err
	}
	return u.succeed(ctx, random, t)
}

// succeed deletes a template for good, and creates the next of its team.
func (u *user) succeed(ctx context.Context, random *rand.Rand, t *template) error {
	t.exists = false
	next := u.addLoner(t.team, pick(random, kinds))
	return errors.Join(u.writeTemplates(ctx, t), u.writePolicies(ctx, next), u.writeTemplates(ctx, next.only))
}

func (u *user) changeRules(ctx context.Context, random *rand.Rand) error {
	if u.brokenFor > 0 || u.aboutToBreak {
		return errNotNow
	}
	u.rules.pruneNote, u.rules.failing = random.IntN(4) == 0, random.IntN(5) == 0
	return u.writeSoundRules(ctx)
}

// breakRules leaves them broken for a while, so that a new leader may have to start from the stored set.
func (u *user) breakRules(ctx context.Context, random *rand.Rand) error {
	if u.brokenFor > 0 {
		return errNotNow
	}
	// Only once the last sound set is stored is it certain to be the one that stays.
	if u.rulesStored(ctx) != nil {
		u.aboutToBreak = u.aboutToBreak || random.IntN(4) == 0
		return errNotNow
	}
	u.brokenFor, u.aboutToBreak = random.IntN(50), false
	u.failingMayBeInForce = u.rules.failing
	return u.writeRules(ctx, "break the rules", pick(random, brokenRules), "")
}

func last[T any](list []T) T { return list[len(list)-1] }
