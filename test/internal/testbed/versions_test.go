package testbed

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestHubAndMembersCanHaveOtherBinaries(t *testing.T) {
	usual := Binaries{Etcd: "etcd", APIServer: "server", Kubectl: "kubectl", ControllerManager: "manager"}
	other := Binaries{Etcd: "etcd", APIServer: filepath.Join(t.TempDir(), "kube-apiserver"), Kubectl: "kubectl"}
	must(t, os.Symlink(server.binaries.APIServer, other.APIServer))
	for variable, want := range map[string]map[string]Binaries{
		hubAssets:    {HubName: other, "member1": usual},
		memberAssets: {HubName: usual, "member1": other},
	} {
		t.Setenv(hubAssets, "")
		t.Setenv(memberAssets, "")
		t.Setenv(variable, filepath.Dir(other.APIServer))
		for name, want := range want {
			if got, err := usual.forServer(name); err != nil || got != want {
				t.Errorf("with %s, %s has %v, %v; want %v", variable, name, got, err, want)
			}
		}
	}
	t.Setenv(memberAssets, t.TempDir())
	if _, err := usual.forServer("member1"); err == nil || !strings.Contains(err.Error(), memberAssets) {
		t.Errorf("got %v for an empty folder, want an error that names the variable", err)
	}
}

func TestHubKeepsEveryFlagThatItsServerKnows(t *testing.T) {
	binaries, err := findBinaries(t.Context())
	must(t, err)
	got, err := hubFlagsFor(t.Context(), binaries.APIServer)
	must(t, err)
	if diff := cmp.Diff(hubFlags, got); diff != "" {
		t.Error(diff)
	}
}
