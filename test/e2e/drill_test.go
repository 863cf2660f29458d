package e2e

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/preview"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/engine/slicesx"
	"tenure.dev/tenure/test/internal/testbed"
)

// The members run no pods, which keeps this cheap. So the room that is given away stays taken, and a failover is called off when its member is back.
func TestDrillIsTrue(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	for _, member := range s.members {
		member.apply("{apiVersion: v1, kind: Node, metadata: {name: node}}")
		member.patch("node/node", "spec: {taints: null}") // Admission taints a new Node as not ready.
		member.patchStatus("node/node", `status: {allocatable: {cpu: "200", pods: "1000", example.com/gpu: "5"}, conditions: [{type: Ready, status: "True"}]}`)
	}
	t.Cleanup(func() {
		s.awaitReady("member1", "member2", "member3")
		// By default a Job's deletion waits for the garbage collector, and the hub has none.
		inBackground := client.PropagationPolicy(metav1.DeletePropagationBackground)
		must(t, s.hub.Client.DeleteAllOf(context.Background(), &batchv1.Job{}, client.InNamespace(s.ns), inBackground))
		s.hub.wipe()
		s.eventually(func() error { return wantNoneOf("bindings", slices.Collect(maps.Keys(s.drillBindings()))) })
		for _, member := range s.members {
			member.wipe()
			s.hub.await("cluster/"+member.Name, "status: {resourceSummary: null}")
		}
	})
	for _, member := range s.members {
		s.hub.await("cluster/"+member.Name, `status: {resourceSummary: {allocatable: {cpu: "200"}}}`)
	}
	s.hub.apply(mixedApplications()...)
	s.awaitNoMoves()
	s.expectNoPassWithGaps()

	for _, member := range s.members {
		said := s.drill(member.Name)
		before := s.drillBindings()
		member.faulty().Refuse()
		down := s.notReadySince(member.Name)

		s.eventually(func() error { return s.isAsDrilled(said, before, member.Name) })
		s.awaitIdle()
		must(t, s.isAsDrilled(said, before, member.Name))
		s.expectNoneLeftEarly(said, member.Name, down)
		s.eventually(func() error { return s.membersFollowBindings(member) })

		must(t, s.heal())
		s.awaitReady(member.Name)
		if member != s.member3 {
			s.awaitNoMoves()
		}
	}
}

// expectNoPassWithGaps drills as one who may not list workloads. All that is left to see would survive.
func (s *sandbox) expectNoPassWithGaps() {
	s.hub.apply("{apiVersion: v1, kind: ServiceAccount, metadata: {name: driller}}")
	access, err := s.hub.ServiceAccount(s.t.Context(), s.ns, "driller")
	must(s.t, err)
	kubeconfig, err := access.Kubeconfig()
	must(s.t, err)
	s.hub.apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS},
  rules: [{apiGroups: ["", policy.karmada.io, work.karmada.io, cluster.karmada.io], resources: ["*"], verbs: [get, list]}]}`,
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: $NS},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: $NS}, subjects: [{kind: ServiceAccount, namespace: $NS, name: driller}]}`)
	s.eventually(func() error { // The rights take a moment to arrive.
		stdout, stderr, code := s.run("drill", "--down", "member1", "--kubeconfig", kubeconfig)
		if code != 1 || !strings.HasPrefix(stdout, "It is not known whether") || !strings.Contains(stderr, "Deployment.apps cannot be read") {
			return fmt.Errorf("exit %d:\n%s%s", code, stdout, stderr)
		}
		return nil
	})
}

