package engine

import (
	"cmp"
	"slices"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"tenure.dev/tenure/engine/binding"
	"tenure.dev/tenure/engine/claim"
	"tenure.dev/tenure/engine/fit"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/kinds"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/override"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/engine/slicesx"
)

// Reader assembles a [State] from a cache, an API server or memory. Set its fields
// by name, as it may gain more. Each function returns nil for what does not exist.
type Reader struct {
	// Bindings returns those known to be for a template. Only their names are used.
	Bindings func(template model.Ref) []*bindingapi.ResourceBinding
	// Binding reads the binding that a [model.BindingRef] names.
	Binding func(model.Ref) (*bindingapi.ResourceBinding, error)
	// Clusters reads all clusters, by name.
	Clusters func() ([]*model.Cluster, error)
	// Works returns those known to be made from a template. They may be outdated: a write to one that has changed fails.
	Works func(template model.Ref) []*workapi.Work
	// Work reads one that a binding should have and Works lacks. Leave it nil if it could find no more than Works.
	Work func(namespace, name string) (*workapi.Work, error)
	// Template reads the template, and the versions at which its kind is served. It gets the state so far.
	Template func(State) (template *unstructured.Unstructured, versions []string, err error)
	// Policies reads at least those that select the template or that marks name. It gets the state so far.
	Policies func(State) (*claim.Policies, error)

	// The rest may be nil.

	// Dependants reads at least the Works that have one of these needs. It gets the state so far.
	Dependants func(State, []model.Need) ([]*workapi.Work, error)
	// Namespace reads the template's. Leave it nil unless [Engine.ReadsNamespace].
	Namespace func(model.Ref) (*unstructured.Unstructured, error)
	// HasStatus reports whether the hub keeps a status for the template. It gets the state so far.
	HasStatus func(State) bool
	// StatusSchema reads that of the state's template. It is asked only of custom kinds that have a status.
	StatusSchema func(State) (*fit.Schema, error)
	// HubVersion reads the hub's version of Kubernetes.
	HubVersion func() (string, error)
	// Convert reads the state's template at another version. The zero Conversion says that this cannot be done here.
	Convert func(s State, version string) (Conversion, error)
	// Definition reads the CRD of the state's template.
	Definition func(State) (*apiextensionsv1.CustomResourceDefinition, error)
	// Terminating reports whether a Namespace or a CRD is being deleted.
	Terminating func(model.Ref) (bool, error)
	// Overrides, HasPriorityClass and Waits are those of the State.
	Overrides        *override.Policies
	HasPriorityClass func(name string) bool
	Waits            model.Waits
}

// Read returns a template's state, or the first error of a function as it is.
//
// What names is read before what is named: bindings, clusters, Works, the template,
// policies, and then dependants. In another order, an object created meanwhile would seem to have been deleted.
func (r Reader) Read(ref model.Ref, now time.Time) (s State, err error) {
	s = State{Ref: ref, Overrides: r.Overrides, HasPriorityClass: r.HasPriorityClass, Waits: r.Waits, Now: now}
	s.Bindings, err = r.readBindings(ref)
	if err != nil {
		return s, err
	}
	s.Clusters, err = r.Clusters()
	if err != nil {
		return s, err
	}
	s.Works, err = r.readWorks(s)
	if err != nil {
		return s, err
	}
	s.Template, s.Versions, err = r.Template(s)
	if err != nil {
		return s, err
	}
	s.Policies, err = r.Policies(s)
	if err != nil || s.Template == nil {
		return s, err
	}
	err = cmp.Or(r.readForSkew(&s), r.readGettingDefinition(&s))
	if err != nil {
		return s, err
	}
	if r.Namespace != nil && ref.Namespace != "" {
		s.Namespace, err = r.Namespace(model.NamespaceRef(ref.Namespace))
		if err != nil {
			return s, err
		}
	}
	s.HasStatus = r.HasStatus != nil && r.HasStatus(s)
	if s.HasStatus && r.HubVersion != nil {
		s.HubVersion, err = r.HubVersion()
		if err != nil {
			return s, err
		}
	}
	if s.HasStatus && r.StatusSchema != nil && !kinds.Builtin(ref.GroupKind()) {
		s.StatusSchema, err = r.StatusSchema(s)
		if err != nil {
			return s, err
		}
	}
	s.Dependants, err = r.readDependants(s)
	if err != nil {
		return s, err
	}
	err = r.readLostDependants(&s)
	if err == nil {
		err = r.readTerminating(&s)
	}
	return s, err
}

