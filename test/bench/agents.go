package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"

	"tenure.dev/tenure/controller/timing"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
	"tenure.dev/tenure/engine/tree"
	"tenure.dev/tenure/test/internal/testbed"
)

// answersAtOnce bounds the writes of Works' statuses. Real agents know of no such bound, but the hub's own queues do the same to them.
const answersAtOnce = 16

// simulatedAgents make the writes of real ones to the hub: a heartbeat for each cluster, and a status for each Work. They have no members.
type simulatedAgents struct {
	hub     metadata.Interface
	timing  *timing.Timing
	within  time.Duration
	waiting workqueue.TypedRateLimitingInterface[newWork]
	// missed counts the heartbeats that the hub has not taken in time.
	missed atomic.Int64
	// found counts the Works, and answered the statuses that they were given.
	found, answered atomic.Int64

	mu    sync.Mutex
	works map[string]*census // by the name of their template
}

// newWork is a generation of one that has yet to be answered.
type newWork struct {
	namespace, name, template string
	generation                int64
}

// startAgents answers Works until ctx ends, each after a random wait of up to within.
func startAgents(ctx context.Context, hub *testbed.Server, within time.Duration) (*simulatedAgents, error) {
	client, err := metadata.NewForConfig(hub.Config)
	if err != nil {
		return nil, err
	}
	a := &simulatedAgents{hub: client, timing: timing.Default(), within: within, works: map[string]*census{}}
	a.waiting = workqueue.NewTypedRateLimitingQueue(timing.PerKey[newWork](a.timing.Retry))
	context.AfterFunc(ctx, a.waiting.ShutDown)
	for range answersAtOnce {
		go a.answerAll(ctx)
	}
	return a, watchMetadata(ctx, client.Resource(workapi.GroupVersion.WithResource("works")), "", onGenerations(a.count, a.enqueue))
}

// worksOf counts the Works of a Deployment.
func (a *simulatedAgents) worksOf(template string) *census {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.works[template] == nil {
		a.works[template] = newCensus("Works of " + template)
	}
	return a.works[template]
}

func templateOf(work metav1.Object) string {
	binding := work.GetAnnotations()[karmada.BindingMarksFor(namespace).NameAnnotation]
	return strings.TrimSuffix(binding, "-deployment")
}

func (a *simulatedAgents) count(w metav1.Object) {
	a.found.Add(1)
	a.worksOf(templateOf(w)).add(1)
}

func (a *simulatedAgents) enqueue(w metav1.Object) {
	a.waiting.AddAfter(newWork{w.GetNamespace(), w.GetName(), templateOf(w), w.GetGeneration()}, rand.N(a.within+1))
}

func (a *simulatedAgents) answerAll(ctx context.Context) {
	for {
		w, stopped := a.waiting.Get()
		if stopped {
			return
		}
		patch := tree.Encode(map[string]any{"status": readyWork(w)})
		_, err := a.hub.Resource(workapi.GroupVersion.WithResource("works")).Namespace(w.namespace).
			Patch(ctx, w.name, types.MergePatchType, patch, asAgent, "status")
		if err == nil {
			a.answered.Add(1)
		} else if !apierrors.IsNotFound(err) {
			a.waiting.AddRateLimited(w)
		}
		a.waiting.Done(w)
	}
}

var asAgent = metav1.PatchOptions{FieldManager: model.FieldManager, FieldValidation: metav1.FieldValidationIgnore}

// readyWork is the status of a new Work whose copy is ready. As with real members, no two copies have the same times, UID or hashes.
func readyWork(w newWork) workapi.Status {
	now := metav1.Now()
	var ready struct{ Status map[string]any }
	_ = json.Unmarshal(readyStatus(1), &ready) // It is a constant.
	for _, condition := range ready.Status["conditions"].([]any) {
		for _, field := range []string{"lastTransitionTime", "lastUpdateTime"} {
			condition.(map[string]any)[field] = metav1.NewTime(now.Add(-rand.N(time.Hour)))
		}
	}
	uid := uuid.NewUUID()
	report := record.Report{
		Receipt:    record.Receipt{UID: uid, Sent: tree.Hash(uid, 1), Fields: tree.Hash(uid, 2), Values: tree.Hash(uid, 3)},
		Generation: 1, Replicas: new(int32(2)), Rules: []string{"healthy-by-default"}, Since: now,
	}
	applied := metav1.Condition{Type: workapi.Applied, Message: "the member has the manifest", ObservedGeneration: w.generation, LastTransitionTime: now}
	return workapi.Status{
		Conditions: model.SetCondition(nil, applied, nil),
		ManifestStatuses: report.After(workapi.ManifestStatus{
			Identifier: workapi.Identifier{Group: "apps", Version: "v1", Kind: "Deployment", Resource: "deployments", Namespace: namespace, Name: w.template},
			Status:     &runtime.RawExtension{Raw: tree.Encode(ready.Status)},
			Health:     workapi.Healthy,
		}),
	}
}

// agentReport is that of a member with room for the load, whose capacity does not change.
const agentReport = `{"id":%q,"version":"v1.34.3","capacity":{"allocatable":{"cpu":"960","ephemeral-storage":"6000Gi","memory":"3840Gi","pods":"6600"},` +
	`"allocated":{"cpu":"12500m","memory":"20Gi","pods":"240"}},"checks":{"done":true}}`

// beat sends a cluster's heartbeats until ctx ends, at a real agent's pace and with its timeout. The first is sent before it returns.
func (a *simulatedAgents) beat(ctx context.Context, cluster string) error {
	report := fmt.Sprintf(agentReport, uuid.NewUUID())
	send := func() error {
		ctx, cancel := context.WithTimeout(klog.NewContext(ctx, logr.Discard()), a.timing.AgentRequest) // client-go would log each that is missed.
		defer cancel()
		patch := tree.Encode(coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{"tenure.dev/report": report}},
			Spec:       coordinationv1.LeaseSpec{RenewTime: new(metav1.NowMicro())},
		})
		_, err := a.hub.Resource(coordinationv1.SchemeGroupVersion.WithResource("leases")).Namespace(testbed.TenureNamespace).
			Patch(ctx, agentName(cluster), types.MergePatchType, patch, metav1.PatchOptions{FieldManager: model.FieldManager})
		return err
	}
	go func() {
		for wait := rand.N(a.timing.Probe); ; { // Real agents do not keep step.
			select {
			case <-ctx.Done():
				return
			case <-time.After(wait):
			}
			wait = a.timing.Probe
			if send() != nil {
				a.missed.Add(1)
				wait = a.timing.ProbeGap
			}
		}
	}()
	return testbed.Eventually(ctx, time.Minute, func(context.Context) error { return send() })
}

func agentName(cluster string) string { return "tenure-agent-" + cluster }
