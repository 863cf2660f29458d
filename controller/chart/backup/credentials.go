package backup

import (
	"crypto/tls"
	"os"
	"path/filepath"

	"k8s.io/client-go/util/cert"

	"tenure.dev/tenure/controller/chart/keys"
)

// Credentials are the folder in which a pod has a Secret of package keys.
type Credentials string

func (c Credentials) path(file string) string { return filepath.Join(string(c), file) }

// KeyID names the hub's encryption key.
func (c Credentials) KeyID() (string, error) {
	id, err := os.ReadFile(c.path(keys.IDFile))
	return string(id), err
}

// mutualTLS is for both ends. It reads the certificate for each connection, and so follows a renewal.
func (c Credentials) mutualTLS() (*tls.Config, error) {
	authority, err := cert.NewPool(c.path(keys.AuthorityFile))
	if err != nil {
		return nil, err
	}
	load := func() (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(c.path(keys.CertificateFile), c.path(keys.KeyFile))
		return &pair, err
	}
	return &tls.Config{
		MinVersion:           tls.VersionTLS13,
		NextProtos:           []string{"h2"},
		RootCAs:              authority,
		ClientCAs:            authority,
		ClientAuth:           tls.RequireAndVerifyClientCert,
		GetCertificate:       func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return load() },
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return load() },
	}, nil
}
