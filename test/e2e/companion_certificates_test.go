package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"testing"

	"k8s.io/client-go/util/cert"
)

func (b *companionBed) takesCertificate(t *testing.T) {
	certPEM, keyPEM, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	must(t, err)
	dir := t.TempDir()
	for name, data := range map[string][]byte{"tls.crt": certPEM, "tls.key": keyPEM, "ca.crt": certPEM} {
		must(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	b.first = b.startReplica(t, b.installed.Address, "--cert-dir="+dir)
	trusted := fmt.Sprintf("webhooks: [{clientConfig: {caBundle: %s}}]", base64.StdEncoding.EncodeToString(certPEM))
	b.hub.await(companionInterpreter, trusted)
	b.hub.await(companionAdmission, trusted)
	b.awaitAdmission(t)
}

// trust is what Karmada goes by: the bundle in the Retain webhook's configuration.
func (b *companionBed) trust(t *testing.T) *tls.Config {
	var configuration struct {
		Webhooks []struct{ ClientConfig struct{ CABundle []byte } }
	}
	must(t, json.Unmarshal([]byte(b.asJSON(b.hub.get(companionInterpreter))), &configuration))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(configuration.Webhooks[0].ClientConfig.CABundle)
	return &tls.Config{RootCAs: roots}
}

func (b *companionBed) served(t *testing.T, address netip.AddrPort) (certificate []byte) {
	b.eventually(func() error {
		conn, err := tls.Dial("tcp", address.String(), b.trust(t))
		if err != nil {
			return err
		}
		certificate = conn.ConnectionState().PeerCertificates[0].Raw
		return conn.Close()
	})
	return certificate
}
