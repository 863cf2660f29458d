package claim

import (
	"cmp"
	"maps"
	"slices"
	"time"

	json "github.com/go-json-experiment/json/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/owners"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/engine/tree"
	"tenure.dev/tenure/rules/fieldpath"
)

// lastEdit is the stored answer to "did the user change the template after the
// policy's spec last changed?". It is kept on the binding, and so advances only
// in the write that acts on it.
type lastEdit struct {
	// Content is a hash of the user's content, sealed if it is a Secret's, first seen at the template's ResourceVersion.
	Content         string `json:"content"`
	ResourceVersion string `json:"resourceVersion"`
	// Written is when a user had last written then. It is zero in older records.
	Written time.Time `json:"written,omitzero"`
	// Policy is the fingerprint of the policy that Edited is about.
	Policy string `json:"policy"`
	Edited bool   `json:"edited"`
	// Except are the managers that Content takes otherwise than [ignoredAtFirst] does.
	Except []string `json:"except,omitempty"`
	// Altered tells how the built-in edit rules were changed.
	Altered string `json:"altered,omitempty"`
}

// covers reports whether the content is as it was. It is hashed as it was then too, so that a change of the edit rules is no edit.
func (e lastEdit) covers(template map[string]any, editors Editors) bool {
	then := func(entry owners.Entry) bool {
		if ignoredAtFirst(entry) && e.Altered == editors.altered {
			return editors.ignores(entry) // It may be new, and so in no list.
		}
		return ignoredAtFirst(entry) != slices.Contains(e.Except, nameOf(entry))
	}
	matches := func(ignored func(owners.Entry) bool) bool {
		return editors.matches(e.Content, contentHash(template, editors.entries, ignored), ignored)
	}
	return matches(editors.ignores) || !slices.Equal(e.Except, editors.exceptions()) && matches(then)
}

func (e lastEdit) String() string {
	text, _ := json.Marshal(e)
	return string(text)
}

// lastEditOf brings the stored answer up to date.
func lastEditOf(template *unstructured.Unstructured, editors Editors, marked Marks, binding *bindingapi.ResourceBinding, policy *Policy, restored bool) lastEdit {
	text := cmp.Or(record.OfBinding(binding).LastEdit, tree.Text(template.Object, record.LastEditAt))
	var stored lastEdit
	known := json.Unmarshal([]byte(text), &stored) == nil

	content := editors.Seal(contentHash(marked.Object, editors.entries, editors.ignores), stored.Content)
	now := lastEdit{
		Content: content, Except: editors.exceptions(), Altered: editors.altered,
		ResourceVersion: template.GetResourceVersion(), Policy: policy.fingerprint(),
	}
	// What this plan cleans up is no edit either.
	changed := stored.Content != now.Content && !stored.covers(marked.Object, editors) && (marked.Cleaned == nil || !stored.covers(template.Object, editors))
	created := template.GetCreationTimestamp().Time
	byUser, byHub := lastWrites(created, editors.entries, editors.ignores)
	now.Written = byUser.UTC()
	if !changed {
		now.ResourceVersion = stored.ResourceVersion
		now.Written = stored.Written
	}
	// A template that waits has no record but its own marks, and those then have the policy's earlier id.
	restored = restored || known && binding == nil && markedPolicyIsEarlier(template, policy)
	written := cmp.Or(now.Written, byUser)
	// Removing a field leaves no timestamp.
	undated := known && changed && !byUser.After(cmp.Or(stored.Written, byUser))
	switch {
	case restored: // The order in which the two came back says nothing.
		now.Edited = byUser.After(created) && !byUser.Before(policy.specChanged)
	case stored.Policy == now.Policy:
		now.Edited = changed || stored.Edited
	case written.After(policy.specChanged):
		now.Edited = true
	case written.Equal(policy.specChanged):
		now.Edited = seemsEarlier(policy.resourceVersion, now.ResourceVersion)
	case undated && byHub.Before(policy.specChanged): // Nobody else can have raised the version.
		now.Edited = seemsEarlier(stored.ResourceVersion, policy.resourceVersion) && seemsEarlier(policy.resourceVersion, now.ResourceVersion)
	}
	return now
}

// seemsEarlier orders the resourceVersions of two kinds. They share a counter only if one etcd stores both,
// so it must never overrule a timestamp: it is for where those, which count whole seconds, tell nothing.
func seemsEarlier(a, b string) bool {
	order, _ := resourceversion.CompareResourceVersion(a, b)
	return order < 0
}

func markedPolicyIsEarlier(template *unstructured.Unstructured, policy *Policy) bool {
	return slices.Contains(model.NamedPolicies(template), policy.ref) &&
		template.GetLabels()[karmada.ClaimMarksFor(policy.ref.Namespace).IDLabel] != policy.id
}

// EditedSinceCreation reports whether a user has written to a template in a later second than the one in which it was created.
// It takes the template from [Editors.OnlyEdits].
func EditedSinceCreation(template *unstructured.Unstructured) bool {
	created := template.GetCreationTimestamp().Time
	byUser, _ := lastWrites(created, owners.Of(template.Object), func(owners.Entry) bool { return false })
	return byUser.After(created)
}

func lastWrites(created time.Time, entries []owners.Entry, ignored func(owners.Entry) bool) (byUser, byHub time.Time) {
	byUser = created
	for _, entry := range entries {
		last := &byUser
		if ignored(entry) {
			last = &byHub
		}
		if entry.Time().After(*last) {
			*last = entry.Time()
		}
	}
	return byUser, byHub
}

var notContent = append(slices.Clone(record.TemplateMarks),
	tree.Annotation(corev1.LastAppliedConfigAnnotation), fieldpath.At("status"), fieldpath.At("apiVersion"))

// contentHash covers what users wrote.
func contentHash(template map[string]any, entries []owners.Entry, ignored func(owners.Entry) bool) string {
	content := fieldpath.Remove(template, notContent...)
	byHub := owners.UnionOf(entries, func(e owners.Entry) bool { return ignored(e) && e.Manager() != model.FieldManager })
	if !byHub.Empty() {
		byUser := owners.UnionOf(entries, func(e owners.Entry) bool { return !ignored(e) })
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

// EditedSince reports whether a user has changed a template since the last edit that was stored.
func EditedSince(last string, template *unstructured.Unstructured, editors Editors) bool {
	var stored lastEdit
	return json.Unmarshal([]byte(last), &stored) != nil || !stored.covers(template.Object, editors)
}

// HasSeen reports whether a binding was last written under a policy's present spec. The policy is nil if it is gone.
func HasSeen(b *bindingapi.ResourceBinding, policy *Policy) bool {
	var stored lastEdit
	known := json.Unmarshal([]byte(record.OfBinding(b).LastEdit), &stored) == nil
	return known && policy != nil && stored.Policy == policy.fingerprint()
}

// Sealed returns a last edit without the plain hash of a Secret that an earlier release has left in it. It is for one that no holder keeps up to date.
func Sealed(last string, template *unstructured.Unstructured, editors Editors) string {
	var stored lastEdit
	if !editors.secret || json.Unmarshal([]byte(last), &stored) != nil {
		return last
	}
	if _, wasSealed := unseal(stored.Content); wasSealed {
		return last
	}
	if stored.covers(template.Object, editors) {
		stored.Content = editors.Seal(contentHash(template.Object, editors.entries, editors.ignores), "")
		stored.Except = editors.exceptions()
		stored.Altered = editors.altered
	} else {
		stored.Content = "" // It matches nothing, so the edit still shows.
	}
	return stored.String()
}
