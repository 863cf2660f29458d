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
	"strings"
	"time"

	"tenure.dev/tenure/test/internal/testbed"
)

// The parts of the benchmark, as -only names them.
const (
	partKarmada   = "karmada"
	partTenure    = "tenure"
	partOnePolicy = "one-policy"
)

type options struct {
	n, probes      int
	quiet, timeout time.Duration
	delay          time.Duration
	parts          map[string]bool
	tenureArgs     []string
	karmada        testbed.KarmadaOptions
}

func main() {
	log.SetFlags(log.Ltime)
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
	flag.IntVar(&o.probes, "probes", 15, "new objects to time when idle")
	flag.DurationVar(&o.quiet, "quiet", 5*time.Second, "time without writes or work after which a system is at rest")
	flag.DurationVar(&o.timeout, "timeout", time.Hour, "limit for each part")
	flag.DurationVar(&o.delay, "delay", 0, "time that a proxy adds to each of Tenure's requests, as distance would")
	flag.StringVar(&o.karmada.Binaries, "karmada-bin", "", "`folder` with Karmada's controller-manager, scheduler and webhook")
	flag.StringVar(&o.karmada.Manifests, "karmada-manifests", "", "`folder` at the root of a Karmada checkout")
	only := flag.String("only", "", "`parts` to run, with commas: karmada, tenure, one-policy (default all that can run)")
	tenureArgs := flag.String("tenure-args", "", "more `flags` for tenure controller, with spaces")
	karmadaArgs := flag.String("karmada-args", "", "more `flags` for Karmada's controller manager, with spaces")
	flag.Parse()
	o.tenureArgs, o.karmada.ControllerManagerArgs = strings.Fields(*tenureArgs), strings.Fields(*karmadaArgs)

	all := *only == ""
	o.parts = map[string]bool{
		partKarmada:   all && (o.karmada.Binaries != "" || o.karmada.Manifests != ""),
		partTenure:    all,
		partOnePolicy: all,
	}
	for part := range strings.FieldsFuncSeq(*only, func(r rune) bool { return r == ',' }) {
		if _, known := o.parts[part]; !known {
			return o, fmt.Errorf("-only: %q is not karmada, tenure or one-policy", part)
		}
		o.parts[part] = true
	}
	switch {
	case flag.NArg() > 0:
		return o, fmt.Errorf("unexpected argument %q", flag.Arg(0))
	case o.n < 1 || o.probes < 1 || o.quiet <= 0:
		return o, errors.New("-n, -probes and -quiet must be positive")
	case o.parts[partKarmada] && o.delay > 0:
		return o, errors.New("-delay would slow only Tenure; leave Karmada out with -only")
	case o.parts[partKarmada] && (o.karmada.Binaries == "" || o.karmada.Manifests == ""):
		return o, errors.New("measuring Karmada takes both -karmada-bin and -karmada-manifests")
	}
	return o, nil
}

// run prints the parts that succeeded even if another fails: they take long.
func run(o options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	karmada, karmadaErr := runPart(ctx, o, partKarmada, installKarmada, measureBacklog)
	tenure, tenureErr := runPart(ctx, o, partTenure, installTenure, measureBacklog)
	onePolicy, onePolicyErr := runPart(ctx, o, partOnePolicy, installTenure, measureOnePolicy)
	fmt.Print(report(o, karmada, tenure, onePolicy))
	return errors.Join(karmadaErr, tenureErr, onePolicyErr)
}

// runPart measures a system on servers of its own. It returns nil for a part that was not asked for.
func runPart[R any](
	ctx context.Context, o options, part string, install installer, measure func(context.Context, *trial) (*R, error),
) (*R, error) {
	if !o.parts[part] || ctx.Err() != nil {
		return nil, ctx.Err()
	}
	log.SetPrefix(part + " ")
	log.Print("starting servers")
	ctx, cancel := context.WithTimeout(ctx, o.timeout)
	defer cancel()
	// Karmada needs webhooks, and both systems are measured on the same servers.
	bed, err := testbed.StartOrdinary(ctx, "hub", "member1", "member2")
	if err != nil {
		return nil, fmt.Errorf("%s: %w", part, err)
	}
	t := &trial{options: o, hub: bed.Servers[0], members: bed.Servers[1:]}
	var result *R
	if t.system, err = install(ctx, t); err == nil {
		result, err = measure(ctx, t)
	}
	if err = errors.Join(err, bed.Stop()); err != nil {
		return nil, fmt.Errorf("%s: %w", part, err)
	}
	return result, nil
}
