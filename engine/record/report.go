package record

import (
	"slices"

	json "github.com/go-json-experiment/json/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
)

// A Work has two manifest statuses. The first is the copy's, as in Karmada. The second is Tenure's report, which has
// no place of its own in Karmada's schema. Format 1 had only the first, with the receipt and the fight in it.
var reportID = workapi.Identifier{Ordinal: 1, Group: "tenure.dev", Version: "v1alpha1", Kind: "Receipt", Resource: "receipts"}

// Report is what a member's loop keeps about a copy, in its Work's status.
type Report struct {
	Receipt
	LastWrite
	Fight *model.Fight `json:"fight,omitempty"`
	// Serves are the kind's versions in a member that lacks the manifest's.
	Serves []string `json:"serves,omitempty"`

	// Data are the first of the claims and volumes that the copy is, owns or mounts.
	Data        []model.Data `json:"data,omitempty"`
	DataUnknown bool         `json:"dataUnknown,omitempty"`

	// Generation and Replicas are the copy's.
	Generation int64  `json:"generation,omitempty"`
	Replicas   *int32 `json:"replicas,omitempty"`
	// Raised is the [Work.RaisedReplicas] that has been acted on. The member may have lowered the count since.
	Raised int32 `json:"raised,omitempty"`
	// Stale is set if the rules say that its status is about an earlier spec.
	Stale bool `json:"stale,omitempty"`
	// Rules decided its health, or else one failed. That has been so since Since.
	Rules   []string         `json:"healthRules,omitempty"`
	Reason  string           `json:"healthReason,omitempty"`
	Message string           `json:"healthMessage,omitempty"`
	Failure *model.RuleError `json:"healthFailure,omitempty"`
	Since   metav1.Time      `json:"since,omitzero"`
	// Pod is why a pod of an unhealthy copy does not run.
	Pod *model.PodTrouble `json:"pod,omitempty"`
}

// staleInFormat2 is the healthy rule by whose name alone an agent of format 2 or older reports a stale status.
const staleInFormat2 = "generation-not-observed"

// ReportOf returns the report in a Work's status. It is empty if there is none.
func ReportOf(w *workapi.Work) (r Report) {
	statuses := w.Status.ManifestStatuses
	if at := len(statuses) - 1; at >= 0 && statuses[at].Status != nil {
		_ = json.Unmarshal(statuses[at].Status.Raw, &r) // Anything else there is somebody else's.
	}
	return r
}

// After returns a Work's manifest statuses: that of the copy, and then the report.
func (r Report) After(ofCopy workapi.ManifestStatus) []workapi.ManifestStatus {
	raw, _ := json.Marshal(r)
	return []workapi.ManifestStatus{ofCopy, {Identifier: reportID, Status: &runtime.RawExtension{Raw: raw}}}
}

// StatusOfCopy returns the status of the copy itself, and false if the Work has none in today's format.
func StatusOfCopy(w *workapi.Work) (workapi.ManifestStatus, bool) {
	statuses := w.Status.ManifestStatuses
	if len(statuses) != 2 || statuses[1].Identifier != reportID {
		return workapi.ManifestStatus{}, false
	}
	return statuses[0], true
}

// Reported returns what a Work says of its copy, whatever manifest that was made from, and the healthy rule that failed on it.
func Reported(w *workapi.Work) (model.CopyStatus, *model.RuleError) {
	ofCopy, reported := StatusOfCopy(w)
	if !reported {
		return model.CopyStatus{Cluster: model.ClusterOf(w), Health: workapi.Unknown}, nil
	}
	r := ReportOf(w)
	c := model.CopyStatus{
		Cluster:     model.ClusterOf(w),
		Health:      ofCopy.Health,
		Rules:       r.Rules,
		Reason:      r.Reason,
		Message:     r.Message,
		Pod:         r.Pod,
		Since:       r.Since.UTC(),
		Replicas:    r.Replicas,
		Generation:  r.Generation,
		Stale:       r.Stale || slices.Contains(r.Rules, staleInFormat2),
		Data:        r.Data,
		DataUnknown: r.DataUnknown,
	}
	if ofCopy.Status != nil {
		_ = utiljson.Unmarshal(ofCopy.Status.Raw, &c.Status)
	}
	return c, r.Failure
}

// Lacks returns the fields of a Work's present manifest that its member has refused as unknown, or has not kept.
// Each is as [fieldpath.Location.String] writes it, with list items by position.
func Lacks(w *workapi.Work) []string {
	if model.Answer(w) == nil {
		return nil
	}
	return ReportOf(w).Lacks
}

// ServedInstead returns the versions at which a member has the kind, if it has answered that it lacks that of the Work's present manifest.
func ServedInstead(w *workapi.Work) []string {
	if answer := model.Answer(w); answer == nil || answer.Reason != model.ReasonNotServed {
		return nil
	}
	return ReportOf(w).Serves
}

// HasHadCopy reports whether a Work's status was ever about a copy, and not only about why there is none.
func HasHadCopy(w *workapi.Work) bool {
	return len(w.Status.ManifestStatuses) == 1 || ReportOf(w).Generation > 0
}

// AsHealthy returns a Work that reports its copy as healthy, for a preview of what follows from that.
func AsHealthy(w *workapi.Work) *workapi.Work {
	w = w.DeepCopy()
	if ofCopy, reported := StatusOfCopy(w); reported {
		ofCopy.Health = workapi.Healthy
		r := ReportOf(w)
		r.Rules = nil // None has said so, and the copy's status says nothing of what serves.
		r.Reason = ""
		r.Message = ""
		r.Pod = nil
		w.Status.ManifestStatuses = r.After(ofCopy)
	}
	return w
}
