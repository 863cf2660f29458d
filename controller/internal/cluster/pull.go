package cluster

import (
	"context"
	"errors"
	"fmt"

	"tenure.dev/tenure/controller/internal/agent"
	"tenure.dev/tenure/controller/internal/members"
	"tenure.dev/tenure/controller/internal/observe"
	"tenure.dev/tenure/engine/karmada/clusterapi"
)

// reported is the capacity in an agent's report.
type reported struct{ *agent.Report }

func (r reported) known() bool                          { return !r.Loading }
func (r reported) overdue() bool                        { return r.Overdue }
func (r reported) summary() *clusterapi.ResourceSummary { return r.Capacity.DeepCopy() }

// listen is probe for a member in pull mode: its agent's heartbeat answers for it.
func (p *prober) listen(ctx context.Context, cluster *clusterapi.Cluster, last probeResult) (probeResult, error) {
	if last.conn != members.ByAgent {
		p.disconnect(ctx)
	}
	if p.agent == nil {
		p.agent = p.heartbeats.Follow(p.name, p.wake)
	}
	report, sent, err := p.agent.Last()
	if errors.Is(err, agent.ErrBehind) {
		return probeResult{}, err
	}
	p.contact.Store(&contact{cluster.Generation, report.ID})
	if report.ID != "" {
		observe.CredentialExpiry(p.name, report.TokenExpiry)
	}
	switch {
	case errors.Is(err, agent.ErrNotHeard):
		return probeResult{}, fmt.Errorf("%w: %w", errUndecided, err)
	case err != nil:
		return probeResult{}, err
	case report.Trouble != "" || report.ID == "":
		return probeResult{}, members.Faultf(members.ReasonNotReady, "its agent reports: %.500s", report.Trouble)
	}
	found := probeResult{conn: members.ByAgent, capacity: reported{report}, version: report.Version, id: report.ID, checks: report.Checks, sent: sent}
	return found, p.verify(ctx, cluster, report.ID, last.id)
}

// stopListening is for a member that has left pull mode, or the hub.
func (p *prober) stopListening() {
	if p.agent != nil {
		p.agent.Stop()
		p.agent = nil
	}
}
