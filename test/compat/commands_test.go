//go:build compat

package compat

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"tenure.dev/tenure/test/internal/testbed"
)

var (
	// Cobra lists commands under "Available Commands:", or under the titles of their groups.
	commandSection = regexp.MustCompile(`(?m)^.*[cC]ommands:\n((?:  .*\n)+)`)
	commandLine    = regexp.MustCompile(`(?m)^  (\S+)`)
	flagLine       = regexp.MustCompile(`(?m)^  (?:(-\w),|   ) (--[\w-]+)( \S)?`)
)

func TestCommandsAndFlags(t *testing.T) {
	forEachRelease(t, func(t *testing.T, released, today testbed.Build) {
		var commands, flags int
		var walk func(command []string, parentHelp string)
		walk = func(command []string, parentHelp string) {
			name, askHelp := strings.Join(append([]string{"tenure"}, command...), " "), append(slices.Clone(command), "--help")
			was, is := succeed(t, "", released.Binary, askHelp...), run(t, "", today.Binary, askHelp...)
			// For an unknown subcommand, cobra prints the help of its parent.
			if is.Code != 0 || is.Stdout == parentHelp {
				t.Errorf("the command %q is gone", name)
				return
			}
			commands++
			listed := flagsIn(is.Stdout)
			for long, old := range flagsIn(was) {
				flags++
				if now, ok := listed[long]; ok {
					if now.takesValue != old.takesValue || old.shorthand != "" && now.shorthand != old.shorthand {
						t.Errorf("%s: %s was %+v, and is %+v", name, long, old, now)
					}
					continue
				}
				// A deprecated flag works without being listed.
				for _, spelling := range strings.Fields(long + " " + old.shorthand) {
					probe := run(t, "", today.Binary, append(slices.Clone(askHelp), spelling)...)
					if old.takesValue && !strings.Contains(probe.Stderr, "needs an argument") || !old.takesValue && probe.Code != 0 {
						t.Errorf("%s: the flag %s is gone", name, spelling)
					}
				}
			}
			for _, section := range commandSection.FindAllStringSubmatch(was, -1) {
				for _, line := range commandLine.FindAllStringSubmatch(section[1], -1) {
					walk(append(slices.Clone(command), line[1]), is.Stdout)
				}
			}
		}
		walk(nil, "")
		t.Logf("%d commands, %d flags", commands, flags)
		if commands < 2 || flags <= commands {
			t.Error("the release's help was not understood")
		}
	})
}

type flagForm struct {
	shorthand  string
	takesValue bool
}

// flagsIn returns the flags in a command's help, by their long names.
func flagsIn(help string) map[string]flagForm {
	_, section, _ := strings.Cut(help, "\nFlags:\n")
	flags := map[string]flagForm{}
	for _, line := range flagLine.FindAllStringSubmatch(section, -1) {
		flags[line[2]] = flagForm{shorthand: line[1], takesValue: line[3] != ""}
	}
	return flags
}
