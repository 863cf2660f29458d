package report

import (
	"fmt"
	"strings"

	"tenure.dev/tenure/engine/dryrun"
)

const (
	maxUnfolded = 20 // accounts that a person will read one by one
	maxNames    = 3
)

// alike groups the accounts that differ only in the names of objects and policies,
// and in the values that rules edit. Groups are in the order of their first accounts.
func alike(accounts []*dryrun.Account) [][]*dryrun.Account {
	return groupBy(accounts, func(a *dryrun.Account) string {
		var outline strings.Builder
		(&Printer{w: &outline, outline: true}).account(a)
		return a.Ref.GroupKind().String() + outline.String()
	})
}

// groupBy groups the items that have the same key, in the order of each group's first.
func groupBy[T any, K comparable](items []T, keyOf func(T) K) (groups [][]T) {
	index := map[K]int{}
	for _, item := range items {
		key := keyOf(item)
		if _, seen := index[key]; !seen {
			index[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[key]] = append(groups[index[key]], item)
	}
	return groups
}

// others names the objects that an account stands for.
func (p *Printer) others(accounts []*dryrun.Account) {
	if len(accounts) == 0 {
		return
	}
	var names []string
	for _, a := range accounts[:min(len(accounts), maxNames)] {
		names = append(names, strings.TrimPrefix(a.Ref.Namespace+"/"+a.Ref.Name, "/"))
	}
	if len(accounts) > maxNames {
		names = append(names, "… (--all lists each)")
	}
	p.because(bold, fmt.Sprintf("and %d more like it: %s", len(accounts), strings.Join(names, ", ")))
}
