package eval

import (
	"iter"
	"slices"

	"github.com/google/cel-go/common/types"

	"tenure.dev/tenure/engine/slicesx"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/fieldpath"
)

// Pod is where an object keeps one sort of pod spec, and the rule that says so.
type Pod struct {
	rules.PodFields
	Rule *rules.Rule
}

// ReplicasRules returns those that apply to a view of the object. For a custom kind an operator's
// outranks a built-in one, as a release may add that after the operator has written theirs.
func (ev *Evaluator) ReplicasRules(object map[string]any) []*rules.Rule {
	applying := ev.Applying(rules.Replicas, Variables{"object": object})
	builtin := func(r *rules.Rule) bool { return r.Builtin }
	if len(applying) < 2 || !ev.isCustom() || slicesx.Count(applying, builtin) == len(applying) {
		return applying
	}
	return slices.DeleteFunc(applying, builtin)
}

// Count returns what one of those rules computes for the object, or 0 after a failure.
func (ev *Evaluator) Count(rule *rules.Rule) int64 {
	compiled := slicesx.Find(ev.rules.of(rules.Replicas), func(c *compiledRule) bool { return c.Rule == rule })
	value := ev.eval(compiled, rule.Replicas.Count, compiled.count, ev.bind(rules.Replicas, nil))
	count, _ := value.(types.Int)
	return int64(count)
}

// Pods asks the pods and replicas rules about a view of the object. Each path comes once.
func (ev *Evaluator) Pods(object map[string]any) (pods []Pod) {
	add := func(pod Pod) {
		known := slices.ContainsFunc(pods, func(other Pod) bool { return slices.Equal(other.Spec.Path, pod.Spec.Path) })
		if !known {
			pods = append(pods, pod)
		}
	}
	for _, rule := range ev.ReplicasRules(object) {
		if spec := rule.Replicas.PodSpec; spec != nil {
			add(Pod{rules.PodFields{Spec: *spec, Count: &rule.Replicas.Path}, rule})
		}
	}
	for _, rule := range ev.Applying(rules.Pods, Variables{"object": object}) {
		for _, fields := range rule.Pods {
			add(Pod{fields, rule})
		}
	}
	return pods
}

// inPod returns a path that starts with $pod as it reads for one pod spec.
func inPod(pod Pod, path fieldpath.Path) fieldpath.Path {
	return slices.Concat(pod.Spec.Path, path[1:])
}

// matches yields what a path leads to, each with the path as it is spelt for this object.
func (a *activation) matches(path fieldpath.Path, search search) iter.Seq2[fieldpath.Path, fieldpath.Match] {
	return func(yield func(fieldpath.Path, fieldpath.Match) bool) {
		if !path.Under(rules.Pod) {
			for _, match := range search(path, a.searched) {
				if !yield(path, match) {
					return
				}
			}
			return
		}
		// The search starts in each pod spec that there is, so a value that is set never creates one.
		for _, found := range a.podSpecs() {
			spec, _ := found.Value.(map[string]any)
			if spec == nil {
				continue
			}
			for _, match := range search(path[1:], spec) {
				match.Location = slices.Concat(found.Location, match.Location)
				if !yield(inPod(found.pod, path), match) {
					return
				}
			}
		}
	}
}

// podSpec is one that the searched tree has.
type podSpec struct {
	fieldpath.Match
	pod Pod
}

func (a *activation) podSpecs() []podSpec {
	if a.specs == nil {
		a.specs = []podSpec{}
		for _, pod := range a.ev.Pods(a.object()) {
			for _, match := range pod.Spec.Path.Find(a.searched) {
				a.specs = append(a.specs, podSpec{match, pod})
			}
		}
	}
	return a.specs
}
