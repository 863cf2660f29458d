package install

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/timing"
)

const (
	year      = 365 * 24 * time.Hour
	tokenLife = 10 * year
)

// token returns a lasting token of a ServiceAccount: the stored one, if that will do.
//
// TokenRequest works without a token controller, which a bare API server lacks,
// but managed clusters cut its tokens to a day or two. Those have the
// controller, so there the token comes from a Secret and does not expire.
func (c *Cluster) token(ctx context.Context, name string, stored []byte) ([]byte, error) {
	account := &corev1.ServiceAccount{ObjectMeta: Named(name)}
	if _, err := c.Find(ctx, account); err != nil {
		return nil, err
	}
	if isLongLived(stored) {
		review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: string(stored)}}
		if err := c.Create(ctx, review); err != nil {
			return nil, c.Failed(account, err)
		}
		if review.Status.Authenticated && review.Status.User.UID == string(account.UID) {
			return stored, nil
		}
	}

	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(tokenLife / time.Second))}}
	if err := c.SubResource("token").Create(ctx, account, request); err != nil {
		return nil, c.Failed(account, err)
	}
	token := []byte(request.Status.Token)
	if !isLongLived(token) {
		if lasting, err := c.secretToken(ctx, name); err != nil || lasting != nil {
			return lasting, err
		}
		c.Remark("Warning: the %s limits the life of tokens and runs no token controller.", c.role)
	}
	c.Remark("The token for the %s expires at %s. Run this command again before then to renew it.",
		c.role, request.Status.ExpirationTimestamp.UTC().Format(time.RFC3339))
	return token, nil
}

// secretToken returns nil if no token controller fills the Secret in time.
func (c *Cluster) secretToken(ctx context.Context, account string) ([]byte, error) {
	secret := TokenSecret(account)
	secret.Type = corev1.SecretTypeServiceAccountToken
	secret.Annotations = map[string]string{corev1.ServiceAccountNameKey: account}
	markOwn(secret)
	if err := c.Create(ctx, secret); client.IgnoreAlreadyExists(err) != nil {
		return nil, c.Failed(secret, err)
	}
	for range timing.TokenTimeout / timing.ObjectPoll {
		if _, err := c.Find(ctx, secret); err != nil {
			return nil, err
		}
		if token := secret.Data[corev1.ServiceAccountTokenKey]; len(token) > 0 {
			c.Remark("The %s limits the life of tokens, so the token comes from its Secret %s/%s and does not expire.",
				c.role, namespace, secret.Name)
			return token, nil
		}
		time.Sleep(timing.ObjectPoll)
	}
	return nil, c.Failed(secret, c.Delete(ctx, secret))
}

// TokenSecret returns the Secret that may hold a token of an account.
func TokenSecret(account string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: Named(account + "-token")}
}

// claims are what a ServiceAccount's token says of itself. One from a Secret has the flat names.
type claims struct {
	Expiry     int64 `json:"exp"`
	Kubernetes struct {
		Account struct {
			Name string    `json:"name"`
			UID  types.UID `json:"uid"`
		} `json:"serviceaccount"`
	} `json:"kubernetes.io"`
	Name string    `json:"kubernetes.io/serviceaccount/service-account.name"`
	UID  types.UID `json:"kubernetes.io/serviceaccount/service-account.uid"`
}

// parseClaims reads a JWT, and does not verify it.
func parseClaims(token []byte) (c claims, ok bool) {
	parts := bytes.Split(token, []byte("."))
	if len(parts) != 3 {
		return claims{}, false
	}
	payload, err := base64.RawURLEncoding.DecodeString(string(parts[1]))
	if err != nil || json.Unmarshal(payload, &c) != nil {
		return claims{}, false
	}
	return c, true
}

func (c claims) account() (name string, uid types.UID) {
	return cmp.Or(c.Kubernetes.Account.Name, c.Name), cmp.Or(c.Kubernetes.Account.UID, c.UID)
}

// isLongLived reports whether a JWT claims to be good for another year.
func isLongLived(token []byte) bool {
	c, ok := parseClaims(token)
	return ok && (c.Expiry == 0 || time.Until(time.Unix(c.Expiry, 0)) > year)
}
