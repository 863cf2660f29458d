package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"

	"tenure.dev/tenure/controller"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/test/internal/testbed"
)

const (
	// groupLabel is on each Cluster and each Deployment. A Deployment goes to the clusters of its group.
	groupLabel = "bench.tenure.dev/group"
	// restWindow is how long the controller is metered at rest. It takes in several heartbeats of each agent.
	restWindow = 30 * time.Second
	// heartbeatShare is the share of a core, for 1,000 clusters, below which the controller does no more than follow heartbeats.
	heartbeatShare = 0.15
)

// clustersResult holds the figures of many clusters.
type clustersResult struct {
	ready, load, restart phase
	empty, loaded        atRest
	newObject            time.Duration
	flaps, missed        int64
}

// atRest is what the controller uses while there are only heartbeats.
type atRest struct {
	cores          float64
	resident, heap uint64
}

// A fleetTrial is a trial with simulated agents in place of members.
type fleetTrial struct {
	*trial
	agents *simulatedAgents
	flaps  atomic.Int64
}

// installForClusters leaves the rate limits at their defaults, as a thousand clusters can use them up.
func installForClusters(ctx context.Context, t *trial) (system, error) {
	address, err := testbed.ReserveAddress()
	if err != nil {
		return system{}, err
	}
	t.profiles = "http://" + address.String() + "/debug/pprof/"
	log.Print("the controller's profiles are at ", t.profiles)
	t.idleShare = max(t.idleShare, heartbeatShare*float64(t.clusters)/1000)
	t.tenureArgs = append([]string{
		fmt.Sprint("--kube-api-qps=", controller.DefaultQPS), fmt.Sprint("--kube-api-burst=", controller.DefaultBurst), "--pprof-bind-address=" + address.String(),
	}, t.tenureArgs...)
	return installTenure(ctx, t)
}

// measureClusters starts the controller on many new Clusters, and then sends each Deployment to one group of them.
func measureClusters(ctx context.Context, t *trial) (*clustersResult, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	agents, err := startAgents(ctx, t.hub, t.answerWithin)
	if err != nil {
		return nil, err
	}
	f := &fleetTrial{trial: t, agents: agents}
	var r clustersResult
	if r.ready, err = f.joinAll(ctx); err != nil {
		return nil, err
	}
	if r.empty, err = f.meterRest(ctx); err != nil {
		return nil, err
	}
	if r.load, err = f.deliverAll(ctx); err != nil {
		return nil, err
	}
	if r.loaded, err = f.meterRest(ctx); err != nil {
		return nil, err
	}
	if r.newObject, err = f.timeNewObjects(ctx); err != nil {
		return nil, err
	}
	if r.restart, err = f.restartWithNewObject(ctx); err != nil {
		return nil, err
	}
	r.flaps = f.flaps.Load()
	r.missed = agents.missed.Load()
	return &r, nil
}

func (f *fleetTrial) groups() int { return f.clusters / f.copiesEach }

// joinAll makes what the controller reads of a join, without spec.id, and times the controller's start until all are ready.
func (f *fleetTrial) joinAll(ctx context.Context) (phase, error) {
	log.Printf("creating %d Clusters", f.clusters)
	var group errgroup.Group
	group.SetLimit(8)
	for i := range f.clusters {
		group.Go(func() error {
			name := fmt.Sprintf("member-%05d", i)
			if err := f.hub.Apply(ctx, pulledCluster(name, i/f.copiesEach)); err != nil {
				return err
			}
			return f.agents.beat(ctx, name)
		})
	}
	if err := group.Wait(); err != nil {
		return phase{}, err
	}
	ready, err := f.countReady(ctx)
	if err != nil {
		return phase{}, err
	}
	return f.measure(ctx, f.readStopped, f.system.start, func() error { return f.await(ctx, ready, exactly(f.clusters)) })
}

func pulledCluster(name string, group int) string {
	return fmt.Sprintf(`
{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {namespace: %s, name: %s}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: %[2]s.namespaces, labels: {app.kubernetes.io/part-of: tenure}}}
---
{apiVersion: cluster.karmada.io/v1alpha1, kind: Cluster, metadata: {name: %s, labels: {%s: "%d"}}, spec: {syncMode: Pull}}
`, testbed.TenureNamespace, agentName(name), name, groupLabel, group)
}

