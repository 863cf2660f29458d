package agent

import (
	"context"
	"fmt"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationapply "k8s.io/client-go/applyconfigurations/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"tenure.dev/tenure/controller/internal/observe"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/rules"
)

// EchoName is that of the Lease by which the controller tests whether heartbeats can reach it.
const EchoName = "tenure-echo"

// sendEchoes runs the clock that silence is measured by. The time between two echoes counts if both have come back.
func (h *Heartbeats) sendEchoes(ctx context.Context) {
	defer observe.EchoFailing(false)
	failed := false
	for ctx.Err() == nil {
		sent := time.Now()
		err := h.echo(ctx, sent)
		switch {
		case ctx.Err() != nil:
			return
		case err != nil && !failed:
			log.FromContext(ctx).Error(err, "Heartbeats may not get through the hub; no agent is given up until they do", "lease", EchoName)
		case err == nil && failed:
			log.FromContext(ctx).Info("Heartbeats get through the hub again")
		}
		counts := err == nil && !failed
		followed := h.endRound(sent, counts)
		observe.EchoFailing(followed && !counts)
		failed = err != nil
		h.awaitTurn(ctx, followed)
	}
}

// echo writes the Lease, and waits for it in the watch. It allows the hub less time than an agent does, and so fails first.
func (h *Heartbeats) echo(ctx context.Context, sent time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, h.timing.HealthCheck)
	defer cancel()
	h.mu.Lock()
	h.echoes = slices.DeleteFunc(h.echoes, func(t time.Time) bool { return sent.Sub(t) > h.timing.Load })
	h.echoes = append(h.echoes, sent)
	h.mu.Unlock()

	lease := coordinationapply.Lease(EchoName, rules.Namespace).WithSpec(coordinationapply.LeaseSpec().WithRenewTime(metav1.NewMicroTime(sent)))
	_, err := h.client.Leases(rules.Namespace).Apply(ctx, lease, metav1.ApplyOptions{FieldManager: model.FieldManager, Force: true})
	if err != nil {
		return err
	}
	for !h.isThrough(sent) {
		select {
		case <-h.returned:
		case <-ctx.Done():
			return fmt.Errorf("the watch of Leases is behind: %w", ctx.Err())
		}
	}
	return nil
}

func (h *Heartbeats) isThrough(sent time.Time) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return !h.through.Before(sent)
}

// takeEcho needs the lock. One that is late still tells how far the watch has got.
func (h *Heartbeats) takeEcho(lease *coordinationv1.Lease) {
	if lease.Spec.RenewTime == nil {
		return
	}
	i := slices.IndexFunc(h.echoes, func(sent time.Time) bool { return sent.UnixMicro() == lease.Spec.RenewTime.UnixMicro() })
	if i >= 0 {
		h.through = h.echoes[i]
		h.echoes = h.echoes[i+1:]
		signal(h.returned)
	}
}

// endRound moves the clock on, and wakes all followers at once, which is far cheaper than a timer for each. It reports whether there are any.
func (h *Heartbeats) endRound(sent time.Time, counts bool) (followed bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if counts {
		h.listened = h.clockAt(sent)
	}
	h.lastEcho = sent
	for _, f := range h.followers {
		f.wake()
	}
	return len(h.followers) > 0
}

func (h *Heartbeats) awaitTurn(ctx context.Context, followed bool) {
	var due <-chan time.Time
	if followed {
		due = time.After(h.timing.Probe)
	}
	select {
	case <-ctx.Done():
	case <-time.After(h.timing.ProbeGap):
	}
	select {
	case <-ctx.Done():
	case <-h.hurry:
	case <-due:
	}
}
