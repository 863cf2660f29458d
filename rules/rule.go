// Package rules is Tenure's rule language: it parses rule files, checks their
// shape, and layers them over the built-in rules, which are the YAML files in
// this folder. The engine compiles and evaluates the expressions.
package rules

import (
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"tenure.dev/tenure/rules/fieldpath"
	"tenure.dev/tenure/rules/source"
)

// What a rule file calls itself.
const (
	APIVersion = "tenure.dev/v1alpha1"
	Kind       = "RuleSet"
)

// On a hub, rules are in the ConfigMaps of this namespace that have this label with the value "true".
const (
	Namespace = "tenure-system"
	Label     = "tenure.dev/rules"
)

// ApprovedAnnotation, on one of those ConfigMaps, lets the rules of that revision take effect although they would be held.
const ApprovedAnnotation = "tenure.dev/approved"

// Effect is a decision rule's vote.
type Effect string

// A decision is yes when some rule allows and none denies.
const (
	Allow Effect = "allow"
	Deny  Effect = "deny"
)

// The reasons that a healthy rule may give for a no. Without one, the copy counts as failed too, but may mend itself.
const (
	ReasonProgressing = "Progressing"
	ReasonPaused      = "Paused"
	ReasonFailed      = "Failed"
)

// ReasonApproval is that of a dispatch or retire rule whose no tenure approve can end.
const ReasonApproval = "Approval"

// Rule is one rule as written. Of Effect, Keys, Fields, Replicas and Pods, only the one for its Action is set.
type Rule struct {
	Name        string
	Description string
	Pos         source.Position
	// Builtin is set for a rule that ships with Tenure, and Replaces for an operator's rule of such a name.
	Builtin, Replaces bool
	// Library is set for a built-in rule that is in the folder library.
	Library  bool
	Disabled bool

	Match Match
	// Variables are its own, after those of its file that it reads.
	Variables []Named
	When      *Expression
	// Reason is a word that other rules can test, and Message gives a sentence for people. Only a decision has them.
	Reason  string
	Message *Expression
	// WaitsFor completes "it waits for" while the rule denies or, if it allows, while no rule does.
	WaitsFor *Expression

	Action   Action
	Effect   Effect
	Keys     []Expression
	Fields   []Field
	Replicas *ReplicaFields
	Pods     []PodFields

	// Written is the rule's own tree, for printing it again.
	Written map[string]any
}

// Expressions returns all that the rule has, its variables first.
func (r Rule) Expressions() (all []Expression) {
	for _, v := range r.Variables {
		all = append(all, v.Expression)
	}
	optional := []*Expression{r.When, r.Message, r.WaitsFor}
	for _, field := range r.Fields {
		optional = append(optional, field.Where, field.To)
	}
	if r.Replicas != nil {
		optional = append(optional, r.Replicas.Count)
	}
	for _, e := range optional {
		if e != nil {
			all = append(all, *e)
		}
	}
	return append(all, r.Keys...)
}

// Reads reports whether the rule is in force, and one of its expressions may read a variable or field of that name.
func (r Rule) Reads(name string) bool {
	return !r.Disabled && slices.ContainsFunc(r.Expressions(), func(e Expression) bool {
		return slices.Contains(strings.FieldsFunc(e.Text, func(c rune) bool { return !unicode.IsLetter(c) }), name)
	})
}

// Match narrows a rule to some kinds and namespaces. An empty list stands for all, and *.example.com for the groups below that.
type Match struct {
	APIGroups  []string
	Kinds      []string
	Namespaces []string
	Pos        source.Position
}

// Matches reports whether the rule is for objects of this kind.
func (m Match) Matches(kind schema.GroupKind) bool {
	covers := func(group string) bool {
		domain, isPattern := strings.CutPrefix(group, "*")
		return group == kind.Group || isPattern && strings.HasSuffix(kind.Group, domain)
	}
	inGroups := len(m.APIGroups) == 0 || slices.ContainsFunc(m.APIGroups, covers)
	return inGroups && (len(m.Kinds) == 0 || slices.Contains(m.Kinds, kind.Kind))
}

// Names reports whether it names a kind as a user gives it: in any case and, without a group, in any group.
func (m Match) Names(kind schema.GroupKind) bool {
	i := slices.IndexFunc(m.Kinds, func(name string) bool { return strings.EqualFold(name, kind.Kind) })
	if i >= 0 {
		kind.Kind = m.Kinds[i]
	}
	if kind.Group == "" {
		return i >= 0
	}
	return m.IsNarrow() && m.Matches(kind)
}

// IsNarrow reports whether it names groups or kinds.
func (m Match) IsNarrow() bool { return len(m.APIGroups)+len(m.Kinds) > 0 }

// Expression is CEL source.
type Expression struct {
	Text string

	first, second source.Position // of its lines, which a folded string puts in one place
}

// Pos returns where a line of the expression is written, counting from 1.
func (e Expression) Pos(line int) source.Position {
	pos := e.first
	pos.Line += (e.second.Line - e.first.Line) * max(line-1, 0)
	return pos
}

// Field is a path, and optionally a condition on each of its matches.
type Field struct {
	Path  fieldpath.Path
	Where *Expression
	Pos   source.Position

	// To gives the value in set and status, and the name in depends.
	To *Expression
	// Keep is for status.
	Keep Keep
	// Kind and Label are for depends: what the match names and, if not by its name, by which label.
	Kind  schema.GroupKind
	Label string
	// Except is for depends too. It leads to names that are not needed, and is nil for none.
	Except fieldpath.Path
	// FinalTypes narrow KeepFinal for a list of conditions: only a true one of these types is final. Nil stands for any value.
	FinalTypes []string
}

// Keep says when the value that a status field has on the hub stands against a new one.
type Keep string

// With no Keep, the new value is written.
const (
	KeepFirst   Keep = "first"   // once it has a value
	KeepHighest Keep = "highest" // while it is the higher number
	KeepFinal   Keep = "final"   // once it has a value, and then so do all fields of the rule
)

// ReplicaFields says where a kind keeps its replica count, or how that is computed, and optionally where its pod spec is.
type ReplicaFields struct {
	// Path is empty if there is a Count.
	Path Field
	// Count computes a count that no one field holds, and that can thus be neither divided nor written. It may be nil.
	Count   *Expression
	PodSpec *Field
	// Ready is where a copy says how many of its replicas work, or nil.
	Ready *Field
	// Divisible is false if sharing the count among clusters would change what runs.
	Divisible bool
}

// Pod is the first step of a path that starts in each of an object's pod specs.
const Pod = "$pod"

// PodFields says where a kind keeps one sort of pod spec and, optionally, how many such pods it runs.
type PodFields struct {
	Spec  Field
	Count *Field
}
