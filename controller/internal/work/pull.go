package work

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"tenure.dev/tenure/controller/internal/members"
	"tenure.dev/tenure/engine/apply"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
)

// errElsewhere means that the Work is for the loop on the other side: the agent's, or the hub's.
var errElsewhere = errors.New("this Work is handled by the other side (hub or agent)")

// errEnds means that the hub is to release a Work without a word to its member.
var errEnds = errors.New("nothing is left to do in the member")

// connect returns the way to the member, a [*members.Fault], errEnds, or an error for which the Work is left alone.
//
// A member in pull mode has a loop in its agent, and one on the hub that never reaches it. That one stands in while
// the agent is down, as for any member that is. And it makes all writes to a Work but those to its status.
func (l *loop) connect(ctx context.Context, w *workapi.Work, cluster *model.Cluster) (*members.Connection, error) {
	connection, err := l.Members.Get(l.cluster)
	state, pull := apply.WorkState{Work: w, Cluster: cluster}, cluster.Object().Spec.SyncMode == clusterapi.Pull
	switch {
	case l.InMember && (!pull || state.Removed()), l.isStandIn() && !pull:
		return nil, errElsewhere
	case l.InMember || !pull && connection != members.ByAgent:
		return connection, err
	case state.Removed():
		return nil, errEnds
	case !pull:
		return nil, errElsewhere
	}
	_, bound := model.WorkSubject(w)
	switch terminating := w.DeletionTimestamp != nil; {
	case !terminating && (cluster.Object().DeletionTimestamp != nil || !slices.Contains(w.Finalizers, karmada.WorkFinalizer)), terminating && bound && !state.MeansCopy():
		return nil, cmp.Or[error](err, members.Faultf(members.ReasonNotReachable, "only its agent reaches the member")) // The plan has no need to.
	case terminating && (!bound || time.Since(w.DeletionTimestamp.Time) > l.timing.Poll):
		// The agent's access goes with the namespace, which would then wait for this Work for ever. An agent that is down could not even start.
		if swept, err := l.sweeping(ctx, w); swept || err != nil {
			return nil, cmp.Or(err, errEnds)
		}
	}
	return nil, cmp.Or(err, errElsewhere)
}

func (l *loop) toHub(ctx context.Context) (context.Context, context.CancelFunc) {
	if !l.InMember {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, l.timing.AgentRequest)
}

// holding says, in an agent, that it has seen a Work's copy.
type holding struct {
	work      types.UID
	withdrawn bool
}

// mayRepairAlone reports whether an agent that cannot ask the hub may send a copy again that has gone, or has lost its marks.
// Nobody else withdraws its copies, so the Work stands if it has had this very copy in hand and has not withdrawn it.
func (p *pass) mayRepairAlone(failure error) bool {
	_, answered := errors.AsType[*apierrors.StatusError](failure)
	away := failure != nil && (!answered || isTransient(failure) && !apierrors.IsUnauthorized(failure))
	return p.InMember && away && p.held.Get(p.state.Work.Name) == holding{work: p.state.Work.UID}
}
