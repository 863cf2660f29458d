package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"tenure.dev/tenure/cmd/tenure/internal/report"
	"tenure.dev/tenure/controller/rulestore"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/engine/manifest"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/source"
)

// inputFlags describe a hub and its members in files.
type inputFlags struct {
	files     []string
	members   []string
	recursive bool
	namespace string
}

func (f *inputFlags) addTo(cmd *cobra.Command) {
	f.addFilesTo(cmd)
	flags := cmd.Flags()
	flags.StringArrayVar(&f.members, "member", nil, "the objects that a member has now, as NAME=PATH; repeatable")
	flags.StringVarP(&f.namespace, "namespace", "n", "", `namespace of the objects that name none (default "default")`)
}

// addFilesTo is for a command that has no use for members or a default namespace.
func (f *inputFlags) addFilesTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVarP(&f.files, "filename", "f", nil, "file or folder of the hub's objects, or - for standard input; repeatable")
	flags.BoolVarP(&f.recursive, "recursive", "R", false, "also read the folders below those given")
	_ = cmd.MarkFlagFilename("filename", "yaml", "yml", "json")
}

// input is the objects of each cluster, dryrun.Hub among them.
type input map[string][]manifest.Object

// read returns what is sound, beside an error for all that is not.
func (f *inputFlags) read(cmd *cobra.Command) (input, error) {
	paths := map[string][]string{dryrun.Hub: f.files}
	var errs []error
	for _, member := range f.members {
		name, path, _ := strings.Cut(member, "=")
		if name == "" || path == "" {
			errs = append(errs, fmt.Errorf("--member %q is not of the form NAME=PATH", member))
			continue
		}
		paths[name] = append(paths[name], path)
	}
	in, reader := input{}, manifest.Reader{Namespace: f.namespace}
	for _, cluster := range slices.Sorted(maps.Keys(paths)) {
		files, readErr := source.Read(below(cmd, paths[cluster], f.recursive), cmd.InOrStdin())
		objects, err := reader.Read(files...)
		in[cluster] = objects
		errs = append(errs, readErr, err)
	}
	if len(f.files) > 0 && len(in[dryrun.Hub]) == 0 && errors.Join(errs...) == nil {
		// Most often the command before a pipe has failed.
		errs = append(errs, fmt.Errorf("-f %s: there is no object in the input", strings.Join(f.files, ",")))
	}
	report.To(cmd.ErrOrStderr()).Warnings(reader.Warnings)
	return in, errors.Join(errs...)
}

// world builds the dry run, and says on stderr what it had to assume.
func (in input) world(cmd *cobra.Command, e *engine.Engine) (*dryrun.World, error) {
	trees := map[string][]*unstructured.Unstructured{}
	for cluster := range in {
		trees[cluster] = in.objectsIn(cluster)
	}
	members := slices.Sorted(maps.Keys(in))[1:]
	if assumed := dryrun.AssumedClusters(trees[dryrun.Hub], members); assumed != nil {
		report.To(cmd.ErrOrStderr()).Note("the input has no Cluster; assuming %s, without labels", strings.Join(assumed, ", "))
		for _, name := range assumed {
			trees[dryrun.Hub] = append(trees[dryrun.Hub], dryrun.NewCluster(name))
		}
	}
	for _, kind := range dryrun.KindsLeftOut(trees[dryrun.Hub]) {
		report.To(cmd.ErrOrStderr()).Note("the input has bindings for the kind %s, and no such object; those templates count as deleted", kind)
	}
	world, err := dryrun.New(e, trees)
	if invalid, ok := errors.AsType[*dryrun.ObjectError](err); ok {
		return nil, in[invalid.Cluster][invalid.Index].Source.Errorf("%v", invalid)
	}
	if err == nil {
		world.SetPresent(time.Now())
	}
	for _, member := range members {
		err = cmp.Or(err, checkCluster(world, "--member", member))
	}
	return world, err
}

func checkCluster(world *dryrun.World, flag, name string) error {
	if slices.Contains(world.Clusters(), name) {
		return nil
	}
	return fmt.Errorf("%s: there is no cluster %q; the clusters are %s", flag, name, strings.Join(world.Clusters(), ", "))
}

// stdinOnce refuses a second "-", which would read as an empty file.
func stdinOnce(paths []string) error {
	stdin := func(path string) bool { return path == "-" || strings.HasSuffix(path, "=-") }
	if first := slices.IndexFunc(paths, stdin); slices.ContainsFunc(paths[first+1:], stdin) {
		return errors.New("standard input can be read only once, and - is given twice")
	}
	return nil
}

func (in input) onHub() []*unstructured.Unstructured { return in.objectsIn(dryrun.Hub) }

func (in input) objectsIn(cluster string) []*unstructured.Unstructured {
	objects := make([]*unstructured.Unstructured, len(in[cluster]))
	for i, object := range in[cluster] {
		objects[i] = object.Unstructured
	}
	return objects
}

// ruleFlags is --rules.
type ruleFlags struct{ paths []string }

func (f *ruleFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.paths, "rules", nil, "file or folder of RuleSets, or of ConfigMaps that hold them; repeatable")
	_ = cmd.MarkFlagFilename("rules", "yaml", "yml", "json")
}

// compile layers the flag's rules, and any others, over the built-in ones.
func (f *ruleFlags) compile(cmd *cobra.Command, others ...source.File) (*engine.Engine, error) {
	files, readErr := f.read(cmd)
	e, err := engine.Compile(append(files, others...)...)
	err = errors.Join(readErr, err)
	if err != nil {
		return nil, err
	}
	report.To(cmd.ErrOrStderr()).Warnings(e.Rules().Warnings)
	return e, nil
}

// store returns the rule ConfigMaps among the hub's objects.
func (in input) store() (*rulestore.Store, error) {
	var configMaps []corev1.ConfigMap
	for _, object := range in[dryrun.Hub] {
		if ref := model.RefOf(object); ref != (model.Ref{Kind: "ConfigMap", Namespace: rules.Namespace, Name: ref.Name}) {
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
			if model.RefOf(object) != (model.Ref{Kind: "ConfigMap", Namespace: rules.Namespace, Name: name}) {
				continue
			}
			if written := object.Source.Field("data").Field(key); written.Value == string(file.Data) {
				files[i] = written.File()
			}
		}
	}
	return files
}
