package engine_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	"pgregory.net/rapid"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/apply"
	"tenure.dev/tenure/engine/claim"
	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/karmada/policyapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/rules/fieldpath"
	"tenure.dev/tenure/rules/source"
)

// Tests name an object by an id such as "Deployment web" or "Secret other/key". The namespace defaults to default.

const (
	hub = dryrun.Hub

	// What [fleet.value] gives for a missing object and for a missing field.
	gone   = "(gone)"
	absent = "(absent)"

	web        = "Deployment web"
	webBinding = "ResourceBinding web-deployment"

	namespacedHolder  = `metadata.annotations["propagationpolicy.karmada.io/name"]`
	clusterWideHolder = `metadata.annotations["clusterpropagationpolicy.karmada.io/name"]`
	scheduledReason   = "status.conditions[type=Scheduled].reason"
	scheduledMessage  = "status.conditions[type=Scheduled].message"
	leavingClusters   = "spec.gracefulEvictionTasks[*].fromCluster"
)

var (
	namespacedKinds = map[string]string{
		"ConfigMap": "v1", "Secret": "v1", "Service": "v1", "ServiceAccount": "v1", "Pod": "v1", "Event": "v1", "PersistentVolumeClaim": "v1",
		"Deployment": "apps/v1", "StatefulSet": "apps/v1", "DaemonSet": "apps/v1", "Job": "batch/v1", "Lease": "coordination.k8s.io/v1",
		"ReplicaSet": "apps/v1", "CronJob": "batch/v1", "Ingress": "networking.k8s.io/v1", "PodDisruptionBudget": "policy/v1",
		"HorizontalPodAutoscaler": "autoscaling/v2", "ServiceImport": "multicluster.x-k8s.io/v1alpha1", "EndpointSlice": "discovery.k8s.io/v1",
		"OverridePolicy": "policy.karmada.io/v1alpha1", "CloneSet": "apps.kruise.io/v1alpha1", "Rollout": "argoproj.io/v1alpha1",
		"ResourceClaim": "resource.k8s.io/v1", "ResourceClaimTemplate": "resource.k8s.io/v1",
		"VolumeSnapshot": "snapshot.storage.k8s.io/v1", "Role": "rbac.authorization.k8s.io/v1", "Widget": "example.com/v1", "HelmRelease": "helm.toolkit.fluxcd.io/v1",
		"ResourceQuota": "v1", "LimitRange": "v1", "NetworkPolicy": "networking.k8s.io/v1", "RoleBinding": "rbac.authorization.k8s.io/v1",
		"PropagationPolicy": "policy.karmada.io/v1alpha1", "ResourceBinding": "work.karmada.io/v1alpha2", "Work": "work.karmada.io/v1alpha1",
	}
	clusterKinds = map[string]string{
		"PriorityClass": "scheduling.k8s.io/v1", "ClusterOverridePolicy": "policy.karmada.io/v1alpha1",
		"Namespace": "v1", "PersistentVolume": "v1", "ClusterRole": "rbac.authorization.k8s.io/v1",
		"ValidatingWebhookConfiguration": "admissionregistration.k8s.io/v1", "APIService": "apiregistration.k8s.io/v1",
		"CustomResourceDefinition": "apiextensions.k8s.io/v1", "Cluster": "cluster.karmada.io/v1alpha1",
		"ClusterPropagationPolicy": "policy.karmada.io/v1alpha1", "ClusterResourceBinding": "work.karmada.io/v1alpha2",
	}
)

type object = *unstructured.Unstructured

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// obj makes an object from its id and fields, which are the inside of a YAML flow mapping.
func obj(id string, fields ...string) object {
	u := &unstructured.Unstructured{}
	if len(fields) > 0 {
		must(0, yaml.Unmarshal([]byte("{"+join(fields...)+"}"), &u.Object))
	}
	kind, name, _ := strings.Cut(id, " ")
	u.SetAPIVersion(namespacedKinds[kind] + clusterKinds[kind])
	u.SetKind(kind)
	if namespace, rest, ok := strings.Cut(name, "/"); ok {
		u.SetNamespace(namespace)
		name = rest
	} else if namespacedKinds[kind] != "" {
		u.SetNamespace("default")
	}
	u.SetName(name)
	return u
}

