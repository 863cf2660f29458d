package chaos

import (
	"context"
	"math/rand/v2"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// canaryLabel makes the first member the first stage.
	canaryLabel = "canary"
	// fireTaint is tolerated by every policy but those of the teams failing and together.
	fireTaint = "fire"
)

// toggleTaint sets one member on fire, or none.
func (u *user) toggleTaint(ctx context.Context, random *rand.Rand) error {
	return u.setOnFire(ctx, pick(random, append([]string{"", ""}, memberNames...)))
}

func (u *user) setOnFire(ctx context.Context, member string) error {
	u.onFire = member
	for _, cluster := range memberNames {
		taints := "[" + when(cluster == member, `{"key": "`+fireTaint+`", "effect": "NoExecute"}`) + "]"
		err := u.send(ctx, "taint "+cluster+" "+taints, func(ctx context.Context) error {
			patch := client.RawPatch(types.MergePatchType, []byte(`{"spec": {"taints": `+taints+`}}`))
			return u.hub.Client.Patch(ctx, stub("cluster.karmada.io/v1alpha1", "Cluster", "", cluster), patch)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// release edits the Deployment of the team staged.
func (u *user) release(ctx context.Context, _ *rand.Rand) error {
	t := last(u.templatesOf(staged))
	t.revision++
	return u.writeTemplates(ctx, t)
}

// checkStages notes if the second member has a later revision than the first. Revisions only rise, so it reads the second first.
func (u *user) checkStages(ctx context.Context) {
	if !u.rewinding.TryLock() { // A snapshot takes revisions back, and of only one member or in the stages' order.
		return
	}
	defer u.rewinding.Unlock()
	revision := func(m *member) int {
		copies, _ := list(ctx, m.Server, []kind{deployment}, client.InNamespace(u.namespace), client.MatchingLabels{"team": string(staged)})
		if len(copies) == 0 {
			return -1
		}
		return revisionOf(copies[0])
	}
	switch second, first := revision(u.members[1]), revision(u.members[0]); {
	case first < 0 || second < 0:
	case second > first:
		u.diary.count(stagesSeen, ahead, 1)
		u.diary.note("the second stage has revision %d, and the first %d", second, first)
	case second < first:
		u.diary.count(stagesSeen, behind, 1)
	}
}

const stagesSeen, ahead, behind = "samples of the second stage", "ahead", "behind"
