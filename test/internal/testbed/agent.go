package testbed

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// An Agent is a member's, as `tenure join --pull` has set it up.
type Agent struct {
	// Hub and Member are what its pods would have.
	Hub, Member Access

	name string
}

// FindAgent reads what a join has left in a member.
func FindAgent(ctx context.Context, hub, member *Server) (a *Agent, err error) {
	account, secret := "tenure-agent-"+member.Name, &corev1.Secret{}
	if err := member.Client.Get(ctx, client.ObjectKey{Namespace: TenureNamespace, Name: account + "-hub"}, secret); err != nil {
		return nil, err
	}
	a = &Agent{Hub: hub.Admin, name: member.Name}
	a.Hub.User, a.Hub.Token = ServiceAccountUser(TenureNamespace, account), string(secret.Data["token"])
	a.Member, err = member.ServiceAccount(ctx, TenureNamespace, account)
	return a, err
}

// Start runs `tenure agent`, with the flags of [Tenure.Controller]. Give Hub or Member a proxy first, if it is to have one.
func (a *Agent) Start(args ...string) (*Process, error) {
	binary, err := TenureBinary()
	if err != nil {
		return nil, err
	}
	hub, err := a.Hub.Kubeconfig()
	if err != nil {
		return nil, err
	}
	member, err := a.Member.Kubeconfig()
	if err != nil {
		return nil, err
	}
	p := a.Hub.bed.Command("agent-"+a.name, binary, slices.Concat([]string{"agent", a.name, "--cluster-kubeconfig=" + member}, controllerFlags(hub), args)...)
	return p, p.Start()
}
