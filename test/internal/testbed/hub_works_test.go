package testbed

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestTheDocumentedHubWorks(t *testing.T) {
	bed, err := Start(t.Context(), HubName)
	must(t, err)
	t.Cleanup(func() { must(t, bed.Stop()) })
	hub := bed.Servers[0]
	must(t, hub.StartHubControllers(t.Context()))
	kubectl := func(t *testing.T, args ...string) {
		t.Helper()
		_, err := hub.Kubectl(t.Context(), args...)
		must(t, err)
	}
	t.Run("accepts a dual-stack Service", func(t *testing.T) {
		must(t, hub.Apply(t.Context(), `{apiVersion: v1, kind: Service, metadata: {namespace: default, name: both},
  spec: {ipFamilyPolicy: RequireDualStack, ipFamilies: [IPv6, IPv4], ports: [{port: 80}]}}`))
	})
	t.Run("fills the standard roles", func(t *testing.T) {
		for _, role := range []string{"admin", "edit", "view"} {
			must(t, Eventually(t.Context(), time.Minute, func(ctx context.Context) error {
				rules, err := hub.Kubectl(ctx, "get", "clusterrole", role, "--output=jsonpath={.rules}")
				if err == nil && !strings.Contains(rules, "deployments") {
					err = fmt.Errorf("%s has the rules %s", role, rules)
				}
				return err
			}))
		}
	})
	t.Run("deletes a Job whose time is up", func(t *testing.T) {
		must(t, hub.Apply(t.Context(), `{apiVersion: batch/v1, kind: Job, metadata: {namespace: default, name: done},
  spec: {ttlSecondsAfterFinished: 1, template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}`))
		kubectl(t, "patch", "job/done", "--subresource=status", "--type=merge", `--patch={"status": {"startTime": "2026-01-01T00:00:00Z",
  "conditions": [{"type": "FailureTarget", "status": "True"}, {"type": "Failed", "status": "True", "lastTransitionTime": "2026-01-01T00:00:01Z"}]}}`)
		kubectl(t, "wait", "job/done", "--for=delete", "--timeout=1m")
	})
	t.Run("finishes deleting a namespace", func(t *testing.T) {
		kubectl(t, "create", "namespace", "brief")
		kubectl(t, "delete", "namespace", "brief", "--timeout=1m")
	})
}
