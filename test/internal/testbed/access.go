package testbed

import (
	"context"
	"fmt"
	"path/filepath"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	rbacv1ac "k8s.io/client-go/applyconfigurations/rbac/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Access is one user's way to one server.
type Access struct {
	URL   string
	CA    []byte
	User  string // as the audit log names it
	Token string

	bed *Bed
}

// Via returns the same user's way through a proxy of that server.
func (a Access) Via(proxy *Proxy) Access {
	a.URL = proxy.URL
	return a
}

// Config returns a client configuration without rate limits.
func (a Access) Config() *rest.Config {
	return &rest.Config{Host: a.URL, BearerToken: a.Token, TLSClientConfig: rest.TLSClientConfig{CAData: a.CA}, QPS: -1}
}

// Kubeconfig writes a new kubeconfig file and returns its path.
func (a Access) Kubeconfig() (string, error) {
	const name = "testbed"
	content, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: a.URL, CertificateAuthorityData: a.CA}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: a.Token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
	if err != nil {
		return "", err
	}
	dir, err := a.bed.writeFiles("access", map[string][]byte{"kubeconfig": content})
	return filepath.Join(dir, "kubeconfig"), err
}

// ServiceAccount returns access as an existing ServiceAccount, with a new token
// that is good for a week, or until the account is deleted.
func (s *Server) ServiceAccount(ctx context.Context, namespace, name string) (Access, error) {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	request := &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(7 * 24 * 60 * 60))},
	}
	if err := s.Client.SubResource("token").Create(ctx, account, request); err != nil {
		return Access{}, fmt.Errorf("%s: token for %s/%s: %w", s.Name, namespace, name, err)
	}
	access := s.Admin
	access.User, access.Token = ServiceAccountUser(namespace, name), request.Status.Token
	return access, nil
}

// ServiceAccountUser returns the name of a ServiceAccount in audit logs.
func ServiceAccountUser(namespace, name string) string {
	return "system:serviceaccount:" + namespace + ":" + name
}

// ClusterAdmin makes sure of a ServiceAccount in kube-system that is bound to
// the role cluster-admin, and returns access as it.
func (s *Server) ClusterAdmin(ctx context.Context, name string) (Access, error) {
	const namespace = metav1.NamespaceSystem
	err := s.apply(ctx,
		corev1ac.ServiceAccount(name, namespace),
		rbacv1ac.ClusterRoleBinding("testbed:"+name).
			WithRoleRef(rbacv1ac.RoleRef().WithKind("ClusterRole").WithName("cluster-admin")).
			WithSubjects(rbacv1ac.Subject().WithKind("ServiceAccount").WithNamespace(namespace).WithName(name)),
	)
	if err != nil {
		return Access{}, err
	}
	return s.ServiceAccount(ctx, namespace, name)
}
