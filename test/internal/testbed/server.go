package testbed

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The users that every server knows, as its audit log names them.
const (
	AdminUser             = "admin"
	ControllerManagerUser = "kube-controller-manager"
	KubeletUser           = "kubelet"
)

// The files in a server's folder.
const (
	certFile        = "tls.crt"
	keyFile         = "tls.key"
	signingKeyFile  = "service-accounts.key"
	proxyCertFile   = "front-proxy.crt"
	proxyKeyFile    = "front-proxy.key"
	tokensFile      = "tokens.csv"
	auditPolicyFile = "audit-policy.yaml"
)

const etcdServersFlag = "--etcd-servers="

// starting limits how many new servers start at once. Each keeps a core busy for seconds, and many would starve those that run.
var starting = make(chan struct{}, 4)

// ErrNoControllerManager means that [Binaries] has no kube-controller-manager.
var ErrNoControllerManager = errors.New("kube-controller-manager is not among the binaries")

// A Server is a kube-apiserver with RBAC, and with a certificate, a token
// signing key and a service CIDR of its own. No controller runs against it
// unless one is started.
type Server struct {
	Name string
	// Admin may do anything. Config, Client and Kubeconfig are forms of it.
	Admin      Access
	Config     *rest.Config
	Client     client.WithWatch
	Kubeconfig string
	// Audit records the write requests.
	Audit AuditLog

	bed               *Bed
	binaries          Binaries
	dir               string
	process           *Process
	onlyStores        bool
	controllerManager Access
	kubelet           Access

	// What a restore replaces or starts anew.
	etcdURL  string
	ownEtcd  *Process // nil while the server is on the bed's etcd
	managers []*Process
	kubelets []*Kubelet
}

func (b *Bed) startServer(ctx context.Context, name, serviceCIDR string, onlyStores bool) (*Server, error) {
	address, err := ReserveAddress()
	if err != nil {
		return nil, err
	}
	s := &Server{Name: name, bed: b, onlyStores: onlyStores, etcdURL: b.etcdURL}
	if s.binaries, err = b.Binaries.forServer(name); err != nil {
		return nil, err
	}
	if err := s.makeCredentials("https://" + address.String()); err != nil {
		return nil, err
	}
	s.Audit = AuditLog{path: s.file("audit.log")}
	flags := ordinaryFlags
	if onlyStores {
		if flags, err = hubFlagsFor(ctx, s.binaries.APIServer); err != nil {
			return nil, err
		}
	}
	s.process = b.kubernetesCommand(name, s.binaries.APIServer, append(slices.Concat(flags, thriftyFlags()),
		"--bind-address="+address.Addr().String(),
		"--advertise-address="+address.Addr().String(),
		fmt.Sprint("--secure-port=", address.Port()),
		"--endpoint-reconciler-type=none", // Endpoints may not hold a loopback address
		etcdServersFlag+s.etcdURL,
		"--etcd-prefix=/"+name,
		"--service-cluster-ip-range="+serviceCIDR,
		"--tls-cert-file="+s.file(certFile),
		"--tls-private-key-file="+s.file(keyFile),
		"--token-auth-file="+s.file(tokensFile),
		"--authorization-mode=RBAC",
		"--proxy-client-cert-file="+s.file(proxyCertFile), // these five are for aggregated API servers
		"--proxy-client-key-file="+s.file(proxyKeyFile),
		"--requestheader-client-ca-file="+s.file(proxyCertFile),
		"--requestheader-username-headers=X-Remote-User",
		"--requestheader-group-headers=X-Remote-Group",
		"--service-account-issuer="+s.Admin.URL,
		"--service-account-key-file="+s.file(signingKeyFile),
		"--service-account-signing-key-file="+s.file(signingKeyFile),
		"--audit-policy-file="+s.file(auditPolicyFile),
		"--audit-log-path="+s.Audit.path,
		"--audit-log-maxsize=1000000", // megabytes: marks are offsets, so never rotate
	)...)
	s.Config = s.Admin.Config()
	if s.Client, err = client.NewWithWatch(s.Config, client.Options{}); err != nil {
		return nil, err
	}
	if s.Kubeconfig, err = s.Admin.Kubeconfig(); err != nil {
		return nil, err
	}
	starting <- struct{}{}
	defer func() { <-starting }()
	return s, s.Start(ctx)
}

