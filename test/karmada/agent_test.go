//go:build karmada

package karmada

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"tenure.dev/tenure/test/internal/testbed"
)

// TestFromKarmadasAgent adopts a hub whose member2 is in pull mode, and has Tenure's agent take the place of Karmada's.
func TestFromKarmadasAgent(t *testing.T) {
	a := startAdoption(t, "member1")
	theirs, err := a.karmada.Agent(a.member2)
	must(t, err)
	must(t, theirs.Start())
	a.startKarmada(t, 3)
	a.awaitReady(t)
	a.awaitQuiet(t)

	unchanged := guard(t, a.members()...)
	a.stopKarmada()
	eventually(t, func(ctx context.Context) error {
		if out, _ := a.hub.Tenure(ctx, "adopt", "--force"); !strings.Contains(out, "stop Karmada's agent in member2") {
			return fmt.Errorf("adopt should refuse while that agent runs: %s", out)
		}
		return nil
	})
	theirs.Kill()
	must(t, a.hub.Apply(t.Context(), "{apiVersion: v1, kind: Namespace, metadata: {name: tenure-system}}\n---\n"+
		testbed.RuleConfigMap(testbed.TenureNamespace, "own", "{name: sizes, match: {kinds: [Widget]}, retain: [spec.size]}")))
	a.adopt(t, "--force")
	a.startTenure(t)
	a.tenure(t, "join", "member2", "--pull", "--cluster-kubeconfig", a.member2.Kubeconfig)
	ours, err := testbed.FindAgent(t.Context(), a.hub, a.member2)
	must(t, err)
	_, err = ours.Start()
	must(t, err)
	a.awaitTenure(t)
	unchanged(t)
	a.tryEdits(t, "app-0")
	if out, err := a.hub.Tenure(t.Context(), "adopt", "--undo", "--force"); err == nil || !strings.Contains(out, "put member2 into push mode") {
		t.Errorf("handing back should wait for push mode: %s", out)
	}
}
