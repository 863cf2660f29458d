package apply

import (
	"strings"

	"tenure.dev/tenure/engine/internal/model"
	"tenure.dev/tenure/engine/internal/owners"
	"tenure.dev/tenure/engine/internal/tree"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/workapi"
)

// ownedBy returns a manifest with the marks that make a copy the Work's own. A Work written by hand may lack them.
func ownedBy(w *workapi.Work, manifest map[string]any) map[string]any {
	if namesWork(manifest, w) && tree.Text(manifest, tree.Label(karmada.ManagedLabel)) == "true" {
		return manifest
	}
	return model.WithOwnership(manifest, w)
}

func namesWork(object map[string]any, w *workapi.Work) bool {
	return tree.Text(object, tree.Annotation(karmada.WorkNameAnnotation)) == w.Name &&
		tree.Text(object, tree.Annotation(karmada.WorkNamespaceAnnotation)) == w.Namespace
}

// owns reports whether the copy's marks say that it is this Work's. A new Work resumes the copy of an earlier
// one, whichever template that was for. One that has had a copy, and has lost it to another hub, stands down.
func (p *step) owns() bool {
	theirs, ours := tree.Text(p.state.Copy.Object, templateUID), tree.Text(p.manifest, templateUID)
	return namesWork(p.state.Copy.Object, p.state.Work) && (theirs == ours || theirs == "" || ours == "" || p.receipt.UID == "") && !p.isTemplate()
}

var templateUID = tree.Annotation(karmada.TemplateUIDAnnotation)

// isTemplate reports whether the member is the hub. The probes find that out, unless they may not read its identity.
func (p *step) isTemplate() bool {
	uid := string(p.state.Copy.GetUID())
	return uid != "" && (uid == tree.Text(p.manifest, templateUID) || uid == p.state.Work.Annotations[model.TemplateAnnotation])
}

// isOfTemplate reports whether the copy was made of this very template by a Work of another name. Karmada names Works otherwise than Tenure.
func (p *step) isOfTemplate() bool {
	observed, w := p.state.Copy.Object, p.state.Work
	_, bound := model.WorkSubject(w)
	uid := tree.Text(observed, templateUID)
	return bound && uid != "" && uid == tree.Text(p.manifest, templateUID) && tree.Text(observed, tree.Annotation(karmada.WorkNamespaceAnnotation)) == w.Namespace
}

func (p *step) mayWrite() bool {
	observed := p.state.Copy
	unmarked := tree.Text(observed.Object, tree.Annotation(karmada.WorkNameAnnotation)) == ""
	overwrites := strings.EqualFold(tree.Text(p.manifest, tree.Annotation(karmada.ConflictResolutionAnnotation)), model.Overwrite)
	return p.owns() || !p.isTemplate() && (overwrites || p.isOfTemplate() || unmarked && (p.receipt.isFor(observed) || isPlaceholder(observed) || p.wasUnjoined()))
}

// unjoinedAnnotation names, on a copy that was let go with its Cluster, that cluster. If it joins again, the copy is resumed.
const unjoinedAnnotation = "tenure.dev/unjoined"

// unjoinedManager keeps, on such a copy, which fields were sent. Those that the hub drops meanwhile can then go.
const unjoinedManager = "tenure-unjoined"

// releasedManager does the same on any other copy that is let go, for whoever takes it over.
const releasedManager = "tenure-released"

// letGo returns the copy without what makes it Tenure's. If it goes only with its Cluster, that is noted
// first, in a request of its own: whoever adds a field owns it, and in the end Tenure is to own none.
func (p *step) letGo() map[string]any {
	s := p.state
	unjoining := !model.Withdrawn(s.Work) && model.Unjoining(s.Cluster)
	if unjoining && !p.wasUnjoined() {
		return tree.With(s.Copy.Object, tree.Annotation(unjoinedAnnotation), s.Cluster.Name())
	}
	var sent owners.Fields
	var entries []owners.Entry
	for _, entry := range owners.Of(s.Copy.Object) {
		if entry.Manager() == model.FieldManager {
			sent = sent.Union(entry.Fields())
		} else {
			entries = append(entries, entry)
		}
	}
	manager := releasedManager
	if unjoining {
		manager = unjoinedManager
	}
	if len(sent) > 0 {
		entries = append(entries, owners.NewUpdated(manager, s.Copy.GetAPIVersion(), sent))
	}
	return owners.With(model.WithoutOwnership(s.Copy.Object), entries)
}

func (p *step) wasUnjoined() bool {
	return tree.Text(p.state.Copy.Object, tree.Annotation(unjoinedAnnotation)) == p.state.Cluster.Name()
}
