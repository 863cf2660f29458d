package e2e

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of TestRandomObjectsArrive")
	seeds     = flag.Uint64("seeds", 1, "how many seeds it tries")
)

const (
	objectsOfAKind = 4
	// rounds stays below the number of repairs that makes a fight, which would put repairs off.
	rounds = 4
)

// A subject is one random object, and what was done to it.
type subject struct {
	ref, kind string
	dice      dice
	// written is what the user last wrote.
	written map[string]any
	// meddles is set if the member changes the copy. Each such change also sets a label of the member's own.
	meddles, labelled bool
}

// For random valid objects, edits on the hub and meddling in the member, each copy ends with all that the user wrote and
// stays at rest, unless the member would refuse a plain update too. A copy that nobody meddled with has nothing that the hub dropped.
func TestRandomObjectsArrive(t *testing.T) {
	f := borrowFleet(t)
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := f.sandbox(t)
			subjects := s.randomSubjects(seed)
			var edits, meddlings int
			for range rounds {
				for _, o := range subjects {
					edits += s.edit(o)
					meddlings += s.meddle(o)
				}
			}
			var impossible int
			for _, o := range subjects {
				if !s.awaitAllThatWasWritten(o) {
					impossible++
					s.hub.delete(o.ref) // A refusal is tried again, so there would be no rest.
					s.member1.awaitGone(o.ref)
				}
			}
			s.awaitRest()
			writes := s.writes()
			s.restart()
			s.expectNone(writes())
			t.Logf("%d objects, %d edits, %d changes in the member; %d copies cannot be put right", len(subjects), edits, meddlings, impossible)
			if edits < len(subjects) || meddlings < len(subjects) {
				t.Error("too few writes were valid to show anything")
			}
		})
	}
}

func (s *sandbox) randomSubjects(seed uint64) (subjects []*subject) {
	s.hub.apply(sourceCRD)
	s.member1.apply(sourceCRD)
	var selectors []string
	for _, kind := range slices.Sorted(maps.Keys(randomKinds)) {
		apiVersion, name, _ := strings.Cut(kind, " ")
		selectors = append(selectors, "{apiVersion: "+apiVersion+", kind: "+name+"}")
		if group, _, ok := strings.Cut(apiVersion, "/"); ok {
			name += "." + group
		}
		for i := range objectsOfAKind {
			o := &subject{ref: fmt.Sprint(name, "/o", i), kind: kind, meddles: i > 0, dice: dice{rand.New(rand.NewPCG(seed, uint64(len(subjects))))}}
			s.hub.locate(o.ref)
			must(s.t, s.write(o, s.randomObject(o), nil))
			subjects = append(subjects, o)
		}
	}
	s.policy("all", "resourceSelectors: ["+strings.Join(selectors, ", ")+"], "+toMember1)
	for _, o := range subjects {
		s.awaitApplied(o.ref)
	}
	return subjects
}

func (s *sandbox) randomObject(o *subject) (object map[string]any) {
	apiVersion, kind, _ := strings.Cut(o.kind, " ")
	_, name, _ := strings.Cut(o.ref, "/")
	must(s.t, yaml.Unmarshal([]byte(s.expand(fmt.Sprintf("#\n{apiVersion: %s, kind: %s, metadata: {name: %s, namespace: $NS, labels: %s}, %s}",
		apiVersion, kind, name, o.dice.keys(o.dice.word), randomKinds[o.kind](o.dice)))), &object))
	return object
}

// write stores a template by an apply or, as it may repeat a key, by a create or a replace.
func (s *sandbox) write(o *subject, manifest map[string]any, old *unstructured.Unstructured) (err error) {
	object := (&unstructured.Unstructured{Object: manifest}).DeepCopy()
	switch {
	case o.dice.IntN(2) == 0 && s.hub.applyObject(object) == nil:
	case old == nil:
		err = s.hub.Client.Create(s.t.Context(), object)
		s.hub.applied = append(s.hub.applied, object)
	default:
		err = retry.RetryOnConflict(retry.DefaultBackoff, func() error {
			return s.hub.Client.Update(s.t.Context(), replacing(s.hub.get(o.ref), object))
		})
	}
	if err == nil {
		o.written = manifest
	}
	return err
}

// replacing returns what replaces an object's content and labels, and keeps its other metadata.
func replacing(old, object *unstructured.Unstructured) *unstructured.Unstructured {
	replacement := object.DeepCopy()
	replacement.Object["metadata"] = old.DeepCopy().Object["metadata"]
	labels := old.GetLabels()
	maps.DeleteFunc(labels, func(key, _ string) bool { return !strings.Contains(key, "karmada.io") })
	maps.Insert(labels, maps.All(object.GetLabels()))
	replacement.SetLabels(labels)
	return replacement
}

// tries is how often a random change is made anew because it is invalid.
const tries = 5

