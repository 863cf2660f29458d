// Package chaos edits a hub at random while its controller, its API server and
// its members fail, and then checks that nothing was lost and all has settled.
// See docs/faults.md.
package chaos

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

var seedsFlag = flag.String("seeds", "1", "seeds to run, such as 7 or 1-20,35")

// patience bounds every wait. It allows for the race detector on a busy machine.
const patience = 5 * time.Minute

func TestChaos(t *testing.T) {
	seeds, err := parseSeeds(*seedsFlag)
	must(t, "reading -seeds", err)
	total := &diary{}
	for _, seed := range seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			u := newUser(useFleet(t), seed)
			defer func() {
				t.Log("\n" + u.diary.summary())
				total.add(u.diary)
			}()
			u.addTeams()
			survive(t, u, func(ctx context.Context) error { return storm(ctx, u) })
			if n := u.diary.counts["failed requests"]["409, 429 or 500"]; n < enoughFailures {
				t.Errorf("only %d requests were made to fail", n)
			}
			if len(u.diary.counts["justified deletions"]) == 0 {
				t.Error("the audit logs show no deletion at all, so they could not show a wrong one")
			}
		})
	}
	if len(seeds) > 1 {
		t.Logf("all %d seeds:\n%s", len(seeds), total.summary())
	}
}

// survive propagates the user's objects, lets the trouble happen, and makes every check.
func survive(t *testing.T, u *user, trouble func(context.Context) error) {
	ctx := t.Context()
	defer func() {
		if t.Failed() {
			t.Logf("what happened:\n%s", strings.Join(u.diary.lines, "\n"))
		}
	}()
	must(t, "setting up", u.moveIn(ctx))
	before, err := witness(ctx, u)
	must(t, "waiting for the first copies", err)
	must(t, "during the faults", trouble(ctx))
	start := time.Now()
	if err := awaitRest(ctx, u); err != nil {
		t.Errorf("not settled: %v", err)
	}
	t.Logf("at rest after %s", (time.Since(start) - silence).Round(time.Second))
	if err := before.losses(ctx, u); err != nil {
		t.Errorf("lost: %v", err)
	}
	if !t.Failed() {
		must(t, "deleting everything", u.moveOut(ctx))
	}
}

// storm plays each lane's faults once, all lanes at the same time, and has the user edit until they end.
func storm(ctx context.Context, u *user) error {
	faults, faultsCtx := errgroup.WithContext(ctx)
	for i, lane := range u.lanes() {
		faults.Go(func() error { return play(faultsCtx, lane, rand.New(rand.NewPCG(u.seed, uint64(i))), u.diary) })
	}
	var editing errgroup.Group
	editing.Go(func() error { return u.editUntil(ctx, faultsCtx.Done()) })
	editing.Go(faults.Wait)
	return editing.Wait()
}

func parseSeeds(list string) ([]uint64, error) {
	var seeds []uint64
	for part := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseUint(from, 10, 32)
		last, lastErr := strconv.ParseUint(to, 10, 32)
		if firstErr != nil || lastErr != nil || first > last {
			return nil, fmt.Errorf("-seeds: %q is neither a number nor a range such as 1-20", part)
		}
		for seed := first; seed <= last; seed++ {
			seeds = append(seeds, seed)
		}
	}
	return seeds, nil
}
