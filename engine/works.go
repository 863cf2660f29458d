package engine

import (
	"bytes"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/ptr"

	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/policyapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/fieldpath"
)

// writeWorks gives each of the binding's clusters a Work, and discards the
// others. With a nil template it only mends the marks of those that exist.
// It returns, by cluster, the Works whose status is still about their spec.
func (p *planner) writeWorks(b *bindingapi.ResourceBinding, template map[string]any, load workload) map[string]*workapi.Work {
	unchanged := map[string]*workapi.Work{}
	for i := range p.Trace.Clusters {
		c := &p.Trace.Clusters[i]
		if !c.Present() {
			continue
		}
		old, blocked := p.workIn(c.Name)
		if blocked || old == nil && template == nil {
			continue
		}
		w := p.workFor(b, old, c.Name)
		if template != nil {
			w.Spec = p.workSpec(b, w, p.prune(template, load, p.Clusters[i], c))
		}
		switch specChanged := old == nil || !sameWorkSpec(old.Spec, w.Spec); {
		case old == nil:
			p.write(Create, nil, w)
		case specChanged:
			p.write(Patch, old, w)
		default:
			unchanged[c.Name] = old
			w.Spec = old.Spec
			if !sameMetadata(&old.ObjectMeta, &w.ObjectMeta) {
				p.write(Patch, old, w)
			}
		}
	}
	p.discardWorks(slices.DeleteFunc(slices.Clone(p.works), func(w *workapi.Work) bool { return target(b, clusterOf(w)) != nil }), b)
	return unchanged
}

// workIn returns the template's Work for a cluster. It is blocked while an earlier one has yet to take its copy away.
func (p *planner) workIn(cluster string) (w *workapi.Work, blocked bool) {
	for _, w := range p.works {
		if clusterOf(w) == cluster && w.DeletionTimestamp == nil {
			return w, false
		}
	}
	return nil, slices.ContainsFunc(p.Works, func(w *workapi.Work) bool { return clusterOf(w) == cluster })
}

// workFor returns a copy of the Work, or a new one, with its marks in order.
func (p *planner) workFor(b *bindingapi.ResourceBinding, old *workapi.Work, cluster string) *workapi.Work {
	w := &workapi.Work{}
	if old != nil {
		*w = *old
		w.Labels, w.Annotations = maps.Clone(old.Labels), maps.Clone(old.Annotations)
	} else {
		w.TypeMeta = metav1.TypeMeta{APIVersion: workapi.GroupVersion.String(), Kind: workapi.Kind}
		w.Namespace, w.Name = karmada.WorkNamespace(cluster), p.Ref.WorkName()
	}
	marks := karmada.BindingMarksFor(b.Namespace)
	setKey(&w.Labels, marks.IDLabel, b.Labels[marks.IDLabel])
	setKey(&w.Annotations, marks.NameAnnotation, b.Name)
	setKey(&w.Annotations, marks.NamespaceAnnotation, b.Namespace)
	if !slices.Contains(w.Finalizers, karmada.WorkFinalizer) {
		w.Finalizers = append(slices.Clip(w.Finalizers), karmada.WorkFinalizer)
	}
	return w
}

// prune returns what one cluster gets of the template.
func (p *planner) prune(template map[string]any, load workload, cluster *Cluster, trace *ClusterTrace) map[string]any {
	hits := p.find(rules.Prune, facts{object: viewOf(template), cluster: cluster}, template)
	hits = slices.DeleteFunc(hits, untouchable)
	trace.Pruned = edits(hits)
	if load.at != nil {
		template = with(template, load.at, int64(ptr.Deref(trace.Replicas, 0)))
	}
	return withoutServerFields(fieldpath.Remove(template, append(locations(hits), annotation(LastEditAnnotation))...))
}

func (p *planner) workSpec(b *bindingapi.ResourceBinding, w *workapi.Work, manifest map[string]any) workapi.Spec {
	manifest = withOwnership(manifest, w,
		karmada.TemplateUIDAnnotation, string(p.Template.GetUID()), karmada.ConflictResolutionAnnotation, p.conflictResolution(b))
	spec := workapi.Spec{Workload: workapi.Workload{Manifests: []runtime.RawExtension{{Raw: encode(manifest)}}}}
	if ptr.Deref(b.Spec.PreserveResourcesOnDeletion, false) {
		spec.PreserveResourcesOnDeletion = new(true)
	}
	if s := b.Spec.Suspension; s != nil && (ptr.Deref(s.Dispatching, false) ||
		s.DispatchingOnClusters != nil && slices.Contains(s.DispatchingOnClusters.ClusterNames, clusterOf(w))) {
		spec.SuspendDispatching = new(true)
	}
	return spec
}

// The values of karmada.ConflictResolutionAnnotation.
const (
	abort     = "abort"
	overwrite = "overwrite"
)

func (p *planner) conflictResolution(b *bindingapi.ResourceBinding) string {
	own := strings.ToLower(textAt(p.Template.Object, annotation(karmada.ConflictResolutionAnnotation)))
	if own == abort || own == overwrite {
		return own
	}
	if own != "" {
		warning := fmt.Sprintf("the annotation %s is neither %s nor %s, and is ignored", karmada.ConflictResolutionAnnotation, abort, overwrite)
		p.Trace.Warnings = append(without(p.Trace.Warnings, warning), warning)
	}
	if b.Spec.ConflictResolution == policyapi.Overwrite {
		return overwrite
	}
	return abort
}

func sameWorkSpec(a, b workapi.Spec) bool {
	return ptr.Deref(a.SuspendDispatching, false) == ptr.Deref(b.SuspendDispatching, false) &&
		ptr.Deref(a.PreserveResourcesOnDeletion, false) == ptr.Deref(b.PreserveResourcesOnDeletion, false) &&
		slices.EqualFunc(a.Workload.Manifests, b.Workload.Manifests, func(a, b runtime.RawExtension) bool { return sameJSON(a.Raw, b.Raw) })
}

func sameJSON(a, b []byte) bool {
	var first, second any
	return bytes.Equal(a, b) || json.Unmarshal(a, &first) == nil && json.Unmarshal(b, &second) == nil && reflect.DeepEqual(first, second)
}
