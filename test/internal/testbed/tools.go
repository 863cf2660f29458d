package testbed

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Helm runs [HelmBinary] as the server's admin. It returns all that was printed, also if it fails.
func (s *Server) Helm(ctx context.Context, args ...string) (string, error) {
	binary, err := HelmBinary()
	if err != nil {
		return "", err
	}
	return s.runTool(ctx, binary, args)
}

// Kubectl runs kubectl as the server's admin. It returns all that was printed, also if it fails.
func (s *Server) Kubectl(ctx context.Context, args ...string) (string, error) {
	return s.runTool(ctx, s.bed.Binaries.Kubectl, args)
}

func (s *Server) runTool(ctx context.Context, binary string, args []string) (string, error) {
	cmd := exec.CommandContext(ctx, binary, append([]string{"--kubeconfig=" + s.Kubeconfig}, args...)...)
	cmd.Env = s.toolEnvironment()
	printed, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %s %s: %w\n%s", s.Name, filepath.Base(binary), strings.Join(args, " "), err, printed)
	}
	return string(printed), err
}

// toolEnvironment keeps the tools away from the user's settings and caches.
// Some variables, such as HELM_KUBEAPISERVER, would even overrule the kubeconfig.
func (s *Server) toolEnvironment() []string {
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "HELM_") || strings.HasPrefix(variable, "KUBE")
	})
	return append(inherited,
		"KUBECONFIG="+s.Kubeconfig,
		"KUBECACHEDIR="+s.file("kube-cache"),
		"KUBERC=off",
		"HELM_CACHE_HOME="+s.file("helm-cache"),
		"HELM_CONFIG_HOME="+s.file("helm-config"),
		"HELM_DATA_HOME="+s.file("helm-data"),
	)
}
