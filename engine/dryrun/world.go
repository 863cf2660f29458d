// Package dryrun carries the engine's plans out on a hub and members held in
// memory, until nothing changes. Writes to members go through Kubernetes' own
// field manager. There is no defaulting, no admission and no other controller.
package dryrun

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/managedfields"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/claim"
	"tenure.dev/tenure/engine/contents"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/kinds"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/override"
	"tenure.dev/tenure/engine/owners"
	"tenure.dev/tenure/engine/room"
	"tenure.dev/tenure/engine/served"
	"tenure.dev/tenure/engine/slicesx"
)

// Hub is the name of the hub, where a function takes that of a cluster.
const Hub = ""

// World is a hub and its members. It never changes an object that it is given
// or has returned, and callers must not either. It is not safe for concurrent use.
type World struct {
	engine        *engine.Engine
	catalog       *kinds.Catalog
	served        served.Kinds
	ignoreOutages bool // a member that is not ready is reached all the same
	merging       map[schema.GroupVersionKind]*managedfields.FieldManager
	created       creation

	// objects holds, by cluster, everything as a tree. For bindings and Works
	// that is how the user last gave them, and the typed ones below are current.
	objects   map[string]map[model.Ref]*unstructured.Unstructured
	policies  *claim.Policies
	overrides *override.Policies
	needs     needs
	apps      applications
	room      *room.Account // nil until it is needed
	clusters  []*model.Cluster
	bindings  table[*bindingapi.ResourceBinding]
	works     table[*workapi.Work]
	// inventories have the members' objects once more, by kind, and holders what was found of their claims.
	inventories map[string]inventory
	holders     map[model.Ref]contents.Holders
	// lastDeleted has, by identity, the members' objects as they were when they went.
	lastDeleted map[string]*unstructured.Unstructured
	// trusted are the Works whose status is all that is known of their member.
	trusted map[model.Ref]bool
	// excerpt is nil unless the world has only some of a hub's templates.
	excerpt *Excerpt
	// rested has the Works of an excerpt as they were at rest, until their copies change.
	rested map[model.Ref]*workapi.Work

	clock
	finishRollouts bool
	// version is a made-up counter, which starts after all that the input has.
	version uint64
	deleted map[string]int // how often each identity has been deleted, so that the next gets another UID
}

// New returns a world of the objects in each cluster, the [Hub] among them.
// Objects without a UID or creation time are created in the order given, and
// one that is given again is an edit. A member that is not in the map holds what its Works report.
func New(e *engine.Engine, objects map[string][]*unstructured.Unstructured) (*World, error) {
	w := empty(e)
	for _, all := range objects {
		for _, object := range all {
			w.advancePast(object)
		}
	}
	w.start = w.now
	uids := boundUIDs(objects[Hub])
	for _, cluster := range slices.Sorted(maps.Keys(objects)) {
		for i, object := range objects[cluster] {
			ref := model.RefOf(object)
			object = clone(object)
			if cluster == Hub && object.GetUID() == "" {
				object.SetUID(uids[ref])
			}
			if err := w.load(cluster, object); err != nil {
				return nil, &ObjectError{Cluster: cluster, Index: i, Ref: ref, Err: err}
			}
		}
	}
	w.trustWorks(objects)
	return w, nil
}

func empty(e *engine.Engine) *World {
	return &World{
		engine:  e,
		merging: map[schema.GroupVersionKind]*managedfields.FieldManager{},
		catalog: &kinds.Catalog{},
		objects: map[string]map[model.Ref]*unstructured.Unstructured{},
		trusted: map[model.Ref]bool{},
		deleted: map[string]int{},

		policies:  &claim.Policies{},
		overrides: &override.Policies{},

		inventories: map[string]inventory{},
		lastDeleted: map[string]*unstructured.Unstructured{},
		holders:     map[model.Ref]contents.Holders{},

		clock: clock{now: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)},
	}
}

// ObjectError says that an object given to [New] is not valid.
type ObjectError struct {
	Cluster string
	Index   int
	Ref     model.Ref
	Err     error
}

