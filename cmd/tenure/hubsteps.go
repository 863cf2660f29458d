package main

import (
	"net"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"tenure.dev/tenure/controller/chart"
	"tenure.dev/tenure/controller/chart/backup"
	"tenure.dev/tenure/controller/chart/keys"
	"tenure.dev/tenure/controller/timing"
)

// hubSteps are what the chart's pods run. A chart goes with the image of its own version, so these may change with it.
func hubSteps() []*cobra.Command {
	return []*cobra.Command{keepKeysStep(), prepareStep(), keepSnapshotsStep(), fetchRestoreStep(), stageRestoreStep(), openVolumeStep()}
}

func keepKeysStep() *cobra.Command {
	var release releaseFlags
	var hosts []string
	cmd := &cobra.Command{
		Use:   "keep-keys",
		Short: "Make the hub's keys once, and renew its certificates",
		RunE: func(cmd *cobra.Command, _ []string) error {
			hub, err := release.open()
			if err != nil {
				return err
			}
			hub.Hosts = hosts
			return hub.Keep(signals.SetupSignalHandler(), cmd.OutOrStdout())
		},
	}
	release.addTo(cmd)
	cmd.Flags().StringArrayVar(&hosts, "host", nil, "a further `name` or address of the API servers")
	return cmd
}

func prepareStep() *cobra.Command {
	access := keys.Access{User: "tenure-install", Groups: []string{keys.AdminGroup}, Life: timing.PrepareTimeout + timing.ClockSkew}
	var authority string
	cmd := &cobra.Command{
		Use:   "prepare",
		Short: "Give the hub the CRDs and roles of this version",
		RunE: func(cmd *cobra.Command, _ []string) error {
			admin, err := keys.SignWith(authority, access)
			if err != nil {
				return err
			}
			return chart.Prepare(cmd.Context(), admin, cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	cmd.Flags().StringVar(&access.Server, "server", "", "the hub's `URL`")
	cmd.Flags().StringVar(&authority, "authority", "/etc/tenure/authority", "the `folder` with ca.crt and ca.key")
	return cmd
}

func keepSnapshotsStep() *cobra.Command {
	var store backup.Store
	var address string
	var size resource.QuantityValue
	cmd := &cobra.Command{
		Use:   "keep-snapshots",
		Short: "Serve a folder of snapshots, and delete the old ones",
		RunE: func(cmd *cobra.Command, _ []string) error {
			listener, err := net.Listen("tcp", address)
			if err != nil {
				return err
			}
			store.Capacity = size.Value()
			store.Log = cmd.OutOrStdout()
			return store.Serve(signals.SetupSignalHandler(), listener)
		},
	}
	addCredentialsFlag(cmd, &store.Credentials)
	cmd.Flags().StringVar(&address, "bind-address", ":8443", "the `address` to serve on")
	cmd.Flags().StringVar(&store.Folder, "folder", "/var/lib/snapshots", "the `folder` of the snapshots")
	cmd.Flags().Var(&size, "size", "the `size` of the folder's volume")
	cmd.Flags().IntVar(&store.Retention.Last, "keep", 0, "how many of the latest to keep")
	cmd.Flags().IntVar(&store.Retention.Days, "keep-daily", 0, "for how many days to keep the last of each")
	return cmd
}

func addVolumeFlag(cmd *cobra.Command, volume *backup.Volume) {
	cmd.Flags().StringVar((*string)(volume), "volume", "/var/lib/etcd", "the `folder` with the volume of a member of etcd")
}

func fetchRestoreStep() *cobra.Command {
	var (
		volume   backup.Volume
		store    backup.Client
		snapshot string
		attempt  int
	)
	cmd := &cobra.Command{
		Use:   "fetch-restore",
		Short: "Put a snapshot on a member's volume, for etcdutl",
		RunE: func(cmd *cobra.Command, _ []string) error {
			return volume.Fetch(cmd.Context(), store, snapshot, attempt)
		},
	}
	addVolumeFlag(cmd, &volume)
	addStoreFlags(cmd, &store)
	cmd.Flags().StringVar(&snapshot, "snapshot", "", "the snapshot's `name`")
	cmd.Flags().IntVar(&attempt, "attempt", 1, "tells restores of one snapshot apart")
	return cmd
}

func stageRestoreStep() *cobra.Command {
	var volume backup.Volume
	cmd := &cobra.Command{
		Use:   "stage-restore",
		Short: "Have a member start from what etcdutl has restored",
		RunE:  func(*cobra.Command, []string) error { return volume.Stage() },
	}
	addVolumeFlag(cmd, &volume)
	return cmd
}

func openVolumeStep() *cobra.Command {
	var volume backup.Volume
	var credentials backup.Credentials
	cmd := &cobra.Command{
		Use:   "open-volume",
		Short: "Check that a member's volume goes with the hub's key, and put a restore into effect",
		RunE:  func(cmd *cobra.Command, _ []string) error { return volume.Open(credentials, cmd.OutOrStdout()) },
	}
	addVolumeFlag(cmd, &volume)
	addCredentialsFlag(cmd, &credentials)
	return cmd
}
