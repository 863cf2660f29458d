package engine_test

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
)

// The stories about applications have the Helm release shop. A chart is written as its objects' names, in order, each with a version.
// The first letters of a name give the kind.

const (
	firstChart = "cache=1 front=1 settings=1 web=1"
	// It changes an image and a ConfigMap, adds one object and removes another.
	badChart   = "flags=2 front=1 settings=2 web=bad"
	fixedChart = "flags=2 front=1 settings=2 web=2"

	cache   = "Deployment cache"
	byHelm  = "labels: {app.kubernetes.io/managed-by: Helm}"
	anyKind = "resourceSelectors: [{apiVersion: '*', kind: '*', labelSelector: {matchLabels: {app.kubernetes.io/managed-by: Helm}}}]"
	byWave  = "tenure.dev/rollout-by: wave"
)

var (
	kindsInShop = map[string]string{"cache": "Deployment", "web": "Deployment", "front": "Service", "settings": "ConfigMap", "flags": "ConfigMap"}
	inOne       = placedBy(spreading("cluster 1 1"))

	orders = flag.Uint64("orders", 1, "in how many random orders to run each story about applications")
)

func ofShop(annotations ...string) string {
	return byHelm + ", annotations: {" + join(append(annotations, "meta.helm.sh/release-namespace: default, meta.helm.sh/release-name: shop")...) + "}"
}

// inShop returns any object as a part of the release.
func inShop(id string, fields ...string) object {
	return obj(id, append(fields, "metadata: {"+ofShop()+"}")...)
}

func idInShop(entry string) string {
	name, _, _ := strings.Cut(entry, "=")
	return kindsInShop[strings.TrimRight(name, "0123456789")] + " " + name
}

func chartObject(entry string) object {
	id := idInShop(entry)
	_, version, _ := strings.Cut(entry, "=")
	metadata := "metadata: {" + ofShop("version: '"+version+"'") + "}"
	if refOf(id).Kind != "Deployment" {
		return obj(id, metadata)
	}
	return obj(id, metadata, "spec: {replicas: 2, template: {spec: {containers: [{name: app, image: '"+version+"', resources: {requests: {cpu: '1'}}}]}}}")
}

func shopPolicy(annotations string, spec ...string) object {
	return obj("PropagationPolicy p", "metadata: {annotations: {"+annotations+"}}", "spec: {"+join(append(spec, anyKind)...)+"}")
}

// chartOf writes down those of the objects that come from a chart.
func chartOf(objects []object) string {
	var entries []string
	for _, o := range objects {
		if version := o.GetAnnotations()["version"]; version != "" {
			entries = append(entries, o.GetName()+"="+version)
		}
	}
	slices.SortFunc(entries, func(a, b string) int {
		return strings.Compare(strings.Replace(a, "=", " ", 1), strings.Replace(b, "=", " ", 1))
	})
	return strings.Join(entries, " ")
}

func (f *fleet) chartIn(cluster string) string { return chartOf(f.world.List(cluster)) }

// ship does what Helm does: it applies what differs, and then deletes what the chart has lost. A controller acts in between.
func (f *fleet) ship(chart string) {
	f.t.Helper()
	before, after := strings.Fields(f.chartIn(hub)), strings.Fields(chart)
	edited := func(err error) {
		f.check(err)
		if f.controller != nil {
			f.controller.begin()
		}
	}
	for _, entry := range after {
		if !slices.Contains(before, entry) {
			edited(f.world.Apply(hub, chartObject(entry), "helm"))
		}
	}
	for _, entry := range before {
		if !slices.ContainsFunc(after, func(other string) bool { return idInShop(other) == idInShop(entry) }) {
			edited(f.world.Delete(hub, refOf(idInShop(entry))))
		}
	}
	f.settle()
}

// wantCharts takes what a, b and c are to have.
func (f *fleet) wantCharts(charts ...string) {
	f.t.Helper()
	for i, member := range members {
		if got := f.chartIn(member); got != charts[i] {
			f.t.Fatalf("%s has %q, want %q\n%s", member, got, charts[i], f.troubles())
		}
	}
}

// troubles returns what the bindings say is not as it should be.
func (f *fleet) troubles() (text string) {
	for _, o := range f.world.List(hub) {
		if o.GetKind() == "ResourceBinding" {
			id := "ResourceBinding " + o.GetNamespace() + "/" + o.GetName()
			text += fmt.Sprintf("%s in [%s], leaving [%s]: %s\n", o.GetName(), f.value(hub, id, "spec.clusters[*].name"),
				f.value(hub, id, leavingClusters), f.value(hub, id, "status.conditions[status=False].message"))
		}
	}
	return text
}

