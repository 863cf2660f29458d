package companion

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/internal/queue"
	"tenure.dev/tenure/rules"
)

const (
	year        = 365 * 24 * time.Hour
	renewBefore = year / 4
)

// The Secret's keys, beside tls.crt and tls.key.
const (
	bundleKey   = "ca.crt"
	nextCertKey = "next.crt"
	nextKeyKey  = "next.key"
)

// certificates follows the serving certificate: in a Secret that all replicas share, or in a folder.
type certificates struct {
	resync  time.Duration
	writer  client.Writer
	reader  client.Reader
	dir     string
	changed queue.Signal // fires for each new bundle

	serving atomic.Pointer[tls.Certificate] // nil for a folder, which the server watches itself
	trusted atomic.Pointer[[]byte]
}

func (*certificates) NeedLeaderElection() bool { return false }

func (c *certificates) Start(ctx context.Context) error {
	wait.UntilWithContext(ctx, logNewErrors("Could not load the certificate; trying again", c.load), c.resync)
	return nil
}

func (c *certificates) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if serving := c.serving.Load(); serving != nil {
		return serving, nil
	}
	return nil, errors.New("there is no certificate yet")
}

// bundle returns what callers must trust, or nil before there is a certificate.
func (c *certificates) bundle() []byte { return ptr.Deref(c.trusted.Load(), nil) }

func (c *certificates) load(ctx context.Context) (err error) {
	var bundle []byte
	if c.dir != "" {
		bundle, err = os.ReadFile(filepath.Join(c.dir, bundleKey))
	} else {
		// Replicas race to store a new certificate. Those that lose read the winner's.
		lostRace := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
		err = retry.OnError(retry.DefaultRetry, lostRace, func() (err error) {
			bundle, err = c.loadSecret(ctx)
			return err
		})
	}
	if err != nil || bundle != nil && bytes.Equal(bundle, c.bundle()) {
		return err
	}
	if _, err := cert.ParseCertsPEM(bundle); err != nil {
		return fmt.Errorf("%s: %w", bundleKey, err)
	}
	c.trusted.Store(&bundle)
	c.changed.Fire()
	return nil
}

// loadSecret renews the Secret if that is due. Only a certificate that the hub has stored is served, so replicas agree.
func (c *certificates) loadSecret(ctx context.Context) (bundle []byte, err error) {
	admission, err := readAdmission(ctx, c.reader)
	if err != nil {
		return nil, err
	}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: rules.Namespace, Name: SecretName, Labels: Labels()}}
	if err := c.reader.Get(ctx, client.ObjectKeyFromObject(secret), secret); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	data, err := renew(secret.Data, hostOf(admission.Webhooks[0].ClientConfig), time.Now())
	if data != nil {
		secret.Data = data
		if secret.ResourceVersion == "" {
			err = c.writer.Create(ctx, secret)
		} else {
			err = c.writer.Update(ctx, secret)
		}
	}
	if err != nil {
		return nil, err
	}
	serving, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	if err == nil {
		c.serving.Store(&serving)
	}
	return secret.Data[bundleKey], err
}

func hostOf(config admissionv1.WebhookClientConfig) string {
	if config.Service != nil {
		return config.Service.Name + "." + config.Service.Namespace + ".svc"
	}
	address, _ := url.Parse(*config.URL) // The API server has checked it.
	return address.Hostname()
}

// renew returns the Secret's next data, or nil if it is good as it is. The bundle
// has the previous certificate, the present one and the next, so callers trust
// each one long before any replica serves it, and until all have stopped.
func renew(data map[string][]byte, host string, now time.Time) (map[string][]byte, error) {
	lasts := func(certPEM, keyPEM []byte) bool {
		pair, err := tls.X509KeyPair(certPEM, keyPEM)
		return err == nil && pair.Leaf.VerifyHostname(host) == nil && now.Add(renewBefore).Before(pair.Leaf.NotAfter)
	}
	generate := func(life time.Duration) ([]byte, []byte, error) {
		return cert.GenerateSelfSignedCertKeyWithOptions(cert.SelfSignedCertKeyOptions{Host: host, MaxAge: time.Until(now) + life})
	}
	previous := data[corev1.TLSCertKey]
	if lasts(previous, data[corev1.TLSPrivateKeyKey]) && bytes.Contains(data[bundleKey], previous) {
		return nil, nil
	}
	if _, err := cert.ParseCertsPEM(previous); err != nil {
		previous = nil
	}
	present, key := data[nextCertKey], data[nextKeyKey]
	var err error
	if !lasts(present, key) {
		present, key, err = generate(year)
		if err != nil {
			return nil, err
		}
	}
	next, nextKey, err := generate(2 * year)
	if err != nil {
		return nil, err
	}
	return map[string][]byte{
		corev1.TLSCertKey: present, corev1.TLSPrivateKeyKey: key, nextCertKey: next, nextKeyKey: nextKey,
		bundleKey: slices.Concat(previous, present, next),
	}, nil
}
