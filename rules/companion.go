package rules

import (
	_ "embed"
	"slices"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"tenure.dev/tenure/rules/source"
)

//go:embed companion/karmada.yaml
var companionFile []byte

// BesideKarmada returns the set with the built-in rules as companion/karmada.yaml
// restates them. What operators added, replaced or disabled stays as it is.
func (s *Set) BesideKarmada() *Set {
	restated, err := Load(source.File{Name: "rules/companion/karmada.yaml", Data: companionFile})
	utilruntime.Must(err)
	beside := *s
	beside.Rules = slices.Clone(s.Rules)
	for _, r := range restated.Rules {
		r.Builtin, r.Replaces = true, false
		if i := slices.IndexFunc(s.Rules, func(old Rule) bool { return old.Name == r.Name }); i < 0 {
			beside.Rules = append(beside.Rules, r)
		} else if s.Rules[i].Builtin && !s.Rules[i].Disabled {
			beside.Rules[i] = r
		}
	}
	sortRules(beside.Rules)
	return &beside
}
