// Package keys makes and renews the keys and certificates of the chart's hub, in Secrets on the host.
//
// Helm renders none of them, so no upgrade, rollback or uninstall can replace or delete one.
// The root Secret is made once. The pods' Secrets are issued from it, and can be issued again at any time.
package keys

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"tenure.dev/tenure/controller/timing"
)

// roleLabel is "root" or "issued". It is these Secrets' only label: by the usual ones, Argo CD or tenure uninstall would delete them.
const roleLabel = "tenure.dev/hub-secret"

// witness is a ConfigMap that says that keys were made, also when all Secrets are gone.
const witness = "tenure-hub-has-keys"

// Hub is one release of the chart on a host.
type Hub struct {
	Namespace string
	// Hosts are the names and addresses by which it is reached from outside the host.
	Hosts []string

	secrets    corev1client.SecretInterface
	configMaps corev1client.ConfigMapInterface
}

// Open sends no request.
func Open(host *rest.Config, namespace string) (Hub, error) {
	host = rest.CopyConfig(host)
	host.Timeout = timing.InstallRequest
	client, err := corev1client.NewForConfig(host)
	if err != nil {
		return Hub{}, err
	}
	return Hub{Namespace: namespace, secrets: client.Secrets(namespace), configMaps: client.ConfigMaps(namespace)}, nil
}

// Keep renews until ctx ends. It returns the first error, so that its pod shows the trouble.
func (h Hub) Keep(ctx context.Context, log io.Writer) error {
	err := wait.PollUntilContextCancel(ctx, timing.KeysPoll, true, func(ctx context.Context) (bool, error) {
		return false, h.Renew(ctx, time.Now(), log)
	})
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// Renew writes each Secret that is missing or due, and a line to log for it. It never replaces an encryption key.
func (h Hub) Renew(ctx context.Context, now time.Time, log io.Writer) error {
	r, err := h.ensureRoot(ctx, now, log)
	if err != nil {
		return err
	}
	for _, holder := range h.holders(r) {
		stored, err := h.read(ctx, holder.secret)
		if err != nil {
			return err
		}
		// This may be the last copy of the key that the data is encrypted with.
		if id := string(stored.Data[IDFile]); exists(stored) && id != r.id() {
			return fmt.Errorf("the Secret %s was issued for the key %q, and %s has the key %q; put the right %[3]s back or, if this is it, delete the Secrets with the label %[5]s=issued",
				stored.Name, id, rootSecret, r.id(), roleLabel)
		}
		data, err := holder.data(stored.Data, r.id(), now)
		if err != nil {
			return err
		}
		if err := h.write(ctx, stored, "issued", data, log); err != nil {
			return err
		}
	}
	return nil
}

func (h Hub) ensureRoot(ctx context.Context, now time.Time, log io.Writer) (root, error) {
	_, err := h.configMaps.Get(ctx, witness, metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return root{}, err
	}
	witnessed := err == nil
	stored, err := h.read(ctx, rootSecret)
	if err != nil {
		return root{}, err
	}
	var data map[string][]byte
	switch {
	case exists(stored):
		data, err = renewRoot(stored.Data, now)
	case witnessed:
		err = fmt.Errorf("%w or, to start a new hub on new volumes, delete the ConfigMap %s", errGone, witness)
	default:
		data, err = h.firstRoot(ctx, now)
	}
	if err != nil {
		return root{}, err
	}
	if err := h.write(ctx, stored, "root", data, log); err != nil {
		return root{}, err
	}
	if !witnessed {
		_, err = h.configMaps.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: witness}}, metav1.CreateOptions{})
	}
	if err != nil {
		return root{}, fmt.Errorf("writing the ConfigMap %s: %w", witness, err)
	}
	return parseRoot(data)
}

var errGone = fmt.Errorf("the Secret %s is gone, and new keys could not read this hub's data; restore it from your backup", rootSecret)

// firstRoot makes the keys of a new hub, and refuses to for one that has had some.
func (h Hub) firstRoot(ctx context.Context, now time.Time) (map[string][]byte, error) {
	for _, holder := range h.holders(root{}) {
		issued, err := h.read(ctx, holder.secret)
		if err != nil {
			return nil, err
		}
		if exists(issued) {
			return nil, errGone
		}
	}
	return newRoot(now)
}

// read returns a Secret, which has only its name if there is none.
func (h Hub) read(ctx context.Context, name string) (*corev1.Secret, error) {
	secret, err := h.secrets.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}}, nil
	}
	return secret, err
}

func exists(secret *corev1.Secret) bool { return secret.ResourceVersion != "" }

// write fails if the Secret has changed since it was read.
func (h Hub) write(ctx context.Context, secret *corev1.Secret, role string, data map[string][]byte, log io.Writer) (err error) {
	if maps.EqualFunc(secret.Data, data, bytes.Equal) {
		return nil
	}
	secret.Data = data
	metav1.SetMetaDataLabel(&secret.ObjectMeta, roleLabel, role)
	outcome := "created"
	if exists(secret) {
		outcome = "renewed"
		_, err = h.secrets.Update(ctx, secret, metav1.UpdateOptions{})
	} else {
		_, err = h.secrets.Create(ctx, secret, metav1.CreateOptions{})
	}
	if err != nil {
		return fmt.Errorf("writing the Secret %s: %w", secret.Name, err)
	}
	fmt.Fprintf(log, "secret/%s %s\n", secret.Name, outcome)
	return nil
}
