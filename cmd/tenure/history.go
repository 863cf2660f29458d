package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"tenure.dev/tenure/cmd/tenure/internal/report"
	"tenure.dev/tenure/engine/history"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
)

type historyOptions struct {
	hub    hubFlags
	output outputFlag
}

func newHistoryCommand() *cobra.Command {
	var o historyOptions
	cmd := &cobra.Command{
		Use:   "history (KIND/NAME | APPLICATION)",
		Short: "Show what has happened to an object or an application, and why",
		Long: `Show when an object was claimed, changed, held, approved, moved or repaired, in which clusters, by which
rule and why. For an application, show that of all its objects. The history is kept on the bindings, so it
outlasts Events, and the right to read those is all that it takes. It reads a live hub, or a dump with -f.`,
		Example: `  # Why did it move, and who undid my edit?
  tenure history deploy/web -n shop

  # All objects of an application, for a program
  tenure history shop -n shop -o json`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] == "" {
				return errors.New("name one object as KIND/NAME, such as deploy/web, or one application")
			}
			if !strings.Contains(args[0], "/") {
				return nil
			}
			return objectArgs(cmd, args)
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              o.run,
	}
	o.hub.addTo(cmd)
	o.output.addTo(cmd, "json", "yaml")
	cmd.Flag("namespace").Usage = `the namespace of the object or the application (default the context's; with -f, "default")`
	return cmd
}

func (o *historyOptions) run(cmd *cobra.Command, args []string) error {
	hub, err := o.open(cmd)
	if err != nil {
		return err
	}
	var timeline history.Timeline
	if kind, name, isObject := strings.Cut(args[0], "/"); isObject {
		timeline, err = hub.objectHistory(cmd, kind, name)
	} else {
		timeline, err = hub.applicationHistory(cmd, args[0])
	}
	if err != nil {
		return err
	}
	return report.History(cmd.OutOrStdout(), o.output.format, timeline)
}

// open leaves a live hub's rules unread. A history needs none, and its reader may have no right to them.
func (o *historyOptions) open(cmd *cobra.Command) (*hubSource, error) {
	if len(o.hub.input.files)+len(o.hub.input.members) > 0 {
		return o.hub.open(cmd)
	}
	live, err := o.hub.kube.hub()
	if err != nil {
		return nil, err
	}
	return &hubSource{live: live, kinds: live.Kinds, namespace: cmp.Or(o.hub.input.namespace, o.hub.kube.namespace())}, nil
}

func (h *hubSource) objectHistory(cmd *cobra.Command, kind, name string) (history.Timeline, error) {
	ref, err := h.resolve(kind, name)
	if err != nil {
		return history.Timeline{}, err
	}
	bindings := h.bindingsInFiles()
	if h.live != nil {
		bindings, err = h.live.BindingsNamedFor(cmd.Context(), ref)
	}
	timeline := history.OfObject(ref, bindings)
	if err == nil && timeline.Objects == nil {
		err = fmt.Errorf("%s has no binding %s, and so no history: it does not exist, or no policy has sent it anywhere", ref, h.where())
	}
	return timeline, err
}

func (h *hubSource) applicationHistory(cmd *cobra.Command, name string) (_ history.Timeline, err error) {
	bindings, whole := h.bindingsInFiles(), true
	if h.live != nil {
		bindings, whole, err = h.live.BindingsAround(cmd.Context(), h.namespace, name)
	}
	if err != nil {
		return history.Timeline{}, err
	}
	timeline := history.OfApplication(h.namespace, name, bindings)
	if timeline.Objects == nil {
		return timeline, fmt.Errorf("there is no application %s in the namespace %s; %s", name, h.namespace, hintAt(name, bindings))
	}
	reachesFurther := slices.ContainsFunc(timeline.Applications, func(app model.Application) bool { return app.Policy.Namespace == "" })
	if reachesFurther && !whole {
		report.To(cmd.ErrOrStderr()).Note("the application may have objects outside %s, which you may not read", h.namespace)
	}
	return timeline, nil
}

// hintAt says what to try for an application that was not found.
func hintAt(name string, bindings []*bindingapi.ResourceBinding) string {
	for _, b := range bindings {
		if app, _, _ := record.ApplicationOf(b); app.Name == name {
			return "try -n " + app.Namespace
		}
	}
	return "tenure status lists them, and an object is named as KIND/NAME"
}

func (h *hubSource) bindingsInFiles() (bindings []*bindingapi.ResourceBinding) {
	for _, object := range h.files.onHub() {
		typed, _ := karmada.Decode(object) // Reading the files has checked them.
		if b := model.AsBinding(typed); b != nil {
			bindings = append(bindings, b)
		}
	}
	return bindings
}
