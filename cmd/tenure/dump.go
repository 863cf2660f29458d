package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/cmd/tenure/internal/report"
	"tenure.dev/tenure/controller/snapshot"
	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/slicesx"
)

func newDumpCommand() *cobra.Command {
	var from hubFlags
	cmd := &cobra.Command{
		Use:   "dump FILE",
		Short: "Save all that a dry run needs of a hub",
		Long: `Write the hub's Clusters, policies, rules, bindings and Works, and the objects that they are about, to a file
for the -f of other commands. It has the Secrets among those objects, so only you may read it. For FILE,
- is standard output. It exits 1 if some kind could not be read. A dump is no backup.`,
		Example: `  # Try new rules on the hub as it is now, with no further access to it
  tenure dump hub.yaml
  tenure diff -f hub.yaml --rules my-rules/`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return dump(cmd, &from, args[0]) },
	}
	from.kube.addTo(cmd)
	return cmd
}

func dump(cmd *cobra.Command, from *hubFlags, path string) error {
	hub, err := from.open(cmd)
	if err != nil {
		return err
	}
	e, err := hub.rules(cmd, ruleFlags{})
	if err != nil {
		return err
	}
	hub.live.ReadDependenciesOf(e)
	read, err := hub.read(cmd, func(live *snapshot.Hub) (*snapshot.Snapshot, error) { return live.Dump(cmd.Context()) })
	if err != nil {
		return err
	}
	objects := read.Objects[dryrun.Hub]
	if path == "-" {
		err = report.List(cmd.OutOrStdout(), "yaml", objects)
	} else {
		err = savePrivately(path, objects)
	}
	if err != nil {
		return err
	}
	secrets := slicesx.Count(objects, func(object *unstructured.Unstructured) bool { return model.RefOf(object).IsSecret() })
	report.To(cmd.ErrOrStderr()).Note("objects in the dump: %d; Secrets among them, with their values: %d", len(objects), secrets)
	if read.Gaps != nil {
		return findings{errors.New("the dump is not whole")}
	}
	return nil
}

// savePrivately replaces a file whole or not at all, with one that only its owner can read.
func savePrivately(path string, objects []*unstructured.Unstructured) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".tenure-dump-*")
	if err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	err = errors.Join(report.List(file, "yaml", objects), file.Close())
	if err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("writing %s: %w", path, err), os.Remove(file.Name()))
	}
	return nil
}
