package override

import (
	"slices"
	"sync"

	"tenure.dev/tenure/engine/index"
	"tenure.dev/tenure/engine/model"
)

// Policies is a set of override policies, indexed so that those for other objects or other clusters
// cost nothing. The zero value is empty, a nil pointer reads as empty, and it is safe for concurrent use.
type Policies struct {
	mu    sync.RWMutex
	byRef map[model.Ref]*Policy
	// byNamespace has the cluster-wide policies under "".
	byNamespace map[string]*index.Index[*Policy]
	// byObject has the namespaces' policies once more, without regard to clusters.
	byObject index.Index[*Policy]
}

// conditions returns, for each selector, what an object and a cluster need for the policy to matter.
func (p *Policy) conditions() (all [][]index.Condition) {
	var targets []index.Condition
	// One with faults fails its objects in every cluster. Many selectors times many clusters would take too much room.
	if len(p.faults) == 0 && len(p.selectors) <= 16 {
		targets = index.TargetingAny(p.targets())
	}
	for _, s := range p.selectors {
		all = append(all, slices.Concat(index.Selecting(s.pattern, s.labels), targets))
	}
	return all
}

// objectConditions returns, for each selector of a namespace's policy, what an object needs to be selected.
func (p *Policy) objectConditions() (all [][]index.Condition) {
	if p.ref.Namespace == "" {
		return nil
	}
	for _, s := range p.selectors {
		s.pattern.Namespace = p.ref.Namespace
		all = append(all, index.Selecting(s.pattern, s.labels))
	}
	return all
}

// Set adds a policy, and returns the one that it replaces, or nil.
func (ps *Policies) Set(p *Policy) (old *Policy) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.byRef == nil {
		ps.byRef = map[model.Ref]*Policy{}
		ps.byNamespace = map[string]*index.Index[*Policy]{}
	}
	old = ps.remove(p.ref)
	ps.byRef[p.ref] = p
	if ps.byNamespace[p.ref.Namespace] == nil {
		ps.byNamespace[p.ref.Namespace] = &index.Index[*Policy]{}
	}
	for _, conditions := range p.conditions() {
		ps.byNamespace[p.ref.Namespace].Add(p, conditions...)
	}
	for _, conditions := range p.objectConditions() {
		ps.byObject.Add(p, conditions...)
	}
	return old
}

// Delete removes a policy and returns it, or nil.
func (ps *Policies) Delete(ref model.Ref) *Policy {
	if ps == nil {
		return nil
	}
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
	for _, conditions := range p.conditions() {
		ps.byNamespace[ref.Namespace].Remove(p, conditions...)
	}
	for _, conditions := range p.objectConditions() {
		ps.byObject.Remove(p, conditions...)
	}
	if ps.byNamespace[ref.Namespace].Empty() {
		delete(ps.byNamespace, ref.Namespace)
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
	return ps.byRef[ref]
}

// has reports whether a namespace, or with "" the cluster scope, has any policy.
func (ps *Policies) has(scope string) bool {
	if ps == nil {
		return false
	}
	ps.mu.RLock()
	defer ps.mu.RUnlock()
	return ps.byNamespace[scope] != nil
}

// reaching returns at least those of a scope's policies that select an object, and have faults or a rule for the cluster.
func (ps *Policies) reaching(scope string, object subject, cluster *model.Cluster) []*Policy {
	ps.mu.RLock()
	defer ps.mu.RUnlock()
	if ps.byNamespace[scope] == nil {
		return nil
	}
	return ps.byNamespace[scope].Find(append(index.OfObject(object.ref, object.labels), index.OfCluster(cluster)...))
}

// OfNamespace returns the policies of a template's own namespace that select it, whatever the cluster, by name.
func (ps *Policies) OfNamespace(template map[string]any, versions []string) []*Policy {
	object := subjectOf(template, versions)
	if object.ref.Namespace == "" || !ps.has(object.ref.Namespace) {
		return nil
	}
	ps.mu.RLock()
	defer ps.mu.RUnlock()
	found := ps.byObject.Find(index.OfObject(object.ref, object.labels))
	found = slices.DeleteFunc(found, func(p *Policy) bool { return p.ref.Namespace != object.ref.Namespace || p.specificity(object) == 0 })
	slices.SortFunc(found, func(a, b *Policy) int { return a.ref.Compare(b.ref) })
	return found
}

// Distinguishing returns the policies that do not have the same rules for two clusters, in no order.
func Distinguishing(ps *Policies, a, b *model.Cluster) (found []*Policy) {
	if ps == nil {
		return nil
	}
	ps.mu.RLock()
	defer ps.mu.RUnlock()
	for _, p := range ps.byRef {
		if !slices.Equal(p.rulesFor(a), p.rulesFor(b)) {
			found = append(found, p)
		}
	}
	return found
}
