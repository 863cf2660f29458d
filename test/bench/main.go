// Bench runs the same load on Tenure and on Karmada, each on fresh API servers,
// and prints the figures and their method as Markdown. It needs Linux.
//
//	go run ./test/bench -n 1000 -karmada-bin DIR -karmada-manifests DIR
//
// Without Karmada's folders it measures Tenure alone. A missed target is a
// result; the exit status is 1 only if something could not be measured.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/sets"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"tenure.dev/tenure/test/internal/testbed"
)

// The parts and the systems of the benchmark, as -only and -systems name them.
const (
	partBacklog   = "backlog"
	partFanOut    = "fan-out"
	partFailover  = "failover"
	partOnePolicy = "one-policy"
	partGuard     = "guard"
	partClusters  = "clusters"

	systemKarmada = "karmada"
	systemTenure  = "tenure"
	systemLimit   = "limit"
)

// The fan-out has a fifth of the Deployments, and these members.
const fanOutMembers = 12

type options struct {
	n, probes, memberCount int
	clusters, copiesEach   int
	quiet, timeout         time.Duration
	commandLimit           time.Duration
	answerWithin           time.Duration
	delay                  time.Duration
	pull                   bool
	parts, systems         sets.Set[string]
	tenureArgs             []string
	karmada                testbed.KarmadaOptions
}

