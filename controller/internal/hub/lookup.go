package hub

import (
	"slices"
	"strings"

	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/workapi"
)

// HasPriorityClass reports whether the hub has one of that name.
func (h *Hub) HasPriorityClass(name string) bool {
	_, ok := h.priorityClasses.Load(name)
	return ok
}

// Clusters returns all clusters, by name.
func (h *Hub) Clusters() []*engine.Cluster { return *h.clusters.Load() }

// Cluster returns a cluster, or nil.
func (h *Hub) Cluster(name string) *engine.Cluster {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.byName[name]
}

// Bindings returns what [engine.State] needs of them for a template.
func (h *Hub) Bindings(ref engine.Ref) []*bindingapi.ResourceBinding {
	indexer := h.bindings[ref.Namespace != ""]
	found, _ := indexer.ByIndex(bySubject, subjectKey(ref))
	if named, ok, _ := indexer.GetByKey(toolscache.NewObjectName(ref.Namespace, ref.BindingName()).String()); ok {
		found = append(found, named)
	}
	var bindings []*bindingapi.ResourceBinding
	for _, object := range found {
		b := engine.AsBinding(object.(client.Object))
		if !slices.ContainsFunc(bindings, func(other *bindingapi.ResourceBinding) bool { return other.Name == b.Name }) {
			bindings = append(bindings, b)
		}
	}
	return bindings
}

// AllBindings returns the bindings of both kinds.
func (h *Hub) AllBindings() []*bindingapi.ResourceBinding {
	var all []*bindingapi.ResourceBinding
	for _, indexer := range h.bindings {
		for _, object := range indexer.List() {
			all = append(all, engine.AsBinding(object.(client.Object)))
		}
	}
	return all
}

// Works returns the Works made from a template.
func (h *Hub) Works(ref engine.Ref) []*workapi.Work { return h.worksBy(bySubject, subjectKey(ref)) }

// WorksIn returns the Works in a namespace.
func (h *Hub) WorksIn(namespace string) []*workapi.Work {
	return h.worksBy(toolscache.NamespaceIndex, namespace)
}

func (h *Hub) worksBy(index, value string) []*workapi.Work {
	found, _ := h.works.ByIndex(index, value)
	works := make([]*workapi.Work, len(found))
	for i, object := range found {
		works[i] = object.(*workapi.Work)
	}
	return works
}

// Work returns a Work, or nil.
func (h *Hub) Work(namespace, name string) *workapi.Work {
	found, _, _ := h.works.GetByKey(toolscache.NewObjectName(namespace, name).String())
	w, _ := found.(*workapi.Work)
	return w
}

// Subjects returns the templates that bindings and Works are for. One may come twice.
func (h *Hub) Subjects() []engine.Ref {
	var refs []engine.Ref
	for _, indexer := range []toolscache.Indexer{h.bindings[true], h.bindings[false], h.works} {
		for _, key := range indexer.ListIndexFuncValues(bySubject) {
			parts := strings.SplitN(key, "/", 4)
			refs = append(refs, engine.Ref{Group: parts[0], Kind: parts[1], Namespace: parts[2], Name: parts[3]})
		}
	}
	return refs
}
