package preview

import (
	"maps"
	"slices"

	"tenure.dev/tenure/engine/application"
	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
)

// groups sorts templates into those that have to be settled together: the parts of an application, and what they depend on.
type groups struct {
	of map[model.Ref]*group
	// anyPart has one template of each application, and selected one for each kind in a namespace that is needed by a label.
	anyPart  map[model.Application]model.Ref
	selected map[model.Ref]model.Ref
	// find returns the templates of a kind in a namespace.
	find func(pattern model.Ref) ([]model.Ref, error)
}

type group struct {
	templates []model.Ref
	// tried is set once the group has been, and unset when it grows.
	tried bool
}

// ties are what may bind a template to others.
type ties struct {
	applications []model.Application
	needs        []model.Need
}

func tiesOf(r dryrun.Records) (t ties) {
	noOther := func(string) *bindingapi.ResourceBinding { return nil } // Dependants name what they need themselves.
	for _, part := range application.Stored(r.Bindings, r.Works, noOther) {
		t.applications = append(t.applications, part.Application)
	}
	for _, work := range r.Works {
		t.needs = append(t.needs, record.NeedsOf(work).Objects...)
	}
	t.needs = model.SortNeeds(t.needs)
	return t
}

func newGroups(find func(model.Ref) ([]model.Ref, error)) *groups {
	return &groups{of: map[model.Ref]*group{}, anyPart: map[model.Application]model.Ref{}, selected: map[model.Ref]model.Ref{}, find: find}
}

// tie puts a template into one group with all that it is tied to.
func (g *groups) tie(template model.Ref, t ties) error {
	g.groupOf(template)
	for _, app := range t.applications {
		if _, known := g.anyPart[app]; !known {
			g.anyPart[app] = template
		}
		g.join(template, g.anyPart[app])
	}
	for _, need := range t.needs {
		if need.Label == "" {
			g.join(template, need.Ref)
			continue
		}
		pattern := model.Ref{Group: need.Group, Kind: need.Kind, Namespace: need.Namespace}
		if _, known := g.selected[pattern]; !known {
			candidates, err := g.find(pattern)
			if err != nil {
				return err
			}
			g.selected[pattern] = template
			for _, candidate := range candidates {
				g.join(template, candidate)
			}
		}
		g.join(template, g.selected[pattern])
	}
	return nil
}

func (g *groups) groupOf(template model.Ref) *group {
	if g.of[template] == nil {
		g.of[template] = &group{templates: []model.Ref{template}}
	}
	return g.of[template]
}

func (g *groups) join(a, b model.Ref) {
	larger, smaller := g.groupOf(a), g.groupOf(b)
	if larger == smaller {
		return
	}
	if len(larger.templates) < len(smaller.templates) {
		larger, smaller = smaller, larger
	}
	for _, template := range smaller.templates {
		g.of[template] = larger
	}
	larger.templates = append(larger.templates, smaller.templates...)
	larger.tried = false
}

// takeUntried returns the templates of each group that has yet to be tried, and counts it as tried.
func (g *groups) takeUntried() (untried [][]model.Ref) {
	for _, template := range slices.SortedFunc(maps.Keys(g.of), model.Ref.Compare) {
		if group := g.of[template]; !group.tried {
			group.tried = true
			untried = append(untried, group.templates)
		}
	}
	return untried
}
