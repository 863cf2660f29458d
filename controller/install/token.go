package install

import (
	"cmp"
	"context"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/internal/credential"
	"tenure.dev/tenure/controller/timing"
)

// Lifetimes are asked for an account's tokens. One that is nil stays as it is, or else has its default.
type Lifetimes struct {
	Token *metav1.Duration `json:"tokenLifetime,omitempty"`
	// Recovery is zero for no recovery token.
	Recovery *metav1.Duration `json:"recoveryLifetime,omitempty"`
}

// over returns the terms that result from those that are stored.
func (l Lifetimes) over(stored credential.Record) (credential.Terms, error) {
	if !stored.Renews() {
		stored.Lifetime.Duration = timing.TokenLifetime
		stored.RecoveryLifetime.Duration = timing.RecoveryLifetime
	}
	terms := credential.Terms{Lifetime: *cmp.Or(l.Token, &stored.Lifetime), RecoveryLifetime: *cmp.Or(l.Recovery, &stored.RecoveryLifetime)}
	switch token, recovery := terms.Lifetime.Duration, terms.RecoveryLifetime.Duration; {
	case token < timing.LeastTokenLifetime:
		return terms, fmt.Errorf("--token-lifetime is %s, and Kubernetes grants no less than %s", token, timing.LeastTokenLifetime)
	case recovery != 0 && recovery <= token:
		return terms, fmt.Errorf("--recovery-lifetime is %s; it must be 0, or longer than the token's %s", recovery, token)
	}
	return terms, nil
}

// An issuer gives out the first tokens of one account. Whoever holds them renews them.
type issuer struct {
	*Cluster
	api     kubernetes.Interface
	account *corev1.ServiceAccount
	stored  credential.Record
	terms   credential.Terms
	// earlier is the account's UID if an earlier release may have issued tokens for it.
	earlier types.UID
	// shared is set if another hub may hold some of those.
	shared bool
}

// issuerFor must be called before the account is applied, to see whether that is new.
func (c *Cluster) issuerFor(ctx context.Context, account string, stored credential.Record, lifetimes Lifetimes) (*issuer, error) {
	terms, termsErr := lifetimes.over(stored)
	api, err := kubernetes.NewForConfig(c.config)
	if err := cmp.Or(termsErr, err); err != nil {
		return nil, err
	}
	i := &issuer{Cluster: c, api: api, account: &corev1.ServiceAccount{ObjectMeta: Named(account)}, stored: stored, terms: terms}
	if found, err := c.Find(ctx, i.account); err != nil {
		return nil, err
	} else if !found {
		// It may have been deleted to revoke its tokens. An old recovery token must not get new ones.
		return i, c.removeRecovery(ctx, account)
	}
	renews, renewsErr := c.Find(ctx, renewalObjects("renewal.yaml", i.account, false)[0])
	begun, err := c.Find(ctx, &rbacv1.Role{ObjectMeta: Named(credential.ReplacementRole(account))})
	claims := credential.ClaimsOf(stored.Token)
	// After a rollback, an earlier release's token can lie beside the terms of this one.
	lasting := claims.Expiry.IsZero() || claims.Lifetime() > max(stored.Lifetime.Duration, timing.LastingToken)
	holdsEarlier := claims.UID == i.account.UID && (lasting || !stored.Renews())
	if !renews || begun || holdsEarlier || stored.Replaces == i.account.UID {
		i.earlier = i.account.UID
	}
	return i, cmp.Or(renewsErr, err)
}

// issue lets the account, which now exists, renew its tokens, and returns them: the stored ones, if they will do.
func (i *issuer) issue(ctx context.Context) (credential.Record, error) {
	record := credential.Record{Terms: i.terms}
	if _, err := i.Find(ctx, i.account); err != nil {
		return record, err
	}
	recovers := i.terms.RecoveryLifetime.Duration > 0
	var err error
	if recovers {
		record.Replaces = i.earlier
		record.Shared = i.shared
		err = i.allowRecovery(ctx)
	} else {
		err = i.forgoRecovery(ctx)
	}
	if err != nil {
		return record, err
	}
	if err := i.ApplyAll(ctx, renewalObjects("renewal.yaml", i.account, recovers)); err != nil {
		return record, err
	}
	record.Token, err = i.token(ctx)
	if record.Token == i.stored.Token {
		record.Renewed = i.stored.Renewed
	}
	if err == nil && recovers {
		record.Recovery, err = i.recoveryToken(ctx)
	}
	return record, err
}

// replaces reports whether the holder is to replace the account. It keeps its token until then.
func (i *issuer) replaces() bool { return i.earlier != "" && !i.shared }

