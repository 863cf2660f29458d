package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// The application that the commands ask about has three Deployments.
const application = probePrefix + "shop"

var applicationObjects = []string{application + "-web", application + "-api", application + "-worker"}

// The files in the folder where the commands run.
const (
	dumpFile  = "hub.yaml"
	editFile  = "edit.yaml"
	rulesFile = "rules.yaml"
)

// The targets: a question about one object or application is answered within the first, and no command is silent beyond the second.
const (
	answerTarget  = time.Second
	silenceTarget = 2 * time.Second
)

type command struct {
	what, args string
	// narrow is set for a question about one object or one application.
	narrow    bool
	needsDump bool
}

// commands has the cheap ones first, as one that is cut short may leave the hub busy.
func commands() []command {
	const in = " -n " + namespace
	object := "deploy/" + loadName(0) + in
	return []command{
		{what: "`status` of one object", args: "status " + object, narrow: true},
		{what: "`status` of one application", args: "status deploy/" + strings.Join(applicationObjects, " deploy/") + in, narrow: true},
		{what: "`explain` of one object", args: "explain " + object, narrow: true},
		{what: "`history` of one object", args: "history " + object, narrow: true},
		{what: "`history` of one application", args: "history " + application + in, narrow: true},
		{what: "`diff` of one object's edit", args: "diff --apply-file " + editFile, narrow: true},
		{what: "`status -A`", args: "status -A"},
		{what: "`drain --dry-run`", args: "drain --dry-run " + clusterName(0)},
		{what: "`drill` of one cluster", args: "drill --down " + clusterName(0)},
		{what: "`diff` of a rule that changes every copy", args: "diff --rules " + rulesFile},
		{what: "`dump`", args: "dump " + dumpFile},
		{what: "`eval` of the dump", args: "eval -f " + dumpFile, needsDump: true},
		// A live hub that Karmada has never had is refused.
		{what: "`adopt --dry-run` of the dump", args: "adopt --dry-run -f " + dumpFile, needsDump: true},
	}
}

func applicationObject(name string) string {
	return deploymentWith(name, application, groupLabel+`: "0", app.kubernetes.io/instance: `+application)
}

func (f *fleetTrial) createApplication(ctx context.Context) error {
	log.Print("creating an application")
	for _, name := range applicationObjects {
		if err := f.hub.Apply(ctx, applicationObject(name)); err != nil {
			return err
		}
	}
	for _, name := range applicationObjects {
		if err := f.hasWorks(ctx, name)(); err != nil {
			return err
		}
	}
	return f.rest(ctx, f.quiet)
}

// timeCommands runs each once. How a command ends is a result, and no error.
func (f *fleetTrial) timeCommands(ctx context.Context, r *clustersResult) error {
	dir, err := os.MkdirTemp("", "tenure-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	edit := strings.Replace(applicationObject(applicationObjects[0]), "nginx:1.27", "nginx:1.28", 1)
	if err := errors.Join(
		os.WriteFile(filepath.Join(dir, editFile), []byte(edit), 0o600),
		os.WriteFile(filepath.Join(dir, rulesFile), []byte(pruneRule("changes-all", groupLabel)), 0o600),
	); err != nil {
		return err
	}
	for _, c := range commands() {
		_, noDump := os.Stat(filepath.Join(dir, dumpFile))
		if c.needsDump && noDump != nil {
			r.commands.add([]string{c.what, absent, absent, absent, absent, "not run, as there is no dump", ""})
			continue
		}
		log.Print("running tenure ", c.args)
		run, err := f.invoke(ctx, dir, strings.Fields(c.args))
		if err != nil {
			return fmt.Errorf("tenure %s: %w", c.args, err)
		}
		r.commands.add(c.cells(run))
	}
	if dump, err := os.Stat(filepath.Join(dir, dumpFile)); err == nil {
		r.figures.add(plain("the dump's size", "%.1f MiB", mebibytes(uint64(dump.Size()))))
	}
	return nil
}

var commandsHeader = []string{"", "time", "CPU", "peak memory", "progress", "end", "targets"}

func (c command) cells(run *invocation) []string {
	progress := "none"
	if run.screen.showedProgress {
		progress = fmt.Sprintf("shown; at most %.1f s without", run.screen.longestBlank.Seconds())
	}
	end := run.state.String()
	switch {
	case run.timedOut:
		end = "**stopped at the time limit**"
	case !answered(run) && run.screen.lastMessage != "":
		end += fmt.Sprintf(": %.200s", strings.ReplaceAll(run.screen.lastMessage, "|", `\|`))
	}
	return []string{
		c.what, fmt.Sprintf("%.2f s", run.took.Seconds()), fmt.Sprintf("%.2f s", run.CPU.Seconds()), fmt.Sprintf("%.0f MiB", mebibytes(run.PeakRSS)),
		progress, end, c.verdict(run),
	}
}

// answered takes in exit code 1, which is that of an answer with findings.
func answered(run *invocation) bool { return run.state.Success() || run.state.ExitCode() == 1 }

func (c command) verdict(run *invocation) string {
	switch {
	case c.narrow && run.took > answerTarget:
		return "a second: **missed**"
	case run.screen.longestBlank > silenceTarget:
		return "progress: **missed**"
	case !answered(run):
		return absent
	}
	return "met"
}
