package credential

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/rules"
)

// TokenSecrets returns the Secrets from which an account has tokens that do not expire, the oldest first.
func TokenSecrets(ctx context.Context, api kubernetes.Interface, account string) ([]corev1.Secret, error) {
	list, err := api.CoreV1().Secrets(rules.Namespace).List(ctx, metav1.ListOptions{FieldSelector: "type=" + string(corev1.SecretTypeServiceAccountToken)})
	if err != nil {
		return nil, fmt.Errorf("listing the Secrets with tokens of %s: %w", account, err)
	}
	secrets := slices.DeleteFunc(list.Items, func(s corev1.Secret) bool { return s.Annotations[corev1.ServiceAccountNameKey] != account })
	slices.SortStableFunc(secrets, func(a, b corev1.Secret) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	return secrets, nil
}

// RotateRecovery puts an end to recovery tokens that come from Secrets, as those never expire. It takes the newest, deletes those
// that have had a successor for their lifetime, and orders the next, which a later call takes. So none ends while the holder is down.
// Call it after [Holder.Renew], as the token then tells the server's time.
//
// Tenure grants no rights for this: whoever may create such a Secret can have the token of any account in the namespace.
func (h *Holder) RotateRecovery(ctx context.Context) error {
	if h.Recovery == "" || !ClaimsOf(h.Recovery).Expiry.IsZero() {
		return nil
	}
	claims := ClaimsOf(h.Token)
	api, err := h.As(h.Token)
	if err != nil {
		return err
	}
	account, err := api.CoreV1().ServiceAccounts(rules.Namespace).Get(ctx, RecoveryAccount(claims.Account()), metav1.GetOptions{})
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	all, err := TokenSecrets(ctx, api, account.Name)
	if err != nil {
		return err
	}
	filled := slices.DeleteFunc(slices.Clone(all), func(s corev1.Secret) bool { return len(s.Data[corev1.ServiceAccountTokenKey]) == 0 })
	if len(filled) > 0 {
		if newest := string(filled[len(filled)-1].Data[corev1.ServiceAccountTokenKey]); newest != h.Recovery {
			next := h.Record
			next.Recovery = newest
			if err := h.store(ctx, next); err != nil {
				return err
			}
		}
	}
	secrets := api.CoreV1().Secrets(rules.Namespace)
	age := func(s corev1.Secret) time.Duration { return claims.Issued.Sub(s.CreationTimestamp.Time) }
	for ; len(filled) > 1 && age(filled[1]) > h.RecoveryLifetime.Duration; filled = filled[1:] {
		if err := secrets.Delete(ctx, filled[0].Name, metav1.DeleteOptions{}); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	if len(all) > 0 && age(all[len(all)-1]) < h.RecoveryLifetime.Duration/3 {
		return nil
	}
	if len(all) > 0 && len(all[len(all)-1].Data[corev1.ServiceAccountTokenKey]) == 0 {
		return fmt.Errorf("no token controller fills the Secret %s/%s", rules.Namespace, all[len(all)-1].Name)
	}
	_, err = secrets.Create(ctx, &corev1.Secret{Type: corev1.SecretTypeServiceAccountToken, ObjectMeta: metav1.ObjectMeta{
		Name:   fmt.Sprintf("%s-%d", SecretOf(account.Name), claims.Issued.Unix()),
		Labels: account.Labels, Annotations: map[string]string{corev1.ServiceAccountNameKey: account.Name},
	}}, metav1.CreateOptions{FieldManager: FieldManager})
	return err
}
