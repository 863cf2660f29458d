package dryrun

import (
	"cmp"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/karmada/policyapi"
	"tenure.dev/tenure/engine/karmada/workapi"
)

func isPolicy(ref engine.Ref) bool { return ref == engine.PolicyRef(ref.Namespace, ref.Name) }

func isCluster(ref engine.Ref) bool { return ref == clusterRef(ref.Name) }

func isBinding(ref engine.Ref) bool { return ref == engine.BindingRef(ref.Namespace, ref.Name) }

func isWork(ref engine.Ref) bool {
	return ref.Group == workapi.GroupVersion.Group && ref.Kind == workapi.Kind
}

func clusterRef(name string) engine.Ref {
	return engine.Ref{Group: clusterapi.GroupVersion.Group, Kind: clusterapi.Kind, Name: name}
}

// table holds bindings or Works, and finds them by the template that they are for.
type table[T engine.Object] struct {
	items     map[engine.Ref]T
	subjects  map[engine.Ref]engine.Ref
	bySubject map[engine.Ref][]engine.Ref
}

func (t *table[T]) put(item T, subject engine.Ref) {
	if t.items == nil {
		t.items, t.subjects, t.bySubject = map[engine.Ref]T{}, map[engine.Ref]engine.Ref{}, map[engine.Ref][]engine.Ref{}
	}
	ref := engine.RefOf(item)
	t.remove(ref)
	t.items[ref], t.subjects[ref], t.bySubject[subject] = item, subject, append(t.bySubject[subject], ref)
	slices.SortFunc(t.bySubject[subject], engine.Ref.Compare)
}

func (t *table[T]) remove(ref engine.Ref) {
	if subject, ok := t.subjects[ref]; ok {
		t.bySubject[subject] = slices.DeleteFunc(t.bySubject[subject], func(r engine.Ref) bool { return r == ref })
		delete(t.items, ref)
		delete(t.subjects, ref)
	}
}

func (t *table[T]) of(subject engine.Ref) []T {
	var items []T
	for _, ref := range t.bySubject[subject] {
		items = append(items, t.items[ref])
	}
	return items
}

func fromTree(object *unstructured.Unstructured, into engine.Object) error {
	return runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, into)
}

// put stores an object, and on the hub also what the engine makes of it.
func (w *World) put(cluster string, object *unstructured.Unstructured) error {
	ref := engine.RefOf(object)
	if cluster == Hub {
		if err := w.index(ref, object); err != nil {
			return err
		}
	}
	if w.objects[cluster] == nil {
		w.objects[cluster] = map[engine.Ref]*unstructured.Unstructured{}
	}
	w.objects[cluster][ref] = object
	return nil
}

func (w *World) index(ref engine.Ref, object *unstructured.Unstructured) (err error) {
	switch {
	case isPolicy(ref):
		var policy policyapi.PropagationPolicy
		if err = fromTree(object, &policy); err == nil {
			w.policies.Set(engine.NewPolicy(policy.ObjectMeta, policy.Spec))
		}
	case isCluster(ref):
		var cluster clusterapi.Cluster
		if err = fromTree(object, &cluster); err == nil {
			w.putCluster(&cluster)
		}
	case isBinding(ref):
		var b bindingapi.ResourceBinding
		if err = fromTree(object, &b); err == nil {
			w.bindings.put(&b, engine.BindingSubject(&b))
		}
	case isWork(ref):
		var work workapi.Work
		if err = fromTree(object, &work); err == nil {
			w.putWork(&work)
		}
	default:
		err = w.catalog.Learn(object)
	}
	return err
}

func (w *World) putCluster(cluster *clusterapi.Cluster) {
	if meta.FindStatusCondition(cluster.Status.Conditions, clusterapi.Ready) == nil {
		cluster.Status.Conditions = append(cluster.Status.Conditions, metav1.Condition{Type: clusterapi.Ready, Status: metav1.ConditionTrue})
	}
	w.removeCluster(cluster.Name)
	w.clusters = append(w.clusters, engine.NewCluster(cluster))
	slices.SortFunc(w.clusters, func(a, b *engine.Cluster) int { return cmp.Compare(a.Name(), b.Name()) })
}

func (w *World) removeCluster(name string) {
	w.clusters = slices.DeleteFunc(w.clusters, func(c *engine.Cluster) bool { return c.Name() == name })
}

