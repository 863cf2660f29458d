package preview

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/engine/facts"
	"tenure.dev/tenure/engine/kinds"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/slicesx"
	"tenure.dev/tenure/rules"
)

// LiveFleet is a hub and its members that are read piece by piece. Its methods are called from several goroutines.
type LiveFleet interface {
	// Setting returns a new one.
	Setting() *dryrun.Setting
	// Subjects returns the templates, and whatever else bindings and Works are for.
	Subjects() []model.Ref
	// Find returns the objects of a kind in a namespace.
	Find(pattern model.Ref) ([]model.Ref, error)
	// Records is cheap. It returns those of a subject.
	Records(subject model.Ref) dryrun.Records
	// Read returns all that there is of a subject.
	Read(subject model.Ref) (dryrun.Stored, error)
	// Object returns a Namespace or a CRD, or nil if there is none.
	Object(model.Ref) (*unstructured.Unstructured, error)
}

// Trial finds the effect of an edit of the rules, as [Fleet.Judge] does. It has only a few templates in memory at a time.
type Trial struct {
	Fleet             LiveFleet
	InForce, Proposed *engine.Engine
	// Untried is told why templates could not be tried. It may be called from several goroutines.
	Untried func(templates []model.Ref, cause error)
}

// Run returns the effect. It fails only if ctx ends.
func (t Trial) Run(ctx context.Context) (facts.Effect, error) {
	edit := t.InForce.Rules().ChangeTo(t.Proposed.Rules())
	together := newGroups(t.Fleet.Find)
	copies := 0
	for _, ref := range t.Fleet.Subjects() {
		records := t.Fleet.Records(ref)
		_ = together.tie(ref, tiesOf(records)) // If it matters, it fails again below.
		copies += len(records.Works)
	}
	found := findings{}
	// The edit may tie more templates together. Those are tried again, as one group.
	for due := together.takeUntried(); due != nil; due = together.takeUntried() {
		due = slices.DeleteFunc(due, func(group []model.Ref) bool { return !touches(edit, group) })
		for _, result := range t.tryAll(ctx, due) {
			for i, ref := range result.templates {
				found[ref] = result.findings[ref]
				if err := together.tie(ref, result.ties[i]); err != nil {
					t.Untried([]model.Ref{ref}, err)
					found.add(ref, finding{untried, "", 1})
				}
			}
		}
	}
	effect := found.effect()
	effect.Copies = int64(copies)
	effect.OnlyAdds = edit.OnlyAdds
	return effect, ctx.Err()
}

func touches(edit rules.Change, group []model.Ref) bool {
	return slices.ContainsFunc(group, func(ref model.Ref) bool { return isHandWritten(ref) || edit.Touches(ref.GroupKind()) })
}

// isHandWritten reports whether a subject is a Work, whose manifest may be of any kind.
func isHandWritten(subject model.Ref) bool { return subject.Reserved() }

// tried is what has come of one group. It has ties for each template.
type tried struct {
	templates []model.Ref
	findings  findings
	ties      []ties
}

func (t Trial) tryAll(ctx context.Context, due [][]model.Ref) []tried {
	results := make([]tried, len(due))
	next := make(chan int)
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		w := &trialWorker{Trial: t, setting: t.Fleet.Setting(), aboutCopies: rulesAboutCopies(t.InForce.Rules(), t.Proposed.Rules())}
		workers.Go(func() {
			for i := range next {
				results[i] = w.try(due[i])
			}
		})
	}
	for i := 0; i < len(due) && ctx.Err() == nil; i++ {
		next <- i
	}
	close(next)
	workers.Wait()
	return results
}

// trialWorker tries one group after another.
type trialWorker struct {
	Trial
	setting *dryrun.Setting
	// aboutCopies are the rules that may make something else of a copy than they have, or may fail on one that changes.
	aboutCopies []rules.Rule
}

func rulesAboutCopies(inForce, proposed *rules.Set) []rules.Rule {
	edited := slicesx.Filter(inForce.ChangeTo(proposed).Rules, func(r rules.Rule) bool {
		return slices.Contains([]rules.Action{rules.Retain, rules.Takeover, rules.Recreate, rules.Replicas, rules.Pods, rules.Stale, rules.Healthy, rules.Status}, r.Action)
	})
	return append(edited, slicesx.Filter(proposed.Rules, func(r rules.Rule) bool {
		return !r.Builtin && !r.Disabled && slices.Contains([]rules.Action{rules.Stale, rules.Healthy, rules.Status}, r.Action)
	})...)
}

func (w *trialWorker) concernsMembers(ref model.Ref) bool {
	return isHandWritten(ref) || slices.ContainsFunc(w.aboutCopies, func(r rules.Rule) bool { return r.Match.Matches(ref.GroupKind()) })
}

func (w *trialWorker) try(group []model.Ref) tried {
	result := tried{templates: slices.Clone(group), ties: make([]ties, len(group))}
	if err := w.compare(&result); err != nil {
		w.Untried(group, err)
		result.findings = findings{}
		for _, ref := range group {
			result.findings.add(ref, finding{untried, "", 1})
		}
	}
	return result
}

func (w *trialWorker) compare(result *tried) (err error) {
	defer func() { // Rules that nobody has run yet must not end the controller, at each start anew.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	excerpt, err := w.read(result.templates)
	if err != nil {
		return err
	}
	found, with, err := findingsOf(func(edited bool, at moment) (*outcome, error) {
		world, err := excerpt.World(w.InForce)
		if err != nil {
			return nil, err
		}
		if edited {
			world.SetRules(w.Proposed)
		}
		o := &outcome{world: world, engine: world.Rules()}
		return o, o.rest(at)
	})
	if err != nil {
		return err
	}
	result.findings = found
	for i, ref := range result.templates {
		result.ties[i] = tiesOf(with.world.Records(ref))
	}
	return nil
}

func (w *trialWorker) read(group []model.Ref) (*dryrun.Excerpt, error) {
	excerpt := &dryrun.Excerpt{Setting: w.setting, OnlyManifestsMatter: !slices.ContainsFunc(group, w.concernsMembers)}
	namespaces := sets.New[model.Ref]()
	for _, ref := range group {
		stored, err := w.Fleet.Read(ref)
		if err != nil {
			return nil, err
		}
		if err := w.learnKindOf(ref); err != nil {
			return nil, err
		}
		excerpt.Templates = append(excerpt.Templates, stored)
		if ref.Namespace != "" && !isHandWritten(ref) {
			namespaces.Insert(model.NamespaceRef(ref.Namespace))
		}
	}
	for ref := range namespaces.Delete(group...) {
		namespace, err := w.Fleet.Object(ref)
		if err != nil {
			return nil, err
		}
		if namespace != nil {
			excerpt.Namespaces = append(excerpt.Namespaces, namespace)
		}
	}
	return excerpt, nil
}

// learnKindOf reads a custom kind's CRD, which says how a member merges its lists.
func (w *trialWorker) learnKindOf(ref model.Ref) error {
	if w.setting.Knows(ref.GroupKind()) {
		return nil
	}
	kind, served := w.setting.Served.Get(ref.GroupKind())
	if !served {
		return nil
	}
	definition, err := w.Fleet.Object(model.Ref{Group: kinds.CRD.Group, Kind: kinds.CRD.Kind, Name: kind.Resource + "." + kind.Group})
	if definition == nil {
		return err
	}
	return w.setting.Learn(definition)
}