// countReady counts the Clusters that are ready, and as a flap each that ceases to be.
func (f *fleetTrial) countReady(ctx context.Context) (*census, error) {
	client, err := dynamic.NewForConfig(f.hub.Config)
	if err != nil {
		return nil, err
	}
	ready := newCensus("ready Clusters")
	informer := dynamicinformer.NewFilteredDynamicInformer(client, clusterapi.GroupVersion.WithResource("clusters"), "", 0, nil, nil).Informer()
	_, err = informer.AddEventHandler(cache.FilteringResourceEventHandler{
		FilterFunc: func(object any) bool {
			typed, err := karmada.Decode(object.(*unstructured.Unstructured))
			return err == nil && model.NewCluster(typed.(*clusterapi.Cluster)).Ready()
		},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc: func(any) { ready.add(1) },
			DeleteFunc: func(any) {
				ready.add(-1)
				f.flaps.Add(1)
			},
		},
	})
	go informer.RunWithContext(ctx)
	return ready, err
}

func groupPolicy(group int) string {
	return fmt.Sprintf(`
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {namespace: %s, name: group-%d}
spec:
  resourceSelectors:
    - {apiVersion: apps/v1, kind: Deployment, labelSelector: {matchLabels: {%s: "%[2]d"}}}
  placement:
    clusterAffinity: {labelSelector: {matchLabels: {%[3]s: "%[2]d"}}}
    replicaScheduling: {replicaSchedulingType: Duplicated}
`, namespace, group, groupLabel)
}

func (f *fleetTrial) createIn(ctx context.Context, group int, name, set string) error {
	return f.hub.Apply(ctx, deploymentWith(name, set, fmt.Sprintf(`%s: "%d"`, groupLabel, group)))
}

// deliverAll lasts from the first Deployment until the hub says of each that it is ready.
func (f *fleetTrial) deliverAll(ctx context.Context) (phase, error) {
	log.Printf("creating %d Deployments, for %d Works", f.n, f.n*f.copiesEach)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	err := f.hub.Apply(ctx, namespaceManifest)
	for group := range f.groups() {
		err = errors.Join(err, f.hub.Apply(ctx, groupPolicy(group)))
	}
	ready, tallyErr := startTally(ctx, f.hub, func(d *appsv1.Deployment) bool { return d.Status.ReadyReplicas >= 2 })
	if err := errors.Join(err, tallyErr); err != nil {
		return phase{}, err
	}
	var created atomic.Int64
	create := func(ctx context.Context, name string) error {
		return f.createIn(ctx, int(created.Add(1))%f.groups(), name, loadSet)
	}
	return f.measure(ctx, f.read, func() error { return f.forEach(ctx, create) }, func() error { return f.await(ctx, ready, exactly(f.n)) })
}

// timeNewObjects returns the median time until a new Deployment has all its Works.
func (f *fleetTrial) timeNewObjects(ctx context.Context) (time.Duration, error) {
	log.Print("timing new objects")
	times := make([]time.Duration, f.probes)
	for i := range times {
		name := fmt.Sprint(probePrefix, "idle-", i)
		p, err := f.measure(ctx, f.read, func() error { return f.createIn(ctx, 0, name, name) }, f.hasWorks(ctx, name))
		if err != nil {
			return 0, err
		}
		times[i] = p.took
	}
	slices.Sort(times)
	return times[len(times)/2], nil
}

func (f *fleetTrial) hasWorks(ctx context.Context, template string) func() error {
	return func() error { return f.await(ctx, f.agents.worksOf(template), exactly(f.copiesEach)) }
}

func (f *fleetTrial) restartWithNewObject(ctx context.Context) (phase, error) {
	log.Print("restarting")
	const name = probePrefix + "restart"
	f.system.stop()
	if err := f.createIn(ctx, 0, name, name); err != nil {
		return phase{}, err
	}
	return f.measure(ctx, f.readStopped, f.system.start, f.hasWorks(ctx, name))
}

