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
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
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
	// stepLimit bounds each step after the load, and a standstill of the load, so that one which never ends does not cost the figures of the rest.
	stepLimit = 5 * time.Minute
	// fleetRestLimit is the longest wait for rest, which a hub that is overloaded by heartbeats may never give.
	fleetRestLimit = 2 * time.Minute
)

// clustersResult holds the figures of many clusters, as far as they have been taken.
type clustersResult struct{ figures, commands loggedRows }

// loggedRows are those of a table. Each is logged as it comes, and so outlives any end of a long run.
type loggedRows [][]string

func (l *loggedRows) add(rows ...[]string) {
	for _, cells := range rows {
		log.Print("| ", strings.Join(cells, " | "), " |")
	}
	*l = append(*l, rows...)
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
	// unready counts the Deployments of the load that were given up on.
	unready int
}

// installForClusters leaves the rate limits at their defaults, as a thousand clusters can use them up.
func installForClusters(ctx context.Context, t *trial) (system, error) {
	address, err := testbed.ReserveAddress()
	if err != nil {
		return system{}, err
	}
	t.profiles = "http://" + address.String() + "/debug/pprof/"
	log.Print("the controller's profiles are at ", t.profiles)
	t.restLimit = fleetRestLimit
	t.idleShare = max(t.idleShare, heartbeatShare*float64(t.clusters)/1000)
	t.tenureArgs = append([]string{
		fmt.Sprint("--kube-api-qps=", controller.DefaultQPS), fmt.Sprint("--kube-api-burst=", controller.DefaultBurst), "--pprof-bind-address=" + address.String(),
	}, t.tenureArgs...)
	return installTenure(ctx, t)
}

// measureClusters starts the controller on many new Clusters, and then sends each Deployment to one group of them.
// With an error it returns the figures so far.
func measureClusters(ctx context.Context, t *trial) (*clustersResult, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	agents, err := startAgents(ctx, t.hub, t.answerWithin)
	if err != nil {
		return nil, err
	}
	f := &fleetTrial{trial: t, agents: agents}
	go f.logProgress(ctx)
	r := &clustersResult{}
	err = f.measureLoad(ctx, r)
	loaded := err == nil
	if loaded {
		err = errors.Join(f.measureNewObjects(ctx, r), f.measureRestart(ctx, r))
	}
	flaps, missed := f.flaps.Load(), agents.missed.Load()
	r.figures.add(
		plain("Works that were made, and answers to them", "%d, %d", agents.found.Load(), agents.answered.Load()),
		bounded("Clusters that ceased to be ready", "%.0f", float64(flaps), 0),
		plain("heartbeats that the hub did not take in time", "%d", missed))
	if loaded && ctx.Err() == nil {
		limited, cancel := context.WithTimeout(ctx, stepLimit)
		defer cancel()
		err = errors.Join(err, f.createApplication(limited), f.timeCommands(ctx, r))
		r.figures.add(plain("during the commands: Clusters that ceased to be ready, and late heartbeats", "%d, %d", f.flaps.Load()-flaps, agents.missed.Load()-missed))
	}
	if f.restless > 0 {
		r.figures.add(plain("waits for rest that were given up", "%d", f.restless))
	}
	return r, err
}

func (f *fleetTrial) measureLoad(ctx context.Context, r *clustersResult) error {
	joined, err := f.joinAll(ctx)
	if err != nil {
		return err
	}
	r.figures.add(bounded("all Clusters ready", "%.1f s", joined.took.Seconds(), 60), costs("the controller until then", joined))
	empty, err := f.meterRest(ctx)
	if err != nil {
		return err
	}
	r.figures.add(
		bounded("the controller with no Works: CPU", "%.3f cores", empty.cores, 0.05),
		bounded("the controller with no Works: memory", "%.0f MiB", mebibytes(empty.resident), 200))
	load, err := f.deliverAll(ctx)
	if load.took > 0 && f.unready == 0 {
		r.figures.add(plain("all Deployments ready", "%.1f s", load.took.Seconds()))
	}
	if err != nil {
		return err
	}
	if f.unready > 0 {
		r.figures.add(bounded(fmt.Sprintf("Deployments not ready after %.0f s, when the load had stalled", load.took.Seconds()), "%.0f", float64(f.unready), 0))
	}
	r.figures.add(costs("the controller until then", load), plain("the hub's and etcd's CPU until then", "%.1f s", load.hubCPU.Seconds()))
	loaded, err := f.meterRest(ctx)
	if err != nil {
		return err
	}
	eachWork := func(after, before uint64) float64 {
		return (float64(after) - float64(before)) / float64(f.n*f.copiesEach) / 1024
	}
	r.figures.add(
		plain("the controller with all Works", "%.3f cores, %.0f MiB", loaded.cores, mebibytes(loaded.resident)),
		bounded("resident memory for each Work", "%.1f KiB", eachWork(loaded.resident, empty.resident), 5),
		plain("live heap for each Work", "%.1f KiB", eachWork(loaded.heap, empty.heap)))
	return nil
}

