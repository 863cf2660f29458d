// Tenure propagates Kubernetes objects from a hub to member clusters, by CEL rules.
package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // The auth providers that kubectl has, such as oidc.

	"tenure.dev/tenure/cmd/tenure/internal/report"
)

func main() { os.Exit(run(newRootCommand())) }

// findings is the error of a command that ran, and found something wrong. It may be empty if the output says it all.
type findings struct{ err error }

// wouldFail is the finding of a preview in which a rule fails, for a caller who has asked to have that told apart.
type wouldFail struct{ findings }

func (f findings) Error() string { return "there are findings" }

// run returns 0 for success, 1 for findings or failed rules, 2 for unusable input, and 3 for [wouldFail].
func run(root *cobra.Command) int {
	err := root.Execute()
	if err == nil {
		return 0
	}
	if _, ok := errors.AsType[wouldFail](err); ok {
		return 3
	}
	code := 2
	if found, ok := errors.AsType[findings](err); ok {
		code = 1
		err = found.err
	}
	report.To(root.ErrOrStderr()).Errors(err)
	return code
}
