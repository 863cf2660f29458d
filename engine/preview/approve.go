package preview

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"tenure.dev/tenure/engine/application"
	"tenure.dev/tenure/engine/claim"
	"tenure.dev/tenure/engine/dispatch"
	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/slicesx"
	"tenure.dev/tenure/rules/source"
)

// ApprovalRequest says what a person wants to approve. All but Name may be empty.
type ApprovalRequest struct {
	Name, Namespace, Policy string
	// Stage is a value of the label that the policy names. Without it, that is the first stage which waits for an approval.
	Stage string
	// Urgent is for every stage that is held back, or for Stage.
	Urgent bool
}

// Release is what an approval would let into one stage.
type Release struct {
	model.Approval
	Changes []HeldChange
}

// HeldChange is what one cluster has of an object, and what it is to have. Either is nil for nothing.
type HeldChange struct {
	Object        model.Ref
	Cluster       string
	Before, After *unstructured.Unstructured

	apart, awaitsApproval bool
	needs                 []model.Need
}

// Releases returns the approvals that a request comes to, each with what it lets through.
func (f Fleet) Releases(r ApprovalRequest) ([]Release, error) {
	w, err := f.hubWorld("")
	if err != nil {
		return nil, err
	}
	app, err := r.find(w)
	if err != nil {
		return nil, err
	}
	held := map[string][]HeldChange{}
	var state dryrun.Planned
	for _, ref := range slices.SortedFunc(maps.Keys(w.Ledger().Parts(app)), model.Ref.Compare) {
		state = w.Plan(ref)
		if state.Failure != nil {
			return nil, state.Failure
		}
		_, apart := w.Ledger().ApplicationOf(ref, application.Apart)
		for _, change := range heldChanges(state) {
			change.apart = apart
			held[change.Cluster] = append(held[change.Cluster], change)
		}
	}
	for cluster, changes := range held {
		held[cluster] = append(changes, newDependencies(w, changes)...)
	}
	policy := claim.OnBehalfOf(app.Policy, state.State.Policies).View()
	fleet := application.Fleet{Clusters: state.State.Clusters, Stages: dispatch.StagesOf(policy, state.State.Clusters)}
	if fleet.Stages == nil {
		return nil, fmt.Errorf("%s has no stages, as %s lacks the annotation %s", app, app.Policy, model.RolloutByAnnotation)
	}

	var releases []Release
	var names []string
	for stage, clusters := range fleet.ByStage() {
		names = append(names, stage.Value)
		if releases != nil && !r.Urgent {
			continue
		}
		for _, apart := range []bool{true, false} {
			release := Release{Approval: model.Approval{Application: app, Stage: stage.Name, Apart: apart, Urgent: r.Urgent, At: f.Now}}
			for _, cluster := range clusters {
				release.Changes = append(release.Changes, slicesx.Filter(held[cluster], func(c HeldChange) bool { return c.apart == apart })...)
			}
			if r.wants(stage, release.Changes) {
				release.Version = w.Ledger().Version(app, apart, clusters)
				releases = append(releases, release)
			}
		}
	}
	switch {
	case releases != nil:
		return releases, nil
	case r.Stage != "" && !slices.Contains(names, r.Stage):
		return nil, fmt.Errorf("there is no stage %q; the stages are %s", r.Stage, strings.Join(names, ", "))
	case r.Urgent || r.Stage != "":
		return nil, fmt.Errorf("no change of %s is held back there", app)
	}
	return nil, fmt.Errorf("no change of %s waits for an approval", app)
}

func (r ApprovalRequest) wants(stage *model.Stage, changes []HeldChange) bool {
	switch {
	case r.Stage != "":
		return r.Stage == stage.Value && changes != nil
	case r.Urgent:
		return changes != nil
	}
	return slices.ContainsFunc(changes, func(c HeldChange) bool { return c.awaitsApproval })
}

func (r ApprovalRequest) find(w *dryrun.World) (model.Application, error) {
	all := w.Ledger().Applications()
	found := slicesx.Filter(all, func(app model.Application) bool {
		inNamespace := r.Namespace == "" || app.Namespace == "" || app.Namespace == r.Namespace
		return app.Name == r.Name && inNamespace && (r.Policy == "" || app.Policy.Name == r.Policy)
	})
	switch len(found) {
	case 0:
		names := sets.New(slicesx.Map(all, func(app model.Application) string { return app.Name })...).Delete(r.Name)
		return model.Application{}, fmt.Errorf("there is no application %q%s", r.Name, source.DidYouMean(r.Name, sets.List(names)))
	case 1:
		return found[0], nil
	}
	candidates := slicesx.Map(found, func(app model.Application) string { return app.String() + " under " + app.Policy.String() })
	return model.Application{}, errors.New("say which is meant, with -n or --policy: " + model.SomeOf(candidates))
}

func heldChanges(p dryrun.Planned) (changes []HeldChange) {
	works := byCluster(p.State.Works)
	for _, c := range p.Plan.Trace.Clusters {
		if c.HeldFor == "" {
			continue
		}
		change := HeldChange{Object: p.State.Ref, Cluster: c.Name, needs: c.Needs, awaitsApproval: awaitsApproval(c)}
		if work := works[c.Name]; work != nil {
			if sent, err := model.Manifest(work); err == nil {
				change.Before = model.Unowned(sent)
			}
		}
		if c.Held != nil {
			change.After = model.Unowned(&unstructured.Unstructured{Object: c.Held})
		}
		changes = append(changes, change)
	}
	return changes
}

// newDependencies returns what the changes for one cluster would bring along, as some other cluster has it.
func newDependencies(w *dryrun.World, changes []HeldChange) (more []HeldChange) {
	shown := sets.New(slicesx.Map(changes, func(c HeldChange) model.Ref { return c.Object })...)
	for _, change := range changes {
		for _, need := range change.needs {
			works := w.Works(need.Ref)
			if shown.Has(need.Ref) || len(works) == 0 || byCluster(works)[change.Cluster] != nil {
				continue
			}
			shown.Insert(need.Ref)
			if sent, err := model.Manifest(works[0]); err == nil {
				more = append(more, HeldChange{Object: need.Ref, Cluster: change.Cluster, After: model.Unowned(sent), apart: change.apart})
			}
		}
	}
	return more
}
