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
			start:   phase{took: took, rested: took},
			restart: phase{cost: cost{memberWrites: make([]testbed.Write, restartWrites)}},
		}
	}
	karmada := result(100*time.Second, 10)
	for _, tc := range []struct {
		name string
		rows []row
		comparison
		want string
	}{
		{"at the share", backlogRows(1), comparison{karmada, result(12500*time.Millisecond, 0), nil}, "| 100.0 s | 12.5 s |  | 0.12 | an eighth | met |"},
		{"over it by less than is printed", backlogRows(1), comparison{karmada, result(12510*time.Millisecond, 0), nil}, "| an eighth | **missed** |"},
		{"a share of nothing is no verdict", backlogRows(1), comparison{nil, result(time.Second, 0), nil}, "| – | 1.0 s |  | – | an eighth | – |"},
		{"a number needs no Karmada", backlogRows(1), comparison{nil, result(time.Second, 0), nil}, "| writes on a restart | – | 0 |  | – | 0 | met |"},
		{"one write is too many", backlogRows(1), comparison{karmada, result(time.Second, 1), nil}, "| 10 | 1 |  | 0.10 | 0 | **missed** |"},
		{"an absent Tenure meets nothing", backlogRows(1), comparison{karmada, nil, nil}, "| writes on a restart | 10 | – |  | – | 0 | – |"},
		{"both bounds count", backlogRows(1), comparison{karmada, result(13*time.Second, 0), result(10*time.Second, 0)}, "and 1.2 times the limit | **missed** |"},
		{"one of two is enough", fanOutRows(1), comparison{karmada, result(48*time.Second, 0), result(40*time.Second, 0)}, "| 40.0 s | 0.48 | a quarter, or 1.2 times the limit | met |"},
	} {
		if got := comparisonTable(tc.rows, tc.comparison); !strings.Contains(got, tc.want) {
			t.Errorf("%s: no %q in\n%s", tc.name, tc.want, got)
		}
	}
}
