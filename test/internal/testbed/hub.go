package testbed

import (
	"context"
	"fmt"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// HubName is the name of the server that [Start] gives the flags of a hub.
const HubName = "hub"

// hubFlags make an API server store what is meant for members, and not act on it.
// They are those of docs/own-hub.md, which gives the reason for each.
var hubFlags = []string{
	"--disable-admission-plugins=MutatingAdmissionWebhook,ValidatingAdmissionWebhook,MutatingAdmissionPolicy,ValidatingAdmissionPolicy",
	"--disable-admission-plugins=ResourceQuota,LimitRanger,ServiceAccount,Priority,RuntimeClass,DefaultTolerationSeconds",
	"--disable-admission-plugins=DefaultStorageClass,DefaultIngressClass,StorageObjectInUseProtection,PersistentVolumeClaimResize",
	"--allow-privileged",
}

// hubIPv6Range is a hub's second range of Service addresses. With only one, it would refuse a dual-stack Service.
const hubIPv6Range = "fd00:10:96::/112"

// hubControllers are those that docs/own-hub.md gives a hub.
var hubControllers = []string{"namespace", "garbagecollector", "ttl-after-finished", "clusterrole-aggregation"}

// StartHubControllers runs the controllers that a hub should have. The context bounds only the start.
func (s *Server) StartHubControllers(ctx context.Context) error {
	manager, err := s.StartControllerManager(hubControllers...)
	if err != nil {
		return err
	}
	return manager.await(ctx, func(ctx context.Context) error {
		var role rbacv1.ClusterRole
		if err := s.Client.Get(ctx, client.ObjectKey{Name: "admin"}, &role); err != nil {
			return err
		}
		if len(role.Rules) == 0 {
			return fmt.Errorf("the ClusterRole %s is empty", role.Name)
		}
		return nil
	})
}

// ordinaryFlags are those of every other server.
var ordinaryFlags = []string{
	"--disable-admission-plugins=ServiceAccount", // nothing creates the default account that Pods would need
	"--allow-privileged",
}

// needWebhooks fails on a server that would take webhook configurations and silently never call them.
func (s *Server) needWebhooks() error {
	if s.onlyStores {
		return fmt.Errorf("%s calls no webhooks: start it with StartOrdinary", s.Name)
	}
	return nil
}
