package override

import (
	"slices"
	"strings"
	"sync"

	"tenure.dev/tenure/engine/internal/model"
)

// Policies is a set of override policies, indexed by namespace. The zero value is
// empty, a nil pointer reads as empty, and it is safe for concurrent use.
type Policies struct {
	mu sync.RWMutex
	// Each list is sorted by name, and is replaced and never changed, so that readers can keep it.
	byNamespace map[string][]*Policy
}

// Set adds a policy, and returns the one that it replaces, or nil.
func (ps *Policies) Set(p *Policy) (old *Policy) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.byNamespace == nil {
		ps.byNamespace = map[string][]*Policy{}
	}
	list := slices.Clone(ps.byNamespace[p.ref.Namespace])
	i, old := find(list, p.ref)
	if old == nil {
		list = slices.Insert(list, i, p)
	}
	list[i] = p
	ps.byNamespace[p.ref.Namespace] = list
	return old
}

// Delete removes a policy and returns it, or nil.
func (ps *Policies) Delete(ref model.Ref) *Policy {
	if ps == nil {
		return nil
	}
	ps.mu.Lock()
	defer ps.mu.Unlock()
	list := ps.byNamespace[ref.Namespace]
	i, p := find(list, ref)
	switch {
	case p == nil:
	case len(list) == 1:
		delete(ps.byNamespace, ref.Namespace)
	default:
		ps.byNamespace[ref.Namespace] = slices.Concat(list[:i], list[i+1:])
	}
	return p
}

// Get returns a policy, or nil.
func (ps *Policies) Get(ref model.Ref) *Policy {
	if ps == nil {
		return nil
	}
	ps.mu.RLock()
	defer ps.mu.RUnlock()
	_, p := find(ps.byNamespace[ref.Namespace], ref)
	return p
}

// find returns where a policy belongs in a list, and the policy if it is there.
func find(list []*Policy, ref model.Ref) (int, *Policy) {
	i, found := slices.BinarySearchFunc(list, ref.Name, func(p *Policy, name string) int { return strings.Compare(p.ref.Name, name) })
	if !found || list[i].ref != ref {
		return i, nil
	}
	return i, list[i]
}

// reaching returns the cluster-wide policies, and then those of a namespace.
func (ps *Policies) reaching(namespace string) (scopes [2][]*Policy) {
	if ps == nil {
		return scopes
	}
	ps.mu.RLock()
	defer ps.mu.RUnlock()
	scopes[0] = ps.byNamespace[""]
	if namespace != "" {
		scopes[1] = ps.byNamespace[namespace]
	}
	return scopes
}
