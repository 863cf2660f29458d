package dryrun

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"tenure.dev/tenure/engine/claim"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/karmada/policyapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/override"
	"tenure.dev/tenure/engine/record"
)

func isPolicy(ref model.Ref) bool { return ref == model.PolicyRef(ref.Namespace, ref.Name) }

func isCluster(ref model.Ref) bool { return ref == clusterRef(ref.Name) }

func isBinding(ref model.Ref) bool { return ref == model.BindingRef(ref.Namespace, ref.Name) }

// IsWork reports whether an object is a Work. As a subject, that is one which no binding made.
func IsWork(ref model.Ref) bool {
	return ref.Group == workapi.GroupVersion.Group && ref.Kind == workapi.Kind
}

func clusterRef(name string) model.Ref {
	return model.Ref{Group: clusterapi.GroupVersion.Group, Kind: clusterapi.Kind, Name: name}
}

// put stores an object, and on the hub also what the engine makes of it.
func (w *World) put(cluster string, object *unstructured.Unstructured) error {
	ref := model.RefOf(object)
	if cluster == Hub && isCluster(ref) {
		object = w.withTimes(object)
	}
	if cluster == Hub {
		w.apps.forget()
		if err := w.index(object); err != nil {
			return err
		}
	}
	if w.objects[cluster] == nil {
		w.objects[cluster] = map[model.Ref]*unstructured.Unstructured{}
	}
	w.objects[cluster][ref] = object
	if cluster != Hub {
		if w.inventories[cluster] == nil {
			w.inventories[cluster] = inventory{}
		}
		w.inventories[cluster].put(object)
	}
	return nil
}

func (w *World) index(object *unstructured.Unstructured) error {
	typed, err := karmada.Decode(object)
	switch typed := typed.(type) {
	case *policyapi.PropagationPolicy, *policyapi.ClusterPropagationPolicy:
		w.policies.Set(claim.AsPolicy(typed))
	case *policyapi.OverridePolicy, *policyapi.ClusterOverridePolicy:
		w.overrides.Set(override.AsPolicy(typed))
	case *clusterapi.Cluster:
		w.putCluster(typed)
	case *bindingapi.ResourceBinding, *bindingapi.ClusterResourceBinding:
		b := model.AsBinding(typed)
		w.bindings.put(b, model.BindingSubject(b))
	case *workapi.Work:
		w.putWork(typed)
	}
	return cmp.Or(err, w.catalog.Learn(object))
}

func (w *World) putCluster(cluster *clusterapi.Cluster) {
	if meta.FindStatusCondition(cluster.Status.Conditions, clusterapi.Ready) == nil {
		cluster.Status.Conditions = append(cluster.Status.Conditions, metav1.Condition{Type: clusterapi.Ready, Status: metav1.ConditionTrue})
	}
	if i, found := w.findCluster(cluster.Name); found {
		w.clusters[i] = model.NewCluster(cluster)
	} else {
		w.clusters = slices.Insert(w.clusters, i, model.NewCluster(cluster))
	}
}

func (w *World) removeCluster(name string) {
	if i, found := w.findCluster(name); found {
		w.clusters = slices.Delete(w.clusters, i, i+1)
	}
}

// findCluster returns where a cluster is in the list, or belongs.
func (w *World) findCluster(name string) (int, bool) {
	return slices.BinarySearchFunc(w.clusters, name, func(c *model.Cluster, name string) int { return cmp.Compare(c.Name(), name) })
}

// putWork files a Work that no binding made under its own identity.
func (w *World) putWork(work *workapi.Work) {
	subject, bound := model.WorkSubject(work)
	if !bound {
		subject = model.RefOf(work)
	}
	w.works.put(work, subject)
	w.needs.set(model.RefOf(work), record.NeedsOf(work).Objects)
}

func (w *World) remove(cluster string, ref model.Ref) {
	if cluster != Hub {
		w.lastDeleted[identity(cluster, ref)] = w.objects[cluster][ref]
	}
	delete(w.objects[cluster], ref)
	w.inventories[cluster].remove(ref)
	w.deleted[identity(cluster, ref)]++
	if cluster == Hub {
		w.apps.forget()
		w.policies.Delete(ref)
		w.bindings.remove(ref)
		w.works.remove(ref)
		w.needs.set(ref, nil)
		w.overrides.Delete(ref)
		if isCluster(ref) {
			w.removeCluster(ref.Name)
		}
	}
}

// marshal is for values that came from JSON.
func marshal(value any) []byte {
	data, err := json.Marshal(value)
	utilruntime.Must(err)
	return data
}
