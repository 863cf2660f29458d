package credential

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"tenure.dev/tenure/rules"
)

// FieldManager owns the fields of what package install applies, and so of an account that is created anew.
const FieldManager = "tenure-install"

// ReplacementRole names the Role and the binding that let the recovery account replace an account, once.
func ReplacementRole(account string) string { return account + ".replacement" }

// MustReplace reports whether [Holder.Replace] has something to do.
func (r Record) MustReplace() bool { return r.Replaces != "" && !r.Shared }

// Replace revokes an earlier release's tokens in the only way there is: it deletes their account, and creates it anew.
// It acts as the recovery account, whose token is stored already, so it can carry on after a crash at any step.
func (h *Holder) Replace(ctx context.Context) error {
	next, claims := h.Record, ClaimsOf(h.Token)
	account := claims.Account()
	if h.Recovery == "" {
		return fmt.Errorf("the account %s cannot be replaced without a recovery token", account)
	}
	api, err := h.As(h.Recovery)
	if err != nil {
		return err
	}
	if claims.UID == h.Replaces {
		like, err := api.CoreV1().ServiceAccounts(rules.Namespace).Get(ctx, RecoveryAccount(account), metav1.GetOptions{})
		if err == nil {
			err = Recreate(ctx, api, account, h.Replaces, like)
		}
		if err != nil {
			return fmt.Errorf("replacing the account %s: %w", account, err)
		}
		next.Token, err = Request(ctx, api, account, h.Lifetime.Duration)
		if err != nil {
			return err
		}
		next.Renewed = metav1.Now()
		if err := h.store(ctx, next); err != nil {
			return err
		}
	}
	// From here on, deleting the account is final again.
	if err := errors.Join(
		client.IgnoreNotFound(api.RbacV1().RoleBindings(rules.Namespace).Delete(ctx, ReplacementRole(account), metav1.DeleteOptions{})),
		client.IgnoreNotFound(api.RbacV1().Roles(rules.Namespace).Delete(ctx, ReplacementRole(account), metav1.DeleteOptions{})),
	); err != nil {
		return err
	}
	next.Replaces = ""
	log.FromContext(ctx).Info("Revoked the tokens of an earlier release", "account", account)
	return h.store(ctx, next)
}

// Recreate makes sure that an account exists, with another UID than old. It gets the labels and annotations of like.
func Recreate(ctx context.Context, api kubernetes.Interface, account string, old types.UID, like *corev1.ServiceAccount) error {
	accounts := api.CoreV1().ServiceAccounts(rules.Namespace)
	present, err := accounts.Get(ctx, account, metav1.GetOptions{})
	if client.IgnoreNotFound(err) != nil || err == nil && present.UID != old {
		return err
	}
	err = api.CoreV1().Secrets(rules.Namespace).Delete(ctx, SecretOf(account), metav1.DeleteOptions{})
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	err = accounts.Delete(ctx, account, *metav1.NewPreconditionDeleteOptions(string(old)))
	if client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) { // In a conflict, another replica has come first.
		return err
	}
	// RBAC can confine an apply to one name, and not a create.
	fresh := corev1ac.ServiceAccount(account, rules.Namespace).WithLabels(like.Labels).WithAnnotations(like.Annotations)
	fresh.AutomountServiceAccountToken = like.AutomountServiceAccountToken
	present, err = accounts.Apply(ctx, fresh, metav1.ApplyOptions{FieldManager: FieldManager, Force: true})
	if err == nil && present.UID == old {
		return fmt.Errorf("it is still being deleted (finalizers: %q)", present.Finalizers)
	}
	return err
}
