package keys

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"tenure.dev/tenure/controller/install"
	"tenure.dev/tenure/controller/timing"
	"tenure.dev/tenure/rules"
)

// The files that a pod finds in each Secret that is issued.
const (
	AuthorityFile   = "ca.crt"
	CertificateFile = "tls.crt"
	KeyFile         = "tls.key"
	// IDFile names the encryption key.
	IDFile = "key-id"
)

const (
	apiServerSecret = "tenure-hub-apiserver"
	etcdMembers     = 3
)

// A holder is one kind of pod, and what its Secret has.
type holder struct {
	secret    string
	authority authority
	identity  identity
	further   map[string][]byte
}

// holders go by the names of the chart's Services.
func (h Hub) holders(r root) []holder {
	service := func(name string) []string { return []string{name, name + "." + h.Namespace + ".svc"} }
	loopback := []string{"localhost", "127.0.0.1", "::1"} // for kubectl exec and kubectl port-forward
	etcdHosts := slices.Concat(service("tenure-hub-etcd-ready"), loopback)
	for i := range etcdMembers {
		etcdHosts = append(etcdHosts, fmt.Sprintf("tenure-hub-etcd-%d.tenure-hub-etcd.%s.svc", i, h.Namespace))
	}
	kubeconfig := map[string][]byte{"kubeconfig": h.kubeconfig()}
	return []holder{{
		secret:    apiServerSecret,
		authority: r.hub,
		identity:  identity{user: "kube-apiserver", hosts: slices.Concat(service("tenure-hub"), loopback, h.Hosts)},
		further:   map[string][]byte{accountsKey: r.accounts, "encryption.yaml": r.encryptionConfig()},
	}, {
		secret:    "tenure-hub-apiserver-etcd",
		authority: r.etcd,
		identity:  identity{user: "kube-apiserver", client: true},
	}, {
		secret:    "tenure-hub-etcd",
		authority: r.etcd,
		identity:  identity{user: "etcd", hosts: etcdHosts, client: true},
	}, {
		secret:    "tenure-hub-snapshots",
		authority: r.etcd,
		identity:  identity{user: "snapshots", hosts: slices.Concat(service("tenure-hub-snapshots"), loopback), client: true},
	}, {
		secret:    "tenure-hub-controller-manager",
		authority: r.hub,
		identity:  identity{user: user.KubeControllerManager, client: true},
		further:   kubeconfig,
	}, {
		// Under the name of its ServiceAccount, the controller has the roles that install binds to that, and no others.
		secret:    "tenure-hub-controller",
		authority: r.hub,
		identity: identity{
			user:   serviceaccount.MakeUsername(rules.Namespace, install.ControllerName),
			groups: serviceaccount.MakeGroupNames(rules.Namespace),
			client: true,
		},
		further: kubeconfig,
	}}
}

// data returns what the holder's Secret should have. It keeps the stored certificate while that will do.
func (h holder) data(stored map[string][]byte, id string, now time.Time) (data map[string][]byte, err error) {
	certificate := pair{cert: stored[CertificateFile], key: stored[KeyFile]}
	if !h.authority.vouchesFor(certificate, h.identity, now) {
		certificate, err = h.authority.issue(h.identity, now, timing.CertificateLife)
	}
	data = map[string][]byte{AuthorityFile: h.authority.cert, CertificateFile: certificate.cert, KeyFile: certificate.key, IDFile: []byte(id)}
	maps.Copy(data, h.further)
	return data, err
}

// kubeconfig names the files beside it, as client-go reads those again when they change.
func (h Hub) kubeconfig() []byte {
	return fmt.Appendf(nil, `apiVersion: v1
kind: Config
clusters: [{name: hub, cluster: {server: "https://tenure-hub.%s.svc", certificate-authority: %s}}]
users: [{name: hub, user: {client-certificate: %s, client-key: %s}}]
contexts: [{name: hub, context: {cluster: hub, user: hub}}]
current-context: hub
`, h.Namespace, AuthorityFile, CertificateFile, KeyFile)
}