// meterRest takes the most resident memory in the window. Only then does it ask for the heap, which forces a collection.
func (f *fleetTrial) meterRest(ctx context.Context) (atRest, error) {
	log.Print("metering the controller at rest")
	before, err := f.read()
	if err := errors.Join(err, f.system.controllers[0].ResetPeak()); err != nil {
		return atRest{}, err
	}
	start := time.Now()
	select {
	case <-time.After(restWindow):
	case <-ctx.Done():
		return atRest{}, ctx.Err()
	}
	spent, err := f.since(before)
	if err != nil {
		return atRest{}, err
	}
	rest := atRest{cores: spent.CPU.Seconds() / time.Since(start).Seconds(), resident: spent.PeakRSS}
	rest.heap, err = f.liveHeap(ctx)
	log.Printf("%.3f cores, %.0f MiB", rest.cores, mebibytes(rest.resident))
	return rest, err
}

var heapAlloc = regexp.MustCompile(`(?m)^# HeapAlloc = (\d+)$`)

func (f *fleetTrial) liveHeap(ctx context.Context) (uint64, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, f.profiles+"heap?gc=1&debug=1", nil)
	if err != nil {
		return 0, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	profile, err := io.ReadAll(response.Body)
	match := heapAlloc.FindSubmatch(profile)
	if match == nil {
		return 0, errors.Join(err, errors.New("the controller's heap profile has no HeapAlloc"))
	}
	return strconv.ParseUint(string(match[1]), 10, 64)
}

func clustersReport(o options, r *clustersResult) string {
	if r == nil {
		return ""
	}
	works := o.n * o.copiesEach
	eachWork := func(after, before uint64) float64 { return (float64(after) - float64(before)) / float64(works) / 1024 }
	bounded := func(title, format string, value, atMost float64) []string {
		verdict := "met"
		if value > atMost {
			verdict = "**missed**"
		}
		return []string{title, fmt.Sprintf(format, value), fmt.Sprintf(format, atMost), verdict}
	}
	plain := func(title, format string, values ...any) []string {
		return []string{title, fmt.Sprintf(format, values...), "", ""}
	}
	costs := func(title string, p phase) []string {
		return plain(title, "%.1f s of CPU, %d writes, at most %.0f MiB", p.CPU.Seconds(), len(p.hubWrites), mebibytes(p.PeakRSS))
	}
	return fmt.Sprintf("### %d clusters with simulated agents, and %d Works\n\n%s\n", o.clusters, works, table(
		[]string{"", "Tenure", "target at 1,000 and 100,000", ""}, [][]string{
			bounded("all Clusters ready", "%.1f s", r.ready.took.Seconds(), 60),
			costs("the controller until then", r.ready),
			bounded("Clusters that ceased to be ready", "%.0f", float64(r.flaps), 0),
			plain("heartbeats that the hub did not take in time", "%d", r.missed),
			bounded("the controller with no Works: CPU", "%.3f cores", r.empty.cores, 0.05),
			bounded("the controller with no Works: memory", "%.0f MiB", mebibytes(r.empty.resident), 200),
			plain("all Deployments ready", "%.1f s", r.load.took.Seconds()),
			costs("the controller until then", r.load),
			plain("the controller with all Works", "%.3f cores, %.0f MiB", r.loaded.cores, mebibytes(r.loaded.resident)),
			bounded("resident memory for each Work", "%.1f KiB", eachWork(r.loaded.resident, r.empty.resident), 5),
			plain("live heap for each Work", "%.1f KiB", eachWork(r.loaded.heap, r.empty.heap)),
			bounded(fmt.Sprintf("a new object's %d Works", o.copiesEach), "%.2f s", r.newObject.Seconds(), 2),
			bounded("from a restart to those of a new object", "%.1f s", r.restart.took.Seconds(), 10),
			bounded("writes on a restart", "%.0f", float64(len(r.restart.hubWrites)), 0),
			costs("the controller until it is at rest again", r.restart),
		}))
}
