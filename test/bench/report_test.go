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
	karmada, limit := result(100*time.Second, 10), result(10*time.Second, 0)
	for _, tc := range []struct {
		name string
		comparison
		want string
	}{
		{"at the share", comparison{karmada, result(20*time.Second, 0), limit}, "| 100.0 s | 20.0 s | 10.0 s (Tenure: 2.00 times) | 0.20 | a fifth, or 1.2 times the limit | met |"},
		{"over it by less than is printed", comparison{karmada, result(20010*time.Millisecond, 0), limit}, "the limit | **missed** |"},
		{"one of two is enough", comparison{karmada, result(48*time.Second, 0), result(40*time.Second, 0)}, "| 0.48 | a fifth, or 1.2 times the limit | met |"},
		{"a share of nothing is no verdict", comparison{nil, result(time.Second, 0), nil}, "| – | 1.0 s |  | – | a fifth, or 1.2 times the limit | – |"},
		{"a number needs no Karmada", comparison{nil, result(time.Second, 0), nil}, "| writes on a restart | – | 0 |  | – | 0 | met |"},
		{"one write is too many", comparison{karmada, result(time.Second, 1), nil}, "| 10 | 1 |  | 0.10 | 0 | **missed** |"},
		{"an absent Tenure meets nothing", comparison{karmada, nil, nil}, "| writes on a restart | 10 | – |  | – | 0 | – |"},
	} {
		if got := comparisonTable(backlogRows(1, aQuarter), tc.comparison); !strings.Contains(got, tc.want) {
			t.Errorf("%s: no %q in\n%s", tc.name, tc.want, got)
		}
	}
}
