package dryrun

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/claim"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/kinds"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/override"
	"tenure.dev/tenure/engine/served"
	"tenure.dev/tenure/engine/slicesx"
)

// Setting is what all templates of a live hub have in common. The worlds that are made from one
// share what it has learnt of kinds, so only one goroutine may use them.
type Setting struct {
	Policies         *claim.Policies
	Overrides        *override.Policies
	Clusters         []*model.Cluster
	Served           served.Kinds
	HasPriorityClass func(name string) bool
	Now              time.Time

	catalog kinds.Catalog
	merging map[schema.GroupVersionKind]*managedfields.FieldManager
}

// Knows reports whether it has the schema of a kind.
func (s *Setting) Knows(kind schema.GroupKind) bool {
	_, known := s.catalog.Namespaced(kind)
	return known
}

// Learn takes a CRD.
func (s *Setting) Learn(definition *unstructured.Unstructured) error {
	return s.catalog.Learn(definition)
}

// Records are what the hub has made of one template.
type Records struct {
	Bindings []*bindingapi.ResourceBinding
	Works    []*workapi.Work
}

// Stored is all that a hub and its members have of one template, or of a Work that was written by hand.
type Stored struct {
	Ref model.Ref
	// Template is nil if there is none.
	Template *unstructured.Unstructured
	Records
	// Copies are by cluster. Where there is none, the member holds what its Work reports.
	Copies map[string]*unstructured.Unstructured
}

// Excerpt is some of a hub's templates, which is all that a large hub can afford to have in a world at once.
type Excerpt struct {
	*Setting
	Templates []Stored
	// Namespaces are there to be read, and are not planned.
	Namespaces []*unstructured.Unstructured
	// OnlyManifestsMatter promises that no rule has news of a copy or its status. A Work that is applied then rests
	// until it is written to, a plain change of its manifest is followed, and no status is gathered.
	OnlyManifestsMatter bool
}

func (x *Excerpt) subjects() []model.Ref {
	refs := slicesx.Map(x.Templates, func(s Stored) model.Ref { return s.Ref })
	slices.SortFunc(refs, model.Ref.Compare)
	return refs
}

// isAlone reports whether the world is an excerpt of one template.
func (w *World) isAlone() bool { return w.excerpt != nil && len(w.excerpt.Templates) == 1 }

// afterAnyVersion is later than any that a server has given out.
const afterAnyVersion = 1 << 62

// World returns the excerpt under the rules in force. It shares the objects, and changes none.
func (x *Excerpt) World(e *engine.Engine) (*World, error) {
	if x.merging == nil {
		x.merging = map[schema.GroupVersionKind]*managedfields.FieldManager{}
	}
	w := empty(e)
	w.excerpt = x
	w.rested = map[model.Ref]*workapi.Work{}
	w.policies = x.Policies
	w.overrides = x.Overrides
	w.clusters = slices.Clone(x.Clusters)
	w.served = x.Served
	w.catalog = &x.catalog
	w.merging = x.merging
	w.version = afterAnyVersion
	w.SetTime(x.Now)
	w.start = w.now

	for _, namespace := range x.Namespaces {
		if err := w.put(Hub, namespace); err != nil {
			return nil, err
		}
	}
	for _, stored := range x.Templates {
		if err := w.take(stored); err != nil {
			return nil, err
		}
	}
	return w, nil
}

func (w *World) take(stored Stored) error {
	if stored.Template != nil {
		if err := w.put(Hub, stored.Template); err != nil {
			return err
		}
	}
	for _, b := range stored.Bindings {
		w.bindings.put(b, stored.Ref)
	}
	for _, work := range stored.Works {
		w.putWork(work)
		member := model.ClusterOf(work)
		if stored.Copies[member] == nil {
			w.trust(work)
		} else if err := w.put(member, stored.Copies[member]); err != nil {
			return err
		}
		rests := w.excerpt.OnlyManifestsMatter && w.isAtRest(work)
		w.trusted[model.RefOf(work)] = rests
		if rests {
			w.rested[model.RefOf(work)] = work
		}
	}
	return nil
}

// Records returns a template's bindings and Works.
func (w *World) Records(template model.Ref) Records {
	return Records{w.bindings.of(template), w.works.of(template)}
}