// invalid reports whether a server has refused an object for what is in it. It takes a repeated node port for its own error.
func invalid(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsInternalError(err) && strings.Contains(err.Error(), "duplicate nodePort")
}

func (s *sandbox) edit(o *subject) (made int) {
	for range tries {
		edited := o.dice.cross(o.written, s.randomObject(o)).(map[string]any)
		if reflect.DeepEqual(edited, o.written) {
			continue
		}
		err := s.write(o, edited, s.hub.get(o.ref))
		if !invalid(err) {
			must(s.t, err)
			return 1
		}
	}
	return 0
}

func (s *sandbox) meddle(o *subject) (made int) {
	for i := 0; i < tries && o.meddles; i++ {
		live, other := s.member1.get(o.ref), s.randomObject(o)
		for _, key := range []string{"apiVersion", "kind", "metadata"} {
			delete(other, key)
		}
		changed := (&unstructured.Unstructured{Object: o.dice.cross(live.Object, other).(map[string]any)}).DeepCopy()
		changed.Object["metadata"] = live.Object["metadata"]
		changed.SetGroupVersionKind(live.GroupVersionKind())
		labels := changed.GetLabels()
		labels["own"] = "x"
		changed.SetLabels(labels)
		err := s.member1.Client.Update(s.t.Context(), changed, client.FieldOwner("meddler"))
		if !invalid(err) && !apierrors.IsConflict(err) {
			must(s.t, err)
			o.labelled = true
			return 1
		}
	}
	return 0
}

// awaitAllThatWasWritten returns false if the Work is refused, and rightly so.
func (s *sandbox) awaitAllThatWasWritten(o *subject) (arrived bool) {
	s.t.Helper()
	s.eventually(func() error {
		held, template, work := s.member1.get(o.ref), s.hub.get(o.ref), &workapi.Work{}
		must(s.t, runtime.DefaultUnstructuredConverter.FromUnstructured(s.hub.get(s.workOf(o.ref, "member1")).Object, work))
		manifest, err := model.Manifest(work)
		must(s.t, err)
		answer := model.Answer(work)
		if answer == nil {
			return fmt.Errorf("the Work of %s has no answer", o.ref)
		}
		if arrived = answer.Reason != model.ReasonRefused; !arrived {
			if s.member1.Client.Update(s.t.Context(), replacing(held, manifest), client.DryRunAll) == nil {
				return fmt.Errorf("%s is refused, and a plain update is not: %s", o.ref, answer.Message)
			}
			return nil
		}
		err = within(o.written, held.Object, "")
		if o.labelled && held.GetLabels()["own"] == "" {
			err = errors.New("the member's label is gone")
		}
		if !o.meddles {
			err = errors.Join(err, within(withoutLocalValues(held), template.Object, "the hub's "))
		}
		if err != nil {
			return fmt.Errorf("%s (%s): %w\nwritten: %s\ncopy: %s", o.ref, answer.Message, err, s.asJSON(&unstructured.Unstructured{Object: o.written}), s.asJSON(held))
		}
		return nil
	})
	return arrived
}

// withoutLocalValues returns a copy's content, less what each server allocates or generates.
func withoutLocalValues(held *unstructured.Unstructured) map[string]any {
	content := (&unstructured.Unstructured{Object: model.Content(model.Unowned(held))}).DeepCopy().Object
	unstructured.RemoveNestedField(content, "metadata", "annotations")
	switch spec, _ := content["spec"].(map[string]any); held.GetKind() {
	case "Service":
		delete(spec, "clusterIP")
		delete(spec, "clusterIPs")
		for _, port := range spec["ports"].([]any) {
			delete(port.(map[string]any), "nodePort")
		}
	case "Job":
		delete(spec, "selector")
		unstructured.RemoveNestedField(spec, "template", "metadata")
	case "Pod":
		delete(spec, "tolerations")
		delete(spec, "priority")
		delete(spec, "preemptionPolicy")
	}
	return content
}

// within returns an error unless got has all of want. Each wanted item needs one of its own in got, in any order.
func within(want, got any, path string) error {
	switch want := want.(type) {
	case nil:
		return nil
	case map[string]any:
		fields, _ := got.(map[string]any)
		var errs []error
		for key, value := range want {
			errs = append(errs, within(value, fields[key], path+"."+key))
		}
		return errors.Join(errs...)
	case []any:
		items, _ := got.([]any)
		items = slices.Clone(items)
		for _, item := range want {
			i := slices.IndexFunc(items, func(other any) bool { return within(item, other, "") == nil })
			if i < 0 {
				return fmt.Errorf("%s lacks %v", path, item)
			}
			items = slices.Delete(items, i, i+1)
		}
		return nil
	}
	a, errA := resource.ParseQuantity(fmt.Sprint(want))
	b, errB := resource.ParseQuantity(fmt.Sprint(got))
	if want != got && (errA != nil || errB != nil || !a.Equal(b)) {
		return fmt.Errorf("%s is %v, want %v", path, got, want)
	}
	return nil
}
