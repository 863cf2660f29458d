package record

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/slicesx"
	"tenure.dev/tenure/engine/tree"
)

const (
	anchorKey        = "tenure.dev/anchor"
	templateKey      = "tenure.dev/template-uid"
	withdrawnKey     = "tenure.dev/withdrawn"
	cascadeKey       = "tenure.dev/template-deleted"
	leavingKey       = "tenure.dev/leaving"
	retirementKey    = "tenure.dev/retired"
	finishedKey      = "tenure.dev/finished"
	initialKey       = "tenure.dev/initial-replicas"
	raisedKey        = "tenure.dev/raised-replicas"
	renderingKey     = "tenure.dev/rendering"
	needsKey         = "tenure.dev/dependencies"
	requiredUnderKey = "tenure.dev/required-under"
	requiredByKey    = "tenure.dev/required-by"
	// needsLabel is on each Work that has needs, so that those can be listed. Its value is the namespace of its template.
	needsLabel = "tenure.dev/dependencies-in"
	// retiredLabel is on each retired Work, which has no binding to be found by. Its value is a hash of its application.
	retiredLabel = "tenure.dev/retired-from"
)

// Work is what the hub's plans keep on a Work. It is written with the manifest, so the two cannot disagree.
type Work struct {
	// Anchor shows that the Work was made on this hub, as a restore gives every object a new UID. It is that of its binding or, later, its own.
	Anchor types.UID
	// Template is set in a Work that was restored, or taken back from retirement. Its manifest keeps the template's earlier UID, so that the copy need not change.
	Template types.UID

	// Withdrawn says that a plan wants the copy gone. Any other deletion of the Work is an accident.
	Withdrawn bool
	// Cascade is set if that is because the template was deleted, and says how.
	Cascade metav1.DeletionPropagation
	// Leaving is the reason for which the copy is on its way out, so that a move outlasts its binding.
	Leaving string
	// Retirement is set while its template has been deleted, and the copy is to stay for now.
	Retirement *model.Retirement
	// Finished says that the copy must not run again. Unlike the status that showed it, this survives any restore.
	Finished bool
	// InitialReplicas is the count with which the first copy starts, if a member had scaled the one that it replaces.
	InitialReplicas int32
	// RaisedReplicas is the count to which the copy is raised once, as it takes over from one that is leaving.
	RaisedReplicas int32

	Rendering model.Rendering
	// Needs are in order, and must not be changed.
	Needs model.Needs
	// RequiredUnder is set if the Work exists only for the objects of these policies, such as RequiredBy.
	RequiredUnder []model.Ref
	RequiredBy    model.Ref
}

// OfWork returns a Work's record. That of nil is empty.
func OfWork(w *workapi.Work) Work {
	if w == nil {
		return Work{}
	}
	r := Work{
		Anchor:          types.UID(w.Annotations[anchorKey]),
		Template:        types.UID(w.Annotations[templateKey]),
		Withdrawn:       IsWithdrawn(w),
		Leaving:         w.Annotations[leavingKey],
		Retirement:      fromJSON[*model.Retirement](w.Annotations[retirementKey]),
		Finished:        w.Annotations[finishedKey] != "",
		InitialReplicas: fromJSON[int32](w.Annotations[initialKey]),
		RaisedReplicas:  fromJSON[int32](w.Annotations[raisedKey]),
		Rendering:       fromJSON[model.Rendering](w.Annotations[renderingKey]),
		Needs:           NeedsOf(w),
		RequiredBy:      fromJSON[model.Ref](w.Annotations[requiredByKey]),
	}
	if r.Withdrawn {
		r.Cascade = metav1.DeletionPropagation(w.Annotations[cascadeKey])
	}
	if text, required := w.Annotations[requiredUnderKey]; required {
		r.RequiredUnder = append([]model.Ref{}, fromJSON[[]model.Ref](text)...)
	}
	return r
}

// RemovalWaits starts the message of a Work whose removal has yet to reach the member.
// It cannot be reworded, as it is all that format 1 stored of a withdrawal.
const RemovalWaits = "the removal waits: "

