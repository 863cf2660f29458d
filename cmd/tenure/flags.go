package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	_ "golang.org/x/crypto/x509roots/fallback" // The image has no other public roots.
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// kubeFlags choose a cluster as kubectl's flags do.
type kubeFlags struct {
	kubeconfig, context string
}

func (k *kubeFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&k.kubeconfig, "kubeconfig", "", "the kubeconfig `file` (default $KUBECONFIG, then ~/.kube/config)")
	cmd.Flags().StringVar(&k.context, "context", "", "the `name` of the hub's kubeconfig context (default the current one)")
	completeContexts(cmd, "context", func() *kubeFlags { return k })
}

// completeContexts completes a flag with the contexts of a kubeconfig.
func completeContexts(cmd *cobra.Command, flag string, source func() *kubeFlags) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		raw, err := source().loader().RawConfig()
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		return slices.Sorted(maps.Keys(raw.Contexts)), cobra.ShellCompDirectiveNoFileComp
	}))
}

func (k *kubeFlags) loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = k.kubeconfig
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: k.context})
}

// config follows client-go's loading rules. In a pod with no kubeconfig, it is the pod's ServiceAccount.
func (k *kubeFlags) config() (*rest.Config, error) {
	config, err := k.loader().ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured; give --kubeconfig and --context, or set KUBECONFIG")
	}
	return config, err
}

// namespace is the context's, or "default". It leaves a bad kubeconfig for config to report.
func (k *kubeFlags) namespace() string {
	if namespace, _, err := k.loader().Namespace(); err == nil {
		return namespace
	}
	return metav1.NamespaceDefault
}

// outputFlag is -o. Its value is empty for the text that people read.
type outputFlag struct {
	format  string
	formats []string
}

func (o *outputFlag) addTo(cmd *cobra.Command, formats ...string) {
	o.formats = formats
	cmd.Flags().VarP(o, "output", "o", "print "+strings.Join(formats, " or ")+" instead of text")
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
}

func (o *outputFlag) String() string { return o.format }

func (o *outputFlag) Type() string { return "format" }

func (o *outputFlag) Set(format string) error {
	if !slices.Contains(o.formats, format) {
		return fmt.Errorf("must be %s", strings.Join(o.formats, " or "))
	}
	o.format = format
	return nil
}
