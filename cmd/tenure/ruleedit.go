package main

import (
	"time"

	"github.com/spf13/cobra"

	"tenure.dev/tenure/cmd/tenure/internal/report"
	"tenure.dev/tenure/controller/rulestore"
	"tenure.dev/tenure/controller/snapshot"
	"tenure.dev/tenure/controller/timing"
	"tenure.dev/tenure/rules"
)

// ruleEditIn returns how the ConfigMaps are ahead of the rules in force. Only of a live hub is it known that they are all there.
func ruleEditIn(store *rulestore.Store, live bool) report.RuleEdit {
	status, _ := store.Status() // Whoever compiles the rules in force reports that.
	if !live || status.Held.IsOf(status.Revision, store.Files()) {
		return report.RuleEdit{Held: status.Held}
	}
	if status.Revision == "" || status.Error != "" {
		return report.RuleEdit{}
	}
	inForce, _ := rules.Load(status.Files...)
	edited, err := rules.Load(store.Files()...)
	if err != nil || edited.Revision() == inForce.Revision() {
		return report.RuleEdit{}
	}
	return report.RuleEdit{Untried: edited.Revision()}
}

// judgedRules reads the rule ConfigMaps. It first waits a while for an edit that is being tried, as it may follow a kubectl apply at once.
func judgedRules(cmd *cobra.Command, hub *snapshot.Hub) (*rulestore.Store, error) {
	progress := report.ProgressOn(cmd.ErrOrStderr())
	defer progress.Clear()
	deadline := time.Now().Add(timing.TrialTimeout)
	for {
		store, err := hub.Rules(cmd.Context())
		if err != nil || ruleEditIn(store, true).Untried == "" || time.Now().After(deadline) {
			return store, err
		}
		progress.Show("waiting for the controller to try the last edit")
		time.Sleep(timing.ListPoll)
	}
}
