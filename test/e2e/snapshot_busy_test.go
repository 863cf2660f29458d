package e2e

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/test/internal/testbed"
)

// The default takes the hub's snapshot just after a deletion, of a template that is made again later.
var busySeed = flag.Uint64("busy-seed", 3486111830922871486, "the seed of the busy run that is restored, or 0 for any")

// A busyKind has one value that a busy run edits.
type busyKind struct {
	apiVersion, kind string
	body             string // with %q for the value
	value            []string
}

var busyKinds = []busyKind{
	{"v1", "ConfigMap", "data: {key: %q}", []string{"data"}},
	{"v1", "Secret", "stringData: {password: %q}", []string{"data"}},
	{"apps/v1", "Deployment", "spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: app, image: %q}]}}}",
		[]string{"spec", "template", "spec", "containers"}},
}

// busyPlacements are by the value of the label "to".
var busyPlacements = map[string]string{"member1": toMember1, "member2": toMember2, "member1-member2": toBoth}

func restoresBusyFleet(outer *sandbox) {
	s := outer.sandbox(outer.t)
	seed := *busySeed
	if seed == 0 {
		seed = rand.Uint64()
	}
	s.t.Logf("-busy-seed=%d", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	for to, placement := range busyPlacements {
		var selectors []string
		for _, k := range busyKinds {
			selectors = append(selectors, fmt.Sprintf("{apiVersion: %s, kind: %s, labelSelector: {matchLabels: {to: %s}}}", k.apiVersion, k.kind, to))
		}
		s.policy(to, "resourceSelectors: ["+strings.Join(selectors, ", ")+"], "+placement)
	}

	// Nothing waits for the controller, so each snapshot finds changes on their way.
	const steps = 300
	servers := []*cluster{s.hub, s.member1, s.member2}
	moments, snapshots := random.Perm(steps / 2)[:len(servers)], map[*cluster]*testbed.Snapshot{}
	for step := range steps {
		s.changeAtRandom(random, step)
		for i, server := range servers {
			if step == steps/4+moments[i] {
				snapshots[server] = server.etcdSnapshot()
			}
		}
	}
	s.eventually(s.copiesAreAccountedFor)
	for _, i := range random.Perm(len(servers)) {
		s.t.Log("restoring", servers[i].Name)
		servers[i].restoreEtcd(snapshots[servers[i]])
		s.eventually(s.copiesAreAccountedFor)
	}
}

// changeAtRandom creates, edits, moves, replaces or deletes a template.
func (s *sandbox) changeAtRandom(random *rand.Rand, step int) {
	k, name := busyKinds[random.IntN(len(busyKinds))], fmt.Sprint("t", random.IntN(12))
	ref, to := k.kind+"/"+name, []string{"member1", "member2", "member1-member2"}[random.IntN(3)]
	old, change := s.hub.get(ref), random.IntN(10)
	switch {
	case old == nil:
	case change == 0:
		s.hub.delete(ref)
		return
	case change <= 2:
		s.hub.delete(ref)
	case change > 4:
		to = old.GetLabels()["to"]
	}
	if old != nil && change <= 2 {
		s.hub.awaitGone(ref)
	}
	s.hub.apply(fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s, labels: {to: %s}}, "+k.body+"}", k.apiVersion, k.kind, name, to, fmt.Sprint("v", step)))
}

func (c *cluster) busyObjects(k busyKind) map[string]*unstructured.Unstructured {
	list := &unstructured.UnstructuredList{}
	list.SetAPIVersion(k.apiVersion)
	list.SetKind(k.kind + "List")
	must(c.s.t, c.Client.List(c.s.t.Context(), list, client.InNamespace(c.s.ns)))
	objects := map[string]*unstructured.Unstructured{}
	for _, object := range list.Items {
		objects[object.GetName()] = &object
	}
	return objects
}

// copiesAreAccountedFor checks that each template has its values where it belongs, and that status lists exactly the marked copies without a Work.
func (s *sandbox) copiesAreAccountedFor() error {
	var errs []error
	var withoutWork []string
	for _, k := range busyKinds {
		templates := s.hub.busyObjects(k)
		for _, member := range s.members {
			copies := member.busyObjects(k)
			for name, template := range templates {
				if strings.Contains(template.GetLabels()["to"], member.Name) {
					errs = append(errs, member.hasValueOf(k, template, copies[name]))
				}
			}
			for name, object := range copies {
				if object.GetLabels()[karmada.ManagedLabel] == "" {
					continue
				}
				work := s.hub.get(s.workOf(k.kind+"/"+name, member.Name))
				switch {
				case work == nil:
					withoutWork = append(withoutWork, member.Name+" "+k.kind+" "+name+" NoWork")
				case templates[name] == nil:
					errs = append(errs, fmt.Errorf("%s has a Work for %s, and no template", member.Name, model.RefOf(object)))
				case work.GetAnnotations()["tenure.dev/leaving"] == "": // One that is leaving stays as it is, and its binding says so.
					errs = append(errs, member.hasValueOf(k, templates[name], object))
				}
			}
		}
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return s.hasStrays(withoutWork)
}

func (c *cluster) hasValueOf(k busyKind, template, object *unstructured.Unstructured) error {
	if object == nil {
		return fmt.Errorf("%s lacks %s", c.Name, model.RefOf(template))
	}
	want, _, _ := unstructured.NestedFieldNoCopy(template.Object, k.value...)
	got, _, _ := unstructured.NestedFieldNoCopy(object.Object, k.value...)
	if fmt.Sprint(got) != fmt.Sprint(want) {
		return fmt.Errorf("%s in %s has %v, and the hub %v", model.RefOf(template), c.Name, got, want)
	}
	return nil
}
