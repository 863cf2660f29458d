package main

import (
	"context"
	"fmt"
	"log"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/test/internal/testbed"
)

// readyAtOnce bounds the writes of copies' statuses in each member. It is the number of workers that the Deployment controller has.
const readyAtOnce = 5

// readyStatus is the patch that makes a copy ready.
func readyStatus(generation int64) []byte {
	return fmt.Appendf(nil, `{"status": {"observedGeneration": %d, "replicas": 2, "updatedReplicas": 2, "readyReplicas": 2, "availableReplicas": 2, "conditions": [
  {"type": "Available", "status": "True", "reason": "MinimumReplicasAvailable", "message": "Deployment has minimum availability."},
  {"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable", "message": "The ReplicaSet has successfully progressed."}]}}`, generation)
}

// rolledOut reports whether a Deployment's status is of its present spec, and has all pods up to date and ready.
func rolledOut(d *appsv1.Deployment) bool {
	s := d.Status
	allReady := s.UpdatedReplicas == s.Replicas && s.ReadyReplicas == s.Replicas && s.AvailableReplicas == s.Replicas
	return s.ObservedGeneration == d.Generation && s.Replicas >= *d.Spec.Replicas && allReady
}

// A readiness makes copies ready as they arrive, and follows what the hub says of their templates.
//
// A template's status alone proves too little. Karmada sums the copies that it has heard of, so one of two
// looks like a whole Deployment, and Tenure reports the least advanced. So a status counts only if it came after
// every copy was made ready, and the time is that of the last change to any status.
type readiness struct {
	members int
	// copies counts those that have arrived, and templates those that are ready.
	copies, templates *census

	mu         sync.Mutex
	readyIn    map[string]sets.Set[string] // the members, by the template's name
	counted    sets.Set[string]
	lastChange time.Time
}

func newReadiness(members int) *readiness {
	return &readiness{
		members: members, copies: newCensus("copies"), templates: newCensus("Deployments that the hub says are ready"),
		readyIn: map[string]sets.Set[string]{}, counted: sets.New[string](),
	}
}

// startReadiness serves the Deployments of one set until ctx ends. None may be ready yet.
func (t *trial) startReadiness(ctx context.Context, set string) (*readiness, error) {
	r := newReadiness(len(t.members))
	for _, member := range t.members {
		if err := r.serve(ctx, member, set); err != nil {
			return nil, err
		}
	}
	return r, watchDeployments(ctx, t.hub, set, cache.ResourceEventHandlerFuncs{
		AddFunc:    func(now any) { r.templateChanged(&appsv1.Deployment{}, now.(*appsv1.Deployment)) },
		UpdateFunc: func(old, now any) { r.templateChanged(old.(*appsv1.Deployment), now.(*appsv1.Deployment)) },
	})
}

// serve does what a member's controllers would: it gives each generation of a copy one status.
func (r *readiness) serve(ctx context.Context, member *testbed.Server, set string) error {
	deployments, err := deploymentsIn(member)
	if err != nil {
		return err
	}
	waiting := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedItemBasedRateLimiter[arrival]())
	context.AfterFunc(ctx, waiting.ShutDown)
	for range readyAtOnce {
		go r.answerAll(ctx, member.Name, deployments, waiting)
	}
	return watchMetadata(ctx, deployments, setLabel+"="+set, onGenerations(
		func(metav1.Object) { r.copies.add(1) },
		func(copied metav1.Object) { waiting.Add(arrival{copied.GetName(), copied.GetGeneration()}) },
	))
}

// An arrival is a generation of a copy that has no status yet.
type arrival struct {
	name       string
	generation int64
}

func (r *readiness) answerAll(ctx context.Context, member string, deployments metadata.ResourceInterface, waiting workqueue.TypedRateLimitingInterface[arrival]) {
	for {
		a, stopped := waiting.Get()
		if stopped {
			return
		}
		r.copyReady(a.name, member) // First, as the hub may know of the write before its answer is here.
		_, err := deployments.Patch(ctx, a.name, types.MergePatchType, readyStatus(a.generation), metav1.PatchOptions{}, "status")
		if err != nil && !apierrors.IsNotFound(err) && ctx.Err() == nil {
			log.Printf("making %s ready in %s: %v", a.name, member, err)
			waiting.AddRateLimited(a)
		}
		waiting.Done(a)
	}
}

func (r *readiness) copyReady(name, member string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.readyIn[name] == nil {
		r.readyIn[name] = sets.New[string]()
	}
	r.readyIn[name].Insert(member)
}

func (r *readiness) templateChanged(old, now *appsv1.Deployment) {
	if old.Generation == now.Generation && equality.Semantic.DeepEqual(old.Status, now.Status) {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lastChange = time.Now()
	before := r.counted.Len()
	if rolledOut(now) && r.readyIn[now.Name].Len() == r.members {
		r.counted.Insert(now.Name)
	} else {
		r.counted.Delete(now.Name)
	}
	r.templates.add(int64(r.counted.Len() - before))
}

func (r *readiness) changedAt() time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.lastChange
}

// untilReady waits until the whole load is ready and the system is at rest. It goes on if a lull was taken for the end.
func (t *trial) untilReady(ctx context.Context, r *readiness, start time.Time, before reading) (p phase, err error) {
	for {
		if err := t.await(ctx, r.templates, exactly(t.n)); err != nil {
			return p, err
		}
		if p.cost, err = t.settle(ctx, before); err != nil {
			return p, err
		}
		p.took = r.changedAt().Sub(start)
		healthy, err := t.healthyCopies(ctx)
		if err != nil || healthy == t.copies() && r.templates.size() == t.n {
			return p, err
		}
		log.Printf("at rest with %d ready Deployments, and %d healthy copies in their bindings", r.templates.size(), healthy)
	}
}

// healthyCopies counts those that the bindings report. Only the load's copies are ever made ready.
func (t *trial) healthyCopies(ctx context.Context) (int, error) {
	bindings := &unstructured.UnstructuredList{}
	bindings.SetAPIVersion("work.karmada.io/v1alpha2")
	bindings.SetKind("ResourceBindingList")
	if err := t.hub.Client.List(ctx, bindings, client.InNamespace(namespace)); err != nil {
		return 0, err
	}
	healthy := 0
	for _, binding := range bindings.Items {
		copies, _, _ := unstructured.NestedSlice(binding.Object, "status", "aggregatedStatus")
		for _, copied := range copies {
			fields, _ := copied.(map[string]any)
			ready, _, _ := unstructured.NestedInt64(fields, "status", "readyReplicas")
			if fields["health"] == "Healthy" && ready == 2 {
				healthy++
			}
		}
	}
	return healthy, nil
}