// mixedApplications returns fifty: sixteen at home in each member, and two in all.
// Where a placement leaves a choice, one failure leaves none, so that the order of the moves does not matter. Only the rivals compete.
func mixedApplications() (manifests []string) {
	const (
		service = "{apiVersion: v1, kind: Service, metadata: {name: NAME}, spec: {clusterIP: None}}"
		config  = "{apiVersion: v1, kind: ConfigMap, metadata: {name: NAME}}"
		job     = "{apiVersion: batch/v1, kind: Job, metadata: {name: NAME}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}"
		claims  = "volumeClaimTemplates: [{metadata: {name: v}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]\n"

		inBoth  = "clusterAffinity: {clusterNames: [HOME, NEXT]}, "
		inTurn  = "clusterAffinities: [{affinityName: home, clusterNames: [HOME]}, {affinityName: next, clusterNames: [NEXT]}], "
		forEver = "clusterTolerations: [{key: cluster.karmada.io/not-ready, operator: Exists, effect: NoExecute}]"
	)
	workload := deploymentYAML("NAME", 3)
	withSettings := strings.Replace(workload, "name: app,", "name: app, envFrom: [{configMapRef: {name: NAME-settings}}],", 1)
	settings := strings.Replace(config, "NAME", "NAME-settings", 1)
	database := strings.Replace(workload, "Deployment", "StatefulSet", 1) + "  " + claims
	withGPU := strings.Replace(deploymentYAML("NAME", 1), `requests: {cpu: "0.5"}`, `limits: {example.com/gpu: "1"}`, 1)
	unfit := strings.Replace(workload, `requests: {cpu: "0.5"}`, `limits: {example.com/fpga: "1"}`, 1)

	add := func(name, home, next, spec string, objects ...string) {
		var selectors []string
		for _, kind := range drillKinds {
			selectors = append(selectors, fmt.Sprintf("{apiVersion: %s, kind: %s, name: NAME}", kind.GroupVersion(), kind.Kind))
		}
		policy := "{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: NAME}, " +
			"spec: {resourceSelectors: [" + strings.Join(selectors, ", ") + "], " + spec + "}}"
		manifests = append(manifests, slicesx.Map(append(objects, policy), strings.NewReplacer("NAME", name, "HOME", home, "NEXT", next).Replace)...)
	}
	failingOver := func(seconds int, placement string) string {
		return onOutage + "placement: {" + placement + bearingOutagesFor(seconds) + "}"
	}
	for i := range 3 {
		home, next := fmt.Sprint("member", i+1), fmt.Sprint("member", (i+1)%3+1)
		at := func(name, spec string, objects ...string) { add(name+"-"+home, home, next, spec, objects...) }
		at("halves", failingOver(1, inBoth+evenly+", "), workload)
		at("thirds", failingOver(3, evenly+", "), workload, service)
		at("standby", "propagateDeps: true, "+failingOver(2, inTurn), settings, withSettings, service)
		at("single", failingOver(1, inBoth+oneOfAll+", "), workload)
		at("pair", failingOver(1, "spreadConstraints: [{minGroups: 2, maxGroups: 2}], "), workload)
		at("batch", failingOver(1, inTurn), job)
		at("flags", failingOver(1, inTurn), config)
		at("twins", failingOver(1, inBoth), workload)
		at("plain-twins", "placement: {"+inBoth+"}", workload)
		at("plain-halves", "placement: {"+inBoth+evenly+"}", workload)
		at("patient", onOutage+"placement: {"+inTurn+forEver+"}", workload)
		at("confined", failingOver(1, "clusterAffinity: {clusterNames: [HOME]}, "), workload)
		at("database", failingOver(1, inTurn), database)
		// The next member has five GPUs, and three rivals of its own.
		for n := range 3 {
			at(fmt.Sprint(rival, n), failingOver(1, inTurn+"replicaScheduling: {replicaDivisionPreference: Aggregated}, "), withGPU)
		}
	}
	add("everywhere", "", "", failingOver(1, ""), config)
	add("unfit", "", "", failingOver(1, evenly+", "), unfit)
	return manifests
}

const rival = "rival"

