package chart

import (
	"bytes"
	"context"
	"crypto/x509"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/chart/keys"
	"tenure.dev/tenure/test/internal/testbed"
)

const day = 24 * time.Hour

// keyBed is the Secrets of a new hub, in a namespace of their own.
type keyBed struct {
	keys.Hub
	host
	*testing.T
	start time.Time
}

func (h host) newKeys(t *testing.T) *keyBed {
	space := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "hub-"}}
	must(t, h.Client.Create(t.Context(), space))
	// The keys' pod has only the chart's Role.
	role, err := h.Helm(t.Context(), "template", h.chart, "--namespace", space.Name, "--set", "hub.enabled=true", "--show-only", "templates/hub/keys.yaml")
	must(t, err)
	must(t, h.Apply(t.Context(), role))
	config := rest.CopyConfig(h.Config)
	config.Impersonate.UserName = "system:serviceaccount:" + space.Name + ":tenure-hub-keys"
	must(t, testbed.Eventually(t.Context(), time.Minute, func(ctx context.Context) error {
		_, err := h.Kubectl(ctx, "auth", "can-i", "create", "secrets", "--namespace", space.Name, "--as", config.Impersonate.UserName)
		return err
	}))
	hub, err := keys.Open(config, space.Name)
	must(t, err)
	b := &keyBed{Hub: hub, host: h, T: t, start: time.Now()}
	b.wantWrites(0, 7)
	return b
}

func (b *keyBed) wantWrites(after time.Duration, want int) {
	b.Helper()
	var log strings.Builder
	must(b.T, b.Renew(b.Context(), b.start.Add(after), &log))
	if strings.Count(log.String(), "\n") != want {
		b.Errorf("after %s, want %d writes:\n%s", after, want, &log)
	}
}

func (b *keyBed) wantRefusal(want string) {
	b.Helper()
	before := b.secret("apiserver").ResourceVersion
	if err := b.Renew(b.Context(), b.start.Add(80*day), io.Discard); err == nil || !strings.Contains(err.Error(), want) {
		b.Errorf("got %v, want an error with %q", err, want)
	}
	if b.secret("apiserver").ResourceVersion != before {
		b.Error("the API servers' Secret was written")
	}
}

func (b *keyBed) secret(name string) *corev1.Secret {
	secret := &corev1.Secret{}
	must(b.T, b.Client.Get(b.Context(), client.ObjectKey{Namespace: b.Namespace, Name: "tenure-hub-" + name}, secret))
	return secret
}

// verify checks the API servers' certificate, as a client with that authority would.
func (b *keyBed) verify(authority []byte, name string, after time.Duration) {
	b.Helper()
	roots, err := cert.NewPoolFromBytes(authority)
	must(b.T, err)
	certificates, err := cert.ParseCertsPEM(b.secret("apiserver").Data["tls.crt"])
	must(b.T, err)
	_, err = certificates[0].Verify(x509.VerifyOptions{Roots: roots, DNSName: name, CurrentTime: b.start.Add(after)})
	must(b.T, err)
}

func (h host) testKeys(t *testing.T) {
	t.Run("are renewed in time, and only then", func(t *testing.T) {
		b := h.newKeys(t)
		first := b.secret("apiserver").Data
		b.wantWrites(59*day, 0)
		b.wantWrites(61*day, 6)
		b.verify(first["ca.crt"], "localhost", 150*day)
		b.Hosts = []string{"hub.example.com", "192.0.2.1"}
		b.wantWrites(61*day, 1)
		b.wantWrites(61*day, 0)
		b.verify(first["ca.crt"], "192.0.2.1", 61*day)

		const late = 7 * 365 * day
		b.wantWrites(late, 7)
		last := b.secret("apiserver").Data
		b.verify(first["ca.crt"], "hub.example.com", late)
		b.verify(last["ca.crt"], "hub.example.com", late)
		for entry, same := range map[string]bool{"encryption.yaml": true, "accounts.key": true, "ca.crt": false, "tls.key": false} {
			if bytes.Equal(first[entry], last[entry]) != same {
				t.Errorf("%s: want it to stay: %t", entry, same)
			}
		}
	})
	t.Run("are not made again for a hub that has lost them", func(t *testing.T) {
		b := h.newKeys(t)
		backup := b.secret("keys")
		must(t, h.Client.Delete(t.Context(), backup))
		b.wantRefusal("is gone")
		backup.ResourceVersion = ""
		must(t, h.Client.Create(t.Context(), backup))
		b.wantWrites(0, 0)
	})
	t.Run("are not made again when all Secrets are deleted, and can be put back", func(t *testing.T) {
		b := h.newKeys(t)
		before := b.secret("apiserver").Data["encryption.yaml"]
		saved, err := h.Kubectl(t.Context(), "get", "secret", "tenure-hub-keys", "--namespace", b.Namespace, "--output=yaml")
		must(t, err)
		backup := filepath.Join(t.TempDir(), "keys.yaml")
		must(t, os.WriteFile(backup, []byte(saved), 0o600))
		must(t, h.Client.DeleteAllOf(t.Context(), &corev1.Secret{}, client.InNamespace(b.Namespace)))
		if err := b.Renew(t.Context(), b.start, io.Discard); err == nil || !strings.Contains(err.Error(), "is gone") {
			t.Errorf("got %v, want a refusal", err)
		}
		// The second time, there is a Secret to replace.
		for _, writes := range []int{6, 0} {
			_, err = h.Kubectl(t.Context(), "replace", "--force", "-f", backup)
			must(t, err)
			b.wantWrites(0, writes)
		}
		if !bytes.Equal(b.secret("apiserver").Data["encryption.yaml"], before) {
			t.Error("the hub has another key")
		}
	})
	t.Run("of another hub, or damaged ones, replace nothing", func(t *testing.T) {
		b := h.newKeys(t)
		root := b.secret("keys")
		root.Data = h.newKeys(t).secret("keys").Data
		must(t, h.Client.Update(t.Context(), root))
		b.wantRefusal("was issued for the key")
		delete(root.Data, "encryption.key")
		must(t, h.Client.Update(t.Context(), root))
		b.wantRefusal("no usable encryption.key")
	})
	t.Run("sign a context, and spare the others", func(t *testing.T) {
		b := h.newKeys(t)
		others, err := os.ReadFile(h.Kubeconfig)
		must(t, err)
		path := filepath.Join(t.TempDir(), "config")
		must(t, os.WriteFile(path, others, 0o600))
		access := keys.Access{Server: "https://localhost:6443", User: "alice", Life: time.Hour}
		must(t, b.AddTo(t.Context(), path, "fleet", access))
		must(t, b.AddTo(t.Context(), path, "fleet", access))
		if b.AddTo(t.Context(), path, "testbed", access) == nil {
			t.Error("another cluster's context was overwritten")
		}
		config, err := clientcmd.LoadFromFile(path)
		must(t, err)
		if len(config.Contexts) != 2 || config.CurrentContext != "testbed" || config.AuthInfos["testbed"].Token != h.Admin.Token {
			t.Errorf("the file has the contexts %v, and uses %s", config.Contexts, config.CurrentContext)
		}
	})
}
