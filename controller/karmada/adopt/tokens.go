package adopt

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenure.dev/tenure/controller/install"
	"tenure.dev/tenure/controller/internal/credential"
	"tenure.dev/tenure/controller/timing"
	"tenure.dev/tenure/engine/karmada/clusterapi"
)

// requireLastingTokens fails if Karmada, which renews nothing, would soon lose a member that Tenure has joined.
func (h Hub) requireLastingTokens(ctx context.Context) error {
	var clusters clusterapi.ClusterList
	if err := h.API.List(ctx, &clusters); err != nil {
		return fmt.Errorf("hub: %w", err)
	}
	var short []string
	for _, c := range clusters.Items {
		ref := c.Spec.SecretRef
		if ref == nil || ref.Namespace == "" || ref.Name == "" {
			continue
		}
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: ref.Namespace, Name: ref.Name}}
		if _, err := h.API.Find(ctx, secret); err != nil {
			return err
		}
		record, _ := credential.Read(secret) // The terms do not matter.
		expiry := credential.ClaimsOf(record.Token).Expiry
		if install.MadeByJoin(c.Name, secret) && !expiry.IsZero() && time.Until(expiry) < timing.LastingToken {
			short = append(short, c.Name)
		}
	}
	if short == nil {
		return nil
	}
	return fmt.Errorf("nothing would renew the tokens of %s: first run tenure join --token-lifetime=87600h --recovery-lifetime=0 for each; "+
		"where a member grants no such token, give its Cluster a Secret of your own, or unjoin it", strings.Join(short, ", "))
}
