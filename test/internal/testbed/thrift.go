package testbed

import (
	"strings"
	"testing"
)

// seldomWatched are the resources that tests hardly use. Every watch cache wakes its server once a second,
// which is half of what an idle one costs. Without one, a resource is listed and watched straight from etcd.
var seldomWatched = []string{
	"certificatesigningrequests.certificates.k8s.io",
	"controllerrevisions.apps",
	"csidrivers.storage.k8s.io", "csinodes.storage.k8s.io", "csistoragecapacities.storage.k8s.io",
	"deviceclasses.resource.k8s.io", "resourceclaims.resource.k8s.io", "resourceclaimtemplates.resource.k8s.io", "resourceslices.resource.k8s.io",
	"endpoints", "endpointslices.discovery.k8s.io",
	"flowschemas.flowcontrol.apiserver.k8s.io", "prioritylevelconfigurations.flowcontrol.apiserver.k8s.io",
	"horizontalpodautoscalers.autoscaling",
	"ingressclasses.networking.k8s.io", "ingresses.networking.k8s.io", "networkpolicies.networking.k8s.io",
	"ipaddresses.networking.k8s.io", "servicecidrs.networking.k8s.io",
	"limitranges", "resourcequotas",
	"persistentvolumes", "storageclasses.storage.k8s.io", "volumeattachments.storage.k8s.io", "volumeattributesclasses.storage.k8s.io",
	"poddisruptionbudgets.policy",
	"priorityclasses.scheduling.k8s.io", "runtimeclasses.node.k8s.io",
	"validatingadmissionpolicies.admissionregistration.k8s.io", "validatingadmissionpolicybindings.admissionregistration.k8s.io",
}

// thriftyFlags are for the API servers of tests. Those of the demo and the benchmark go without.
func thriftyFlags() []string {
	if !testing.Testing() {
		return nil
	}
	return []string{"--watch-cache-sizes=" + strings.Join(seldomWatched, "#0,") + "#0"}
}
