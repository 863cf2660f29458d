package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"tenure.dev/tenure/cmd/tenure/internal/report"
	"tenure.dev/tenure/controller/rulestore"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/source"
)

// ruleFlags is --rules.
type ruleFlags struct{ paths []string }

func (f *ruleFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.paths, "rules", nil, "file or folder of RuleSets, or of ConfigMaps that hold them; repeatable")
	_ = cmd.MarkFlagFilename("rules", "yaml", "yml", "json")
}

// compile layers the flag's rules, and any others, over the built-in ones.
func (f *ruleFlags) compile(cmd *cobra.Command, others ...source.File) (*engine.Engine, error) {
	files, readErr := source.Read(f.paths, cmd.InOrStdin())
	e, err := engine.Compile(append(files, others...)...)
	if err = errors.Join(readErr, err); err != nil {
		return nil, err
	}
	report.To(cmd.ErrOrStderr()).Warnings(e.Rules().Warnings)
	return e, nil
}

// store returns the rule ConfigMaps among the hub's objects.
func (in input) store() (*rulestore.Store, error) {
	var configMaps []corev1.ConfigMap
	for _, object := range in[dryrun.Hub] {
		if ref := engine.RefOf(object); ref != (engine.Ref{Kind: "ConfigMap", Namespace: rules.Namespace, Name: ref.Name}) {
			continue
		}
		var configMap corev1.ConfigMap
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &configMap); err != nil {
			return nil, object.Source.Errorf("not a valid ConfigMap: %v", err)
		}
		configMaps = append(slices.DeleteFunc(configMaps, func(c corev1.ConfigMap) bool { return c.Name == configMap.Name }), configMap)
	}
	return rulestore.Of(configMaps), nil
}

// located gives rule files the lines that they have in the input, where that holds them.
func (in input) located(files []source.File) []source.File {
	files = slices.Clone(files)
	for i, file := range files {
		name, key := rulestore.Origin(file.Name)
		for _, object := range in[dryrun.Hub] {
			if engine.RefOf(object) != (engine.Ref{Kind: "ConfigMap", Namespace: rules.Namespace, Name: name}) {
				continue
			}
			if written := object.Source.Field("data").Field(key); written.Value == string(file.Data) {
				files[i] = written.File()
			}
		}
	}
	return files
}