func join(fields ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(fields), func(s string) bool { return s == "" }), ", ")
}

func refOf(id string) model.Ref { return model.RefOf(obj(id)) }

func deployment(id string, replicas int, metadata ...string) object {
	return obj(id, "metadata: {"+join(metadata...)+"}",
		fmt.Sprintf("spec: {replicas: %d, template: {spec: {containers: [{name: app, image: v1, resources: {requests: {cpu: '1'}}}]}}}", replicas))
}

// selecting gives a policy's selector for an id, or for a kind alone.
func selecting(id string, more ...string) string {
	kind, name, _ := strings.Cut(id, " ")
	return fmt.Sprintf("resourceSelectors: [{apiVersion: %s, kind: %s, %s}]",
		namespacedKinds[kind]+clusterKinds[kind], kind, join(append(more, fmt.Sprintf("name: %q", name))...))
}

func policy(name string, spec ...string) object {
	return obj("PropagationPolicy "+name, "spec: {"+join(spec...)+"}")
}

func clusterPolicy(name string, spec ...string) object {
	return obj("ClusterPropagationPolicy "+name, "spec: {"+join(spec...)+"}")
}

func to(clusters string) string {
	return "placement: {clusterAffinity: {clusterNames: [" + clusters + "]}}"
}

func readiness(cluster, status string) object {
	return obj("Cluster "+cluster, "status: {conditions: [{type: Ready, status: '"+status+"'}]}")
}

func ruleSet(rules ...string) source.File {
	return source.File{Name: "test.yaml", Data: []byte("apiVersion: tenure.dev/v1alpha1\nkind: RuleSet\nrules: [" + strings.Join(rules, ",\n  ") + "]")}
}

// firstWrites plans once, for a new template that a cluster-wide policy sends to the cluster a.
func firstWrites(e *engine.Engine, template object) []model.Write {
	selector := policyapi.ResourceSelector{APIVersion: template.GetAPIVersion(), Kind: template.GetKind()}
	var policies claim.Policies
	policies.Set(claim.NewPolicy(metav1.ObjectMeta{Name: "all", UID: "policy-uid"}, policyapi.Spec{ResourceSelectors: []policyapi.ResourceSelector{selector}}))
	return must(e.Plan(engine.State{Ref: model.RefOf(template), Template: template, Policies: &policies, Clusters: []*model.Cluster{clusterA}})).Writes
}

var clusterA = model.NewCluster(typed[clusterapi.Cluster](readiness("a", "True")))

// fleet is a dry run. Each change to it is settled twice, and the second time must change nothing.
type fleet struct {
	t        rapid.TB
	engine   *engine.Engine
	world    *dryrun.World
	accounts []*dryrun.Account
	// paused holds back settling, and mayFail lets rules fail.
	paused, mayFail bool
	// controller, if there is one, settles in place of the dry run.
	controller *controller
}

var members = []string{"a", "b", "c"}

// newFleet returns a hub with the clusters a and b.
func newFleet(t rapid.TB, rules ...string) *fleet {
	t.Helper()
	f := &fleet{t: t}
	f.compile(rules...)
	f.load(map[string][]object{hub: {dryrun.NewCluster("a"), dryrun.NewCluster("b")}})
	return f
}

func (f *fleet) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

var builtinEngine = must(engine.Compile())

func (f *fleet) compile(rules ...string) {
	f.t.Helper()
	var err error
	if f.engine = builtinEngine; len(rules) > 0 {
		f.engine, err = engine.Compile(ruleSet(rules...))
	}
	f.check(err)
}

func (f *fleet) load(objects map[string][]object) {
	f.t.Helper()
	var err error
	f.world, err = dryrun.New(f.engine, objects)
	f.check(err)
}

