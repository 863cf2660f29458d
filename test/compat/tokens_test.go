//go:build compat

package compat

import (
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/test/internal/testbed"
)

// A releasedToken is what a release's join has stored for a member.
type releasedToken struct {
	hub, member cluster
	value       string
	// marked is set if the account says whose it is. Otherwise another hub may share it.
	marked bool
}

func (f *fleet) releasedTokens() (tokens []releasedToken) {
	for _, member := range f.members {
		token, account := releasedToken{hub: f.hub, member: member}, &corev1.ServiceAccount{}
		must(f.t, member.Client.Get(f.t.Context(), token.key(), account))
		token.value = token.stored()
		token.marked = account.Annotations["tenure.dev/hub-id"] != ""
		tokens = append(tokens, token)
	}
	return tokens
}

func (r releasedToken) key() client.ObjectKey {
	return client.ObjectKey{Namespace: testbed.TenureNamespace, Name: "tenure-member-" + r.member.Name}
}

func (r releasedToken) stored() string {
	secret := &corev1.Secret{}
	must(r.hub.t, r.hub.Client.Get(r.hub.t.Context(), r.key(), secret))
	return string(secret.Data["token"])
}

// awaitReplaced waits until the hub has another token. The old one must then be refused if, and only if, its account was marked.
func (r releasedToken) awaitReplaced() {
	t, access := r.hub.t, r.member.Admin
	access.Token = r.value
	api, err := kubernetes.NewForConfig(access.Config())
	must(t, err)
	eventually(t, func() error {
		if r.stored() == r.value {
			return fmt.Errorf("the hub still has the release's token for %s", r.member.Name)
		}
		_, err := api.ServerVersion()
		if r.marked && !apierrors.IsUnauthorized(err) {
			return errors.Join(fmt.Errorf("%s does not refuse the release's token", r.member.Name), err)
		} else if !r.marked {
			return err
		}
		return nil
	})
}
