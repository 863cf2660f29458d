package testbed

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
)

// The variables that name a folder with the servers of another Kubernetes version.
const (
	hubAssets    = "TESTBED_HUB_ASSETS"
	memberAssets = "TESTBED_MEMBER_ASSETS"
)

// forServer returns the programs of the named server. etcd and kubectl are the same for all.
func (b Binaries) forServer(name string) (_ Binaries, err error) {
	variable := memberAssets
	if name == HubName {
		variable = hubAssets
	}
	dir := os.Getenv(variable)
	if dir == "" {
		return b, nil
	}
	if b.APIServer, err = findProgram(dir, "kube-apiserver"); err != nil {
		return Binaries{}, fmt.Errorf("%s: %w", variable, err)
	}
	b.ControllerManager, _ = findProgram(dir, "kube-controller-manager")
	return b, nil
}

// hubFlagsFor leaves out the admission plugins that a server lacks, as it would not start with them.
func hubFlagsFor(ctx context.Context, apiServer string) ([]string, error) {
	help, err := output(exec.CommandContext(ctx, apiServer, "--help"))
	known := regexp.MustCompile(`\w+`).FindAllString(help, -1)
	flags := slices.Clone(hubFlags)
	for i, flag := range flags {
		const disable = "--disable-admission-plugins="
		if list, ok := strings.CutPrefix(flag, disable); ok {
			plugins := slices.DeleteFunc(strings.Split(list, ","), func(plugin string) bool { return !slices.Contains(known, plugin) })
			flags[i] = disable + strings.Join(plugins, ",")
		}
	}
	return flags, err
}
