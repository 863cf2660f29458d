package chaos

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/test/internal/testbed"
)

// sweep is what went with a namespace of Works.
type sweep struct {
	namespace string
	works     map[string]bool
	remade    func() ([]testbed.Write, error)
}

// lookForLeftovers is [user.look] without the leftovers that Tenure keeps on purpose.
func (u *user) lookForLeftovers(ctx context.Context) (*snapshot, error) {
	s, err := u.look(ctx)
	if err != nil {
		return nil, err
	}
	if u.swept == nil {
		return s, nil
	}
	// Only a Work can take a copy away, and one that nobody wants is not made again. If it is wanted, eval misses it.
	lost := maps.Clone(u.swept.works)
	remade, err := u.swept.remade()
	for _, w := range remade {
		delete(lost, w.Name)
	}
	cluster, _ := karmada.ClusterOf(u.swept.namespace)
	s.members[cluster] = slices.DeleteFunc(s.members[cluster], func(o *unstructured.Unstructured) bool {
		work := stub("", workKind.name, u.swept.namespace, o.GetAnnotations()[karmada.WorkNameAnnotation])
		stranded := lost[work.GetName()] && s.hub.find(work) == nil
		if stranded {
			s.stranded++
		}
		return stranded
	})
	return s, err
}
