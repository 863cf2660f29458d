// Package scenario reads and runs scenario files: steps that change a hub, its
// members or its rules, each with what is expected afterwards. The same file
// runs in memory and, through another [Target], on real API servers.
package scenario

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/expr"
	"tenure.dev/tenure/engine/manifest"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/source"
)

// Kind is what a scenario file calls itself.
const Kind = "Scenario"

// Scenario is a story with expectations.
type Scenario struct {
	Name string
	Pos  source.Position
	// Clusters are joined, ready and without labels, before the first step.
	Clusters []string

	rules []source.File // in force throughout
	steps []step
}

type step struct {
	name    string
	pos     source.Position
	cluster string

	setsRules            bool
	rules                []source.File
	apply, patch, delete []manifest.Object
	wait                 time.Duration
	expect               []expectation
	// verdict, if it has a value, is what the accept rules are expected to say of the step's rules.
	verdict source.Node
}

// Duration returns how much time its steps let pass.
func (s *Scenario) Duration() (total time.Duration) {
	for _, step := range s.steps {
		total += step.wait
	}
	return total
}

// Load returns the scenarios in files, and in and below folders, where it passes
// over other documents. The given rules are in force throughout each. The error joins every fault found.
func Load(paths []string, stdin io.Reader, always ...source.File) ([]*Scenario, error) {
	var scenarios []*Scenario
	var errs []error
	for _, path := range paths {
		files, err := source.Read(source.Below(path), stdin)
		l := loader{errs: []error{err}}
		before := len(scenarios)
		for _, file := range files {
			docs, err := source.Parse(file)
			l.check(err)
			for _, doc := range docs {
				if doc.Field("kind").Value == Kind || doc.Field("steps").Value != nil {
					scenarios = append(scenarios, l.scenario(doc, always))
				}
			}
		}
		err = errors.Join(l.errs...)
		if err == nil && len(scenarios) == before {
			err = source.Position{File: path}.Errorf("no document of kind %s is here", Kind)
		}
		errs = append(errs, err)
	}
	return scenarios, errors.Join(errs...)
}

type loader struct {
	reader manifest.Reader
	errs   []error
}

func (l *loader) check(err error) { l.errs = append(l.errs, err) }

func (l *loader) list(parent source.Node, key string) []source.Node {
	n := parent.Field(key)
	if _, ok := n.Value.([]any); !ok && n.Value != nil {
		l.check(n.Errorf("%s must be a list", key))
	}
	return n.Items()
}

func (l *loader) text(n source.Node, what string) string {
	text, ok := n.Value.(string)
	if !ok && n.Value != nil {
		l.check(n.Errorf("%s must be text", what))
	}
	return text
}

func (l *loader) scenario(doc source.Node, always []source.File) *Scenario {
	l.reader = manifest.Reader{}
	l.check(doc.OnlyFields("a Scenario", "apiVersion", "kind", "name", "description", "clusters", "steps"))
	if doc.Field("apiVersion").Value != rules.APIVersion || doc.Field("kind").Value != Kind {
		l.check(doc.Errorf("a scenario starts with apiVersion: %s and kind: %s", rules.APIVersion, Kind))
	}
	s := &Scenario{Pos: doc.Pos(), rules: always}
	s.Name = cmp.Or(l.text(doc.Field("name"), "name"), filepath.Base(s.Pos.File))
	for _, cluster := range l.list(doc, "clusters") {
		s.Clusters = append(s.Clusters, l.text(cluster, "a cluster's name"))
	}
	if len(s.Clusters) == 0 {
		s.Clusters = []string{"member1"}
	}
	for i, n := range l.list(doc, "steps") {
		s.steps = append(s.steps, l.step(s, n, i))
	}
	if !slices.ContainsFunc(s.steps, func(s step) bool { return len(s.expect) > 0 || s.verdict.Value != nil }) {
		l.check(doc.Errorf("the scenario expects nothing, so it could not fail"))
	}
	return s
}

