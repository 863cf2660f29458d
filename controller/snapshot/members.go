package snapshot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/controller/internal/members"
	"tenure.dev/tenure/controller/timing"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/served"
)

// readCopies reads what a question needs of one member.
type readCopies func(ctx context.Context, name string, member *kube.API) ([]*unstructured.Unstructured, error)

// withMembers ends a reading with the members that matter, all at once. One that cannot be read leaves a gap.
func (r *reading) withMembers(ctx context.Context, matters func(cluster string) bool, read readCopies) (*Snapshot, error) {
	s, err := r.snapshot()
	if err != nil {
		return nil, err
	}
	var clusters []*unstructured.Unstructured
	for _, object := range r.objects {
		if object.GroupVersionKind() == clusterKind && matters(object.GetName()) {
			clusters = append(clusters, object)
		}
	}
	copies, errs := make([][]*unstructured.Unstructured, len(clusters)), make([]error, len(clusters))
	var all sync.WaitGroup
	for i, cluster := range clusters {
		all.Go(func() { copies[i], errs[i] = r.member(ctx, cluster, read) })
	}
	all.Wait()
	for i, cluster := range clusters {
		if errs[i] != nil {
			s.Gaps = append(s.Gaps, fmt.Sprintf("%s cannot be read, and is assumed to have what its Works say: %v", cluster.GetName(), errs[i]))
			continue
		}
		s.Objects[cluster.GetName()] = copies[i]
	}
	return s, ctx.Err()
}

func (h *Hub) member(ctx context.Context, object *unstructured.Unstructured, read readCopies) ([]*unstructured.Unstructured, error) {
	typed, err := karmada.Decode(object)
	if err != nil {
		return nil, err
	}
	cluster := typed.(*clusterapi.Cluster)
	if meta.IsStatusConditionFalse(cluster.Status.Conditions, clusterapi.Ready) {
		return nil, errors.New("the cluster is not ready")
	}
	ctx, disconnect := context.WithCancel(ctx)
	defer disconnect()
	connection, err := members.Connect(ctx, h.Live, cluster, members.Options{Timing: timing.Default()}, nil)
	if err != nil {
		return nil, err
	}
	connection.Config.Timeout = timing.MemberPage
	api, err := kube.New(connection.Config, connection.HTTP, timing.Default())
	if err != nil {
		return nil, err
	}
	return read(ctx, cluster.Name, api)
}

// inMember returns a kind of the hub's at a version that a member serves, if it serves any of them.
func inMember(member *kube.API, k served.Kind) served.Kind {
	if len(k.Versions) > 1 {
		own, _ := member.Kind(k.GroupKind) // The read that follows fails too.
		if i := slices.IndexFunc(k.Versions, func(version string) bool { return slices.Contains(own.Versions, version) }); i > 0 {
			k.Versions = k.Versions[i:]
		}
	}
	return k
}