func (f *fleet) setRules(rules ...string) {
	f.t.Helper()
	f.compile(rules...)
	f.world.SetRules(f.engine)
	f.settle()
}

// apply is a user's server-side apply to the hub.
func (f *fleet) apply(objects ...object) { f.t.Helper(); f.applyAs(hub, "user", objects...) }

func (f *fleet) applyAs(cluster, manager string, objects ...object) {
	f.t.Helper()
	for _, o := range objects {
		f.check(f.world.Apply(cluster, o, manager))
	}
	f.settle()
}

// patch is a user's merge patch on the hub.
func (f *fleet) patch(id, fields string) { f.t.Helper(); f.patchAs(hub, "kubectl-patch", id, fields) }

func (f *fleet) patchAs(cluster, manager, id, fields string) {
	f.t.Helper()
	f.check(f.world.Patch(cluster, obj(id, fields), manager))
	f.settle()
}

func (f *fleet) delete(cluster string, ids ...string) {
	if len(ids) == 0 {
		f.t.Fatalf("nothing to delete in %q", cluster)
	}
	f.t.Helper()
	for _, id := range ids {
		f.check(f.world.Delete(cluster, refOf(id)))
	}
	f.settle()
}

// unseen makes changes that Tenure has yet to see.
func (f *fleet) unseen(changes func()) {
	f.paused = true
	changes()
	f.paused = false
}

// restart forgets all but the stored objects, after an optional edit of the hub's.
func (f *fleet) restart(edits ...func(hub []object) []object) {
	f.t.Helper()
	objects := copyOf(f.list())
	for _, edit := range edits {
		objects[hub] = edit(objects[hub])
	}
	now := f.now()
	f.load(objects)
	if now.After(f.now()) {
		f.world.SetTime(now)
	}
	if f.controller != nil {
		f.controller.start()
	}
	f.settle()
}

func (f *fleet) now() time.Time { return f.world.Now() }

func (f *fleet) list() map[string][]object {
	all := map[string][]object{hub: f.world.List(hub)}
	for _, member := range members {
		all[member] = f.world.List(member)
	}
	return all
}

func copyOf(objects map[string][]object) map[string][]object {
	copied := maps.Clone(objects)
	for cluster, list := range objects {
		copied[cluster] = slices.Clone(list)
		for i, o := range list {
			copied[cluster][i] = o.DeepCopy()
		}
	}
	return copied
}

func (f *fleet) same(what string, before, after map[string][]object) {
	f.t.Helper()
	if reflect.DeepEqual(before, after) { // It is much faster, but tells types of numbers apart.
		return
	}
	if string(must(json.Marshal(before))) != string(must(json.Marshal(after))) {
		f.t.Fatalf("%s (-before +after):\n%s", what, cmp.Diff(before, after))
	}
}

// sameInMembers is same for all but the hub, between an earlier list and now.
func (f *fleet) sameInMembers(before map[string][]object) {
	f.t.Helper()
	after := f.list()
	after[hub] = before[hub]
	f.same("a member changed", before, after)
}

func (f *fleet) settle() {
	f.t.Helper()
	if f.paused {
		return
	}
	if f.controller != nil {
		f.controller.run(2 * quiet)
		return
	}
	input := f.list()
	untouched := copyOf(input)
	var err error
	f.accounts, err = f.world.Settle()
	f.check(err)
	f.same("planning changed its input", untouched, input)
	if failures := f.failures(); len(failures) > 0 && !f.mayFail {
		f.t.Fatal(failures)
	}

	settled := f.list()
	_, err = f.world.Settle()
	f.check(err)
	f.same("settling again made a change", settled, f.list())
	if len(f.failures()) == 0 {
		f.wantAtRest(worksAmong(settled[hub]))
	}
}

func (f *fleet) failures() (all []*model.RuleError) {
	for _, account := range f.accounts {
		all = slices.Concat(all, account.Errors, account.Trace.Failures)
	}
	return all
}

