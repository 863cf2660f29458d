package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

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

func (o *outputFlag) Type() string { return "format" }

func (o *outputFlag) Set(format string) error {
	if !slices.Contains(o.formats, format) {
		return fmt.Errorf("must be %s", strings.Join(o.formats, " or "))
	}
	o.format = format
	return nil
}