func (r Reader) readTerminating(s *State) (err error) {
	if r.Terminating == nil {
		return nil
	}
	if s.Ref.Namespace != "" {
		s.NamespaceTerminating, err = r.Terminating(model.NamespaceRef(s.Ref.Namespace))
	}
	if err == nil && slices.ContainsFunc(s.Bindings, func(b *bindingapi.ResourceBinding) bool { return b.DeletionTimestamp != nil }) {
		s.BindingsTerminating, err = r.Terminating(model.DefinitionOf(model.BindingRef(s.Ref.Namespace, "")))
	}
	return err
}

// readLostDependants asks, of each Work that nothing seems to need any more, whether its dependant has really left.
func (r Reader) readLostDependants(s *State) error {
	needed := slicesx.By(s.Dependants, (*workapi.Work).GetNamespace)
	for _, w := range s.Works {
		by := record.OfWork(w).RequiredBy
		inCluster := func(other *workapi.Work) bool { return other.Namespace == w.Namespace }
		if by == (model.Ref{}) || w.DeletionTimestamp != nil || needed[w.Namespace] != nil {
			continue
		}
		theirs, err := slicesx.Find(r.Works(by), inCluster), error(nil)
		if r.Work != nil {
			name := by.WorkName()
			if theirs != nil {
				name = theirs.Name // Karmada may have named it.
			}
			theirs, err = r.Work(w.Namespace, name)
		}
		var stays bool
		if err == nil && theirs == nil {
			stays, err = r.staysIn(by, model.ClusterOf(w))
		}
		switch {
		case err != nil:
			return err
		case stays:
			s.StillNeeded = append(s.StillNeeded, w)
		case theirs != nil && record.NeedsOf(theirs).Has(model.NeedsMetBy(s.Template)): // It has been made again since the list.
			s.Dependants = append(s.Dependants, theirs)
		}
	}
	return nil
}

// staysIn reports whether a template's binding has it in a cluster or, if that is lost too, a policy holds it.
func (r Reader) staysIn(ref model.Ref, cluster string) (bool, error) {
	bindings, err := r.readBindings(ref)
	if err != nil {
		return false, err
	}
	template, _, err := r.Template(State{Ref: ref})
	if template == nil {
		return false, err
	}
	if own := binding.MadeFor(ref, template, bindings); own != nil {
		return slices.Contains(model.BoundClusters(own), cluster), nil
	}
	return len(model.NamedPolicies(template)) > 0, nil
}

func (r Reader) readDependants(s State) (dependants []*workapi.Work, err error) {
	if r.Dependants == nil || s.Ref.Namespace == "" {
		return nil, nil
	}
	met, seen := model.NeedsMetBy(s.Template), map[*workapi.Work]bool{}
	found, err := r.Dependants(s, met)
	for _, w := range found {
		if !seen[w] && record.NeedsOf(w).Has(met) {
			seen[w] = true
			dependants = append(dependants, w)
		}
	}
	return dependants, err
}

// readBindings includes whichever has the default name, as a new binding must avoid a name that is taken.
func (r Reader) readBindings(ref model.Ref) (bindings []*bindingapi.ResourceBinding, err error) {
	var names []string
	for _, b := range r.Bindings(ref) {
		names = append(names, b.Name)
	}
	if name := ref.BindingName(); !slices.Contains(names, name) {
		names = append(names, name)
	}
	for _, name := range names {
		if b, err := r.Binding(model.BindingRef(ref.Namespace, name)); err != nil {
			return nil, err
		} else if b != nil {
			bindings = append(bindings, b)
		}
	}
	return bindings, nil
}

// readWorks adds the Works that the bindings should have. One that was missed and
// outlived its binding could no longer learn that its copy is to be preserved.
func (r Reader) readWorks(s State) ([]*workapi.Work, error) {
	works := slices.Clone(r.Works(s.Ref))
	if r.Work == nil {
		return works, nil
	}
	living := sets.New[string]()
	for _, w := range works {
		if w.DeletionTimestamp == nil {
			living.Insert(w.Namespace)
		}
	}
	for _, b := range s.Bindings {
		for _, cluster := range model.BoundClusters(b) {
			namespace := karmada.WorkNamespace(cluster)
			if living.Has(namespace) || model.FindCluster(s.Clusters, cluster) == nil {
				continue
			}
			found, err := r.Work(namespace, s.Ref.WorkName())
			if err != nil {
				return nil, err
			} else if found == nil {
				continue
			}
			if subject, _ := model.WorkSubject(found); subject == s.Ref {
				works = slices.DeleteFunc(works, func(w *workapi.Work) bool { return w.Namespace == namespace && w.Name == found.Name })
				works = append(works, found)
			}
		}
	}
	return works, nil
}
