package main

import (
	"fmt"
	"runtime/debug"
	"slices"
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
		newExplainCommand(),
		newDiffCommand(),
		newAuditCommand(),
		newInstallCommand(),
		newUninstallCommand(),
		newJoinCommand(),
		newUnjoinCommand(),
		newControllerCommand(),
		newCompanionCommand(),
		newVersionCommand(),
	)
	return root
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

// outputFlag is -o. Its value is empty for the text that people read.
type outputFlag struct {
	format  string
	formats []string
}

func (o *outputFlag) addTo(cmd *cobra.Command, formats ...string) {
	o.formats = formats
	cmd.Flags().VarP(o, "output", "o", "print "+strings.Join(formats, " or ")+" instead of text")
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
}

func (o *outputFlag) String() string { return o.format }
func (o *outputFlag) Type() string   { return "format" }

func (o *outputFlag) Set(format string) error {
	if !slices.Contains(o.formats, format) {
		return fmt.Errorf("must be %s", strings.Join(o.formats, " or "))
	}
	o.format = format
	return nil
}
