package hub

import (
	"strings"

	toolscache "k8s.io/client-go/tools/cache"

	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
)

// The keys of these indexes begin with the Work's own namespace, so they are about one member.
const (
	byCopy          = "copy"
	byCopyNamespace = "copyNamespace"
)

// IndexCopies lets Works be found by what they put into their member. The look-ups in this file need it.
func (h *Hub) IndexCopies() error {
	return h.works.AddIndexers(toolscache.Indexers{byCopy: copyKeys, byCopyNamespace: copyNamespaceKeys})
}

// copyKeys leaves out the Works that can be found by their name, which are nearly all. Each key takes a set of its own.
func copyKeys(object any) ([]string, error) {
	w := asWork(object)
	ref, _ := model.WorkSubject(w) // also that of a Work written by hand
	if w.Name == ref.WorkName() {
		return nil, nil
	}
	return []string{w.Namespace + "/" + subjectKey(ref)}, nil
}

func copyNamespaceKeys(object any) ([]string, error) {
	w := asWork(object)
	ref, _ := model.WorkSubject(w)
	if ref.Namespace == "" {
		return nil, nil
	}
	return []string{w.Namespace + "/" + ref.Namespace}, nil
}

// WorkFor returns the Work that puts an object into a member, or nil. It may have any name: Karmada may have made it.
// One that is being deleted counts only if there is no other.
func (h *Hub) WorkFor(workNamespace string, ref model.Ref) *workapi.Work {
	var found *workapi.Work
	if named := h.Work(workNamespace, ref.WorkName()); named != nil {
		if subject, _ := model.WorkSubject(named); subject == ref {
			found = named
		}
	}
	for _, object := range indexed(h.works, byCopy, workNamespace+"/"+subjectKey(ref)) {
		if found == nil || found.DeletionTimestamp != nil {
			found = asWork(object)
		}
	}
	return found
}

// WorksInto returns the Works whose copies are in one of a member's namespaces.
func (h *Hub) WorksInto(workNamespace, namespace string) []*workapi.Work {
	return convert(indexed(h.works, byCopyNamespace, workNamespace+"/"+namespace), asWork)
}

// CopyNamespaces returns those of a member's namespaces for which it has Works.
func (h *Hub) CopyNamespaces(workNamespace string) (namespaces []string) {
	for _, key := range h.works.GetIndexer().ListIndexFuncValues(byCopyNamespace) {
		if namespace, ok := strings.CutPrefix(key, workNamespace+"/"); ok {
			namespaces = append(namespaces, namespace)
		}
	}
	return namespaces
}
