package testbed

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

const helmVersion = "4.2.0"

// HelmBinary returns the helm on the PATH if that is Helm 4, else one from
// conda-forge if micromamba is on the PATH, else one that it builds.
// Downloads are kept in the user's cache.
func HelmBinary() (string, error) { return findHelm() }

var findHelm = sync.OnceValues(func() (string, error) {
	ctx := context.Background()
	if path, err := exec.LookPath("helm"); err == nil && isHelm4(ctx, path) {
		return filepath.Abs(path)
	}
	path, err := downloadHelm(ctx)
	if err != nil {
		return "", fmt.Errorf("getting Helm %s (or put Helm 4 on the PATH): %w", helmVersion, err)
	}
	return path, nil
})

func isHelm4(ctx context.Context, path string) bool {
	version, err := output(exec.CommandContext(ctx, path, "version", "--template={{.Version}}"))
	return err == nil && strings.HasPrefix(version, "v4.")
}

func downloadHelm(ctx context.Context) (string, error) {
	prefix, unlock, err := lockCache("helm-" + helmVersion)
	if err != nil {
		return "", err
	}
	defer unlock()
	dir := filepath.Join(prefix, "bin")
	if path, err := findProgram(dir, "helm"); err == nil && isHelm4(ctx, path) {
		return path, nil
	}
	if _, err = exec.LookPath("micromamba"); err == nil {
		err = installFromCondaForge(ctx, prefix, "kubernetes-helm="+helmVersion)
	} else {
		install := exec.CommandContext(ctx, "go", "install", "helm.sh/helm/v4/cmd/helm@v"+helmVersion)
		install.Env = append(os.Environ(), "GOBIN="+dir)
		_, err = output(install)
	}
	if err != nil {
		return "", err
	}
	return findProgram(dir, "helm")
}
