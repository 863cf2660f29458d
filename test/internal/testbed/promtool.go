package testbed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
)

// prometheusModule is Prometheus 3.5, under the version that its Go module has.
const prometheusModule = "github.com/prometheus/prometheus@v0.305.0"

// Promtool returns the promtool on the PATH, else the distribution's if there is apt-get, else one that it builds.
// conda-forge's package of Prometheus has none. Downloads are kept in the user's cache.
func Promtool() (string, error) { return findPromtool() }

var findPromtool = sync.OnceValues(func() (string, error) {
	if path, err := exec.LookPath("promtool"); err == nil {
		return filepath.Abs(path)
	}
	path, err := downloadPromtool(context.Background())
	if err != nil {
		return "", fmt.Errorf("getting promtool (or put one on the PATH): %w", err)
	}
	return path, nil
})

func downloadPromtool(ctx context.Context) (string, error) {
	dir, unlock, err := lockCache("promtool")
	if err != nil {
		return "", err
	}
	defer unlock()
	if path, err := findProgram(dir, "promtool"); err == nil {
		return path, nil
	}
	// The program gets its place last, so that an interrupted download is done again.
	scratch := filepath.Join(dir, "scratch")
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(filepath.Join(scratch, "lists", "partial"), 0o750)); err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	made, aptErr := unpackPromtool(ctx, scratch)
	if aptErr != nil {
		made, err = buildPromtool(ctx, scratch)
	}
	if err != nil {
		return "", errors.Join(aptErr, err)
	}
	path := filepath.Join(dir, "promtool")
	return path, os.Rename(made, path)
}

// unpackPromtool installs nothing, and keeps apt's lists in dir, so it needs no root.
func unpackPromtool(ctx context.Context, dir string) (string, error) {
	apt := func(args ...string) error {
		return runIn(ctx, dir, "apt-get", append([]string{"-o", "Dir::State::Lists=" + filepath.Join(dir, "lists"), "-o", "Dir::Cache=" + dir}, args...)...)
	}
	if err := apt("update"); err != nil {
		return "", err
	}
	err := apt("download", "promtool")
	if err != nil {
		err = apt("download", "prometheus") // Up to Debian 12, it is in the server's package.
	}
	packages, _ := filepath.Glob(filepath.Join(dir, "*.deb"))
	if len(packages) == 0 {
		return "", errors.Join(errors.New("apt-get has downloaded no package"), err)
	}
	if err := runIn(ctx, dir, "dpkg-deb", "--extract", packages[0], "root"); err != nil {
		return "", err
	}
	return findProgram(filepath.Join(dir, "root", "usr", "bin"), "promtool")
}

// buildPromtool makes a module for that, as go install refuses one that has replace directives.
func buildPromtool(ctx context.Context, dir string) (string, error) {
	for _, args := range [][]string{
		{"mod", "init", "promtool"},
		{"get", prometheusModule},
		{"build", "-mod=mod", "-o", "promtool", "github.com/prometheus/prometheus/cmd/promtool"},
	} {
		if err := runIn(ctx, dir, "go", args...); err != nil {
			return "", err
		}
	}
	return findProgram(dir, "promtool")
}

func runIn(ctx context.Context, dir, program string, args ...string) error {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = dir
	_, err := output(cmd)
	return err
}
