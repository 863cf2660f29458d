package preview

import (
	"cmp"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"tenure.dev/tenure/engine/application"
	"tenure.dev/tenure/engine/claim"
	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/engine/eval"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/kinds"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/tree"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/fieldpath"
)

// Application is how one is doing, and what it lacks.
type Application struct {
	model.Application
	Objects int `json:"objects"`
	// Health and State are those of its worst object, as in a [Status].
	Health   string   `json:"health,omitempty"`
	State    string   `json:"state,omitempty"`
	Clusters []string `json:"clusters"`
	// Split is set if its objects were placed one by one, and have chosen different clusters.
	Split bool `json:"split,omitempty"`
	// Unclaimed are the objects with its name that no policy sends anywhere.
	Unclaimed []Unclaimed `json:"unclaimed,omitempty"`
	// MissingDefinitions are the kinds of its objects whose CRD is not sent, and is not known to be in its clusters.
	MissingDefinitions []string `json:"missingDefinitions,omitempty"`
	// AwaitsApproval is set while some stage does.
	AwaitsApproval bool `json:"awaitsApproval,omitempty"`

	parts []model.Ref
}

// Unclaimed is an object that is left out of its application. Denied are the claim rules that say so; with none, no policy selects it.
type Unclaimed struct {
	Object model.Ref `json:"object"`
	Denied []string  `json:"denied,omitempty"`
}

// Word returns how the application is doing, as people are told.
func (a Application) Word() string { return model.HealthWord(a.Health, a.State) }

// HasFindings reports whether something is to be said of it beyond its health.
func (a Application) HasFindings() bool {
	return a.Split || a.AwaitsApproval || a.Unclaimed != nil || a.MissingDefinitions != nil
}

// sighting is one template after a plan. Its status is nil in a dry run of manifests.
type sighting struct {
	ref      model.Ref
	template *unstructured.Unstructured
	trace    *model.Trace
	status   *Status
}

// ApplicationsIn returns those of a world that has been settled.
func ApplicationsIn(w *dryrun.World, accounts []*dryrun.Account) []Application {
	seen := make([]sighting, len(accounts))
	for i, a := range accounts {
		seen[i] = sighting{ref: a.Ref, template: a.After, trace: &a.Trace}
	}
	return applicationsOf(w, seen)
}

// applicationsOf returns the worst first. It leaves out an object that is an application by itself, unless there is something to say of that.
func applicationsOf(w *dryrun.World, seen []sighting) (all []Application) {
	parts := map[model.Application][]sighting{}
	sent := sets.New[schema.GroupKind]()
	for _, s := range seen {
		if s.trace.Application != nil {
			parts[*s.trace.Application] = append(parts[*s.trace.Application], s)
		}
		if s.trace.Holder != nil && s.ref.GroupKind() == kinds.CRD {
			sent.Insert(definedBy(s.template))
		}
	}
	if len(parts) == 0 {
		return nil
	}
	unclaimed := unclaimedByName(w.Rules().Program(), seen)
	for _, id := range slices.SortedFunc(maps.Keys(parts), model.Application.Compare) {
		app := summarise(id, parts[id])
		for _, u := range unclaimed[id.Name] {
			if id.Namespace == "" || u.namespace == "" || u.namespace == id.Namespace {
				app.Unclaimed = append(app.Unclaimed, u.Unclaimed)
			}
		}
		if len(parts[id]) > 1 || app.HasFindings() {
			app.MissingDefinitions = missingDefinitions(w, parts[id], sent)
			all = append(all, app)
		}
	}
	slices.SortStableFunc(all, func(a, b Application) int { return badness[b.Word()] - badness[a.Word()] })
	return all
}

func summarise(id model.Application, parts []sighting) Application {
	app := Application{Application: id}
	placed, passedOver := sets.New[string](), sets.New[string]()
	for _, part := range parts {
		app.parts = append(app.parts, part.ref)
		if part.template != nil {
			app.Objects++
		}
		if s := part.status; s != nil && (app.Health == "" || badness[s.Word()] > badness[app.Word()]) {
			app.Health = s.Health
			app.State = s.State
		}
		for _, c := range part.trace.Clusters {
			app.AwaitsApproval = app.AwaitsApproval || awaitsApproval(c)
			switch {
			case part.trace.Pinned(): // It has run, and stays as the record of that.
			case c.Presence == model.Placed || c.Presence == model.Stays:
				placed.Insert(c.Name)
			case c.Presence == model.NotChosen && part.trace.Unscheduled == nil:
				passedOver.Insert(c.Name)
			}
		}
	}
	app.Clusters = sets.List(placed)
	app.Split = passedOver.HasAny(app.Clusters...)
	return app
}

func awaitsApproval(c model.ClusterTrace) bool {
	verdict := cmp.Or(c.Retire, c.Dispatch)
	return c.HeldFor != "" && verdict != nil && slices.Contains(verdict.Reasons, rules.ReasonApproval)
}

// leftOut is an unclaimed object, and the namespace of the application that it names.
type leftOut struct {
	Unclaimed
	namespace string
}

// unclaimedByName asks the rules for the application of each object that goes nowhere. What a controller has made is no part of one.
func unclaimedByName(program *eval.Program, seen []sighting) map[string][]leftOut {
	byName := map[string][]leftOut{}
	anyPolicy := claim.OnBehalfOf(model.PolicyRef("", ""), &claim.Policies{})
	for _, s := range seen {
		isSent := slices.ContainsFunc(s.trace.Clusters, func(c model.ClusterTrace) bool { return c.Presence == model.Required })
		if s.template == nil || s.trace.Holder != nil || isSent || metav1.GetControllerOfNoCopy(s.template) != nil {
			continue
		}
		m := application.Name(program.For(s.ref, claim.View(s.template.Object)), anyPolicy.Ref, anyPolicy.View())
		if m.Rule == "" {
			continue
		}
		u := leftOut{Unclaimed: Unclaimed{Object: s.ref}, namespace: m.Namespace}
		if len(s.trace.Candidates) > 0 {
			u.Denied = s.trace.Candidates[0].Claim.Denied
		}
		byName[m.Name] = append(byName[m.Name], u)
	}
	return byName
}

func definedBy(crd *unstructured.Unstructured) schema.GroupKind {
	return schema.GroupKind{
		Group: tree.Text(crd.Object, fieldpath.At("spec", "group")),
		Kind:  tree.Text(crd.Object, fieldpath.At("spec", "names", "kind")),
	}
}

func missingDefinitions(w *dryrun.World, parts []sighting, sent sets.Set[schema.GroupKind]) []string {
	missing := sets.New[string]()
	for _, part := range parts {
		kind := part.ref.GroupKind()
		if kinds.Builtin(kind) || sent.Has(kind) {
			continue
		}
		for _, c := range part.trace.Copies {
			if !c.Leaving && mayLack(w.Cluster(c.Cluster), kind, c, part.status != nil) {
				missing.Insert(kind.String())
			}
		}
	}
	if missing.Len() == 0 {
		return nil
	}
	return sets.List(missing)
}

// mayLack goes by a real member's answer. In a dry run of manifests any apply succeeds, so only the APIs that a Cluster lists can tell.
func mayLack(cluster *model.Cluster, kind schema.GroupKind, c model.CopyStatus, answered bool) bool {
	if answered {
		return c.Health == workapi.Unknown && c.Problem != nil && c.Problem.Reason == model.ReasonNotServed
	}
	return len(cluster.Object().Status.APIEnablements) == 0 || model.ListsNo(cluster, kind)
}