// IsWithdrawn is [Work.Withdrawn], without decoding the rest.
func IsWithdrawn(w *workapi.Work) bool {
	// The key holds the Work's own UID, so that it does not come back with a backup.
	if uid, said := w.Annotations[withdrawnKey]; said && uid == string(w.UID) {
		return true
	}
	return w.DeletionTimestamp != nil && w.Annotations[anchorKey] == "" && withdrawnByFormat1(w)
}

// withdrawnByFormat1 reads a Work from before there were keys, in which a removal shows only in the condition.
func withdrawnByFormat1(w *workapi.Work) bool {
	applied := meta.FindStatusCondition(w.Status.Conditions, workapi.Applied)
	return applied != nil && strings.HasPrefix(applied.Message, RemovalWaits)
}

// NeedsOf is [Work.Needs], without decoding the rest.
func NeedsOf(w *workapi.Work) model.Needs {
	text := w.Annotations[needsKey]
	if text == "" {
		return model.Needs{}
	}
	return model.DecodeOnce(w, text, len(text), func() model.Needs {
		needs := fromJSON[model.Needs](text)
		needs.Objects = slices.Clip(model.SortNeeds(needs.Objects))
		return needs
	})
}

// On returns a copy of a Work that has this record.
func (r Work) On(w *workapi.Work) *workapi.Work {
	w = new(*w)
	w.Labels = maps.Clone(w.Labels)
	w.Annotations = maps.Clone(w.Annotations)
	annotations := keys{&w.Annotations}
	annotations.setText(anchorKey, string(r.Anchor))
	annotations.setText(templateKey, string(r.Template))
	annotations.setText(cascadeKey, string(r.Cascade))
	annotations.setText(leavingKey, r.Leaving)
	annotations.setJSON(retirementKey, r.Retirement)
	annotations.setJSON(initialKey, r.InitialReplicas)
	annotations.setJSON(raisedKey, r.RaisedReplicas)
	annotations.setJSON(renderingKey, r.Rendering)
	for _, key := range []string{withdrawnKey, finishedKey, needsKey, requiredUnderKey, requiredByKey} {
		delete(w.Annotations, key)
	}
	delete(w.Labels, needsLabel)
	delete(w.Labels, retiredLabel)
	if r.Retirement != nil {
		keys{&w.Labels}.setText(retiredLabel, tree.Hash(r.Retirement.Application))
	}
	if r.Withdrawn {
		model.SetKey(&w.Annotations, withdrawnKey, string(w.UID))
	}
	if r.Finished {
		annotations.setText(finishedKey, "true")
	}
	if len(r.Needs.Objects) > 0 {
		annotations.setJSON(needsKey, r.Needs)
		template, _ := model.WorkSubject(w)
		keys{&w.Labels}.setText(needsLabel, template.Namespace)
	}
	if r.RequiredUnder != nil {
		annotations.setText(requiredUnderKey, string(tree.Encode(r.RequiredUnder)))
		annotations.setJSON(requiredByKey, r.RequiredBy)
	}
	return w
}

// OnlyRequired reports whether the Work exists only because others need it.
func (r Work) OnlyRequired() bool { return r.RequiredUnder != nil }

// WithNeedsIn returns the labels of the Works whose copies need something in a namespace.
func WithNeedsIn(namespace string) map[string]string { return map[string]string{needsLabel: namespace} }

// RetiredFrom returns a label selector for the retired Works of some applications.
func RetiredFrom(apps []model.Application) string {
	hashes := slicesx.Map(apps, func(app model.Application) string { return tree.Hash(app) })
	return retiredLabel + " in (" + strings.Join(hashes, ",") + ")"
}

// TemplateUID returns the UID of the template that a Work is for, if it names one.
func TemplateUID(w *workapi.Work) types.UID {
	return cmp.Or(types.UID(w.Annotations[templateKey]), model.ManifestUID(w))
}

// WithAnchor ties a new Work to the binding that the same plan has created, and whose UID it could not know.
// Whoever carries a plan out calls it for each write. Without it, the next plan would have to write the Work again.
func WithAnchor(write model.Write, newBinding types.UID) model.Write {
	w, isWork := write.After.(*workapi.Work)
	if isWork && write.Verb == model.Create && newBinding != "" {
		w = new(*w)
		w.Annotations = maps.Clone(w.Annotations)
		model.SetKey(&w.Annotations, anchorKey, string(newBinding))
		write.After = w
	}
	return write
}
