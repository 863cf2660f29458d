package rules

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Change is how one set differs from another.
type Change struct {
	// Rules are those that only one of the two has in force as it is written. One that is rewritten comes twice.
	Rules []Rule
	// OnlyAdds is set if each of the operators' rules stays as it is.
	OnlyAdds bool
}

// ChangeTo returns what it takes to make another set of this one.
func (s *Set) ChangeTo(next *Set) Change {
	change := Change{OnlyAdds: true}
	names := slices.Concat(namesOf(s.Rules), namesOf(next.Rules))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		before, existed := s.Find(name)
		after, exists := next.Find(name)
		if before.Disabled == after.Disabled && reflect.DeepEqual(before.Written, after.Written) {
			continue
		}
		if existed && !before.Disabled {
			change.Rules = append(change.Rules, before)
		}
		if exists && !after.Disabled {
			change.Rules = append(change.Rules, after)
		}
		if wasOperators := existed && (!before.Builtin || before.Disabled); wasOperators {
			change.OnlyAdds = false
		}
	}
	return change
}

// Touches reports whether a plan for an object of the kind may come out otherwise.
func (c Change) Touches(kind schema.GroupKind) bool {
	return slices.ContainsFunc(c.Rules, func(r Rule) bool { return r.isFor(kind) })
}

// Decides is like [Change.Touches], for the rules that allow or deny.
func (c Change) Decides(kind schema.GroupKind) bool {
	return slices.ContainsFunc(c.Rules, func(r Rule) bool { return r.Effect != "" && r.isFor(kind) })
}

func (r Rule) isFor(kind schema.GroupKind) bool { return r.Action != Accept && r.Match.Matches(kind) }