func (l *loader) step(s *Scenario, n source.Node, index int) step {
	l.check(n.OnlyFields("a step", "name", "cluster", "rules", "apply", "patch", "delete", "wait", "expect"))
	st := step{pos: n.Pos(), name: cmp.Or(l.text(n.Field("name"), "name"), fmt.Sprint("step ", index+1)), cluster: l.cluster(s, n)}
	st.setsRules = slices.Contains(n.Keys(), "rules")
	if st.setsRules {
		st.rules = slices.Concat(s.rules, l.rules(l.list(n, "rules")))
		_, err := engine.Compile(st.rules...)
		l.check(err)
	}
	var err error
	st.apply, err = l.reader.Objects(l.list(n, "apply")...)
	l.check(err)
	for _, item := range l.list(n, "patch") {
		st.patch = append(st.patch, l.partial(item))
	}
	for _, item := range l.list(n, "delete") {
		st.delete = append(st.delete, l.partial(item))
	}
	if wait := n.Field("wait"); wait.Value != nil {
		st.wait, err = time.ParseDuration(fmt.Sprint(wait.Value))
		if err != nil || st.wait <= 0 {
			l.check(wait.Errorf("wait must be a duration, such as 90s or 1h30m"))
		}
	}
	for _, item := range l.list(n, "expect") {
		if item.Field("rules").Value == nil {
			st.expect = append(st.expect, l.expectation(s, item))
		} else {
			st.verdict = l.verdict(st, item)
		}
	}
	return st
}

// What a step can expect to become of its rules.
const (
	held     = "held"
	accepted = "accepted"
)

func (l *loader) verdict(st step, n source.Node) source.Node {
	verdict := n.Field("rules")
	switch {
	case len(n.Keys()) > 1:
		l.check(n.Errorf("an expectation of the rules has no other field"))
	case verdict.Value != held && verdict.Value != accepted:
		l.check(verdict.Errorf("rules are expected to be %s or %s", held, accepted))
	case !st.setsRules:
		l.check(verdict.Errorf("the step has no rules to be %s", verdict.Value))
	case st.verdict.Value != nil:
		l.check(verdict.Errorf("the step has such an expectation already"))
	}
	return verdict
}

func (l *loader) cluster(s *Scenario, parent source.Node) string {
	name := l.text(parent.Field("cluster"), "cluster")
	if name != "" && !slices.Contains(s.Clusters, name) {
		l.check(parent.Field("cluster").Errorf("cluster %q is not in the scenario's clusters%s", name, source.DidYouMean(name, s.Clusters)))
	}
	return name
}

func (l *loader) partial(n source.Node) manifest.Object {
	object, err := l.reader.Partial(n)
	l.check(err)
	return object
}

// rules reads items that are each a rule, or a path relative to the scenario.
func (l *loader) rules(items []source.Node) []source.File {
	var all []source.File
	for _, item := range items {
		if path, ok := item.Value.(string); ok {
			if !filepath.IsAbs(path) {
				path = filepath.Join(filepath.Dir(item.Pos().File), path)
			}
			files, err := source.Read([]string{path}, strings.NewReader(""))
			all = append(all, files...)
			if err != nil {
				l.check(item.Errorf("%v", err))
			}
			continue
		}
		file := item.File()
		file.Data, _ = json.Marshal(map[string]any{"apiVersion": rules.APIVersion, "kind": rules.Kind, "rules": []any{item.Value}})
		all = append(all, file)
	}
	return all
}

func (l *loader) expectation(s *Scenario, n source.Node) expectation {
	l.check(n.OnlyFields("an expectation", "cluster", "object", "absent", "that", "rules"))
	e := expectation{cluster: l.cluster(s, n), absent: n.Field("absent").Value != nil, that: n.Field("that")}
	switch {
	case e.absent == (n.Field("object").Value != nil), e.absent && e.that.Value != nil:
		l.check(n.Errorf("an expectation has either object, and optionally that, or absent"))
	case e.absent:
		e.object = l.partial(n.Field("absent"))
	default:
		e.object = l.partial(n.Field("object"))
	}
	if text := l.text(e.that, "that"); text != "" {
		var err error
		e.condition, err = expr.Scope{Variables: []rules.Variable{{Name: "object", Type: rules.TypeCopy}}}.Compile(text, expr.Condition, func(line int, message string) error {
			return e.that.TextPos(line).Errorf("that: %s", message)
		})
		l.check(err)
	}
	return e
}
