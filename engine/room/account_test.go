package room

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/model"
)

var (
	start = time.Unix(1000, 0)
	waits = model.DefaultWaits()
)

func cpus(n float64) model.Load { return model.Load{{Resource: corev1.ResourceCPU}: 1000 * n} }

// using returns a cluster of ten CPUs.
func using(used int64) *model.Cluster {
	list := func(n int64) corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceCPU: *resource.NewQuantity(n, resource.DecimalSI)}
	}
	c := &clusterapi.Cluster{Status: clusterapi.Status{ResourceSummary: &clusterapi.ResourceSummary{Allocatable: list(10), Allocated: list(used)}}}
	c.Name = "a"
	return model.NewCluster(c)
}

func named(name string) model.Ref { return model.Ref{Kind: "Deployment", Name: name} }

// look begins a plan of a template that is nowhere yet.
func look(a *Account, name string, c *model.Cluster) (*View, int64) {
	view := a.View(named(name), model.Application{Name: name}, nil)
	return view, view.Fits(c, Need{Each: cpus(1)})
}

func taking(seen *View, c *model.Cluster, n int32) Claim {
	return Claim{Seen: seen, Copies: []Copy{{Cluster: c, Changes: true, Takes: cpus(float64(n)), Replicas: n}}}
}

func wantFree(t *testing.T, a *Account, c *model.Cluster, want int64) {
	t.Helper()
	if _, got := look(a, "other", c); got != want {
		t.Fatalf("%d CPUs are free, want %d", got, want)
	}
}

func TestAGrantLastsUntilItsPodsShow(t *testing.T) {
	for progress, lasts := range map[Progress]time.Duration{Starting: waits.PodsMade, Started: waits.PodsShown} {
		a := &Account{Waits: waits}
		a.Grant(named("web"), taking(nil, using(2), 4), start, nil)
		wantFree(t, a, using(2), 4)
		wantFree(t, a, using(5), 4)
		wantFree(t, a, using(7), 3)
		wantFree(t, a, using(0), 6)

		answered := start.Add(time.Hour)
		a.Wake(answered)
		a.Grant(named("web"), Claim{Copies: []Copy{{Cluster: using(2), Progress: progress}}}, answered, nil)
		a.Wake(answered.Add(lasts - time.Second))
		wantFree(t, a, using(2), 4)
		a.Wake(answered.Add(lasts))
		wantFree(t, a, using(2), 8)
	}
}

func TestPodsThatHaveShownAreNotTakenForLaterOnes(t *testing.T) {
	a := &Account{Waits: waits}
	first := taking(nil, using(0), 4)
	first.Copies[0].Progress = Started
	a.Grant(named("first"), first, start, nil)
	a.Grant(named("second"), taking(nil, using(0), 3), start, nil)
	a.Wake(start.Add(waits.PodsShown))
	wantFree(t, a, using(4), 3)
}

func TestAPlanThatWasNotCarriedOutIsNotInItsOwnWay(t *testing.T) {
	a := &Account{}
	a.Grant(named("web"), taking(nil, using(0), 8), start, nil)
	if _, free := look(a, "web", using(0)); free != 10 {
		t.Fatalf("it finds room for %d", free)
	}
	bound := a.View(named("web"), model.Application{}, map[string]int32{"a": 8})
	if free := bound.Fits(using(0), Need{Each: cpus(1)}); free != 2 {
		t.Fatalf("once bound, it finds room for %d more", free)
	}
}

func TestWorkersNeverGiveTheSameRoom(t *testing.T) {
	a, c := &Account{}, using(0)
	var looked, done sync.WaitGroup
	var granted atomic.Int32
	looked.Add(8)
	for i := range 8 {
		done.Go(func() {
			name := fmt.Sprint(i)
			view, _ := look(a, name, c)
			looked.Done()
			looked.Wait()
			if a.Grant(named(name), taking(view, c, 3), start, nil) == Granted {
				granted.Add(1)
			}
		})
	}
	done.Wait()
	if granted.Load() != 3 {
		t.Fatalf("%d claims of 3 were granted out of 10", granted.Load())
	}
}

func TestRoomThatComesFreeDuringAPlanWakesIt(t *testing.T) {
	a, c := &Account{}, using(0)
	a.Grant(named("big"), taking(nil, c, 10), start, nil)
	view, _ := look(a, "web", c)
	a.Grant(named("big"), Claim{}, start, nil)
	a.Grant(named("web"), Claim{Seen: view, Waits: true}, start, nil)
	if woken := a.Wake(start); !slices.Equal(woken, []model.Ref{named("web")}) {
		t.Fatalf("%v are woken", woken)
	}
	view, _ = look(a, "web", c)
	a.Grant(named("web"), Claim{Seen: view, Waits: true}, start, nil)
	if woken := a.Wake(start); woken != nil {
		t.Fatalf("%v are woken for nothing", woken)
	}
}

func TestAPromiseIsKeptUntilAllPartsArePlanned(t *testing.T) {
	a, c := &Account{Waits: waits}, using(0)
	view, _ := look(a, "shop", c)
	claim := taking(view, c, 2)
	claim.Promised = []Promise{{Cluster: c, Takes: cpus(7)}}
	a.Grant(named("shop"), claim, start, nil)
	wantFree(t, a, c, 3)

	shop := model.Application{Name: "shop"}
	view = a.View(named("cache"), shop, nil)
	if free := view.Fits(c, Need{Each: cpus(1)}); free != 8 {
		t.Fatalf("another part finds room for %d", free)
	}
	a.Grant(named("cache"), taking(view, c, 4), start, func() Consent { return Consent{Planned: []model.Application{shop}} })
	wantFree(t, a, c, 4)
}

func TestWhatIsAwaitedGoesFirst(t *testing.T) {
	for name, end := range map[string]func(*Account) time.Time{
		"until it is planned": func(a *Account) time.Time { a.Grant(named("first"), Claim{}, start, nil); return start },
		"but not for ever":    func(*Account) time.Time { return start.Add(waits.PodsShown) },
	} {
		t.Run(name, func(t *testing.T) {
			a, c := &Account{Waits: waits}, using(0)
			a.Await(start, named("first"))
			view, _ := look(a, "web", c)
			if a.Grant(named("web"), taking(view, c, 1), start, nil) != Deferred || a.Wake(start) != nil {
				t.Fatal("it does not wait")
			}
			if a.Wake(end(a)) == nil || a.Grant(named("web"), taking(view, c, 1), start, nil) != Granted {
				t.Fatal("it goes on waiting")
			}
		})
	}
}

func TestACloneGoesItsOwnWay(t *testing.T) {
	a, c := &Account{Frozen: true}, using(4)
	a.Grant(named("web"), taking(nil, c, 2), start, nil)
	clone := a.Clone()
	clone.Gone(named("web"), "a", cpus(2))
	clone.Gone(named("old"), "a", cpus(3))
	wantFree(t, clone, c, 9)
	wantFree(t, a, c, 4)
}

// BenchmarkPlan shows that the cost does not grow with the number of grants.
func BenchmarkPlan(b *testing.B) {
	for _, grants := range []int{10, 100_000} {
		b.Run(fmt.Sprint(grants, " grants"), func(b *testing.B) {
			a, c := &Account{}, using(0)
			for i := range grants {
				a.Grant(named(fmt.Sprint(i)), taking(nil, c, 1), start, nil)
			}
			for b.Loop() {
				view, _ := look(a, "web", c)
				a.Grant(named("web"), taking(view, c, 1), start, nil)
				a.Grant(named("web"), Claim{}, start, nil)
			}
		})
	}
}
