package main

import (
	"strings"
	"testing"
	"time"

	"tenure.dev/tenure/test/internal/testbed"
)

func TestComparisonTableJudgesTargets(t *testing.T) {
	result := func(took time.Duration, restartWrites int) *backlogResult {
		return &backlogResult{
			start:   phase{took: took},
			restart: phase{cost: cost{memberWrites: make([]testbed.Write, restartWrites)}},
		}
	}
	karmada := result(100*time.Second, 10)
	for _, tc := range []struct {
		name            string
		karmada, tenure *backlogResult
		want            string
	}{
		{"at the share", karmada, result(25*time.Second, 0), "| 100.0 s | 25.0 s | 0.25 | a quarter | met |"},
		{"over it by less than is printed", karmada, result(25010*time.Millisecond, 0), "| 0.25 | a quarter | **missed** |"},
		{"a share of nothing is no verdict", nil, result(time.Second, 0), "| – | 1.0 s | – | a quarter | – |"},
		{"a limit needs no Karmada", nil, result(time.Second, 0), "| writes on a restart | – | 0 | – | 0 | met |"},
		{"one write is too many", karmada, result(time.Second, 1), "| 10 | 1 | 0.10 | 0 | **missed** |"},
		{"an absent Tenure meets nothing", karmada, nil, "| writes on a restart | 10 | – | – | 0 | – |"},
	} {
		if got := comparisonTable(1, tc.karmada, tc.tenure); !strings.Contains(got, tc.want) {
			t.Errorf("%s: no %q in\n%s", tc.name, tc.want, got)
		}
	}
}