func (s *Server) makeCredentials(url string) error {
	certificate, key, err := selfSigned(s.Name, x509.ExtKeyUsageServerAuth)
	if err != nil {
		return err
	}
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	proxyCert, proxyKey, err := selfSigned("front-proxy", x509.ExtKeyUsageClientAuth)
	if err != nil {
		return err
	}
	var tokens []byte
	superuser := func(user string) Access {
		token := rand.Text()
		tokens = fmt.Appendf(tokens, "%s,%s,%[2]s,system:masters\n", token, user)
		return Access{URL: url, CA: certificate, User: user, Token: token, bed: s.bed}
	}
	s.Admin, s.controllerManager, s.kubelet = superuser(AdminUser), superuser(ControllerManagerUser), superuser(KubeletUser)
	s.dir, err = s.bed.writeFiles(s.Name, map[string][]byte{
		certFile:        certificate,
		keyFile:         key,
		signingKeyFile:  signingKey,
		proxyCertFile:   proxyCert,
		proxyKeyFile:    proxyKey,
		tokensFile:      tokens,
		auditPolicyFile: []byte(auditPolicy),
	})
	return err
}

// selfSigned returns, as PEM, a certificate for loopback that is its own authority. Its key is ECDSA, as one of RSA is slow to make.
func selfSigned(name string, usage x509.ExtKeyUsage) (certificate, key []byte, err error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().AddDate(1, 0, 0),
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage:           []x509.ExtKeyUsage{usage},
		BasicConstraintsValid: true,
		IsCA:                  true,
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	if err != nil {
		return nil, nil, err
	}
	key, err = keyutil.MarshalPrivateKeyToPEM(private)
	return pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: signed}), key, err
}

func (s *Server) file(name string) string { return filepath.Join(s.dir, name) }

// Processes returns the API server and its etcd, which the bed's other servers may share.
func (s *Server) Processes() []*Process { return []*Process{s.process, cmp.Or(s.ownEtcd, s.bed.etcd)} }

// Stop kills the API server, as a crash would. Its data stays.
func (s *Server) Stop() { s.process.Kill() }

// Start brings a stopped server back with the same address, data and
// credentials, and waits until it is ready.
func (s *Server) Start(ctx context.Context) error {
	clientset, err := kubernetes.NewForConfig(s.Config)
	if err != nil {
		return err
	}
	if err := s.process.Start(); err != nil {
		return err
	}
	return s.process.await(ctx, func(ctx context.Context) error {
		// Readiness does not include the namespaces that the server makes for itself.
		for _, path := range []string{"/readyz", "/api/v1/namespaces/kube-system", "/api/v1/namespaces/default"} {
			if err := clientset.RESTClient().Get().AbsPath(path).MaxRetries(0).Do(ctx).Error(); err != nil {
				return err
			}
		}
		return nil
	})
}

// StartControllerManager runs the named controllers of kube-controller-manager,
// such as "deployment", "clusterrole-aggregation", "serviceaccount-token",
// "garbagecollector" or "namespace". It opens no port, so wait for its effects.
func (s *Server) StartControllerManager(controllers ...string) (*Process, error) {
	if s.binaries.ControllerManager == "" {
		return nil, ErrNoControllerManager
	}
	kubeconfig, err := s.controllerManager.Kubeconfig()
	if err != nil {
		return nil, err
	}
	p := s.bed.kubernetesCommand(s.Name+"-controller-manager", s.binaries.ControllerManager,
		"--kubeconfig="+kubeconfig,
		"--controllers="+strings.Join(controllers, ","),
		"--secure-port=0",
		"--leader-elect=false",
		"--kube-api-qps=1000",
		"--kube-api-burst=1000",
		"--service-account-private-key-file="+s.file(signingKeyFile),
		"--root-ca-file="+s.file(certFile),
	)
	s.managers = append(s.managers, p)
	return p, p.Start()
}
