package rules

import (
	"maps"
	"slices"
	"sync"
)

// restated are the built-in rules as they read beside Karmada, by name.
var restated = sync.OnceValue(func() map[string]Rule {
	byName := shipped("companion/karmada.yaml")
	for name, r := range byName {
		if r.Disabled {
			byName[name] = builtins()[name].disabledAt(r.Pos)
		}
	}
	return byName
})

// BesideKarmada returns the set with the built-in rules as companion/karmada.yaml
// restates them. What operators added, replaced or disabled stays as it is.
func (s *Set) BesideKarmada() *Set {
	byName := maps.Clone(restated())
	for _, r := range s.Rules {
		if _, isRestated := byName[r.Name]; !isRestated || !r.Builtin || r.Disabled {
			byName[r.Name] = r
		}
	}
	return &Set{Rules: sorted(slices.Collect(maps.Values(byName))), Warnings: s.Warnings}
}