func (e *ObjectError) Error() string { return fmt.Sprintf("%s: %v", e.Ref, e.Err) }

// Rules returns those in force.
func (w *World) Rules() *engine.Engine { return w.engine }

// SetRules puts other rules in force.
func (w *World) SetRules(e *engine.Engine) {
	w.engine = e
	w.apps.forget()
}

func (w *World) advancePast(object *unstructured.Unstructured) {
	times := append(slicesx.Map(owners.Of(object.Object), owners.Entry.Time), w.now, object.GetCreationTimestamp().Time)
	w.now = slices.MaxFunc(times, time.Time.Compare).UTC()
	if version, err := strconv.ParseUint(object.GetResourceVersion(), 10, 63); err == nil {
		w.version = max(w.version, version)
	}
}

// boundUIDs returns the UIDs that bindings give their templates. A template
// written without one is that template, not a new one of the same name.
func boundUIDs(hub []*unstructured.Unstructured) map[model.Ref]types.UID {
	uids := map[model.Ref]types.UID{}
	for _, object := range hub {
		if b := new(bindingapi.ResourceBinding); isBinding(model.RefOf(object)) && fromTree(object, b) == nil {
			uids[model.BindingSubject(b)] = b.Spec.Resource.UID
		}
	}
	return uids
}

func (w *World) load(cluster string, object *unstructured.Unstructured) error {
	if old := w.objects[cluster][model.RefOf(object)]; old != nil && !isDump(object) {
		return w.edit(cluster, old, object)
	}
	if object.GetCreationTimestamp().Time.IsZero() {
		w.tick()
	}
	w.complete(cluster, object)
	return w.put(cluster, object)
}

func isDump(object *unstructured.Unstructured) bool { return object.GetResourceVersion() != "" }

// complete gives an object what a server would have, unless it has it.
func (w *World) complete(cluster string, object model.Object) {
	if object.GetUID() == "" {
		id := identity(cluster, model.RefOf(object))
		object.SetUID(types.UID(uuid.NewSHA1(uuid.Nil, []byte(id+strconv.Itoa(w.deleted[id]))).String()))
	}
	if object.GetCreationTimestamp().Time.IsZero() {
		object.SetCreationTimestamp(metav1.NewTime(w.now))
	}
	if object.GetResourceVersion() == "" {
		w.bump(object)
	}
}

func identity(cluster string, ref model.Ref) string {
	return cluster + "/" + ref.Group + "/" + ref.String() + "/"
}

func (w *World) bump(object model.Object) {
	w.version++
	object.SetResourceVersion(strconv.FormatUint(w.version, 10))
}

// clone returns a copy whose top-level fields and metadata can be set.
func clone(object *unstructured.Unstructured) *unstructured.Unstructured {
	tree := maps.Clone(object.Object)
	if metadata, ok := tree["metadata"].(map[string]any); ok {
		tree["metadata"] = maps.Clone(metadata)
	}
	return &unstructured.Unstructured{Object: tree}
}

// Serve tells the world which versions a real hub serves. Otherwise it knows only those of the CRDs in it.
func (w *World) Serve(kinds served.Kinds) { w.served = kinds }

func (w *World) versions(kind schema.GroupKind) []string {
	if k, ok := w.served.Get(kind); ok {
		return k.Versions
	}
	return w.catalog.Versions(kind)
}

// Recover has the clusters that are not ready turn so now.
func (w *World) Recover() {
	for i, cluster := range w.clusters {
		if !cluster.Ready() {
			object := cluster.Object().DeepCopy()
			meta.SetStatusCondition(&object.Status.Conditions, metav1.Condition{Type: clusterapi.Ready, Status: metav1.ConditionTrue, LastTransitionTime: metav1.NewTime(w.now)})
			w.clusters[i] = model.NewCluster(object)
		}
	}
}

// OutwaitOutages makes Works reach members that are not ready, as they will in the end. Placement still sees the outage.
func (w *World) OutwaitOutages() { w.ignoreOutages = true }
