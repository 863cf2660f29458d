package testbed

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// BuildEtcd returns a folder with etcd, etcdctl and etcdutl of a version such as v3.6.7.
// The packaged etcd of the other tests is older, and has no etcdutl. A build is kept in the user's cache.
func BuildEtcd(ctx context.Context, version string) (string, error) {
	prefix, unlock, err := lockCache("etcd-" + version)
	if err != nil {
		return "", err
	}
	defer unlock()
	dir := filepath.Join(prefix, "bin")
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return "", err
	}
	// go install refuses etcd's modules, as they replace each other. So each is built as a dependency of an empty one.
	for program, module := range map[string]string{"etcd": "server", "etcdctl": "etcdctl", "etcdutl": "etcdutl"} {
		if _, err := findProgram(dir, program); err == nil {
			continue
		}
		path := "go.etcd.io/etcd/" + module + "/v3"
		if err := os.WriteFile(filepath.Join(prefix, "go.mod"), fmt.Appendf(nil, "module build\nrequire %s %s\n", path, version), 0o600); err != nil {
			return "", err
		}
		if _, err := output(exec.CommandContext(ctx, "go", "build", "-C", prefix, "-mod=mod", "-o", filepath.Join(dir, program), path)); err != nil {
			return "", err
		}
	}
	return dir, nil
}
