package e2e

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/test/internal/testbed"
)

// A shop is one version of the application of that name. It has each object's reference,
// with a ConfigMap's value or a Deployment's image.
type shop map[string]string

const ofShop = "labels: {app.kubernetes.io/instance: shop}"

func (v shop) with(changes shop, without ...string) shop {
	next := maps.Clone(v)
	maps.Copy(next, changes)
	for _, ref := range without {
		delete(next, ref)
	}
	return next
}

// refs has the Deployments last, as Helm does.
func (v shop) refs() []string {
	var others, deployments []string
	for _, ref := range slices.Sorted(maps.Keys(v)) {
		if strings.HasPrefix(ref, "deployment/") {
			deployments = append(deployments, ref)
		} else {
			others = append(others, ref)
		}
	}
	return append(others, deployments...)
}

func (v shop) manifest(ref string) string {
	kind, name, _ := strings.Cut(ref, "/")
	metadata := "metadata: {name: " + name + ", " + ofShop + "}"
	switch kind {
	case "configmap":
		return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, %s, data: {key: %q}}", metadata, v[ref])
	case "service":
		return "{apiVersion: v1, kind: Service, " + metadata + ", spec: {ports: [{port: 80}]}}"
	case "networkpolicy":
		return "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, " + metadata + ", spec: {podSelector: {}}}"
	}
	return strings.NewReplacer("metadata: {name: "+name+"}", metadata, "app:1", v[ref]).Replace(deploymentYAML(name, 1))
}

// shopPolicy selects by kind, so that only the label makes the objects one.
func (s *sandbox) shopPolicy(annotations, spec string) {
	s.t.Helper()
	s.hub.apply(`{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: shop, annotations: {` + annotations + `}}, spec: {
  resourceSelectors: [{apiVersion: v1, kind: ConfigMap}, {apiVersion: v1, kind: Service}, {apiVersion: apps/v1, kind: Deployment},
    {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy}], ` + spec + "}}")
}

// inWaves gives the members, in order, these values of the label wave.
func (s *sandbox) inWaves(waves ...string) {
	s.t.Helper()
	for i, wave := range waves {
		s.hub.patch("cluster/"+s.members[i].Name, fmt.Sprintf("metadata: {labels: {wave: %q}}", wave))
	}
}

// upgrade takes the hub from one version to another, an object at a time.
func (s *sandbox) upgrade(from, to shop) {
	s.t.Helper()
	for _, ref := range to.refs() {
		if old, had := from[ref]; !had || old != to[ref] {
			s.hub.apply(to.manifest(ref))
		}
	}
	for _, ref := range from.refs() {
		if _, stays := to[ref]; !stays {
			s.hub.delete(ref)
		}
	}
}

// serving returns nil if a member has exactly that version, and all its Deployments are rolled out. Any goroutine may call it.
func (c *cluster) serving(want shop) error {
	var (
		configMaps  corev1.ConfigMapList
		services    corev1.ServiceList
		policies    networkingv1.NetworkPolicyList
		deployments appsv1.DeploymentList
		errs        []error
	)
	for _, list := range []client.ObjectList{&configMaps, &services, &policies, &deployments} {
		errs = append(errs, c.Client.List(context.Background(), list, client.InNamespace(c.s.ns)))
	}
	got := shop{}
	for _, o := range configMaps.Items {
		got["configmap/"+o.Name] = o.Data["key"]
	}
	for _, o := range services.Items {
		got["service/"+o.Name] = ""
	}
	for _, o := range policies.Items {
		got["networkpolicy/"+o.Name] = ""
	}
	for _, o := range deployments.Items {
		got["deployment/"+o.Name] = o.Spec.Template.Spec.Containers[0].Image
		if o.Status.ObservedGeneration < o.Generation || o.Status.UpdatedReplicas != o.Status.Replicas || o.Status.AvailableReplicas == 0 {
			errs = append(errs, fmt.Errorf("%s is not rolled out in %s", o.Name, c.Name))
		}
	}
	if !maps.Equal(want, got) {
		errs = append(errs, fmt.Errorf("%s has another version (-want +got):\n%s", c.Name, cmp.Diff(want, got)))
	}
	return errors.Join(errs...)
}

func (c *cluster) awaitServing(want shop) {
	c.s.t.Helper()
	c.s.eventually(func() error { return c.serving(want) })
}

// onlyAfter fails the test if the controller writes to the sandbox in this member while another does not serve a version.
// Each request waits for that check, so no moment is missed.
func (c *cluster) onlyAfter(other *cluster, version shop) {
	t := c.s.t
	c.faulty().Before(func(r *http.Request) {
		if r.Method == http.MethodGet || !strings.Contains(r.URL.Path, "/namespaces/"+c.s.ns+"/") || strings.Contains(r.URL.Path, "/podtemplates") {
			return
		}
		if err := other.serving(version); err != nil {
			t.Errorf("%s %s came too soon in %s: %v", r.Method, r.URL.Path, c.Name, err)
		}
	})
}

// ownWrites is [cluster.writes] for the sandbox's namespace.
func (c *cluster) ownWrites() func() []testbed.Write {
	all := c.writes()
	return func() []testbed.Write {
		return slices.DeleteFunc(all(), func(w testbed.Write) bool { return w.Namespace != c.s.ns })
	}
}

// awaitHeld waits until a template's binding says, among other things, what its change waits for.
func (s *sandbox) awaitHeld(ref, waitsFor string) {
	s.t.Helper()
	s.eventually(func() error {
		if found := s.hub.awaitCondition(s.bindingOf(ref), "FullyApplied=False"); !strings.Contains(found, waitsFor) {
			return fmt.Errorf("%s does not wait for %q: %s", ref, waitsFor, found)
		}
		return nil
	})
}