func main() {
	log.SetFlags(log.Ltime)
	ctrllog.SetLogger(logr.Discard()) // Without one, its client prints a stack.
	o, err := parseFlags()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	if err := run(o); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func parseFlags() (options, error) {
	var o options
	flag.IntVar(&o.n, "n", 1000, "number of Deployments")
	flag.IntVar(&o.clusters, "clusters", 1000, "number of clusters with simulated agents, in the part clusters")
	flag.IntVar(&o.copiesEach, "copies", 100, "number of those that each Deployment goes to")
	flag.DurationVar(&o.answerWithin, "answer-within", 0, "longest time that a simulated agent takes to answer a Work")
	flag.DurationVar(&o.commandLimit, "command-limit", time.Minute, "time after which a command is stopped, in the part clusters")
	flag.IntVar(&o.probes, "probes", 15, "new objects to time when idle")
	flag.DurationVar(&o.quiet, "quiet", 5*time.Second, "time without writes or work after which a system is at rest")
	flag.DurationVar(&o.timeout, "timeout", time.Hour, "limit for each part")
	flag.DurationVar(&o.delay, "delay", 0, "time that a proxy adds to each of Tenure's requests, as distance would")
	flag.StringVar(&o.karmada.Binaries, "karmada-bin", "", "`folder` with Karmada's controller-manager, scheduler and webhook")
	flag.StringVar(&o.karmada.Manifests, "karmada-manifests", "", "`folder` at the root of a Karmada checkout")
	flag.BoolVar(&o.pull, "pull", false, "have an agent serve each of Tenure's members; the figures are then of the hub's controller, with the agents' apart")
	parts, systems := sets.New(partBacklog, partFanOut, partFailover, partOnePolicy, partGuard, partClusters), sets.New(systemKarmada, systemTenure, systemLimit)
	only := flag.String("only", "", "`parts` to run, with commas: backlog, fan-out, failover, one-policy, guard, clusters (default all)")
	whom := flag.String("systems", "", "`systems` to measure, with commas: karmada, tenure, limit (default all that can run)")
	tenureArgs := flag.String("tenure-args", "", "more `flags` for tenure controller, with spaces")
	karmadaArgs := flag.String("karmada-args", "", "more `flags` for Karmada's controller manager, with spaces")
	flag.Parse()
	o.tenureArgs, o.karmada.ControllerManagerArgs = strings.Fields(*tenureArgs), strings.Fields(*karmadaArgs)

	o.memberCount, o.parts, o.systems = 2, parts.Clone(), systems.Clone()
	if *only != "" {
		o.parts = sets.New(strings.Split(*only, ",")...)
	}
	if *whom != "" {
		o.systems = sets.New(strings.Split(*whom, ",")...)
	} else if o.karmada.Binaries == "" && o.karmada.Manifests == "" {
		o.systems.Delete(systemKarmada)
	}
	switch {
	case !parts.IsSuperset(o.parts):
		return o, fmt.Errorf("-only takes %s", strings.Join(sets.List(parts), ", "))
	case !systems.IsSuperset(o.systems):
		return o, fmt.Errorf("-systems takes %s", strings.Join(sets.List(systems), ", "))
	case flag.NArg() > 0:
		return o, fmt.Errorf("unexpected argument %q", flag.Arg(0))
	case o.n < 5 || o.probes < 1 || o.quiet <= 0 || o.commandLimit <= 0:
		return o, errors.New("-n must be 5 or more, and -probes, -quiet and -command-limit positive")
	case o.answerWithin < 0:
		return o, errors.New("-answer-within must not be negative")
	case o.copiesEach < 1 || o.copiesEach > o.clusters:
		return o, errors.New("-copies must be between 1 and -clusters")
	case o.systems.Has(systemKarmada) && o.delay > 0:
		return o, errors.New("-delay would slow only Tenure; leave Karmada out with -systems")
	case o.systems.Has(systemKarmada) && (o.karmada.Binaries == "" || o.karmada.Manifests == ""):
		return o, errors.New("measuring Karmada takes both -karmada-bin and -karmada-manifests")
	}
	return o, nil
}

// run prints each part as it ends, and goes on if one fails: they take long.
func run(o options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	r := &runner{ctx: ctx}
	compare := func(o options, part string) comparison {
		return comparison{
			karmada: runPart(r, o, part, systemKarmada, installKarmada, measureBacklog),
			tenure:  runPart(r, o, part, systemTenure, installTenure, measureBacklog),
			limit:   runPart(r, o, part, systemLimit, installTenure, measureLimit),
		}
	}
	fmt.Print(backlogReport(o, backlogRows(o.n, aQuarter), compare(o, partBacklog)))

	wide := o
	wide.n, wide.memberCount = o.n/5, fanOutMembers
	fmt.Print(backlogReport(wide, backlogRows(wide.n, aThird), compare(wide, partFanOut)))

	failing := o
	failing.karmada.ControllerManagerArgs = slices.Concat(karmadaFailover, o.karmada.ControllerManagerArgs)
	fmt.Print(failoverReport(o,
		runPart(r, failing, partFailover, systemKarmada, installKarmada, measureFailover),
		runPart(r, failing, partFailover, systemTenure, installTenure, measureFailover)))

	fmt.Print(onePolicyReport(o, runPart(r, o, partOnePolicy, systemTenure, installTenure, measureOnePolicy)))
	fmt.Print(guardReport(o, runPart(r, o, partGuard, systemTenure, installTenure, measureGuard)))

	simulated := o
	simulated.memberCount = 0
	fmt.Print(clustersReport(o, runPart(r, simulated, partClusters, systemTenure, installForClusters, measureClusters)))
	fmt.Printf(method, runtime.NumCPU(), o.quiet, o.probes)
	return r.err
}

// karmadaFailover switches that on, and raises its rate out of the way.
var karmadaFailover = []string{"--feature-gates=Failover=true", "--enable-no-execute-taint-eviction", "--resource-eviction-rate=5000"}

type runner struct {
	ctx context.Context
	err error
}

// runPart measures a system on servers of its own. It returns nil for one that was not asked for, and for one that fails what figures it has given.
func runPart[R any](r *runner, o options, part, system string, install installer, measure func(context.Context, *trial) (*R, error)) *R {
	if !o.parts.Has(part) || !o.systems.Has(system) || r.ctx.Err() != nil {
		return nil
	}
	log.SetPrefix(part + " " + system + " ")
	log.Print("starting servers")
	ctx, cancel := context.WithTimeout(r.ctx, o.timeout)
	defer cancel()
	names := []string{"hub"}
	for i := range o.memberCount {
		names = append(names, fmt.Sprint("member", i+1))
	}
	// Karmada needs webhooks, and both systems are measured on the same servers.
	bed, err := testbed.StartOrdinary(ctx, names...)
	var result *R
	if err == nil {
		t := &trial{options: o, hub: bed.Servers[0], members: bed.Servers[1:], idleShare: defaultIdleShare}
		if t.system, err = install(ctx, t); err == nil {
			result, err = measure(ctx, t)
		}
		err = errors.Join(err, bed.Stop())
	}
	if err != nil {
		log.Print("failed: ", err)
		r.err = errors.Join(r.err, fmt.Errorf("%s of %s: %w", part, system, err))
	}
	return result
}
