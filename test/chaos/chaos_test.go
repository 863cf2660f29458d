// Package chaos edits a hub at random while its controller, its API server and
// its members fail, and then checks that nothing was lost and all has settled.
// See docs/faults.md.
package chaos

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

var seedsFlag = flag.String("seeds", "1", "seeds to run, such as 7 or 1-20,35")

var upheavalsFlag = flag.Int("upheavals", 5, "how many of the upheavals each seed goes through")

// patience bounds every wait. It allows for the race detector on a busy machine.
var patience = 5 * time.Minute

func init() { flag.DurationVar(&patience, "patience", patience, "how long to wait for anything") }

func TestChaos(t *testing.T) {
	seeds, err := parseSeeds(*seedsFlag)
	must(t, "reading -seeds", err)
	total := &diary{}
	if len(seeds) > 1 {
		t.Cleanup(func() { t.Logf("all %d seeds:\n%s", len(seeds), total.summary()) })
	}
	for _, seed := range seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			u := newUser(ownFleet(t), seed)
			if *pullFlag {
				u.pull(t, u.members[1])
			}
			defer func() {
				t.Log("\n" + u.diary.summary())
				total.add(u.diary)
			}()
			u.addTeams()
			var pods sync.WaitGroup
			podsCtx, stopPods := context.WithCancel(t.Context())
			pods.Go(func() { u.runPods(podsCtx) })
			defer pods.Wait()
			defer stopPods()
			survive(t, u, func(ctx context.Context) error { return storm(ctx, u) })
			if t.Failed() {
				return
			}
			stopPods()
			pods.Wait()
			if seen := u.diary.counts[stagesSeen]; seen[ahead] > 0 || seen[behind] == 0 {
				t.Errorf("the second stage must often be behind the first, and never ahead: %v\n%s", seen, strings.Join(u.diary.lines, "\n"))
			}
			if seen := u.diary.counts[badReleasesSeen]; seen[escaped] > 0 {
				t.Errorf("no part of a bad release may reach the second stage: %v\n%s", seen, strings.Join(u.diary.lines, "\n"))
			}
			if n := u.diary.counts["failed requests"]["409, 429 or 500"]; n < enoughFailures {
				t.Errorf("only %d requests were made to fail", n)
			}
			if len(u.diary.counts["justified deletions"]) == 0 {
				t.Error("the audit logs show no deletion at all, so they could not show a wrong one")
			}
			if len(u.diary.counts["moves that left a copy elsewhere"]) == 0 {
				t.Error("the audit logs show no move that has ended, so they could not show one that ended too soon")
			}
		})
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
	if err := trouble(ctx); err != nil {
		t.Errorf("during the faults: %v", err)
	} else {
		start := time.Now()
		if err := awaitRest(ctx, u); err != nil {
			t.Errorf("not settled: %v", err)
		}
		t.Logf("at rest after %s", (time.Since(start) - silence).Round(time.Second))
	}
	if err := before.losses(ctx, u); err != nil {
		t.Errorf("lost: %v", err)
	}
	if !t.Failed() {
		must(t, "deleting everything", u.moveOut(ctx))
	}
}

// Each part of a seed draws from a stream of its own. The lanes have the first few.
const (
	upheavalStream = 1 << 16
	editStream     = 1 << 32
)

// storm has the user edit through the faults and the accidents, and then go through the upheavals.
func storm(ctx context.Context, u *user) error {
	if err := u.provisionClaims(ctx); err != nil {
		return err
	}
	if err := editThroughFaults(ctx, u); err != nil {
		return err
	}
	// A restore would hide what is amiss by now.
	if err := u.restAfter(ctx, u.checkSettled); err != nil {
		return fmt.Errorf("not settled after the faults: %w", err)
	}
	// Seeds in a row take the upheavals in turn.
	all := u.upheavals()
	count := min(*upheavalsFlag, len(all))
	first := int(u.seed) * count % len(all)
	chosen := slices.Concat(all, all)[first : first+count]
	if err := play(ctx, "upheavals", chosen, rand.New(rand.NewPCG(u.seed, upheavalStream)), u.diary); err != nil {
		return err
	}
	return u.lastEdit(ctx)
}

// upheavals each begin and end at rest, so that none repairs what another has left wrong.
func (u *user) upheavals() []fault {
	return []fault{
		{"restore the hub from a backup", u.restoreAndEdit},
		{"restore the hub from a snapshot", u.rewindHub},
		{"restore a member from a snapshot", u.rewindMember},
		{"kill in a backlog", u.killInBacklog},
		{"leave data behind", u.leaveData},
	}
}

// editThroughFaults plays each lane once, all lanes at the same time, and has the user edit until they end.
func editThroughFaults(ctx context.Context, u *user) error {
	faults, faultsCtx := errgroup.WithContext(ctx)
	lanes := u.lanes()
	for i, lane := range lanes {
		faults.Go(func() error {
			return play(faultsCtx, "faults", lane, rand.New(rand.NewPCG(u.seed, uint64(i))), u.diary)
		})
	}
	faults.Go(func() error {
		return play(faultsCtx, "accidents", u.accidents(), rand.New(rand.NewPCG(u.seed, uint64(len(lanes)))), u.diary)
	})
	var editing errgroup.Group
	editing.Go(func() error { return u.editUntil(ctx, editStream, faultsCtx.Done()) })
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
