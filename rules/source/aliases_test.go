package source_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

func aliased(size, times int) string {
	return "a: &a " + strings.Repeat("x", size) + "\nb: [" + strings.Repeat("*a, ", times) + "]\n"
}

func TestAliasesPastTheLimitAreRefused(t *testing.T) {
	doubling := "a0: &a0 []\n"
	for i := range 100 {
		doubling += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	long := strings.Repeat("x", 100_000)
	for name, tc := range map[string]struct{ text, at string }{
		"a long string":          {aliased(100_000, 3000), "f:2"},
		"aliases of aliases":     {doubling, "f:17"},
		"as keys":                {"a: &a " + long + "\nb: [" + strings.Repeat("{*a : 1}, ", 3000) + "]", "f:2"},
		"merge keys":             {"a: &a {k: " + long + "}\n\nb: [" + strings.Repeat("{<<: *a}, ", 3000) + "]", "f:3"},
		"before broken text":     {aliased(100_000, 3000) + "...\n]", "f:2"},
		"spread over documents":  {strings.Repeat(aliased(1000, 500)+"---\n", 3), "f:8"},
		"in a later document":    {"k: v\n---\n" + aliased(100_000, 3000), "f:4"},
		"within their own value": {"a: &a [*a, " + long + "]\nb: [" + strings.Repeat("*a, ", 3000) + "]", "f:2"},
	} {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := parse(tc.text)
			runtime.ReadMemStats(&after)
			if want := tc.at + ": written out, the aliases up to here would add more than this file's limit of "; err == nil || !strings.HasPrefix(err.Error(), want) {
				t.Errorf("got %.200v, want %s", err, want)
			}
			if bytes := after.TotalAlloc - before.TotalAlloc; bytes > 50<<20 {
				t.Errorf("the refusal took %d MiB", bytes>>20)
			}
		})
	}
}

func TestAliasesWithinTheLimitAreWrittenOut(t *testing.T) {
	for _, size := range [][2]int{{1000, 1000}, {500_000, 10}} {
		nodes, err := parse(aliased(size[0], size[1]))
		if err != nil {
			t.Fatal(err)
		}
		if items := nodes[0].Field("b").Items(); len(items) != size[1] || items[0].Value != nodes[0].Field("a").Value {
			t.Errorf("got %d items, want %d like the anchor", len(items), size[1])
		}
	}
}
