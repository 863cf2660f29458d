package main

import (
	"bufio"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"tenure.dev/tenure/cmd/tenure/internal/report"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/preview"
	"tenure.dev/tenure/engine/slicesx"
)

type approveOptions struct {
	hub         hubFlags
	request     preview.ApprovalRequest
	yes, dryRun bool
}

func newApproveCommand() *cobra.Command {
	var o approveOptions
	cmd := &cobra.Command{
		Use:   "approve (APPLICATION | rules)",
		Short: "Let one version of an application into a stage, or a held edit of the rules take effect",
		Long: `Show the changes that wait for the next stage in the policy's tenure.dev/rollout-approve, and ask whether
to let them through. The approval is for exactly that content, so any further edit needs another. It takes
the right to patch the ConfigMap tenure-approvals in tenure-system, which the Role tenure-approver gives.

With "rules", show what a held edit of the rules would do, and ask whether to let that revision take effect.
That takes the right to patch the ConfigMap tenure-rules-status. For an application of that name, give its namespace.`,
		Example: `  # Look, and then say yes
  tenure approve shop

  # Only look
  tenure approve shop -n shop --dry-run

  # An urgent fix, to every stage at once
  tenure approve shop --now --yes

  # An edit of the rules that the hub holds
  tenure approve rules`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              o.run,
	}
	o.hub.addTo(cmd)
	flags := cmd.Flags()
	flags.StringVar(&o.request.Stage, "stage", "", "the stage, as the `value` of its label; the default is the first that waits")
	flags.StringVar(&o.request.Policy, "policy", "", "the policy of this `name`, if several have such an application")
	flags.BoolVar(&o.request.Urgent, "now", false, "do not wait for earlier stages either")
	flags.BoolVarP(&o.yes, "yes", "y", false, "do not ask")
	flags.BoolVar(&o.dryRun, "dry-run", false, "only show what would be approved")
	cmd.Flag("namespace").Usage = "the application's namespace, if several have one of that name"
	return cmd
}

func (o *approveOptions) run(cmd *cobra.Command, args []string) error {
	if len(o.hub.input.files) > 0 && !o.dryRun {
		return errors.New("-f needs --dry-run, as nothing can be approved in files")
	}
	hub, err := o.hub.open(cmd)
	if err != nil {
		return err
	}
	if args[0] == "rules" && o.hub.input.namespace == "" {
		return o.approveRules(cmd, hub)
	}
	e, err := hub.rules(cmd, ruleFlags{})
	if err != nil {
		return err
	}
	fleet, gaps, err := hub.works(cmd, e, preview.Scope{})
	if err != nil {
		return err
	}
	if gaps != nil && !o.dryRun {
		return errors.New("not everything could be read, so the version is not known")
	}
	o.request.Name = args[0]
	o.request.Namespace = o.hub.input.namespace
	if namespace, name, qualified := strings.Cut(args[0], "/"); qualified {
		o.request.Namespace = namespace
		o.request.Name = name
	}
	releases, err := fleet.Releases(o.request)
	if err != nil {
		return err
	}

	out := report.To(cmd.OutOrStdout())
	out.Releases(releases)
	if o.dryRun {
		return nil
	}
	if err := o.ask(cmd); err != nil {
		return err
	}
	if err := hub.live.Approve(cmd.Context(), slicesx.Map(releases, func(r preview.Release) model.Approval { return r.Approval })...); err != nil {
		return err
	}
	out.Line("Approved. tenure status shows the progress.")
	return nil
}

// approveRules shows what a held edit would do now, as the fleet may have changed since its trial.
func (o *approveOptions) approveRules(cmd *cobra.Command, hub *hubSource) (err error) {
	if o.request != (preview.ApprovalRequest{}) {
		return errors.New("--stage, --policy and --now are for an application, and not for the rules")
	}
	if hub.live != nil {
		hub.store, err = judgedRules(cmd, hub.live)
	}
	if err != nil {
		return err
	}
	edit := ruleEditIn(hub.store, hub.live != nil)
	if edit.Untried != "" {
		return fmt.Errorf("the controller has yet to try revision %s; tenure rules --live tells when it has", edit.Untried)
	} else if edit.Held == nil {
		return errors.New("no edit of the rules is held")
	}
	inForce, inForceErr := hub.rules(cmd, ruleFlags{})
	proposed, err := engine.Compile(hub.files.located(hub.store.Files())...)
	if err := errors.Join(inForceErr, err); err != nil {
		return err
	}
	outcome, err := hub.preview(cmd, inForce, preview.Proposal{Rules: proposed})
	if err != nil {
		return err
	}
	outcome.Guard = nil // The controller's own judgement follows.
	if err := outcome.Print(cmd.OutOrStdout(), ""); err != nil {
		return err
	}
	out := report.To(cmd.OutOrStdout())
	out.Line("")
	out.Held(edit.Held)
	if o.dryRun {
		return nil
	}
	if err := o.ask(cmd); err != nil {
		return err
	}
	if err := hub.live.ApproveRules(cmd.Context(), edit.Held); err != nil {
		return err
	}
	out.Line("Approved. tenure rules --live shows when it is in effect.")
	return nil
}

// ask fails unless the user says yes.
func (o *approveOptions) ask(cmd *cobra.Command) error {
	if o.yes {
		return nil
	}
	fmt.Fprint(cmd.ErrOrStderr(), "Approve this? [y/N] ")
	answer, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n') // The end of the input is a no.
	answer = strings.ToLower(strings.TrimSpace(answer))
	if answer != "y" && answer != "yes" {
		return errors.New("nothing was approved; --yes approves without asking")
	}
	return nil
}