func (i *issuer) token(ctx context.Context) (string, error) {
	fits := i.stored.Lifetime == i.terms.Lifetime && time.Now().Before(i.stored.Due(timing.Default()))
	if fits || i.replaces() { // The holder may still be a pod that cannot renew.
		if ok, err := i.accepts(ctx, i.stored.Token, i.account.Name); ok || err != nil {
			return i.stored.Token, err
		}
	}
	token, err := credential.Request(ctx, i.api, i.account.Name, i.terms.Lifetime.Duration)
	if err != nil {
		return "", fmt.Errorf("%s: %w", i.role, err)
	}
	i.Remark("The token for the %s expires at %s. Tenure renews it before then.", i.role, credential.ClaimsOf(token).Expiry.UTC().Format(time.RFC3339))
	return token, nil
}

// recoveryToken comes from a TokenRequest, which works without a token controller, as on a bare API server.
// Managed clusters cut those to a day or two. They have the controller, so there the token comes from a Secret.
func (i *issuer) recoveryToken(ctx context.Context) (string, error) {
	account, wanted := credential.RecoveryAccount(i.account.Name), i.terms.RecoveryLifetime.Duration
	lasts := func(token string) bool {
		claims := credential.ClaimsOf(token)
		return claims.Expiry.IsZero() || time.Until(claims.Expiry) > wanted*2/3
	}
	if i.stored.RecoveryLifetime == i.terms.RecoveryLifetime && lasts(i.stored.Recovery) {
		if ok, err := i.accepts(ctx, i.stored.Recovery, account); ok || err != nil {
			return i.stored.Recovery, err
		}
	}
	token, err := credential.Request(ctx, i.api, account, wanted)
	if err != nil {
		return "", fmt.Errorf("%s: %w", i.role, err)
	}
	if lasts(token) {
		return token, i.removeTokenSecrets(ctx, account)
	}
	if lasting, err := i.secretToken(ctx, account); err != nil || lasting != "" {
		return lasting, err
	}
	i.Remark("Warning: the %s limits the life of tokens and runs no token controller. After an outage of about %s, run this command again.",
		i.role, credential.ClaimsOf(token).Lifetime())
	return token, nil
}

// accepts reports whether a token works, and is that of an account.
func (c *Cluster) accepts(ctx context.Context, token, name string) (bool, error) {
	account := &corev1.ServiceAccount{ObjectMeta: Named(name)}
	// A server goes on accepting the tokens of a deleted account for some seconds.
	if found, err := c.Find(ctx, account); !found || credential.ClaimsOf(token).UID != account.UID {
		return false, err
	}
	review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}
	err := c.Create(ctx, review)
	return review.Status.Authenticated, c.Failed(account, err)
}

// secretToken returns "" if no token controller fills the Secret in time.
func (c *Cluster) secretToken(ctx context.Context, account string) (string, error) {
	secret := TokenSecret(account)
	secret.Type = corev1.SecretTypeServiceAccountToken
	secret.Annotations = map[string]string{corev1.ServiceAccountNameKey: account}
	markOwn(secret)
	if err := c.Create(ctx, secret); client.IgnoreAlreadyExists(err) != nil {
		return "", c.Failed(secret, err)
	}
	for range timing.TokenTimeout / timing.ObjectPoll {
		if _, err := c.Find(ctx, secret); err != nil {
			return "", err
		}
		if token := secret.Data[corev1.ServiceAccountTokenKey]; len(token) > 0 {
			c.Remark("The %s limits the life of tokens, so the recovery token comes from its Secret %s/%s and does not expire. "+
				"For a member in push mode, the controller rotates it if its role allows. With --recovery-lifetime=0 there is none.", c.role, namespace, secret.Name)
			return string(token), nil
		}
		time.Sleep(timing.ObjectPoll)
	}
	return "", c.Failed(secret, c.Delete(ctx, secret))
}

// removeTokenSecrets revokes the tokens that do not expire, also those which the holder has ordered.
func (c *Cluster) removeTokenSecrets(ctx context.Context, account string) error {
	if _, err := c.RemoveOwn(ctx, TokenSecret(account)); err != nil {
		return err
	}
	api, err := kubernetes.NewForConfig(c.config)
	if err != nil {
		return err
	}
	secrets, err := credential.TokenSecrets(ctx, api, account)
	if err != nil {
		return fmt.Errorf("%s: %w", c.role, err)
	}
	for _, secret := range secrets {
		if _, err := c.RemoveOwn(ctx, &secret); err != nil {
			return err
		}
	}
	return nil
}

// TokenSecret returns the Secret that may hold a token of an account.
func TokenSecret(account string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: Named(credential.SecretOf(account))}
}
