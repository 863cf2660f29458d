package keys

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"

	"tenure.dev/tenure/controller/timing"
)

// AdminGroup may do anything on the hub.
const AdminGroup = user.SystemPrivilegedGroup

// Access is a way to the hub, by a certificate that is stored nowhere on the host.
type Access struct {
	Server string
	User   string
	Groups []string
	Life   time.Duration
}

// AddTo signs the access, and makes it the named context of a kubeconfig file. What else the file has stays.
func (h Hub) AddTo(ctx context.Context, path, name string, access Access) error {
	config, err := clientcmd.LoadFromFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		config = clientcmdapi.NewConfig()
	} else if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if old := config.Clusters[name]; old != nil && old.Server != access.Server {
		return fmt.Errorf("in %s, %q is the cluster at %s; choose another name, or delete that entry", path, name, old.Server)
	}
	signed, err := h.sign(ctx, access)
	if err != nil {
		return err
	}
	config.Clusters[name] = &clientcmdapi.Cluster{Server: signed.Host, CertificateAuthorityData: signed.CAData}
	config.AuthInfos[name] = &clientcmdapi.AuthInfo{ClientCertificateData: signed.CertData, ClientKeyData: signed.KeyData}
	config.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name}
	if config.CurrentContext == "" {
		config.CurrentContext = name
	}
	return clientcmd.WriteToFile(*config, path)
}

func (h Hub) sign(ctx context.Context, access Access) (*rest.Config, error) {
	stored, err := h.read(ctx, rootSecret)
	if err != nil {
		return nil, err
	}
	if !exists(stored) {
		return nil, fmt.Errorf("the namespace %s has no Secret %s; is the chart installed there, with hub.enabled=true?", h.Namespace, rootSecret)
	}
	r, err := parseRoot(stored.Data)
	if err != nil {
		return nil, err
	}
	if err := h.checkServer(ctx, access.Server); err != nil {
		return nil, err
	}
	return r.hub.grant(access)
}

// checkServer says now what every request would fail with.
func (h Hub) checkServer(ctx context.Context, server string) error {
	address, err := url.Parse(server)
	if err != nil || address.Scheme != "https" || address.Hostname() == "" {
		return errors.New("the hub's address must be of the form https://HOST[:PORT]")
	}
	serving, err := h.read(ctx, apiServerSecret)
	if err != nil {
		return err
	}
	certificates, err := cert.ParseCertsPEM(serving.Data[CertificateFile])
	if err != nil {
		return fmt.Errorf("the Secret %s has no certificate yet; see the log of the Deployment tenure-hub-keys", apiServerSecret)
	}
	if certificates[0].VerifyHostname(address.Hostname()) != nil {
		return fmt.Errorf("the hub's certificate is not for %s; add that to the chart's value hub.hosts", address.Hostname())
	}
	return nil
}

// SignWith signs the access with the hub's authority, which is mounted in a folder.
func SignWith(folder string, access Access) (*rest.Config, error) {
	certPEM, certErr := os.ReadFile(filepath.Join(folder, hubAuthority+".crt"))
	keyPEM, keyErr := os.ReadFile(filepath.Join(folder, hubAuthority+".key"))
	if err := errors.Join(certErr, keyErr); err != nil {
		return nil, err
	}
	a, err := parseAuthority(pair{cert: certPEM, key: keyPEM})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", folder, err)
	}
	return a.grant(access)
}

func (a authority) grant(access Access) (*rest.Config, error) {
	if access.User == "" {
		return nil, errors.New("the user needs a name")
	}
	if access.Life <= 0 || access.Life > timing.CertificateLife {
		return nil, fmt.Errorf("a certificate cannot be revoked, so it lasts more than 0s and at most %s, not %s", timing.CertificateLife, access.Life)
	}
	signed, err := a.issue(identity{user: access.User, groups: access.Groups, client: true}, time.Now(), access.Life)
	if err != nil {
		return nil, err
	}
	return &rest.Config{Host: access.Server, TLSClientConfig: rest.TLSClientConfig{CAData: a.cert, CertData: signed.cert, KeyData: signed.key}}, nil
}
