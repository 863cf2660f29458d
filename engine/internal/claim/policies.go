package claim

import (
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"tenure.dev/tenure/engine/internal/model"
)

// Policies is a set of policies, indexed so that those which cannot select an
// object cost nothing. The zero value is empty, and it is safe for concurrent use.
type Policies struct {
	mu      sync.RWMutex
	byRef   map[model.Ref]*Policy
	byScope map[scope]map[model.Ref]*Policy
}

// Set adds a policy, and returns the one that it replaces, or nil.
func (ps *Policies) Set(p *Policy) *Policy {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.byRef == nil {
		ps.byRef, ps.byScope = map[model.Ref]*Policy{}, map[scope]map[model.Ref]*Policy{}
	}
	old := ps.remove(p.ref)
	ps.byRef[p.ref] = p
	for _, s := range p.selectors {
		if ps.byScope[s.scope] == nil {
			ps.byScope[s.scope] = map[model.Ref]*Policy{}
		}
		ps.byScope[s.scope][p.ref] = p
	}
	return old
}

// Delete removes a policy and returns it, or nil.
func (ps *Policies) Delete(ref model.Ref) *Policy {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	return ps.remove(ref)
}

func (ps *Policies) remove(ref model.Ref) *Policy {
	p := ps.byRef[ref]
	if p == nil {
		return nil
	}
	delete(ps.byRef, ref)
	for _, s := range p.selectors {
		delete(ps.byScope[s.scope], ref)
		if len(ps.byScope[s.scope]) == 0 {
			delete(ps.byScope, s.scope)
		}
	}
	return p
}

// Get returns a policy, or nil.
func (ps *Policies) Get(ref model.Ref) *Policy {
	ps.mu.RLock()
	defer ps.mu.RUnlock()
	return ps.byRef[ref]
}

// reaching returns the policies with a selector for the object's kind, namespace and name, whatever its labels.
func (ps *Policies) reaching(ref model.Ref) []*Policy {
	ps.mu.RLock()
	defer ps.mu.RUnlock()
	found := map[model.Ref]*Policy{}
	for _, namespace := range []string{ref.Namespace, ""} {
		maps.Copy(found, ps.byScope[scope{model.AnyKind, namespace, ""}])
		for _, name := range []string{ref.Name, ""} {
			maps.Copy(found, ps.byScope[scope{ref.GroupKind(), namespace, name}])
		}
	}
	return slices.SortedFunc(maps.Values(found), func(a, b *Policy) int { return model.CompareNames(a.ref, b.ref) })
}

// Kinds returns the kinds that any selector names, with * as group and kind for any.
func (ps *Policies) Kinds() []schema.GroupKind {
	ps.mu.RLock()
	defer ps.mu.RUnlock()
	kinds := map[schema.GroupKind]bool{}
	for s := range ps.byScope {
		kinds[s.kind] = true
	}
	return slices.Collect(maps.Keys(kinds))
}
