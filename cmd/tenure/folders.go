package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"tenure.dev/tenure/cmd/tenure/internal/report"
	"tenure.dev/tenure/rules/source"
)

// below returns what to read of paths. Without -R, it names the folders in them that are left out.
func below(cmd *cobra.Command, paths []string, recursive bool) []string {
	if recursive {
		return source.Below(paths...)
	}
	noteFolders(cmd, paths, "not read without -R")
	return paths
}

// read reads the paths of --rules, to which -R does not apply.
func (f *ruleFlags) read(cmd *cobra.Command) ([]source.File, error) {
	noteFolders(cmd, f.paths, "not read without a --rules of their own")
	return source.Read(f.paths, cmd.InOrStdin())
}

// noteFolders names the folders in paths that are not among them.
func noteFolders(cmd *cobra.Command, paths []string, why string) {
	for _, path := range paths {
		var skipped []string
		entries, _ := os.ReadDir(path) // Reading it reports the faults.
		for _, entry := range entries {
			inner := filepath.Join(path, entry.Name())
			given := slices.ContainsFunc(paths, func(other string) bool { return filepath.Clean(other) == inner })
			if info, err := os.Stat(inner); err == nil && info.IsDir() && !given && !strings.HasPrefix(entry.Name(), ".") {
				skipped = append(skipped, inner)
			}
		}
		if skipped != nil {
			report.To(cmd.ErrOrStderr()).Note("%s: %s", why, strings.Join(skipped, ", "))
		}
	}
}
