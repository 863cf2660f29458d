package queue

import (
	"runtime"
	"slices"
	"sync"
	"testing"
)

func TestThoseWhoComeDuringARequestShareTheNext(t *testing.T) {
	var (
		reads    SharedReads[int]
		workers  sync.WaitGroup
		requests int
		got      = make([]int, 4)
		underWay = make(chan struct{})
	)
	othersWait := func() bool {
		reads.mu.Lock()
		defer reads.mu.Unlock()
		return reads.next["shop"].callers == len(got)-1
	}
	request := func() (int, error) { //nolint:unparam // Read asks for this signature.
		if requests++; requests == 1 {
			for close(underWay); !othersWait(); {
				runtime.Gosched()
			}
		}
		return requests, nil
	}
	for i := range got {
		workers.Go(func() { got[i], _ = reads.Read(t.Context(), "shop", request) })
		<-underWay
	}
	workers.Wait()
	late, _ := reads.Read(t.Context(), "shop", request)
	if got, want := append(got, late), []int{1, 2, 2, 2, 3}; !slices.Equal(got, want) {
		t.Errorf("got the answers of the requests %v, want %v", got, want)
	}
}
