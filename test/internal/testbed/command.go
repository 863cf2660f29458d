package testbed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// An Outcome is how a command ended.
type Outcome struct {
	Stdout, Stderr string
	Code           int
}

// RunTenure runs a command of the tenure binary, with the server's admin in
// KUBECONFIG. It fails only if the binary cannot be run.
func (s *Server) RunTenure(ctx context.Context, args ...string) (Outcome, error) {
	binary, err := TenureBinary()
	if err != nil {
		return Outcome{}, err
	}
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "KUBECONFIG="+s.Kubeconfig), &stdout, &stderr
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		return Outcome{}, err
	}
	return Outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}, nil
}

// Tenure is RunTenure for a command that should succeed. It returns all that was printed, also if it fails.
func (s *Server) Tenure(ctx context.Context, args ...string) (string, error) {
	outcome, err := s.RunTenure(ctx, args...)
	printed := outcome.Stdout + outcome.Stderr
	if outcome.Code != 0 {
		err = fmt.Errorf("tenure %s: exit %d\n%s", strings.Join(args, " "), outcome.Code, printed)
	}
	return printed, err
}
