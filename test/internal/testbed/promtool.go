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

// Promtool returns the promtool on the PATH, or else that of the distribution, which it keeps in the user's cache.
// conda-forge's package of Prometheus has none.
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
	made, err := unpackPromtool(ctx, scratch)
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "promtool")
	return path, os.Rename(made, path)
}

// unpackPromtool installs nothing, and keeps apt's lists in dir, so it needs neither root nor the machine's lists.
func unpackPromtool(ctx context.Context, dir string) (string, error) {
	apt := func(args ...string) error {
		return runIn(ctx, dir, "apt-get", append([]string{"-o", "Dir::State::Lists=" + filepath.Join(dir, "lists"), "-o", "Dir::Cache=" + dir}, args...)...)
	}
	updateErr := apt("update") // The source that fails need not be the one that has it.
	err := apt("download", "promtool")
	if err != nil {
		err = apt("download", "prometheus") // Up to Debian 12, it is in the server's package.
	}
	packages, _ := filepath.Glob(filepath.Join(dir, "*.deb"))
	if len(packages) == 0 {
		return "", errors.Join(errors.New("apt-get has downloaded no package"), updateErr, err)
	}
	if err := runIn(ctx, dir, "dpkg-deb", "--extract", packages[0], "root"); err != nil {
		return "", err
	}
	return findProgram(filepath.Join(dir, "root", "usr", "bin"), "promtool")
}

func runIn(ctx context.Context, dir, program string, args ...string) error {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = dir
	_, err := output(cmd)
	return err
}