// logProgress tells how the load and the machine stand, until ctx ends.
func (f *fleetTrial) logProgress(ctx context.Context) {
	for tick := time.Tick(15 * time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		// A process that is down shows as zero, and the step that needs it reports why.
		own, _ := f.system.usage()
		hub, _ := totalUsage(f.hub.Processes())
		log.Printf("%d Works, %d answers, %d flaps, %d late heartbeats; the controller: %.0f s, %.0f MiB; the hub and etcd: %.0f s, %.0f MiB",
			f.agents.found.Load(), f.agents.answered.Load(), f.flaps.Load(), f.agents.missed.Load(),
			own.CPU.Seconds(), mebibytes(own.PeakRSS), hub.CPU.Seconds(), mebibytes(hub.PeakRSS))
	}
}

func clusterName(i int) string { return fmt.Sprintf("member-%05d", i) }

func (f *fleetTrial) groups() int { return f.clusters / f.copiesEach }

// joinAll makes what the controller reads of a join, without spec.id, and times the controller's start until all are ready.
func (f *fleetTrial) joinAll(ctx context.Context) (phase, error) {
	log.Printf("creating %d Clusters", f.clusters)
	var group errgroup.Group
	group.SetLimit(8)
	for i := range f.clusters {
		group.Go(func() error {
			name := clusterName(i)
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
	ready, tallyErr := startTally(ctx, f.hub, rolledOut)
	if err := errors.Join(err, tallyErr); err != nil {
		return phase{}, err
	}
	var created atomic.Int64
	create := func(ctx context.Context, name string) error {
		return f.createIn(ctx, int(created.Add(1))%f.groups(), name, loadSet)
	}
	return f.measure(ctx, f.read, func() error { return f.forEach(ctx, create) }, func() error { return f.awaitLoad(ctx, ready) })
}

// awaitLoad goes on without the rest once no Work has been answered and no Deployment has become ready for a whole stepLimit.
func (f *fleetTrial) awaitLoad(ctx context.Context, ready *census) error {
	progress := func() int { return ready.size() + int(f.agents.answered.Load()) }
	for {
		before := progress()
		step, cancel := context.WithTimeout(ctx, stepLimit)
		err := f.await(step, ready, exactly(f.n))
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
			return err
		}
		if progress() == before {
			f.unready = f.n - ready.size()
			return nil
		}
	}
}

// measureNewObjects takes the median time until a new Deployment has all its Works.
func (f *fleetTrial) measureNewObjects(ctx context.Context, r *clustersResult) error {
	log.Print("timing new objects")
	ctx, cancel := context.WithTimeout(ctx, stepLimit)
	defer cancel()
	times := make([]time.Duration, f.probes)
	for i := range times {
		name := fmt.Sprint(probePrefix, "idle-", i)
		p, err := f.measure(ctx, f.read, func() error { return f.createIn(ctx, 0, name, name) }, f.hasWorks(ctx, name))
		if err != nil {
			return fmt.Errorf("timing new objects: %w", err)
		}
		log.Printf("a new object took %.2f s", p.took.Seconds())
		times[i] = p.took
	}
	slices.Sort(times)
	r.figures.add(bounded(fmt.Sprintf("a new object's %d Works", f.copiesEach), "%.2f s", times[len(times)/2].Seconds(), 2))
	return nil
}

func (f *fleetTrial) hasWorks(ctx context.Context, template string) func() error {
	return func() error { return f.await(ctx, f.agents.worksOf(template), exactly(f.copiesEach)) }
}

func (f *fleetTrial) measureRestart(ctx context.Context, r *clustersResult) error {
	log.Print("restarting")
	ctx, cancel := context.WithTimeout(ctx, stepLimit)
	defer cancel()
	const name = probePrefix + "restart"
	f.system.stop()
	if err := f.createIn(ctx, 0, name, name); err != nil {
		return fmt.Errorf("restarting: %w", err)
	}
	p, err := f.measure(ctx, f.readStopped, f.system.start, f.hasWorks(ctx, name))
	if p.took > 0 {
		r.figures.add(bounded("from a restart to the Works of a new object", "%.1f s", p.took.Seconds(), 10))
	}
	if err != nil {
		return fmt.Errorf("restarting: %w", err)
	}
	r.figures.add(bounded("writes on a restart", "%.0f", float64(len(p.hubWrites)), 0), costs("the controller until it is at rest again", p))
	return nil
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

func bounded(title, format string, value, atMost float64) []string {
	verdict := "met"
	if value > atMost {
		verdict = "**missed**"
	}
	return []string{title, fmt.Sprintf(format, value), fmt.Sprintf(format, atMost), verdict}
}

func plain(title, format string, values ...any) []string {
	return []string{title, fmt.Sprintf(format, values...), "", ""}
}

func costs(title string, p phase) []string {
	return plain(title, "%.1f s of CPU, %d writes, at most %.0f MiB", p.CPU.Seconds(), len(p.hubWrites), mebibytes(p.PeakRSS))
}

func clustersReport(o options, r *clustersResult) string {
	if r == nil {
		return ""
	}
	text := fmt.Sprintf("### %d clusters with simulated agents, and %d Works\n\n%s\n", o.clusters, o.n*o.copiesEach,
		table([]string{"", "Tenure", "target at 1,000 and 100,000", ""}, r.figures))
	if r.commands != nil {
		text += fmt.Sprintf("### The commands on that hub, with %g s for each\n\n%s\n", o.commandLimit.Seconds(), table(commandsHeader, r.commands))
	}
	return text
}
