package credential

import (
	"context"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"tenure.dev/tenure/rules"
)

// Holder has a Record, and the means to change it.
type Holder struct {
	Record
	// As returns a client that sends a token to the server which issued it.
	As func(token string) (kubernetes.Interface, error)
	// Save stores a record.
	Save func(context.Context, Record) error
}

// Renew asks for new tokens, and saves them. The old ones work until they expire, so a crash loses nothing.
func (h *Holder) Renew(ctx context.Context) error {
	next, account := h.Record, ClaimsOf(h.Token).Account()
	token, err := h.request(ctx, h.Token, account, h.Lifetime.Duration)
	if apierrors.IsUnauthorized(err) && h.Recovery != "" {
		log.FromContext(ctx).Info("The token is refused; using the recovery token", "account", account)
		token, err = h.request(ctx, h.Recovery, account, h.Lifetime.Duration)
	}
	if err != nil {
		return err
	}
	next.Token = token
	next.Renewed = metav1.Now()
	next.Recovery, err = h.nextRecovery(ctx, token, account)
	if err != nil {
		return err
	}
	if next.Shared && ClaimsOf(token).UID != next.Replaces { // The hub that owns the account has replaced it.
		next.Shared = false
		next.Replaces = ""
	}
	if err := h.store(ctx, next); err != nil {
		return err
	}
	log.FromContext(ctx).Info("Renewed a token", "account", account, "expiry", ClaimsOf(token).Expiry)
	return nil
}

// IsRefused asks the server whether it still knows the token.
func (h *Holder) IsRefused(ctx context.Context) bool {
	api, err := h.As(h.Token)
	if err == nil {
		_, err = api.CoreV1().ServiceAccounts(rules.Namespace).Get(ctx, ClaimsOf(h.Token).Account(), metav1.GetOptions{})
	}
	return apierrors.IsUnauthorized(err)
}

func (h *Holder) nextRecovery(ctx context.Context, token, account string) (string, error) {
	switch {
	case h.RecoveryLifetime.Duration == 0:
		return "", nil
	case h.Recovery != "" && ClaimsOf(h.Recovery).Expiry.IsZero(): // The server grants none that is long enough.
		return h.Recovery, nil
	}
	recovery, err := h.request(ctx, token, RecoveryAccount(account), h.RecoveryLifetime.Duration)
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) { // An administrator has taken it away. Renewal goes on.
		log.FromContext(ctx).Info("There is no recovery token", "cause", err.Error())
		return "", nil
	}
	return recovery, err
}

func (h *Holder) store(ctx context.Context, next Record) error {
	h.Record = next
	if err := h.Save(ctx, next); err != nil {
		return fmt.Errorf("saving the tokens: %w", err)
	}
	return nil
}

func (h *Holder) request(ctx context.Context, as, account string, lifetime time.Duration) (string, error) {
	api, err := h.As(as)
	if err != nil {
		return "", err
	}
	return Request(ctx, api, account, lifetime)
}

// Request asks for a token of an account in Tenure's namespace.
func Request(ctx context.Context, api kubernetes.Interface, account string, lifetime time.Duration) (string, error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(lifetime / time.Second))}}
	answer, err := api.CoreV1().ServiceAccounts(rules.Namespace).CreateToken(ctx, account, request, metav1.CreateOptions{})
	if err != nil {
		return "", fmt.Errorf("asking for a token of %s: %w", account, err)
	}
	return answer.Status.Token, nil
}