// servesAll reports whether a member has a chart's objects, and the pods of each Deployment are available.
func (f *fleet) servesAll(member, chart string) bool {
	has := strings.Fields(f.chartIn(member))
	return !slices.ContainsFunc(strings.Fields(chart), func(entry string) bool {
		id := idInShop(entry)
		if !slices.Contains(has, entry) || refOf(id).Kind != "Deployment" {
			return !slices.Contains(has, entry)
		}
		available := f.value(member, id, "status.availableReplicas")
		return available == "0" || available == absent || f.value(member, id, "status.observedGeneration") != f.value(member, id, "metadata.generation")
	})
}

// keepsServing fails the story at any later moment when no member serves all of a chart.
func (f *fleet) keepsServing(chart string) {
	f.controller.watch = func() {
		if !slices.ContainsFunc(members, func(member string) bool { return f.servesAll(member, chart) }) {
			f.t.Fatalf("nobody serves it all: a has %q, b %q and c %q\n%s", f.chartIn("a"), f.chartIn("b"), f.chartIn("c"), f.troubles())
		}
	}
}

// keeps fails the story at any later moment when one of some members has anything but a chart, or has any of it made anew.
func (f *fleet) keeps(chart string, some ...string) {
	uids := func(member string) (all []string) {
		for entry := range strings.FieldsSeq(chart) {
			all = append(all, f.value(member, idInShop(entry), "metadata.uid"))
		}
		return all
	}
	before := map[string][]string{}
	for _, member := range some {
		before[member] = uids(member)
	}
	f.controller.watch = func() {
		for _, member := range some {
			if f.chartIn(member) != chart || !slices.Equal(uids(member), before[member]) {
				f.t.Fatalf("%s has %q, want %q as it was\n%s", member, f.chartIn(member), chart, f.troubles())
			}
		}
	}
}

// inStages installs the first chart in a, b and c, which are the waves 1, 2 and 3. The policy gets more annotations afterwards.
func (f *fleet) inStages(annotations ...string) {
	f.t.Helper()
	f.apply(inWave("a", "1"), inWave("b", "2"), inWave("c", "3"), shopPolicy(byWave))
	f.ship(firstChart)
	f.wantCharts(firstChart, firstChart, firstChart)
	if annotations != nil {
		f.apply(shopPolicy(join(append(annotations, byWave)...)))
	}
}

// inA installs the first chart in a, which has more room than b, as b has more than c.
func (f *fleet) inA(spec ...string) {
	f.t.Helper()
	f.apply(withCPUs("a", 30), withCPUs("b", 20), withCPUs("c", 10), shopPolicy("", spec...))
	f.ship(firstChart)
	f.wantCharts(firstChart, "", "")
}

var theShop = model.Application{Policy: refOf("PropagationPolicy p"), Namespace: "default", Name: "shop"}

// approve lets the version that the shop has now into a member's stage.
func (f *fleet) approve(member string, urgent bool) {
	f.t.Helper()
	f.approveAs(model.Approval{Urgent: urgent}, member)
}

func (f *fleet) approveAs(approval model.Approval, member string) {
	f.t.Helper()
	ledger := f.controller.ledger
	approval.Application = theShop
	approval.Stage = "wave=" + f.value(hub, "Cluster "+member, "metadata.labels.wave")
	approval.Version = ledger.Version(theShop, approval.Apart, []string{member})
	approval.At = f.now()
	id := "ConfigMap " + record.Approvals.Namespace + "/" + record.Approvals.Name
	var data map[string]string
	if stored := f.world.Get(hub, record.Approvals); stored != nil {
		data, _, _ = unstructured.NestedStringMap(stored.Object, "data")
	}
	approvals := obj(id)
	f.check(unstructured.SetNestedStringMap(approvals.Object, record.WithApprovals(data, approval), "data"))
	f.apply(approvals)
}

// runControlled runs each story with a controller. The dry run, which starts afresh, must then find nothing to change in the members.
func (o outcomes) runControlled(t *testing.T) {
	for _, name := range slices.Sorted(maps.Keys(o)) {
		t.Run(name, func(t *testing.T) {
			for seed := range *orders {
				f := newFleet(t)
				f.control(seed)
				o[name](f)
				before := f.list()
				must(f.world.Settle())
				f.sameInMembers(before)
			}
		})
	}
}
