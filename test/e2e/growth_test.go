package e2e

import (
	"fmt"
	"net/http"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// plansDuring counts the templates that are planned from now until the controller is idle after change.
func (s *sandbox) plansDuring(change func()) int {
	s.t.Helper()
	count := func() int {
		s.awaitIdle()
		total, err := s.metric("controller_runtime_reconcile_total", `controller="template"`)
		must(s.t, err)
		return int(total)
	}
	s.awaitRest()
	before := count()
	change()
	return count() - before
}

// bystanders is far more than the plans that one template takes to arrive.
const bystanders = 60

func (s *sandbox) propagateBystanders() {
	s.t.Helper()
	var refs []string
	for i := range bystanders {
		s.hub.apply(configMapYAML(fmt.Sprint("c", i), "v"))
		refs = append(refs, fmt.Sprint("configmap/c", i))
	}
	s.policy("bystanders", selectConfigMaps+toMember1)
	s.awaitApplied(refs...)
}

func TestAClusterLabelPlansOnlyWhatItAffects(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	s.propagateBystanders()
	s.hub.apply(deploymentYAML("web", 1))
	s.policy("web", selectDeployments+"placement: {clusterAffinity: {labelSelector: {matchLabels: {growth: here}}}}")
	s.hub.awaitCondition(s.bindingOf(web), "Scheduled=False NoClusterFit")
	t.Cleanup(func() {
		s.hub.patch("cluster/member1", "metadata: {labels: {growth: null}, annotations: {growth: null}}")
	})

	s.restart() // so that the change is the first since the Cluster was listed
	plans := s.plansDuring(func() {
		s.hub.patch("cluster/member1", "metadata: {annotations: {growth: here}}")
		s.hub.patch("cluster/member1", "metadata: {labels: {growth: here}}")
		s.awaitApplied(web)
	})
	if plans == 0 || plans >= bystanders {
		t.Errorf("%d plans, want some, and none of the %d ConfigMaps", plans, bystanders)
	}
}

func TestNodesAndPodsAreListedInPages(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	var mu sync.Mutex
	lists := map[string]string{}
	s.member1.faulty().Before(func(r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if query := r.URL.Query(); (r.URL.Path == "/api/v1/pods" || r.URL.Path == "/api/v1/nodes") && !query.Has("watch") && !query.Has("labelSelector") {
			lists[r.URL.Path] = query.Get("limit") + " from version " + query.Get("resourceVersion")
		}
	})
	s.restart()
	// With a version, a server may answer from its cache, and ignore the limit.
	want := map[string]string{"/api/v1/pods": "500 from version ", "/api/v1/nodes": "500 from version "}
	s.eventually(func() error {
		mu.Lock()
		defer mu.Unlock()
		if diff := cmp.Diff(want, lists); diff != "" {
			return fmt.Errorf("lists (-want +got):\n%s", diff)
		}
		return nil
	})
}
