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
	var groups [][]*dryrun.Account
	index := map[string]int{}
	for _, a := range accounts {
		var outline strings.Builder
		outline.WriteString(a.Ref.GroupKind().String())
		(&Printer{w: &outline, outline: true}).account(a)
		i, seen := index[outline.String()]
		if !seen {
			i, index[outline.String()] = len(groups), len(groups)
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], a)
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
