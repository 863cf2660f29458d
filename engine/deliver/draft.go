package deliver

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/policyapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/engine/tree"
)

// Drafter makes the Works of one template as they are to be.
type Drafter struct {
	Template *unstructured.Unstructured
	Binding  *bindingapi.ResourceBinding
	Works    Works
}

// Draft fills in a copy's Draft and Changed. A stage that gives the copy another Body calls it again.
func (d Drafter) Draft(c *model.Copy) {
	c.Draft = nil
	c.Changed = false
	old := c.Work
	if c.Blocked || old == nil && c.Body.Manifest == nil {
		return
	}
	w := identified(d.Binding, c)
	r := d.recordOf(c)
	switch {
	case c.Body.Manifest != nil:
		resolution := d.conflictResolution(c)
		spec := d.specOf(c, w, r, resolution)
		c.Changed = old == nil || !model.SameSpec(old.Spec, spec)
		if c.Changed {
			w.Spec = spec
		}
		r.Needs = needsOf(c, r.Needs)
		r.Rendering = c.Body.Rendering
		if resolution == model.Overwrite && c.Body.PruneWhen != nil {
			r.Rendering.PruneWhen = c.Body.PruneWhen()
		}
	case c.Wishes.Preserve && !ptr.Deref(old.Spec.PreserveResourcesOnDeletion, false):
		w.Spec.PreserveResourcesOnDeletion = new(true)
		c.Changed = true
	}
	c.Draft = r.On(w)
}

// recordOf returns the record of a copy's Work, with all up to date that does not depend on its manifest.
func (d Drafter) recordOf(c *model.Copy) record.Work {
	// If the binding is new too, see [record.WithAnchor].
	r := record.Work{Anchor: d.Binding.UID, InitialReplicas: c.InitialReplicas}
	if c.Work != nil {
		r = d.Works.staying(c.Work, d.Binding.UID)
	}
	r.Finished = r.Finished || c.Finished
	r.RaisedReplicas = c.RaisedReplicas
	r.RequiredUnder = c.Wishes.Under
	r.RequiredBy = c.Wishes.By
	r.Leaving = ""
	if c.Leaving() {
		r.Leaving = c.Task.Reason
	}
	return r
}

// Writes returns those that give the copies their drafts.
func (d Drafter) Writes(copies []*model.Copy) (writes []model.Write) {
	for _, c := range copies {
		switch {
		case c.Blocked && !c.Leaving():
			writes = append(writes, d.Works.callOff(c.Name())...)
		case c.Draft == nil:
		case c.Work == nil:
			writes = append(writes, model.Write{Verb: model.Create, After: c.Draft})
		case c.Changed || !model.SameMetadata(&c.Work.ObjectMeta, &c.Draft.ObjectMeta):
			writes = append(writes, model.Write{Verb: model.Patch, Before: c.Work, After: c.Draft})
		}
	}
	return writes
}

// needsOf returns what a copy needs. Until it is healthy with its new manifest, that includes what earlier ones needed,
// as their pods may be the only ones that work.
func needsOf(c *model.Copy, earlier model.Needs) model.Needs {
	needs := c.Body.Needs
	if c.Changed || !isHealthy(c.Work) {
		needs.Objects = slices.Concat(needs.Objects, earlier.Objects)
		needs.Policy = cmp.Or(needs.Policy, earlier.Policy)
	}
	needs.Objects = model.SortNeeds(needs.Objects)
	return needs
}

func isHealthy(w *workapi.Work) bool {
	answer := model.Answer(w)
	reports := w.Status.ManifestStatuses
	applied := answer != nil && answer.Status == metav1.ConditionTrue
	return applied && len(reports) > 0 && reports[0].Health == workapi.Healthy
}

// identified returns a copy of the Work, or a new one, with its marks in order.
func identified(b *bindingapi.ResourceBinding, c *model.Copy) *workapi.Work {
	w := &workapi.Work{}
	if old := c.Work; old != nil {
		*w = *old
		w.Labels = maps.Clone(old.Labels)
		w.Annotations = maps.Clone(old.Annotations)
	} else {
		w.TypeMeta = metav1.TypeMeta{APIVersion: workapi.GroupVersion.String(), Kind: workapi.Kind}
		w.Namespace = karmada.WorkNamespace(c.Name())
		w.Name = model.BindingSubject(b).WorkName()
	}
	marks := karmada.BindingMarksFor(b.Namespace)
	model.SetKey(&w.Labels, marks.IDLabel, b.Labels[marks.IDLabel])
	model.SetKey(&w.Annotations, marks.NameAnnotation, b.Name)
	model.SetKey(&w.Annotations, marks.NamespaceAnnotation, b.Namespace)
	if !slices.Contains(w.Finalizers, karmada.WorkFinalizer) {
		w.Finalizers = append(slices.Clip(w.Finalizers), karmada.WorkFinalizer)
	}
	return w
}

// specOf returns the spec of a Work that holds a copy's Body.
func (d Drafter) specOf(c *model.Copy, w *workapi.Work, r record.Work, resolution string) workapi.Spec {
	b := d.Binding
	uid := d.Template.GetUID()
	if r.Template != "" {
		uid = model.ManifestUID(c.Work)
	}
	manifest := model.WithOwnership(c.Body.Manifest, w, karmada.TemplateUIDAnnotation, string(uid), karmada.ConflictResolutionAnnotation, resolution)
	spec := workapi.Spec{Workload: workapi.Workload{Manifests: []runtime.RawExtension{{Raw: tree.Encode(manifest)}}}}
	if ptr.Deref(b.Spec.PreserveResourcesOnDeletion, false) || c.Wishes.Preserve {
		spec.PreserveResourcesOnDeletion = new(true)
	}
	if c.StandIn || c.Wishes.Suspended || model.Suspends(b.Spec.Suspension, c.Name()) {
		spec.SuspendDispatching = new(true)
	}
	return spec
}

// conflictResolution lets a template's own annotation outrank its policy, as Karmada does.
func (d Drafter) conflictResolution(c *model.Copy) string {
	switch own := d.ownResolution(); {
	case own == model.Abort, own == model.Overwrite:
		return own
	case d.Binding.Spec.ConflictResolution == policyapi.Overwrite, c.Wishes.Overwrite:
		return model.Overwrite
	}
	return model.Abort
}

func (d Drafter) ownResolution() string {
	return strings.ToLower(tree.Text(d.Template.Object, tree.Annotation(karmada.ConflictResolutionAnnotation)))
}

// Warnings tells of an annotation on the template that says nothing.
func (d Drafter) Warnings() []string {
	if own := d.ownResolution(); own == "" || own == model.Abort || own == model.Overwrite {
		return nil
	}
	return []string{fmt.Sprintf("the annotation %s is neither %s nor %s, and is ignored", karmada.ConflictResolutionAnnotation, model.Abort, model.Overwrite)}
}
