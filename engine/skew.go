package engine

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine/claim"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/kinds"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/engine/render"
	"tenure.dev/tenure/engine/schedule"
	"tenure.dev/tenure/engine/tree"
)

// Conversion is a template as the hub serves it at another version, or why it does not.
type Conversion struct {
	Template *unstructured.Unstructured
	Failure  error
}

// skewOf returns what a Work, which may be nil, has learnt of its member's API so far.
func (s State) skewOf(w *workapi.Work, cluster *model.Cluster) (skew model.Skew) {
	if w == nil || cluster == nil {
		return skew
	}
	// A member that is down may report no version, and that is no upgrade.
	skew = record.OfWork(w).Rendering.Skew
	now := cmp.Or(cluster.Object().Status.KubernetesVersion, skew.KubernetesVersion)
	if skew.KubernetesVersion != now {
		skew = model.Skew{KubernetesVersion: now}
	}
	if lacks := record.Lacks(w); lacks != nil {
		skew.Lacks = render.Lacking(skew.Lacks, lacks)
	}
	served := record.ServedInstead(w)
	if i := slices.IndexFunc(s.Versions, func(version string) bool { return slices.Contains(served, version) }); i >= 0 {
		skew.Version = s.Versions[i]
		skew.Lacks = nil
	}
	if skew.Version == s.Template.GroupVersionKind().Version || !slices.Contains(s.Versions, skew.Version) {
		skew.Version = ""
	}
	return skew
}

// readForSkew reads what only a member with another API needs, so that a fleet of one version pays nothing for it.
func (r Reader) readForSkew(s *State) (err error) {
	lacks := false
	for _, w := range s.Works {
		skew := s.skewOf(w, model.FindCluster(s.Clusters, model.ClusterOf(w)))
		lacks = lacks || skew.Lacks != nil
		if _, done := s.Conversions[skew.Version]; done || skew.Version == "" || r.Convert == nil {
			continue
		}
		converted, err := r.Convert(*s, skew.Version)
		if err != nil {
			return err
		}
		if s.Conversions == nil {
			s.Conversions = map[string]Conversion{}
		}
		s.Conversions[skew.Version] = converted
	}
	if lacks && r.Definition != nil && !kinds.Builtin(s.Ref.GroupKind()) {
		s.Definition, err = r.Definition(*s)
	}
	return err
}

// awaitsConversion reports whether the hub has failed to convert the template for some member.
func (s State) awaitsConversion() bool {
	for _, c := range s.Conversions {
		if c.Failure != nil {
			return true
		}
	}
	return false
}

// convert puts the template at another version into a request. It reports whether it could, and why not if that is a fault.
func (d delivery) convert(request *render.Request, version string) (bool, *model.Problem) {
	c := d.Conversions[version]
	if c.Failure != nil {
		return false, &model.Problem{Reason: model.ReasonNotServed, Message: fmt.Sprintf(
			"the member needs the version %s, and the hub cannot convert to it: %v", version, model.Redact(d.Ref, c.Failure))}
	} else if c.Template == nil {
		return false, nil
	}
	request.Template = claim.Mark(d.ev, c.Template.Object, d.claimant).Object
	request.View = tree.View(request.Template)
	if request.ReplicasAt != nil {
		load := schedule.WorkloadOf(d.ev.With(claim.View(request.Template)))
		if total, _ := request.ReplicasAt.Get(d.Template.Object); load.At == nil && total != int64(request.Replicas) {
			return false, &model.Problem{Reason: model.ReasonNotServed, Message: fmt.Sprintf(
				"the member needs the version %s, in which no replicas rule finds the replica count", version)}
		}
		request.ReplicasAt = load.At
	}
	return true, nil
}
