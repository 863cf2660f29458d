package engine_test

import (
	"regexp"
	"testing"

	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/preview"
	"tenure.dev/tenure/engine/slicesx"
)

// tenantSees returns the status that the namespace's own objects give, of a cluster or of all.
func (f *fleet) tenantSees(cluster string) preview.Overview {
	own := slicesx.Filter(f.world.List(hub), func(o object) bool { return o.GetNamespace() == "default" })
	tenant := preview.Tenant{Fleet: preview.Fleet{Rules: builtinEngine, Objects: map[string][]object{hub: own}}}
	return must(tenant.Status(preview.Scope{Namespace: "default", Cluster: cluster}))
}

// wantTenantToSee checks the worst health in the cluster a.
func (f *fleet) wantTenantToSee(want string) {
	f.t.Helper()
	if seen := f.tenantSees("a").Objects; len(seen) == 0 || seen[0].Health != want {
		f.t.Fatalf("want the worst to be %s, got %+v", want, seen)
	}
}

func TestATenantWaitsForOneCluster(t *testing.T) {
	outcomes{
		"whose good news is of an earlier edit, while later stages are held": func(f *fleet) {
			staged(f, "1h")
			f.release("v2")
			f.runs("a", true)
			f.wantTenantToSee(workapi.Healthy)
			f.unseen(func() { f.release("v3") })
			f.wantTenantToSee(workapi.Unknown)
		},
		"into which a new object has yet to be sent": func(f *fleet) {
			f.apply(policy("p", selecting("ConfigMap"), to("a")), obj(settings), policy("q", selecting("Secret"), to("b")), obj("Secret elsewhere"))
			f.wantTenantToSee(workapi.Healthy)
			f.unseen(func() { f.apply(obj("ConfigMap new")) })
			f.wantTenantToSee(workapi.Unknown)
		},
	}.run(t)
}

// A tenant's command may be of another release than the controller.
func TestWhatABindingStoresForTenants(t *testing.T) {
	f := newFleet(t)
	f.apply(policy("p", selecting(settings)), obj(settings))
	binding := "ResourceBinding " + refOf(settings).BindingName()
	if got := f.value(hub, binding, appliedMessage); !regexp.MustCompile(`, as of [0-9a-f]{12}$`).MatchString(got) {
		t.Errorf("the condition says %q", got)
	}
	f.apply(readiness("a", "False"))
	f.want(hub, binding, "status.aggregatedStatus[clusterName=a].appliedMessage", "the cluster is not ready")
	if outages := f.tenantSees("").Outages; len(outages) != 1 || outages[0].Cluster != "a" {
		t.Errorf("the tenant sees the outages %+v", outages)
	}
}
