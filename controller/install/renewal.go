package install

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"tenure.dev/tenure/controller/internal/credential"
)

// renewalObjects renders renewal.yaml or replacement.yaml for an account.
func renewalObjects(file string, account *corev1.ServiceAccount, recovers bool) []*unstructured.Unstructured {
	return Render(manifests.Lookup(file), struct {
		Account, Recovery, Replacement, Secret string
		Recovers                               bool
	}{
		account.Name, credential.RecoveryAccount(account.Name), credential.ReplacementRole(account.Name), credential.SecretOf(account.Name), recovers,
	}, nil)
}

// recoveryAccount has the marks of the account, which is made anew in its likeness.
func recoveryAccount(account *corev1.ServiceAccount) *unstructured.Unstructured {
	recovery := &corev1.ServiceAccount{
		TypeMeta:                     metav1.TypeMeta{APIVersion: "v1", Kind: "ServiceAccount"},
		ObjectMeta:                   Named(credential.RecoveryAccount(account.Name)),
		AutomountServiceAccountToken: account.AutomountServiceAccountToken,
	}
	recovery.Labels = account.Labels
	markOwn(recovery)
	if hubID := account.Annotations[hubAnnotation]; hubID != "" {
		recovery.Annotations = map[string]string{hubAnnotation: hubID}
	}
	tree, err := runtime.DefaultUnstructuredConverter.ToUnstructured(recovery)
	utilruntime.Must(err)
	return &unstructured.Unstructured{Object: tree}
}

// allowRecovery creates the recovery account and, if the account is to be replaced, the right to do that.
// That Role comes before all else: it tells a run after an interruption that the account is an earlier release's.
func (i *issuer) allowRecovery(ctx context.Context) error {
	var objects []*unstructured.Unstructured
	if i.replaces() {
		objects = renewalObjects("replacement.yaml", i.account, true)
	}
	return i.ApplyAll(ctx, append(objects, recoveryAccount(i.account)))
}

// forgoRecovery removes the recovery account. Without it the holder cannot replace an earlier release's account, so that is done here.
func (i *issuer) forgoRecovery(ctx context.Context) error {
	if i.earlier != "" {
		if err := credential.Recreate(ctx, i.api, i.account.Name, i.earlier, i.account); err != nil {
			return i.Failed(i.account, err)
		}
		i.Report(i.account, "replaced")
	}
	return i.removeRecovery(ctx, i.account.Name)
}

func recoveryObjects(name string) []*unstructured.Unstructured {
	account := &corev1.ServiceAccount{ObjectMeta: Named(name)}
	return append(renewalObjects("replacement.yaml", account, true), recoveryAccount(account))
}

func (c *Cluster) removeRecovery(ctx context.Context, account string) error {
	if err := c.removeTokenSecrets(ctx, credential.RecoveryAccount(account)); err != nil {
		return err
	}
	return c.Remove(ctx, recoveryObjects(account))
}

// RemoveRenewal deletes all that serves an account's tokens, and leaves the account.
func (c *Cluster) RemoveRenewal(ctx context.Context, account string) error {
	if _, err := c.RemoveOwn(ctx, TokenSecret(account)); err != nil {
		return err
	}
	if err := c.removeRecovery(ctx, account); err != nil {
		return err
	}
	return c.Remove(ctx, renewalObjects("renewal.yaml", &corev1.ServiceAccount{ObjectMeta: Named(account)}, true))
}

// deleteCommand is the line with which a person deletes those of the objects that exist.
func deleteCommand(objects ...[]*unstructured.Unstructured) string {
	command := "  kubectl delete -n " + namespace + " --ignore-not-found"
	for _, obj := range slices.Concat(objects...) {
		command += fmt.Sprintf(" %s/%s", strings.ToLower(obj.GetKind()), obj.GetName())
	}
	return command
}

// storedFor returns the record in the Secret of pods. Tokens that were stored for another address are not shown to this one.
func storedFor(kubeconfig []byte, secret *corev1.Secret) credential.Record {
	record, _ := credential.Read(secret) // Damaged terms are written anew.
	if !slices.Equal(secret.Data["kubeconfig"], kubeconfig) {
		record.Token = ""
		record.Recovery = ""
	}
	return record
}

// withTokens puts a record into the Secret that is among the objects of some pods.
func withTokens(objects []*unstructured.Unstructured, record credential.Record) []*unstructured.Unstructured {
	for _, obj := range objects {
		if obj.GetKind() != "Secret" {
			continue
		}
		secret := &corev1.Secret{}
		utilruntime.Must(runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, secret))
		record.Write(secret)
		tree, err := runtime.DefaultUnstructuredConverter.ToUnstructured(secret)
		utilruntime.Must(err)
		obj.Object["data"] = tree["data"]
	}
	return objects
}

// MadeByJoin reports whether Join has made a cluster's Secret, and nobody has put another account's token into it.
func MadeByJoin(cluster string, secret *corev1.Secret) bool {
	if secret.Namespace != namespace || secret.Name != memberAccount(cluster) || !IsOwn(secret) {
		return false
	}
	record, _ := credential.Read(secret)
	return strings.HasPrefix(credential.ClaimsOf(record.Token).Account(), secret.Name)
}

// MakeRenewable does for the account that an earlier release has left in a member what Join would, with that account's own access.
// Only an account that is marked as this hub's is to be replaced.
func MakeRenewable(ctx context.Context, hub client.Reader, member *rest.Config, stored credential.Record) (credential.Record, error) {
	var system corev1.Namespace
	if err := hub.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, &system); err != nil {
		return stored, fmt.Errorf("reading the hub's id: %w", err)
	}
	var remarks strings.Builder
	c, err := newCluster("member", member, io.Discard, &remarks)
	if err != nil {
		return stored, err
	}
	i, err := c.issuerFor(ctx, credential.ClaimsOf(stored.Token).Account(), stored, Lifetimes{})
	if err != nil {
		return stored, err
	}
	i.shared = i.earlier != "" && i.account.Annotations[hubAnnotation] != string(system.UID)
	record, err := i.issue(ctx)
	if remarks.Len() > 0 {
		log.FromContext(ctx).Info("Setting up the renewal of tokens", "remarks", remarks.String())
	}
	return record, err
}
