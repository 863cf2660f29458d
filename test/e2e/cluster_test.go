package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/scenario"
)

// A cluster is a server as a sandbox's admin uses it. Objects are referred to as
// "kind/name", in the sandbox's namespace if they have one, or as "kind/namespace/name".
type cluster struct {
	*server
	s       *sandbox
	applied []*unstructured.Unstructured
}

// locate returns an object with only its identity. It waits for a kind that is being installed.
func (c *cluster) locate(ref string) *unstructured.Unstructured {
	c.s.t.Helper()
	parts := strings.Split(c.s.expand(ref), "/")
	object := &unstructured.Unstructured{}
	c.s.eventually(func() error {
		kind, err := c.mapper.KindFor(schema.ParseGroupResource(strings.ToLower(parts[0])).WithVersion(""))
		if object.SetGroupVersionKind(kind); err != nil {
			c.mapper.Reset()
		}
		return err
	})
	if object.SetName(parts[len(parts)-1]); len(parts) == 3 {
		object.SetNamespace(parts[1])
	}
	c.defaultNamespace(object)
	return object
}

func (c *cluster) defaultNamespace(object *unstructured.Unstructured) {
	c.s.t.Helper()
	c.s.eventually(func() error {
		namespaced, err := c.Client.IsObjectNamespaced(object)
		if namespaced && object.GetNamespace() == "" {
			object.SetNamespace(c.s.ns)
		}
		return err
	})
}

// apply is kubectl apply --server-side --force-conflicts, for one or more YAML streams.
func (c *cluster) apply(manifests ...string) {
	c.s.t.Helper()
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(c.s.expand(strings.Join(manifests, "\n---\n"))))
	for {
		var object *unstructured.Unstructured
		if err := decoder.Decode(&object); errors.Is(err, io.EOF) {
			return
		} else if must(c.s.t, err); object != nil {
			c.defaultNamespace(object)
			must(c.s.t, c.applyObject(object))
		}
	}
}

func (c *cluster) applyObject(object *unstructured.Unstructured) error {
	c.applied = append(c.applied, object)
	return c.Client.Apply(context.Background(), client.ApplyConfigurationFromUnstructured(object.DeepCopy()),
		client.FieldOwner(scenario.ApplyManager), client.ForceOwnership)
}

// patch is a merge patch, given as YAML.
func (c *cluster) patch(ref, patch string) {
	c.s.t.Helper()
	c.patchAs(scenario.PatchManager, ref, patch)
}

func (c *cluster) patchAs(manager, ref, patch string) {
	c.s.t.Helper()
	must(c.s.t, c.Client.Patch(context.Background(), c.locate(ref), c.mergePatch(patch), client.FieldOwner(manager)))
}

func (c *cluster) patchStatus(ref, patch string) {
	c.s.t.Helper()
	must(c.s.t, c.Client.Status().Patch(context.Background(), c.locate(ref), c.mergePatch(patch)))
}

func (c *cluster) mergePatch(patch string) client.Patch {
	c.s.t.Helper()
	// The leading comment keeps a flow mapping from being taken for JSON.
	data, err := yaml.ToJSON([]byte("#\n" + c.s.expand(patch)))
	must(c.s.t, err)
	return client.RawPatch(types.MergePatchType, data)
}

// delete does not wait for finalizers.
func (c *cluster) delete(ref string) {
	c.s.t.Helper()
	must(c.s.t, c.Client.Delete(context.Background(), c.locate(ref)))
}

// wipe deletes what was applied, last first. Namespaces stay, as no controller would finish their deletion.
func (c *cluster) wipe() {
	for _, object := range slices.Backward(c.applied) {
		if object.GetKind() == "Namespace" {
			continue
		}
		// By default, a Job would wait for a garbage collector to orphan its pods.
		err := c.Client.Delete(context.Background(), object, client.PropagationPolicy("Background"))
		if client.IgnoreNotFound(err) != nil && !meta.IsNoMatchError(err) {
			c.s.t.Errorf("cleaning up: %v", err)
		}
	}
	c.applied = nil
}

// get returns an object, or nil if there is none.
func (c *cluster) get(ref string) *unstructured.Unstructured {
	c.s.t.Helper()
	object, err := c.find(c.locate(ref))
	must(c.s.t, err)
	return object
}

func (c *cluster) find(like *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(like.GroupVersionKind())
	if err := c.Client.Get(context.Background(), client.ObjectKeyFromObject(like), object); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return object, nil
}

// await waits until an object has all that the YAML in want has, and returns it.
// A null stands for no value, and a list must match item by item.
func (c *cluster) await(ref, want string) (object *unstructured.Unstructured) {
	c.s.t.Helper()
	c.s.eventually(func() error {
		object = c.get(ref)
		return c.match(ref, object, want)
	})
	return object
}

