package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"tenure.dev/tenure/controller/chart/backup"
)

func newSnapshotsCommand() *cobra.Command {
	var store backup.Client
	list := &cobra.Command{
		Use:   "list",
		Short: "List the snapshots, oldest first",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			names, err := store.List(cmd.Context())
			if err != nil {
				return err
			}
			return printAll(cmd, names)
		},
	}
	get := &cobra.Command{
		Use:   "get NAME",
		Short: "Write a snapshot to standard output",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			content, err := store.Get(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			return printAll(cmd, content)
		},
	}
	put := &cobra.Command{
		Use:   "put NAME",
		Short: "Store a snapshot from standard input, under the name that it had",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return store.Put(cmd.Context(), args[0], cmd.InOrStdin())
		},
	}
	add := &cobra.Command{
		Use:    "add FILE",
		Short:  "Store a snapshot that has just been taken, and print its name",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE:   func(cmd *cobra.Command, args []string) error { return addSnapshot(cmd, store, args[0]) },
	}
	cmd := commandGroup("snapshots", "List the hub's snapshots, or copy one out or in, inside the pod that has them", list, get, put, add)
	cmd.Example = "  kubectl -n tenure-system exec deployment/tenure-hub-snapshots -- /tenure hub snapshots list"
	addStoreFlags(cmd, &store)
	return cmd
}

func addStoreFlags(cmd *cobra.Command, store *backup.Client) {
	cmd.PersistentFlags().StringVar(&store.Server, "server", "https://localhost:8443", "the `URL` of the snapshots' pod")
	addCredentialsFlag(cmd, &store.Credentials)
}

func addCredentialsFlag(cmd *cobra.Command, credentials *backup.Credentials) {
	cmd.PersistentFlags().StringVar((*string)(credentials), "credentials", "/etc/tenure/tls", "the `folder` with the pod's Secret")
}

func printAll(cmd *cobra.Command, content io.ReadCloser) error {
	_, err := io.Copy(cmd.OutOrStdout(), content)
	return errors.Join(err, content.Close())
}

func addSnapshot(cmd *cobra.Command, store backup.Client, path string) error {
	name, err := store.NewName()
	if err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := store.Put(cmd.Context(), name, file); err != nil {
		return err
	}
	fmt.Fprintln(cmd.OutOrStdout(), name)
	return nil
}