var drillKinds = []schema.GroupVersionKind{
	{Group: "apps", Version: "v1", Kind: "Deployment"}, {Group: "apps", Version: "v1", Kind: "StatefulSet"},
	{Group: "batch", Version: "v1", Kind: "Job"}, {Version: "v1", Kind: "Service"}, {Version: "v1", Kind: "ConfigMap"},
}

func wantNoneOf[T any](what string, left []T) error {
	if len(left) > 0 {
		return fmt.Errorf("there are %s: %v", what, left)
	}
	return nil
}

func (c *cluster) inSandbox(kind schema.GroupVersionKind) []unstructured.Unstructured {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kind)
	must(c.s.t, c.Client.List(context.Background(), list, client.InNamespace(c.s.ns)))
	return list.Items
}

// drillBindings returns the sandbox's by template, but for the sentinel's.
func (s *sandbox) drillBindings() map[model.Ref]*bindingapi.ResourceBinding {
	all := map[model.Ref]*bindingapi.ResourceBinding{}
	for _, item := range s.hub.inSandbox(bindingapi.GroupVersion.WithKind(bindingapi.Kind)) {
		b := &bindingapi.ResourceBinding{}
		must(s.t, runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, b))
		if b.Spec.Resource.Name != "sentinel" {
			all[model.BindingSubject(b)] = b
		}
	}
	return all
}

// awaitNoMoves waits until every object is placed, and no copy is leaving.
func (s *sandbox) awaitNoMoves() {
	const templates = 50 + 3*3 // Beside each application's first: two Services and a ConfigMap for each member.
	s.eventually(func() error {
		bindings := s.drillBindings()
		if len(bindings) != templates {
			return fmt.Errorf("there are %d bindings, want %d", len(bindings), templates)
		}
		for ref, b := range bindings {
			if b.Spec.GracefulEvictionTasks != nil || len(b.Spec.Clusters)+len(b.Spec.RequiredBy) == 0 {
				return fmt.Errorf("%s is on its way: %v", ref, meta.FindStatusCondition(b.Status.Conditions, bindingapi.Scheduled))
			}
		}
		return nil
	})
	s.awaitRest()
}

// drill returns what the command says of the sandbox's applications if a member fails.
func (s *sandbox) drill(member string) []preview.Impact {
	var drill preview.Drill
	writes := follow(s.t, s.hub.Server, func(w testbed.Write) bool { return !strings.HasPrefix(w.User, "system:") })
	s.runJSON(&drill, 1, "drill")
	s.expectNone(writes())

	failure := slicesx.Find(drill.Failures, func(c preview.Consequence) bool { return c.Name == member })
	impacts := slicesx.Filter(failure.Applications, func(i preview.Impact) bool { return i.Namespace == s.ns && i.Name != "sentinel" })
	said := map[string]string{}
	for _, impact := range impacts {
		said[impact.Name] = string(impact.Result)
		if impact.Stranding != nil {
			said[impact.Name] = string(impact.Cause)
		}
	}
	s.t.Logf("if %s fails: %v", member, said)
	for name, want := range map[string]string{
		"halves-": "moves", "thirds-": "moves", "standby-": "moves", "batch-": "moves", "twins-": "runs on", "plain-twins-": "runs on",
		"plain-halves-": "no failover", "patient-": "no failover", "confined-": "no other cluster", "database-": "data stays behind",
	} {
		if got := said[name+member]; got != want {
			s.t.Errorf("the drill says %q of %s, want %q", got, name+member, want)
		}
	}
	if rivals := []string{said[rival+"0-"+member], said[rival+"1-"+member], said[rival+"2-"+member]}; !slices.Contains(rivals, "moves") || !slices.Contains(rivals, "no room") {
		s.t.Errorf("the drill says %q of the rivals, want some to move and some to lack room", rivals)
	}
	if said["unfit"] != "no room" {
		s.t.Errorf("the drill says %q of pods that fit nowhere", said["unfit"])
	}
	return impacts
}

