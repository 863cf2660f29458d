package testbed

import (
	"context"
	"net/netip"
	"slices"
)

// Companion is an installation beside Karmada, driven only through the tenure binary.
type Companion struct {
	// Access is the ServiceAccount that `tenure install --companion` made.
	Access Access
	// Address is where the hub expects the webhooks.
	Address netip.AddrPort

	hub *Server
}

// InstallCompanion runs `tenure install --companion` for webhooks on loopback. It starts no companion.
func InstallCompanion(ctx context.Context, hub *Server) (c *Companion, err error) {
	if err := hub.needWebhooks(); err != nil {
		return nil, err
	}
	c = &Companion{hub: hub}
	if c.Address, err = ReserveAddress(); err != nil {
		return nil, err
	}
	if _, err := hub.Tenure(ctx, "install", "--companion", "--webhook-url=https://"+c.Address.String()); err != nil {
		return nil, err
	}
	c.Access, err = hub.ServiceAccount(ctx, TenureNamespace, "tenure-companion")
	return c, err
}

// Start starts a `tenure companion` on an address, and waits until it listens.
func (c *Companion) Start(ctx context.Context, address netip.AddrPort, args ...string) (*Process, error) {
	binary, err := TenureBinary()
	if err != nil {
		return nil, err
	}
	kubeconfig, err := c.Access.Kubeconfig()
	if err != nil {
		return nil, err
	}
	own := []string{"companion", "--webhook-bind-address=" + address.String()}
	p := c.hub.bed.Command("companion", binary, slices.Concat(own, controllerFlags(kubeconfig), args)...)
	if err := p.Start(); err != nil {
		return nil, err
	}
	return p, p.await(ctx, listening(address))
}
