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

// heartbeat is the last one of an agent. Its times are the reader's own, as the agent's clock may be off.
type heartbeat struct {
	renewed time.Time
	text    string
	// report is nil if no agent has reported. It stays the same pointer while the text does.
	report *Report
	// seen is when it was first seen, or zero if it was old by then.
	seen time.Time
}

// take reads a Lease, and reports whether that has been renewed. A first look cannot tell, and goes by the clocks.
func (b *heartbeat) take(lease *coordinationv1.Lease, firstLook bool, t *timing.Timing) (renewed bool) {
	if lease.Spec.RenewTime == nil {
		*b = heartbeat{}
		return false
	}
	if text := lease.Annotations[reportAnnotation]; text != b.text {
		b.text = text
		b.report = &Report{}
		if json.Unmarshal([]byte(text), b.report) != nil {
			b.report = nil
		}
	}
	if lease.Spec.RenewTime.Time.Equal(b.renewed) {
		return false
	}
	b.renewed = lease.Spec.RenewTime.Time
	if !firstLook || time.Since(b.renewed).Abs() < t.AgentSilence {
		b.seen = time.Now()
	}
	return true
}

var errNoAgent = members.Faultf(members.ReasonNotReachable, "no agent has reported; tenure join --pull sets one up")

// Listener is for a command that waits for one agent. The controller has [Heartbeats]. The zero value is ready to use.
type Listener struct {
	last   heartbeat
	looked bool
}

// Listen reads the agent's last report. It fails unless the agent is known to run.
func (l *Listener) Listen(ctx context.Context, hub client.Reader, t *timing.Timing, cluster string) (Report, error) {
	ctx, cancel := context.WithTimeout(ctx, t.HealthCheck)
	defer cancel()
	lease := leaseOf(cluster)
	if err := hub.Get(ctx, client.ObjectKeyFromObject(lease), lease); client.IgnoreNotFound(err) != nil {
		return Report{}, fmt.Errorf("reading the agent's heartbeat: %w", err)
	}
	l.last.take(lease, !l.looked, t)
	l.looked = true
	switch {
	case l.last.report == nil:
		return Report{}, errNoAgent
	case time.Since(l.last.seen) > t.AgentSilence:
		return Report{}, ErrNotHeard
	}
	return *l.last.report, nil
}
