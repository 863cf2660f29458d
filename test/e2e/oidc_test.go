package e2e

import (
	"fmt"
	"net/http"
	"path/filepath"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// The issuer hands out a ServiceAccount's token, which is a JWT that the hub accepts.
func TestKubeconfigWithOIDC(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	issuer := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"token_endpoint": "http://%s/token", "access_token": "unused", "id_token": %q}`, r.Host, s.tenure.Access.Token)
	})
	config, err := clientcmd.LoadFromFile(s.hub.Kubeconfig)
	must(t, err)
	user, path := config.Contexts[config.CurrentContext].AuthInfo, filepath.Join(t.TempDir(), "kubeconfig")
	config.AuthInfos[user] = &clientcmdapi.AuthInfo{AuthProvider: &clientcmdapi.AuthProviderConfig{
		Name: "oidc", Config: map[string]string{"idp-issuer-url": issuer.URL, "client-id": "tenure", "refresh-token": "refresh"},
	}}
	must(t, clientcmd.WriteToFile(*config, path))

	s.runOK("rules", "--live", "--kubeconfig", path)
	config, err = clientcmd.LoadFromFile(path)
	must(t, err)
	if config.AuthInfos[user].AuthProvider.Config["id-token"] != s.tenure.Access.Token {
		t.Error("the new token was not kept in the kubeconfig")
	}
}