// putWork files a Work that no binding made under its own identity.
func (w *World) putWork(work *workapi.Work) {
	subject, bound := engine.WorkSubject(work)
	if !bound {
		subject = engine.RefOf(work)
	}
	w.works.put(work, subject)
}

func (w *World) remove(cluster string, ref engine.Ref) {
	delete(w.objects[cluster], ref)
	w.deleted[identity(cluster, ref)]++
	if cluster == Hub {
		w.policies.Delete(ref)
		w.bindings.remove(ref)
		w.works.remove(ref)
		if isCluster(ref) {
			w.removeCluster(ref.Name)
		}
	}
}

// writeHub carries out one of a plan's writes.
func (w *World) writeHub(write engine.Write, subject engine.Ref) {
	ref := engine.RefOf(write.Object())
	delete(w.trusted, ref)
	switch object := write.Object().(type) {
	case *unstructured.Unstructured:
		w.objects[Hub][ref] = w.update(write.Before.(*unstructured.Unstructured), object, engine.FieldManager)
	case *workapi.Work:
		stored := new(*object)
		if old := w.works.items[ref]; old != nil {
			if *stored = *old; write.Verb == engine.PatchStatus {
				stored.Status = object.Status
			} else if write.Verb == engine.Patch {
				stored.Spec = object.Spec
				changeMetadata(&stored.ObjectMeta, &object.ObjectMeta, old.Spec, object.Spec)
			}
		}
		if w.stamp(stored, write.Verb) {
			w.works.put(stored, subject)
		}
	default:
		b := engine.AsBinding(object)
		stored := new(*b)
		if old := w.bindings.items[ref]; old != nil {
			if *stored = *old; write.Verb == engine.PatchStatus {
				stored.Status = b.Status
			} else if write.Verb == engine.Patch {
				stored.Spec = b.Spec
				changeMetadata(&stored.ObjectMeta, &b.ObjectMeta, old.Spec, b.Spec)
			}
		}
		if w.stamp(stored, write.Verb) {
			w.bindings.put(stored, subject)
		}
	}
}

func changeMetadata[Spec any](stored, sent *metav1.ObjectMeta, oldSpec, newSpec Spec) {
	stored.Labels, stored.Annotations, stored.Finalizers, stored.OwnerReferences = sent.Labels, sent.Annotations, sent.Finalizers, sent.OwnerReferences
	if !equality.Semantic.DeepEqual(oldSpec, newSpec) {
		stored.Generation++
	}
}

// stamp does a server's part of a write to the hub, and reports whether the object is still there.
func (w *World) stamp(object engine.Object, verb engine.Verb) bool {
	w.bump(object)
	switch verb {
	case engine.Create:
		object.SetGeneration(1)
		w.complete(Hub, object)
	case engine.Delete:
		object.SetDeletionTimestamp(&metav1.Time{Time: w.now})
	}
	if finalized(object) {
		w.remove(Hub, engine.RefOf(object))
	}
	return !finalized(object)
}

func finalized(object engine.Object) bool {
	return object.GetDeletionTimestamp() != nil && len(object.GetFinalizers()) == 0
}

// overlay returns a typed object as a tree, with the fields that it was given and its type lacks.
func overlay(given *unstructured.Unstructured, current, empty engine.Object) *unstructured.Unstructured {
	data, result := marshal(current), &unstructured.Unstructured{}
	if given != nil {
		utilruntime.Must(fromTree(given, empty))
		patch, err := jsonpatch.CreateMergePatch(marshal(empty), data)
		utilruntime.Must(err)
		data, err = jsonpatch.MergePatch(marshal(given.Object), patch)
		utilruntime.Must(err)
	}
	utilruntime.Must(json.Unmarshal(data, &result.Object))
	if work, ok := current.(*workapi.Work); ok && given != nil && len(work.Spec.Workload.Manifests) > 0 {
		// A merge patch loses the nulls in a manifest.
		var workload map[string]any
		utilruntime.Must(json.Unmarshal(marshal(work.Spec.Workload), &workload))
		utilruntime.Must(unstructured.SetNestedMap(result.Object, workload, "spec", "workload"))
	}
	return result
}

// marshal is for values that came from JSON.
func marshal(value any) []byte {
	data, err := json.Marshal(value)
	utilruntime.Must(err)
	return data
}
