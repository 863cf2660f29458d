package audit

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/karmada/workapi"
)

var unpruned = advice{
	risk:   "The hub's value goes to the member. If a controller there writes the field too, the two overwrite each other without end.",
	remedy: "Run tenure companion, which prunes Works by the same rules, or take the field out of the template.",
}

func (a *auditor) checkManifests(w *workapi.Work) {
	name, ok := karmada.ClusterOf(w.Namespace)
	if _, ofBinding := engine.WorkSubject(w); !ok || !ofBinding || w.DeletionTimestamp != nil { // The companion prunes no others.
		return
	}
	if a.clusters[name] == nil {
		a.clusters[name] = engine.NewCluster(&clusterapi.Cluster{ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	for _, raw := range w.Spec.Workload.Manifests {
		manifest := &unstructured.Unstructured{}
		if manifest.UnmarshalJSON(raw.Raw) != nil {
			continue // It is no object, so no rule is about it.
		}
		_, edits, err := a.engine.PruneManifest(manifest, a.clusters[name])
		if a.failed(w, err) || len(edits) == 0 {
			continue
		}
		fields := make([]string, len(edits))
		for i, edit := range edits {
			fields[i] = fmt.Sprintf("%s (rule %s)", edit.Path, edit.Rule)
		}
		a.report(UnprunedField, w, unpruned, "its %s carries %s", engine.RefOf(manifest), strings.Join(fields, ", "))
	}
}
