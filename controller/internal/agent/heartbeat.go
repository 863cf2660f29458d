// Package agent is what passes between the hub and the agent in a member, besides the Works: the agent's
// heartbeat, and its access to the hub.
//
// An agent cannot write its Cluster, or it could give itself the labels that attract another member's objects.
// It reports in a Lease, and the controller verifies that and writes the Cluster, as it does after a probe.
package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/internal/members"
	"tenure.dev/tenure/controller/timing"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/rules"
)

const reportAnnotation = "tenure.dev/report"

// Name is that of a cluster's agent: of its accounts and roles, its Deployment and its heartbeat.
func Name(cluster string) string { return "tenure-agent-" + cluster }

// Report is what an agent knows of its member.
type Report struct {
	// ID is empty if the member has never answered.
	ID       string                      `json:"id,omitempty"`
	Version  string                      `json:"version,omitempty"`
	Capacity *clusterapi.ResourceSummary `json:"capacity,omitempty"`
	// Loading is set while the capacity is not known, and Overdue once that is not worth waiting for.
	Loading bool `json:"loading,omitempty"`
	Overdue bool `json:"overdue,omitempty"`
	// TokenExpiry is when the agent's token for the hub expires.
	TokenExpiry time.Time `json:"tokenExpiry,omitzero"`
	// Trouble is why the member is not ready.
	Trouble string `json:"trouble,omitempty"`
	// Checks say which of its Works' reports the agent stands behind. Those of earlier releases send none.
	Checks *members.Checks `json:"checks,omitempty"`
}

func leaseOf(cluster string) *coordinationv1.Lease {
	return &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: rules.Namespace, Name: Name(cluster)}}
}

// Send renews a cluster's heartbeat.
func (r Report) Send(ctx context.Context, hub client.Writer, cluster string) error {
	report, err := json.Marshal(r)
	if err != nil {
		return err
	}
	patch, err := json.Marshal(coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{reportAnnotation: string(report)}},
		Spec:       coordinationv1.LeaseSpec{RenewTime: new(metav1.NowMicro())},
	})
	if err != nil {
		return err
	}
	return hub.Patch(ctx, leaseOf(cluster), client.RawPatch(types.MergePatchType, patch))
}

// ErrNotHeard means that it is too early to say whether an agent runs.
var ErrNotHeard = errors.New("the agent has not reported yet")

// Listener follows one agent's heartbeat. It times the silence itself, as the agent's clock may be off. The zero value is ready to use.
type Listener struct {
	version string
	// changed is when version was first seen, and read when the hub last answered.
	changed, read time.Time
	heard         bool
	// Sent is a time before which the last heartbeat was not sent, or zero.
	Sent time.Time
}

// Listen returns the agent's last report, a [*members.Fault] if it is silent, ErrNotHeard, or the hub's error.
func (l *Listener) Listen(ctx context.Context, hub client.Reader, t *timing.Timing, cluster string) (report Report, err error) {
	ctx, cancel := context.WithTimeout(ctx, t.HealthCheck) // A hub that hangs must not pass for a silent agent.
	defer cancel()
	lease, now := leaseOf(cluster), time.Now()
	if err := hub.Get(ctx, client.ObjectKeyFromObject(lease), lease); err != nil && !apierrors.IsNotFound(err) {
		l.changed = time.Now() // While the hub is away, no agent can be heard.
		return report, fmt.Errorf("reading the agent's heartbeat: %w", err)
	}
	if lease.Spec.RenewTime == nil || json.Unmarshal([]byte(lease.Annotations[reportAnnotation]), &report) != nil {
		*l = Listener{read: now}
		return report, members.Faultf(members.ReasonNotReachable, "no agent has reported; tenure join --pull sets one up")
	}
	if renewed := lease.Spec.RenewTime.String(); renewed != l.version {
		l.version = renewed
		l.changed = now
		l.Sent = l.read
		// A first look cannot tell a change, and goes by the clocks.
		l.heard = !l.read.IsZero() || now.Sub(lease.Spec.RenewTime.Time).Abs() < t.AgentSilence
	}
	l.read = now
	switch {
	case now.Sub(l.changed) > t.AgentSilence:
		l.heard = false
		return report, members.Faultf(members.ReasonNotReachable, "the member's agent has stopped reporting")
	case !l.heard:
		return report, ErrNotHeard
	}
	return report, nil
}
