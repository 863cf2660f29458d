package testbed

import "fmt"

// HubName is the name of the server that [Start] gives the flags of a hub.
const HubName = "hub"

// hubFlags make an API server store what is meant for members, and not act on it.
// They are those of docs/install.md, which gives the reason for each.
var hubFlags = []string{
	"--disable-admission-plugins=MutatingAdmissionWebhook,ValidatingAdmissionWebhook,MutatingAdmissionPolicy,ValidatingAdmissionPolicy",
	"--disable-admission-plugins=ResourceQuota,LimitRanger,ServiceAccount,Priority,RuntimeClass,DefaultTolerationSeconds",
	"--disable-admission-plugins=DefaultStorageClass,DefaultIngressClass,StorageObjectInUseProtection,PersistentVolumeClaimResize",
	"--allow-privileged",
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
