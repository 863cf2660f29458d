package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"tenure.dev/tenure/cmd/tenure/internal/report"
	"tenure.dev/tenure/controller/snapshot"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/preview"
	"tenure.dev/tenure/engine/served"
)

type explainOptions struct {
	hub    hubFlags
	rules  ruleFlags
	output outputFlag
}

func newExplainCommand() *cobra.Command {
	var o explainOptions
	cmd := &cobra.Command{
		Use:   "explain KIND/NAME",
		Short: "Say why an object is where it is",
		Long: `Show which policy claims an object and why the other policies lost, why it is or is not in each
cluster, which rules edit it, and the rule that would end a fight over one of its fields.
It reads a live hub, or the files of -f, and writes nothing.
With rights in one namespace only, it shows what the object's binding and the controller's Events say.`,
		Example: `  # On the hub of the current context
  tenure explain deploy/web -n shop

  # In files, under your own rules
  tenure explain Deployment/web -f manifests/ --rules my-rules/`,
		Args: func(_ *cobra.Command, args []string) error {
			if kind, name, _ := strings.Cut(strings.Join(args, "/"), "/"); kind == "" || name == "" || strings.Contains(name, "/") {
				return errors.New("name one object as KIND/NAME, such as deploy/web")
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			kind, name, _ := strings.Cut(strings.Join(args, "/"), "/")
			return o.run(cmd, kind, name)
		},
	}
	o.hub.addTo(cmd)
	o.rules.addTo(cmd)
	o.output.addTo(cmd, "json", "yaml")
	cmd.Flag("namespace").Usage = `the object's namespace (default the context's; with -f, "default")`
	return cmd
}

func (o *explainOptions) run(cmd *cobra.Command, kind, name string) error {
	hub, err := o.hub.open(cmd, o.rules.paths...)
	if err == nil {
		err = o.explain(cmd, hub, kind, name)
	}
	if hub.refuses(err) {
		return o.explainToTenant(cmd, hub, kind, name, err)
	}
	return err
}

func (o *explainOptions) explain(cmd *cobra.Command, hub *hubSource, kind, name string) error {
	ref, err := hub.resolve(kind, name)
	if err != nil {
		return err
	}
	e, err := hub.rules(cmd, o.rules)
	if err != nil {
		return err
	}
	fleet, gaps, err := hub.fleet(cmd, e, func(live *snapshot.Hub) (*snapshot.Snapshot, error) { return live.Template(cmd.Context(), ref) })
	if err != nil {
		return err
	}
	x, err := fleet.Explain(ref)
	if errors.Is(err, preview.ErrNotFound) {
		return fmt.Errorf("there is no %s %s%s", ref, hub.where(), hub.elsewhere(ref))
	} else if err != nil {
		return err
	}
	if !x.Settled && hub.live != nil && len(o.rules.paths) == 0 {
		report.To(cmd.ErrOrStderr()).Note("this is what the rules ask for; the controller has not applied all of it yet")
	}
	if err := report.Explanation(cmd.OutOrStdout(), o.output.format, x, gaps); err != nil || len(x.Errors)+len(x.Failures)+len(x.Account.FailedOverrides()) == 0 {
		return err
	}
	return findings{}
}

func (h *hubSource) resolve(kind, name string) (model.Ref, error) {
	k, err := h.kinds.Find(kind)
	ref := model.Ref{Group: k.Group, Kind: k.Kind, Name: name}
	if k.Namespaced {
		ref.Namespace = h.namespace
	}
	if err == nil && ref.Reserved() {
		err = fmt.Errorf("%s is Tenure's or Karmada's own, and never propagates; name a template%s", ref, h.namesake(k, name))
	}
	return ref, err
}

// namesake points to another project's kind of the same name, such as CloudNativePG's Cluster.
func (h *hubSource) namesake(kind served.Kind, name string) string {
	for _, other := range h.kinds {
		ref := model.Ref{Group: other.Group, Kind: other.Kind}
		if other.Kind == kind.Kind && !ref.Reserved() {
			return fmt.Sprintf(", such as %s/%s", strings.ToLower(other.String()), name)
		}
	}
	return ""
}

// objectArgs checks that each argument is a KIND/NAME.
func objectArgs(_ *cobra.Command, args []string) error {
	for _, arg := range args {
		if kind, name, _ := strings.Cut(arg, "/"); kind == "" || name == "" || strings.Contains(name, "/") {
			return fmt.Errorf("%q is not of the form KIND/NAME, such as deploy/web", arg)
		}
	}
	return nil
}

func (h *hubSource) resolveAll(args []string) (refs []model.Ref, err error) {
	for _, arg := range args {
		kind, name, _ := strings.Cut(arg, "/")
		ref, err := h.resolve(kind, name)
		if err != nil {
			return nil, err
		}
		refs = append(refs, ref)
	}
	return refs, nil
}

// elsewhere points to a namesake in another namespace of the files, if there is one.
func (h *hubSource) elsewhere(ref model.Ref) string {
	for _, object := range h.files.onHub() {
		if other := model.RefOf(object); other.GroupKind() == ref.GroupKind() && other.Name == ref.Name {
			return "; try -n " + other.Namespace
		}
	}
	return ""
}
