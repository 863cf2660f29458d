package report

import (
	"testing"

	"tenure.dev/tenure/engine/preview"
)

func TestALeavingCopyIsMarkedInTheTable(t *testing.T) {
	s := preview.Status{Copies: make([]preview.CopyStatus, 2)}
	s.Copies[0].Cluster, s.Copies[0].Replicas = "b", new(int32(4))
	s.Copies[1].Cluster, s.Copies[1].Replicas, s.Copies[1].Leaving = "a", new(int32(2)), true
	if got, want := whereRunning(s), "b (4), a (leaving)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
