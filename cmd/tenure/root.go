package main

import (
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
)

// version is stamped into a release by the linker.
var version = "dev"

func newRootCommand() *cobra.Command {
	if info, ok := debug.ReadBuildInfo(); ok && version == "dev" && strings.HasPrefix(info.Main.Version, "v") {
		version = strings.ReplaceAll(info.Main.Version, "+", "-") // It is an image tag, too.
	}
	root := &cobra.Command{
		Use:   "tenure",
		Short: "Propagate Kubernetes objects from a hub to many clusters, by rules that you can read, test and change",
		Example: `  # See what your manifests would do
  tenure eval -f manifests/`,
		Version:       version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
	})
	root.AddCommand(
		newEvalCommand(),
		newCheckCommand(),
		newTestCommand(),
		newRulesCommand(),
		newStatusCommand(),
		newExplainCommand(),
		newHistoryCommand(),
		newDiffCommand(),
		newDumpCommand(),
		newApproveCommand(),
		newDrainCommand(),
		newRebalanceCommand(),
		newDrillCommand(),
		newAuditCommand(),
		newAdoptCommand(),
		newInstallCommand(),
		newUninstallCommand(),
		newChartCommand(),
		newHubCommand(),
		newJoinCommand(),
		newUnjoinCommand(),
		newControllerCommand(),
		newAgentCommand(),
		newCompanionCommand(),
		newVersionCommand(),
	)
	addExamplesToCobras(root)
	return root
}

// addExamplesToCobras makes the commands that cobra brings along, which it otherwise does as it runs.
func addExamplesToCobras(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	for name, example := range map[string]string{
		"completion": "  # In the current shell\n  source <(tenure completion bash)",
		"help":       "  tenure help eval",
	} {
		cmd, _, err := root.Find([]string{name})
		cobra.CheckErr(err)
		cmd.Example = example
	}
}

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print Tenure's version",
		Example: "  tenure version",
		Args:    cobra.NoArgs,
		Run:     func(cmd *cobra.Command, _ []string) { fmt.Fprintln(cmd.OutOrStdout(), "tenure", version) },
	}
}