// expect is await without the waiting.
func (c *cluster) expect(ref, want string) *unstructured.Unstructured {
	c.s.t.Helper()
	object := c.get(ref)
	must(c.s.t, c.match(ref, object, want))
	return object
}

func (c *cluster) match(ref string, object *unstructured.Unstructured, want string) error {
	c.s.t.Helper()
	wanted := map[string]any{}
	must(c.s.t, yaml.Unmarshal([]byte(c.s.expand(want)), &wanted))
	if object == nil {
		return fmt.Errorf("%s has no %s", c.Name, ref)
	}
	if diff := cmp.Diff(wanted, project(object.Object, wanted)); diff != "" {
		return fmt.Errorf("%s in %s (-want +got):\n%s", ref, c.Name, diff)
	}
	return nil
}

// project returns the parts of got that want speaks of.
func project(got, want any) any {
	switch want := want.(type) {
	case map[string]any:
		fields, _ := got.(map[string]any)
		parts := map[string]any{}
		for key := range want {
			parts[key] = project(fields[key], want[key])
		}
		return parts
	case []any:
		items, _ := got.([]any)
		parts := append([]any{}, items...)
		for i := range min(len(items), len(want)) {
			parts[i] = project(items[i], want[i])
		}
		return parts
	}
	return got
}

func (c *cluster) awaitGone(ref string) {
	c.s.t.Helper()
	c.s.eventually(func() error { return c.absence(ref) })
}

func (c *cluster) expectGone(ref string) {
	c.s.t.Helper()
	must(c.s.t, c.absence(ref))
}

func (c *cluster) absence(ref string) error {
	c.s.t.Helper()
	if c.get(ref) != nil {
		return fmt.Errorf("%s has %s", c.Name, ref)
	}
	return nil
}

// awaitCondition waits for a condition whose "Type=Status Reason: Message" starts with want, and returns all of that.
func (c *cluster) awaitCondition(ref, want string) (found string) {
	c.s.t.Helper()
	c.s.eventually(func() error {
		object := c.get(ref)
		if object == nil {
			return fmt.Errorf("%s has no %s", c.Name, ref)
		}
		conditions, _, _ := unstructured.NestedSlice(object.Object, "status", "conditions")
		var all []string
		for _, item := range conditions {
			condition := item.(map[string]any)
			found = fmt.Sprintf("%v=%v %v: %v", condition["type"], condition["status"], condition["reason"], condition["message"])
			if all = append(all, found); strings.HasPrefix(found, want) {
				return nil
			}
		}
		return fmt.Errorf("%s has the conditions %q, want %q", ref, all, want)
	})
	return found
}

// events returns "Reason: Note" for each Event about the objects that have had this name.
func (c *cluster) events(ref string) []string {
	c.s.t.Helper()
	object, list := c.locate(ref), &eventsv1.EventList{}
	must(c.s.t, c.Client.List(context.Background(), list, client.MatchingFields{
		"regarding.kind": object.GetKind(), "regarding.namespace": object.GetNamespace(), "regarding.name": object.GetName(),
	}))
	var events []string
	for _, event := range list.Items {
		if events = append(events, event.Reason+": "+event.Note); event.Series != nil {
			events = append(events, fmt.Sprintf("%s: again, %d times in all", event.Reason, event.Series.Count))
		}
	}
	return events
}

// awaitEvent waits for an Event whose "Reason: Note" starts with want, and returns all of that.
func (c *cluster) awaitEvent(ref, want string) (found string) {
	c.s.t.Helper()
	c.s.eventually(func() error {
		events := c.events(ref)
		for _, found = range events {
			if strings.HasPrefix(found, c.s.expand(want)) {
				return nil
			}
		}
		return fmt.Errorf("%s has the Events %q, want %q", ref, events, want)
	})
	return found
}

// bindingOf returns the reference of a template's binding.
func (s *sandbox) bindingOf(template string) string {
	s.t.Helper()
	ref := model.RefOf(s.hub.locate(template))
	if ref.Namespace == "" {
		return "clusterresourcebinding/" + ref.BindingName()
	}
	return "resourcebinding/" + ref.Namespace + "/" + ref.BindingName()
}

// workOf returns the reference of a template's Work for a member.
func (s *sandbox) workOf(template, member string) string {
	s.t.Helper()
	return "work/" + karmada.WorkNamespace(member) + "/" + model.RefOf(s.hub.locate(template)).WorkName()
}

// awaitApplied waits until a template's binding says that every copy is in place.
func (s *sandbox) awaitApplied(templates ...string) {
	s.t.Helper()
	for _, template := range templates {
		s.hub.awaitCondition(s.bindingOf(template), "FullyApplied=True")
	}
}