func typed[T any](o object) *T {
	into := new(T)
	return must(into, runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, into))
}

func (f *fleet) works() []object { return worksAmong(f.world.List(hub)) }

func worksAmong(objects []object) []object {
	return slices.DeleteFunc(slices.Clone(objects), func(o object) bool { return o.GetKind() != workapi.Kind })
}

// wantNoRequests also catches an apply that would change nothing, and so leave no trace in a member.
func (f *fleet) wantNoRequests() {
	f.t.Helper()
	f.wantAtRest(f.works())
}

func (f *fleet) wantAtRest(works []object) {
	f.t.Helper()
	for _, o := range works {
		work := typed[workapi.Work](o)
		if answer := model.Answer(work); answer == nil || answer.Status != metav1.ConditionTrue {
			continue
		}
		member, _ := karmada.ClusterOf(work.Namespace)
		cluster := f.world.Get(hub, refOf("Cluster "+member))
		if f.value(hub, "Cluster "+member, "status.conditions[type=Ready].status") == "False" {
			continue
		}
		manifest := must(model.Manifest(work))
		plan, err := f.engine.PlanWork(apply.WorkState{
			AssumeHealthy: true, Now: f.now(), Work: work, Manifest: manifest, Copy: f.world.Get(member, model.RefOf(manifest)),
			Cluster: model.NewCluster(typed[clusterapi.Cluster](cluster)),
		})
		if f.check(err); plan.Send != nil || len(plan.Writes) > 0 {
			f.t.Fatalf("Work %s/%s is not at rest: %+v", work.Namespace, work.Name, plan)
		}
	}
}

// value returns what a path matches, with spaces between: text as it is, and all else as JSON.
func (f *fleet) value(cluster, id, path string) string {
	o := f.world.Get(cluster, refOf(id))
	if o == nil {
		return gone
	}
	var values []string
	for _, match := range must(fieldpath.Parse(path)).Find(o.Object) {
		text, ok := match.Value.(string)
		if !ok {
			text = string(must(json.Marshal(match.Value)))
		}
		values = append(values, text)
	}
	if values == nil {
		return absent
	}
	return strings.Join(values, " ")
}

func (f *fleet) want(cluster, id, path, want string) {
	f.t.Helper()
	if got := f.value(cluster, id, path); got != want {
		f.t.Fatalf("in cluster %q, %s has %s = %s, want %s", cluster, id, path, got, want)
	}
}

// where returns the members that have the object, with its replicas if it has any: "a=2 b=1".
func (f *fleet) where(id string) string {
	var places []string
	for _, member := range members {
		if replicas := f.value(member, id, "spec.replicas"); replicas == absent {
			places = append(places, member)
		} else if replicas != gone {
			places = append(places, member+"="+replicas)
		}
	}
	return strings.Join(places, " ")
}

func (f *fleet) wantIn(id, want string) {
	f.t.Helper()
	if got := f.where(id); got != want {
		f.t.Fatalf("%s is in %q, want %q", id, got, want)
	}
}

// holder returns the names in the object's marks, the namespaced one first.
func (f *fleet) holder(id string) string {
	names := []string{f.value(hub, id, namespacedHolder), f.value(hub, id, clusterWideHolder)}
	return strings.Join(slices.DeleteFunc(names, func(name string) bool { return name == absent }), " ")
}

func (f *fleet) wantHolder(id, want string) {
	f.t.Helper()
	if got := f.holder(id); got != want {
		f.t.Fatalf("%s is held by %q, want %q", id, got, want)
	}
}

// propagate sends a template to every cluster.
func (f *fleet) propagate(template object, spec ...string) {
	f.t.Helper()
	f.apply(clusterPolicy("all", append(spec, selecting(template.GetKind()))...), template)
}

// outcomes are stories by the name of what they show.
type outcomes map[string]func(f *fleet)

func (o outcomes) run(t *testing.T) {
	for name, story := range o {
		t.Run(name, func(t *testing.T) { story(newFleet(t)) })
	}
}
