package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/cmd/tenure/internal/report"
	"tenure.dev/tenure/controller/rulestore"
	"tenure.dev/tenure/controller/snapshot"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/engine/manifest"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/preview"
	"tenure.dev/tenure/engine/slicesx"
	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/source"
)

type diffOptions struct {
	hub                  hubFlags
	rules                ruleFlags
	manifests            []string
	output               outputFlag
	all, prune, detailed bool
}

func newDiffCommand() *cobra.Command {
	var o diffOptions
	cmd := &cobra.Command{
		Use:   "diff (--rules PATH | --apply-file PATH)...",
		Short: "Show what new rules or manifests would change",
		Long: `Compare how the fleet ends up with a change and without it: what members would lose,
claims that move, fields by rule, rules that would fail, now or in an outage, a move or a
deletion, and new rules that a deny overrules. It reads a live hub, or the files of -f,
and writes nothing. It also says whether the hub would hold the new rules for an approval.
It exits 1 if there are differences.

A ConfigMap in --rules replaces the hub's of the same name. A plain RuleSet replaces all of them.`,
		Example: `  # What would this rule edit do to the hub of the current context?
  tenure diff --rules rules-configmap.yaml

  # Would this policy move my workloads?
  tenure diff --apply-file policy.yaml

  # The same against a dump
  tenure diff -f hub.yaml --rules my-rules/

  # All that a pull request does, as a comment
  tenure diff -f old/ --apply-file new/ --prune -o markdown`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	o.hub.addTo(cmd)
	o.rules.addTo(cmd)
	o.output.addTo(cmd, "json", "yaml", "markdown")
	cmd.Flags().StringArrayVar(&o.manifests, "apply-file", nil, "file or folder of manifests, to preview a kubectl apply of them; repeatable")
	cmd.Flags().BoolVar(&o.all, "all", false, "list every line of a long group")
	cmd.Flags().BoolVar(&o.prune, "prune", false, "also delete what -f has and --apply-file lacks")
	cmd.Flags().BoolVar(&o.detailed, "detailed-exit-code", false, "exit 3, not 1, if a rule or an override would newly fail")
	_ = cmd.MarkFlagFilename("apply-file", "yaml", "yml", "json")
	cmd.MarkFlagsOneRequired("rules", "apply-file")
	return cmd
}

func (o *diffOptions) run(cmd *cobra.Command) error {
	if o.prune && (len(o.hub.input.files) == 0 || len(o.manifests) == 0) {
		return errors.New("--prune needs the old manifests in -f, and the new ones in --apply-file")
	}
	hub, err := o.hub.open(cmd, slices.Concat(o.rules.paths, o.manifests)...)
	if err != nil {
		return err
	}
	inForce, err := hub.rules(cmd, ruleFlags{})
	if err != nil {
		return err
	}
	proposal, err := o.proposal(cmd, hub, inForce)
	if err != nil {
		return err
	}
	outcome, err := hub.preview(cmd, inForce, proposal)
	if err != nil {
		return err
	}
	outcome.All = o.all
	if err := outcome.Print(cmd.OutOrStdout(), o.output.format); err != nil || outcome.Changed == 0 && !outcome.Guard.Held() {
		return err
	}
	if o.detailed && outcome.Fails() {
		return wouldFail{}
	}
	return findings{}
}

// preview reads what a proposal bears on, and tries it.
func (h *hubSource) preview(cmd *cobra.Command, inForce *engine.Engine, proposal preview.Proposal) (report.Preview, error) {
	fleet, gaps, err := h.fleet(cmd, inForce, func(live *snapshot.Hub) (*snapshot.Snapshot, error) {
		live.ReadDependenciesOf(inForce, proposal.Rules)
		live.ReadNamespacesFor(proposal.Rules)
		return live.Fleet(cmd.Context(), proposal.Manifests...)
	})
	if err == nil && h.live == nil && !fleet.HasBindings() {
		fleet, err = fleet.Running()
	}
	if err != nil {
		return report.Preview{}, err
	}
	h.progress.Show("simulating %d objects with the change and without", len(fleet.Objects[dryrun.Hub]))
	defer h.progress.Clear()
	diff, err := fleet.Diff(proposal)
	return report.Preview{Diff: diff, Revision: inForce.Rules().Revision(), Proposed: proposal.Rules.Rules().Revision(), Gaps: gaps}, err
}

// proposal reads the change. Rule ConfigMaps among the manifests count as rules.
func (o *diffOptions) proposal(cmd *cobra.Command, hub *hubSource, inForce *engine.Engine) (preview.Proposal, error) {
	applied, manifestErr := o.readManifests(cmd, hub)
	files, readErr := o.rules.read(cmd)
	appliedRules, storeErr := applied.store()
	if err := errors.Join(manifestErr, readErr, storeErr); err != nil {
		return preview.Proposal{}, err
	}
	p := preview.Proposal{Rules: inForce, Manifests: applied.onHub()}
	replaced, plain := ruleConfigMaps(files)
	if o.prune {
		p.Deleted = preview.Dropped(hub.files.onHub(), p.Manifests, hub.isOwnRecord)
	}
	for _, ref := range append(slicesx.Map(p.Manifests, func(o *unstructured.Unstructured) model.Ref { return model.RefOf(o) }), p.Deleted...) {
		if ref.Kind == "ConfigMap" && ref.Namespace == rules.Namespace {
			replaced = append(replaced, ref.Name)
		}
	}
	if len(files)+len(replaced) == 0 {
		return p, nil
	}
	if plain && len(hub.store.Edited()) > 0 {
		report.To(cmd.ErrOrStderr()).Note("a plain RuleSet replaces all of the hub's own rules; to add to them, put it in a ConfigMap")
	} else if !plain {
		files = append(files, slices.DeleteFunc(hub.store.Edited(), func(file source.File) bool {
			configMap, _ := rulestore.Origin(file.Name)
			return slices.Contains(replaced, configMap)
		})...)
	}
	var err error
	p.Rules, err = new(ruleFlags).compile(cmd, append(files, appliedRules.Files()...)...)
	return p, err
}

// isOwnRecord reports whether an object in Tenure's namespace is anything but a ConfigMap of rules.
func (h *hubSource) isOwnRecord(ref model.Ref) bool {
	hasRules := slices.ContainsFunc(h.store.Sources, func(c corev1.ConfigMap) bool { return ref.Kind == "ConfigMap" && c.Name == ref.Name })
	return ref.Namespace == rules.Namespace && !hasRules
}

// ruleConfigMaps returns the names of the ConfigMaps in rule files, and whether there is a plain RuleSet too.
func ruleConfigMaps(files []source.File) (names []string, plain bool) {
	for _, file := range files {
		docs, _ := source.Parse(file) // Compiling reports the faults.
		for _, doc := range docs {
			name, _ := doc.Field("metadata").Field("name").Value.(string)
			switch doc.Field("kind").Value {
			case rules.Kind:
				plain = true
			case "ConfigMap":
				names = append(names, name)
			}
		}
	}
	return names, plain
}

func (o *diffOptions) readManifests(cmd *cobra.Command, hub *hubSource) (input, error) {
	paths := below(cmd, o.manifests, o.hub.input.recursive)
	reader := manifest.Reader{Namespace: hub.namespace, Served: hub.kinds}
	files, readErr := source.Read(paths, cmd.InOrStdin())
	objects, err := reader.Read(files...)
	report.To(cmd.ErrOrStderr()).Warnings(reader.Warnings)
	err = errors.Join(readErr, err)
	if err == nil && len(paths) > 0 && len(objects) == 0 && !o.prune {
		err = errors.New("--apply-file: there is no object in the input")
	}
	return input{dryrun.Hub: objects}, err
}