func placementOf(b *bindingapi.ResourceBinding) []preview.Share {
	return slicesx.Map(b.Spec.Clusters, func(t bindingapi.TargetCluster) preview.Share {
		return preview.Share{Cluster: t.Name, Replicas: t.Replicas}
	})
}

// isAsDrilled compares every binding with what the drill has said, also those of which it has said nothing.
func (s *sandbox) isAsDrilled(said []preview.Impact, before map[model.Ref]*bindingapi.ResourceBinding, member string) error {
	// Which of the rivals gets the room is a race, so their numbers are left out.
	line := func(ref model.Ref, shares []preview.Share, stranded bool) string {
		if strings.HasPrefix(ref.Name, rival) {
			ref.Name = rival + ref.Name[len(rival)+1:]
		}
		return fmt.Sprintf("%s in %v, with nowhere to go: %t", ref, shares, stranded)
	}
	want, now := map[model.Ref]string{}, s.drillBindings()
	isStranded := func(ref model.Ref) bool {
		return slices.Contains(record.OfBinding(now[ref]).Scheduling.Stranded, member)
	}
	for ref, b := range before {
		want[ref] = line(ref, placementOf(b), false)
	}
	for _, impact := range said {
		for _, o := range impact.Objects {
			// The controller says the same of a duplicate that asks for failover, although that runs on.
			stranded := impact.AsksForFailover && (impact.Stranding == nil || impact.Cause != preview.NoFailover)
			want[o.Object] = line(o.Object, o.From, stranded)
			if o.To != nil {
				want[o.Object] = line(o.Object, o.To, false)
			}
		}
	}
	var got []string
	for ref, b := range now {
		got = append(got, line(ref, placementOf(b), isStranded(ref)))
	}
	if diff := cmp.Diff(slices.Sorted(maps.Values(want)), slices.Sorted(slices.Values(got))); diff != "" {
		return fmt.Errorf("with %s down (-drill +controller):\n%s", member, diff)
	}
	return nil
}

// expectNoneLeftEarly goes by the times that the controller has stored. How much later than said an object leaves depends on the machine.
func (s *sandbox) expectNoneLeftEarly(said []preview.Impact, member string, down time.Time) {
	bindings := s.drillBindings()
	for _, impact := range slicesx.Filter(said, func(i preview.Impact) bool { return i.AfterSeconds != nil }) {
		for _, o := range impact.Objects {
			spec := bindings[o.Object].Spec
			if tolerated := *spec.Placement.ClusterTolerations[0].TolerationSeconds; *impact.AfterSeconds != tolerated {
				s.t.Errorf("the drill says that %s leaves after %d s, want %d", o.Object, *impact.AfterSeconds, tolerated)
			}
			due := down.Add(time.Duration(*impact.AfterSeconds) * time.Second)
			if task := model.Tasks(spec.GracefulEvictionTasks)[member]; task != nil && task.CreationTimestamp.Time.Before(due) {
				s.t.Errorf("%s left at %s, and the drill says %s", o.Object, task.CreationTimestamp, due)
			}
		}
	}
}

// membersFollowBindings checks that the members which are up have the copies and the replicas that the bindings give them.
func (s *sandbox) membersFollowBindings(down *cluster) error {
	bindings := s.drillBindings()
	var lacking []string
	for _, member := range slicesx.Filter(s.members, func(c *cluster) bool { return c != down }) {
		has := map[model.Ref]map[string]any{}
		for _, kind := range drillKinds {
			for _, object := range member.inSandbox(kind) {
				has[model.RefOf(&object)] = object.Object
			}
		}
		for ref, b := range bindings {
			target := model.Target(b.Spec.Clusters, member.Name)
			replicas, counted, _ := unstructured.NestedInt64(has[ref], "spec", "replicas")
			if target != nil && (has[ref] == nil || counted && replicas != int64(target.Replicas)) {
				lacking = append(lacking, fmt.Sprint(ref, " in ", member.Name))
			}
		}
	}
	return wantNoneOf("copies that are not as placed", lacking)
}
