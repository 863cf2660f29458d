package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// betweenReleases lets an application settle, and a stage open, before its next release.
const betweenReleases = 5 * time.Second

const badReleasesSeen, heldWhole, escaped = "samples of a bad release", "held in the first stage", "escaped"

// isApplication reports whether a team's templates have a label that makes them one.
func (t team) isApplication() bool { return t == released || t == together }

// addApplication adds a ConfigMap, and last a Deployment, under one policy.
func (u *user) addApplication(p policy) {
	p.kinds = []kind{configMap, deployment}
	for _, k := range p.kinds {
		u.addTemplate(p.team, k)
	}
	u.addPolicy(p)
}

func revisionOf(o *unstructured.Unstructured) int {
	digits := text(o, "data", "revision")
	if o.GetKind() == deployment.name {
		_, digits, _ = strings.Cut(text(items(o, "spec", "template", "spec", "containers")[0], "image"), ":")
	}
	revision, _ := strconv.Atoi(digits)
	return revision
}

// isBad is true of the odd revisions of the team released, whose pods never start.
func isBad(o *unstructured.Unstructured) bool {
	return team(o.GetLabels()["team"]) == released && revisionOf(o)%2 == 1
}

func (u *user) releaseApplication(ctx context.Context, _ *rand.Rand) error {
	if time.Since(u.releasedAt) < betweenReleases {
		return errNotNow
	}
	u.releasedAt = time.Now()
	return u.nextRelease(ctx)
}

// nextRelease breaks the Deployment first, and mends it last. However long the hub is away in between, no bad part looks healthy.
func (u *user) nextRelease(ctx context.Context) error {
	parts := u.templatesOf(released)
	for _, t := range parts {
		t.revision++
	}
	if parts[0].revision%2 == 1 {
		slices.Reverse(parts)
	}
	return u.writeTemplates(ctx, parts...)
}

func (u *user) mendRelease(ctx context.Context) error {
	u.releasedAt = time.Time{} // The next stream of edits need not wait.
	if u.templatesOf(released)[0].revision%2 == 0 {
		return nil
	}
	return u.nextRelease(ctx)
}

// checkRelease notes if any part of a bad release is in the second member.
func (u *user) checkRelease(ctx context.Context) {
	bad := func(m *member) objects {
		parts, _ := list(ctx, m.Server, []kind{configMap, deployment}, client.InNamespace(u.namespace), client.MatchingLabels{"team": string(released)})
		return slices.DeleteFunc(parts, func(o *unstructured.Unstructured) bool { return !isBad(o) })
	}
	for _, o := range bad(u.members[1]) {
		u.diary.count(badReleasesSeen, escaped, 1)
		u.diary.note("the second stage has %s of the bad release %d", identify(o), revisionOf(o))
	}
	if len(bad(u.members[0])) > 0 {
		u.diary.count(badReleasesSeen, heldWhole, 1)
	}
}

// leavesWhole checks that, when a part of the team together is deleted, another member has all of it.
func (u *user) leavesWhole(deletion change, present map[copyID]bool) error {
	parts := u.templatesOf(together)
	if !slices.ContainsFunc(parts, func(t *template) bool { return t.key() == deletion.id.key }) {
		return nil
	}
	for _, cluster := range allBut(deletion.id.cluster) {
		if !slices.ContainsFunc(parts, func(t *template) bool { return !present[copyID{cluster, t.key()}] }) {
			u.diary.count("parts that left with their application", "from "+deletion.id.cluster, 1)
			return nil
		}
	}
	return fmt.Errorf("%s %s: no other member has all of the application at %s", clock(deletion.Time), deletion.id.cluster, deletion.Write)
}

// split wants all of the team together in the same member.
func (s *view) split(u *user) error {
	var errs []error
	parts := u.templatesOf(together)
	for _, t := range parts {
		if in, first := s.holders(t), s.holders(parts[0]); !slices.Equal(in, first) {
			errs = append(errs, fmt.Errorf("%s is in %v, and %s in %v", t, in, parts[0], first))
		}
	}
	return errors.Join(errs...)
}
