package claim

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"tenure.dev/tenure/engine/internal/model"
	"tenure.dev/tenure/engine/internal/owners"
	"tenure.dev/tenure/engine/internal/tree"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/rules/fieldpath"
)

// lastEdit is the stored answer to "did the user change the template after the
// policy's spec last changed?". It is kept on the binding, and so advances only
// in the write that acts on it.
type lastEdit struct {
	// Content is a hash of the user's content, first seen at the template's ResourceVersion.
	Content         string `json:"content"`
	ResourceVersion string `json:"resourceVersion"`
	// Policy is the fingerprint of the policy that Edited is about.
	Policy string `json:"policy"`
	Edited bool   `json:"edited"`
}

func (e lastEdit) String() string {
	text, _ := json.Marshal(e)
	return string(text)
}

// lastEditOf brings the stored answer up to date.
func lastEditOf(template *unstructured.Unstructured, marked Marks, binding *bindingapi.ResourceBinding, policy *Policy, restored bool) lastEdit {
	text := tree.Text(template.Object, tree.Annotation(model.LastEditAnnotation))
	if binding != nil {
		text = cmp.Or(binding.Annotations[model.LastEditAnnotation], text)
	}
	var stored lastEdit
	known := json.Unmarshal([]byte(text), &stored) == nil

	entries := owners.Of(template.Object)
	now := lastEdit{Content: contentHash(marked.Object, entries), ResourceVersion: template.GetResourceVersion(), Policy: policy.fingerprint()}
	// What this plan cleans up is no edit either.
	changed := stored.Content != now.Content && (marked.Cleaned == nil || stored.Content != contentHash(template.Object, entries))
	if !changed {
		now.ResourceVersion = stored.ResourceVersion
	}
	// A template that waits has no record but its own marks, and those then have the policy's earlier id.
	restored = restored || known && binding == nil && markedPolicyIsEarlier(template, policy)
	if stored.Policy == now.Policy && !restored {
		now.Edited = changed || stored.Edited
		return now
	}

	byUser, byHub := lastWrites(template.GetCreationTimestamp().Time, entries)
	order, _ := resourceversion.CompareResourceVersion(now.ResourceVersion, policy.resourceVersion)
	switch laterVersion := order > 0; {
	case restored: // The order in which the two came back says nothing.
		now.Edited = EditedSinceCreation(template) && !byUser.Before(policy.specChanged)
	case !known:
		now.Edited = byUser.After(policy.specChanged) || byUser.Equal(policy.specChanged) && laterVersion
	case changed && byHub.Before(policy.specChanged):
		// Removing a field leaves no timestamp, but nobody else can have raised the version.
		now.Edited = laterVersion
	default:
		now.Edited = laterVersion && !byUser.Before(policy.specChanged)
	}
	return now
}

func markedPolicyIsEarlier(template *unstructured.Unstructured, policy *Policy) bool {
	return slices.Contains(model.NamedPolicies(template), policy.ref) &&
		template.GetLabels()[karmada.ClaimMarksFor(policy.ref.Namespace).IDLabel] != policy.id
}

// EditedSinceCreation reports whether a user has written to a template in a later second than the one in which it was created.
func EditedSinceCreation(template *unstructured.Unstructured) bool {
	created := template.GetCreationTimestamp().Time
	byUser, _ := lastWrites(created, owners.Of(template.Object))
	return byUser.After(created)
}

var hubManagers = []string{model.FieldManager, "kube-apiserver", "kube-controller-manager", "kube-scheduler", "clusterrole-aggregation-controller"}

func writtenByHub(entry owners.Entry) bool {
	return entry.Subresource() == "status" || slices.Contains(hubManagers, entry.Manager())
}

func lastWrites(created time.Time, entries []owners.Entry) (byUser, byHub time.Time) {
	byUser = created
	for _, entry := range entries {
		last := &byUser
		if writtenByHub(entry) {
			last = &byHub
		}
		if entry.Time().After(*last) {
			*last = entry.Time()
		}
	}
	return byUser, byHub
}

var notContent = append(slices.Clone(model.TemplateMarks),
	tree.Annotation(corev1.LastAppliedConfigAnnotation), fieldpath.At("status"), fieldpath.At("apiVersion"))

// contentHash covers what users wrote.
func contentHash(template map[string]any, entries []owners.Entry) string {
	content := fieldpath.Remove(template, notContent...)
	var byUser, byHub owners.Fields
	for _, entry := range entries {
		if writtenByHub(entry) && entry.Manager() != model.FieldManager {
			byHub = byHub.Union(entry.Fields())
		}
	}
	if byHub != nil {
		for _, entry := range entries {
			if !writtenByHub(entry) {
				byUser = byUser.Union(entry.Fields())
			}
		}
		stripped, _ := byHub.Strip(content, byUser)
		content = stripped.(map[string]any)
	}
	content = tree.WithoutEmptyKeys(content)
	metadata := content["metadata"].(map[string]any)
	// The UID keeps equal Secrets from having equal hashes.
	content["metadata"] = []any{metadata["uid"], metadata["labels"], metadata["annotations"]}
	maps.DeleteFunc(content, func(_ string, value any) bool { return value == nil })
	return tree.Hash(content)
}

// EditedSince reports whether a user has changed a template since its binding last had a holder's plan.
func EditedSince(b *bindingapi.ResourceBinding, template *unstructured.Unstructured) bool {
	var stored lastEdit
	return json.Unmarshal([]byte(b.Annotations[model.LastEditAnnotation]), &stored) != nil ||
		stored.Content != contentHash(template.Object, owners.Of(template.Object))
}
