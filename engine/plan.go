package engine

import (
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/workapi"
)

// State is all that bears on one template.
type State struct {
	Ref Ref
	// Template is nil only if it is known to be gone.
	Template *unstructured.Unstructured
	// Versions are further versions of its kind that the hub serves, and that a selector may name.
	Versions []string
	Policies *Policies
	// Clusters are all there are, by name.
	Clusters []*Cluster
	// Bindings are those for which [BindingSubject] is Ref, and whichever has
	// the name Ref.BindingName. One without a namespace is a ClusterResourceBinding.
	Bindings []*bindingapi.ResourceBinding
	// Works are those for which [WorkSubject] is Ref.
	Works []*workapi.Work
	// HasPriorityClass reports whether the hub has one of that name. Nil stands for none.
	HasPriorityClass func(name string) bool
	// Now stamps the conditions that change. Nothing is decided by it.
	Now time.Time
}

// Plan is what should happen on the hub for one template.
type Plan struct {
	// Writes are in the order in which to make them. The template is settled when there are none.
	Writes []Write
	// Removes is set if the writes would take the template from a cluster.
	// Carry them out only if State was read live.
	Removes bool
	Trace   Trace
}

// planner builds one Plan.
type planner struct {
	*inquiry
	State
	Plan

	// object is the template as decisions see it: without the marks, which are their result.
	object map[string]any
	// binding and works are the present template's own.
	binding *bindingapi.ResourceBinding
	works   []*workapi.Work
}

// Plan decides a template's claim, binding, placement and Works. The only error is a [*RuleError].
func (e *Engine) Plan(s State) (*Plan, error) {
	p := &planner{inquiry: e.inquire(s.Ref), State: s}
	p.sweep()
	if s.Template != nil && len(p.Writes) == 0 {
		p.propagate()
	}
	if p.err != nil {
		return nil, p.err
	}
	plan := p.Plan
	plan.Trace.Unmanaged = p.unmanaged
	return &plan, nil
}

func (p *planner) propagate() {
	p.object = viewOf(withoutMarks(p.Template.Object))
	holder := p.claim()
	marked := p.mark(holder)
	live := holder != nil && p.Template.GetDeletionTimestamp() == nil

	switch {
	case p.binding != nil && p.binding.DeletionTimestamp != nil:
		// A held template gets its binding again, and its copies need not suffer.
		p.writeTemplate(marked, nil)
		if !live {
			p.discardWorks(p.works, p.binding)
		}
		p.discardBinding(p.binding)
	case live:
		p.bind(holder, marked)
	default:
		p.writeTemplate(marked, nil)
		if p.binding != nil && p.Template.GetDeletionTimestamp() == nil {
			p.freeze()
		}
	}
}

// bind brings the binding and the Works into line with a held template.
func (p *planner) bind(holder *claimant, template map[string]any) {
	edit := p.lastEdit(holder.Policy, template)
	terms, active := p.activate(holder, edit.Edited)
	// A template that has had to keep the last edit does so until there is a binding.
	if p.binding == nil && (!active || textAt(template, annotation(LastEditAnnotation)) != "") {
		p.writeTemplate(template, &edit)
	} else {
		p.writeTemplate(template, nil)
	}
	if !active {
		return
	}

	binding := p.bindingFor(holder)
	binding.Spec.Terms = terms
	setKey(&binding.Annotations, LastEditAnnotation, edit.String())
	load := p.workload()
	binding.Spec.Replicas = load.count
	p.recoverShares(binding, load)
	dispatch := p.schedule(binding, holder, load)
	p.writeBinding(binding)
	if !dispatch {
		template = nil
	}
	p.writeStatus(binding, p.writeWorks(binding, template, load))
}

// freeze looks after the binding of a template that nobody holds. Its Works
// keep their content, and go only where an evict rule says so.
func (p *planner) freeze() {
	binding := p.bindingFor(nil)
	p.thinOut(binding)
	p.writeBinding(binding)
	p.writeStatus(binding, p.writeWorks(binding, nil, workload{}))
}

func (p *planner) write(verb Verb, before, after Object) {
	p.Writes = append(p.Writes, Write{Verb: verb, Before: before, After: after})
}
