package testbed

import (
	"context"
	"slices"
)

// TenureNamespace holds the controller's account and rules, and the members' Secrets.
const TenureNamespace = "tenure-system"

// Tenure is an installation on a hub, driven only through the tenure binary.
type Tenure struct {
	// Access is the ServiceAccount that `tenure install` made for the controller.
	Access Access

	hub    *Server
	binary string
}

// InstallTenure runs `tenure install` on the hub and joins the members under
// their own names. It starts no controller.
func InstallTenure(ctx context.Context, hub *Server, members ...*Server) (*Tenure, error) {
	if _, err := hub.Tenure(ctx, "install"); err != nil {
		return nil, err
	}
	tenure, err := FindTenure(ctx, hub)
	if err != nil {
		return nil, err
	}
	return tenure, hub.JoinAll(ctx, TenureNamespace, members...)
}

// FindTenure returns the installation that a hub has, as after `tenure adopt`.
func FindTenure(ctx context.Context, hub *Server) (*Tenure, error) {
	binary, err := TenureBinary()
	if err != nil {
		return nil, err
	}
	access, err := hub.ServiceAccount(ctx, TenureNamespace, "tenure")
	return &Tenure{Access: access, hub: hub, binary: binary}, err
}

// Join writes a member's Cluster and Secret as a user would by hand. Join again
// to rotate the token, or to send the controller through a proxy.
func (t *Tenure) Join(ctx context.Context, name string, member Access) error {
	return t.hub.join(ctx, TenureNamespace, name, member)
}

// Controller returns a `tenure controller` that is not yet started, and reaches
// the hub by access: t.Access, perhaps via a proxy. It has no leader election,
// no ports and rate limits that never bite, unless args say otherwise.
func (t *Tenure) Controller(access Access, args ...string) (*Process, error) {
	kubeconfig, err := access.Kubeconfig()
	if err != nil {
		return nil, err
	}
	return t.hub.bed.Command("tenure", t.binary, slices.Concat([]string{"controller"}, controllerFlags(kubeconfig), args)...), nil
}

// StartController starts a new [Tenure.Controller]. Wait for its effects.
func (t *Tenure) StartController(access Access, args ...string) (*Process, error) {
	p, err := t.Controller(access, args...)
	if err != nil {
		return nil, err
	}
	return p, p.Start()
}

// unlimited is a rate of requests that no server here can reach.
const unlimited = "5000"

func controllerFlags(kubeconfig string) []string {
	return append(clientFlags(kubeconfig), "--leader-elect=false")
}

func clientFlags(kubeconfig string) []string {
	return []string{
		"--kubeconfig=" + kubeconfig,
		"--metrics-bind-address=0",
		"--health-probe-bind-address=0",
		"--kube-api-qps=" + unlimited,
		"--kube-api-burst=" + unlimited,
	}
}
