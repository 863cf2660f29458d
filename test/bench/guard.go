package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"time"

	"tenure.dev/tenure/controller/rulestore"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/source"
	"tenure.dev/tenure/test/internal/testbed"
)

// holdAll keeps each edit from taking effect, so that the next meets the same fleet.
const holdAll = "{name: hold-all, accept: deny}"

var guardEdits = []struct{ what, rule string }{
	{"changes nothing", "{name: edit, prune: [metadata.labels.absent]}"},
	{"prunes a label from every copy", fmt.Sprintf("{name: edit, prune: ['metadata.labels[%q]']}", prunedLabel)},
	{"gives every copy another image", `{name: edit, set: [{path: "$pod.containers[*].image", to: "'mirror/' + value"}]}`},
	{"retains a field of every copy", "{name: edit, retain: [spec.paused]}"},
	{"deletes every copy in one member", `{name: edit, when: "cluster.metadata.name == 'member1'", place: deny}, {name: out, evict: allow}, {name: now, purge: allow}`},
}

// triedEdit holds the figures of one.
type triedEdit struct {
	what         string
	took, probe  time.Duration
	memoryBefore uint64
	cost
	effect []string
}

// measureGuard has a Tenure at rest try edits of the rules on the whole load.
func measureGuard(ctx context.Context, t *trial) (*[]triedEdit, error) {
	if err := t.warmUp(ctx); err != nil {
		return nil, err
	}
	if err := t.hub.Apply(ctx, testbed.RuleConfigMap(testbed.TenureNamespace, "guard", holdAll)); err != nil {
		return nil, err
	}
	if err := t.createLoad(ctx, loadDeployment); err != nil {
		return nil, err
	}
	if _, _, err := t.propagate(ctx, func() error { return t.hub.Apply(ctx, t.widePolicy()) }); err != nil {
		return nil, err
	}
	var all []triedEdit
	for i, edit := range guardEdits {
		log.Print("trying an edit that ", edit.what)
		tried, err := t.tryEdit(ctx, fmt.Sprint("edit-", i), edit.rule)
		if err != nil {
			return nil, err
		}
		tried.what = edit.what
		all = append(all, tried)
	}
	return &all, nil
}

// tryEdit lasts from the edit until its judgement is stored. A probe is delivered meanwhile.
func (t *trial) tryEdit(ctx context.Context, name, rule string) (tried triedEdit, _ error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	edit := testbed.RuleConfigMap(testbed.TenureNamespace, "guard", holdAll, rule)
	set, err := rules.Load(source.File{Name: name, Data: []byte("---\n" + edit)})
	if err != nil {
		return tried, err
	}
	p, err := t.newProbe(ctx, name)
	if err := errors.Join(err, t.rest(ctx, t.quiet), t.system.controllers[0].ResetPeak()); err != nil {
		return tried, err
	}
	usage, usageErr := t.system.usage()
	before, err := t.read()
	if err := errors.Join(usageErr, err); err != nil {
		return tried, err
	}
	tried.memoryBefore = usage.PeakRSS

	start := time.Now()
	if err := t.hub.Apply(ctx, edit); err != nil {
		return tried, err
	}
	time.Sleep(time.Duration(t.n) * 100 * time.Microsecond) // The trial is then under way.
	if tried.probe, err = t.deliver(ctx, p); err != nil {
		return tried, err
	}
	err = testbed.Eventually(ctx, t.timeout, func(ctx context.Context) error {
		store, err := rulestore.Read(ctx, t.hub.Client)
		if err != nil {
			return err
		}
		status, err := store.Status()
		if status.Held == nil || status.Held.Revision != set.Revision() {
			return errors.Join(err, errors.New("the edit has not been judged"))
		}
		for _, tally := range status.Held.Effect.Tallies() {
			if tally.Count > 0 {
				tried.effect = append(tried.effect, fmt.Sprint(tally.Name, " ", tally.Count))
			}
		}
		return nil
	})
	tried.took = time.Since(start)
	if err == nil {
		tried.cost, err = t.since(before)
	}
	return tried, err
}

func guardReport(o options, all *[]triedEdit) string {
	if all == nil {
		return ""
	}
	var text strings.Builder
	fmt.Fprintf(&text, "### Trying an edit of the rules on %d Deployments\n\n", o.n)
	text.WriteString("| The edit | Until it is judged | CPU | Memory before, and at most | A new object meanwhile | Effect |\n|---|---|---|---|---|---|\n")
	for _, e := range *all {
		fmt.Fprintf(&text, "| %s | %.1f s | %.1f s | %.0f, %.0f MiB | %.2f s | %s |\n",
			e.what, e.took.Seconds(), e.CPU.Seconds(), mebibytes(e.memoryBefore), mebibytes(e.PeakRSS), e.probe.Seconds(), strings.Join(e.effect, ", "))
	}
	return text.String() + "\n"
}
