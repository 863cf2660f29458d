package testbed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// A Build is a source tree of Tenure, and the binary that was made from it.
type Build struct{ Dir, Binary string }

// Today returns this checkout, with [TenureBinary].
func Today(ctx context.Context) (Build, error) {
	root, err := moduleRoot(ctx)
	if err != nil {
		return Build{}, err
	}
	binary, err := TenureBinary()
	return Build{root, binary}, err
}

// Release returns the tree and the binary of a commit, given by its full hash.
// Both are kept in the user's cache.
func Release(ctx context.Context, commit string) (Build, error) {
	dir, unlock, err := lockCache("release-" + commit)
	if err != nil {
		return Build{}, err
	}
	defer unlock()
	b := Build{Dir: filepath.Join(dir, "tree"), Binary: filepath.Join(dir, "tenure")}
	// Written last, so that an interrupted attempt is made again.
	complete := filepath.Join(dir, "complete")
	if _, err := os.Stat(complete); err == nil {
		return b, nil
	}
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(b.Dir, 0o750)); err != nil {
		return Build{}, err
	}
	if err := extract(ctx, commit, b.Dir); err != nil {
		return Build{}, err
	}
	// Without -trimpath, the dependencies come from the same build cache as today's.
	if _, err := output(exec.CommandContext(ctx, "go", "build", "-C", b.Dir, "-buildvcs=false", "-o", b.Binary, "./cmd/tenure")); err != nil {
		return Build{}, err
	}
	return b, os.WriteFile(complete, nil, 0o600)
}

// extract writes a commit's files into dir. A shallow clone has to fetch the commit first.
func extract(ctx context.Context, commit, dir string) error {
	root, err := moduleRoot(ctx)
	if err != nil {
		return err
	}
	git := func(args ...string) error {
		_, err := output(exec.CommandContext(ctx, "git", append([]string{"-C", root}, args...)...))
		return err
	}
	if git("cat-file", "-e", commit+"^{commit}") != nil {
		if err := git("fetch", "--no-tags", "origin", commit); err != nil {
			return fmt.Errorf("this clone lacks the released commit %s, and cannot fetch it; use a clone with the whole history: %w", commit, err)
		}
	}
	archive := dir + ".tar"
	if err := git("archive", "--output="+archive, commit); err != nil {
		return err
	}
	_, err = output(exec.CommandContext(ctx, "tar", "-xf", archive, "-C", dir))
	return errors.Join(err, os.Remove(archive))
}
