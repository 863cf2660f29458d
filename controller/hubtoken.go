package controller

import (
	"context"
	"fmt"
	"os"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"

	"tenure.dev/tenure/controller/internal/agent"
	"tenure.dev/tenure/controller/internal/credential"
	"tenure.dev/tenure/controller/internal/observe"
	"tenure.dev/tenure/controller/timing"
	"tenure.dev/tenure/rules"
)

// RenewHubToken returns the config with a token that is renewed until ctx ends, and kept in a Secret of the cluster home.
func RenewHubToken(ctx context.Context, hub, home *rest.Config, secret string, t *timing.Timing) (*rest.Config, error) {
	if credential.ClaimsOf(hub.BearerToken).Account() == "" {
		return nil, fmt.Errorf("there is nothing to renew, as the hub's kubeconfig has no token of a ServiceAccount in %s", rules.Namespace)
	}
	bearer, err := credential.Keep(ctx, hub, home, secret, t)
	if err != nil {
		return nil, err
	}
	observe.FollowOwnCredential(func() time.Time { return credential.ClaimsOf(bearer.Token()).Expiry })
	hub = rest.CopyConfig(hub)
	hub.BearerToken = ""
	hub.BearerTokenFile = ""
	hub.Wrap(bearer.Wrap)
	return hub, nil
}

// renewAgentToken is [RenewHubToken] for an agent. One that a person runs with other credentials has nothing to renew.
func renewAgentToken(ctx context.Context, name string, hub, member *rest.Config, t *timing.Timing) (*rest.Config, error) {
	if credential.ClaimsOf(hub.BearerToken).Account() != agent.Name(name) {
		return hub, nil
	}
	return RenewHubToken(ctx, hub, member, agent.Name(name)+"-hub", t)
}

// ReportExpiry puts into the metrics when the client certificate or the fixed token of a config expires.
// A token in a file is left out: it is a pod's, which the kubelet renews.
func ReportExpiry(hub *rest.Config) {
	observe.FollowOwnCredential(func() time.Time {
		pem := hub.CertData
		if hub.CertFile != "" {
			pem, _ = os.ReadFile(hub.CertFile) // The client tells of one that cannot be read.
		}
		if chain, err := cert.ParseCertsPEM(pem); err == nil {
			return chain[0].NotAfter
		} else if hub.BearerTokenFile != "" {
			return time.Time{}
		}
		return credential.ClaimsOf(hub.BearerToken).Expiry
	})
}
