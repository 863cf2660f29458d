package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/cmd/tenure/internal/report"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/preview"
)

// refuses reports whether a live hub has denied the user something that a plan needs. The hub may be nil.
func (h *hubSource) refuses(err error) bool {
	return h != nil && h.live != nil && apierrors.IsForbidden(err)
}

// tenant reads the hub's namespace, or some objects in it, with no rights outside it.
func (h *hubSource) tenant(cmd *cobra.Command, builtin *engine.Engine, refs []model.Ref) (_ preview.Tenant, gaps []string, _ error) {
	if i := slices.IndexFunc(refs, func(ref model.Ref) bool { return ref.Namespace == "" }); i >= 0 {
		return preview.Tenant{}, nil, fmt.Errorf("%s is in no namespace, and you may not read the whole hub", refs[i])
	}
	read, err := h.live.Namespace(cmd.Context(), h.namespace, refs...)
	h.progress.Clear()
	if apierrors.IsForbidden(err) {
		err = fmt.Errorf("you may read neither the whole hub nor the namespace %s; name yours with -n, or ask for the role view in it: %w", h.namespace, err)
	}
	if err != nil {
		return preview.Tenant{}, nil, err
	}
	report.To(cmd.ErrOrStderr()).Gaps(read.Gaps)
	objects := map[string][]*unstructured.Unstructured{dryrun.Hub: read.Objects}
	fleet := preview.Fleet{Rules: builtin, Objects: objects, Served: h.kinds, Now: time.Now()}
	return preview.Tenant{Fleet: fleet, Unread: read.Unread}, read.Gaps, nil
}

// tenantStatus returns how to read the status of the hub's namespace.
func (h *hubSource) tenantStatus(cmd *cobra.Command, scope preview.Scope) (statusReader, error) {
	builtin, err := engine.Compile()
	return func() (fleetStatus, error) {
		tenant, gaps, err := h.tenant(cmd, builtin, scope.Objects)
		if err != nil {
			return fleetStatus{}, err
		}
		overview, err := tenant.Status(scope)
		return fleetStatus{Overview: overview, Scope: scope, Rules: builtin.Rules(), Gaps: gaps, OnlyNamespace: h.namespace}, err
	}, err
}

// explainToTenant prints what the namespace has on record. refusal is why the rules cannot be asked.
func (o *explainOptions) explainToTenant(cmd *cobra.Command, hub *hubSource, kind, name string, refusal error) error {
	if len(o.rules.paths) > 0 {
		return fmt.Errorf("--rules needs the right to read the whole hub: %w", refusal)
	}
	ref, err := hub.resolve(kind, name)
	if err != nil {
		return err
	}
	builtin, err := engine.Compile()
	if err != nil {
		return err
	}
	tenant, gaps, err := hub.tenant(cmd, builtin, []model.Ref{ref})
	if err != nil {
		return err
	}
	record, err := tenant.Explain(ref)
	switch {
	case errors.Is(err, preview.ErrNotFound) && gaps != nil:
		return fmt.Errorf("%s has no binding, and you may not read it", ref)
	case errors.Is(err, preview.ErrNotFound):
		return fmt.Errorf("there is no %s %s", ref, hub.where())
	case err != nil:
		return err
	}
	about := slices.Concat([]model.Ref{ref}, record.Others, record.Overrides)
	if record.Holder != nil {
		about = append(about, *record.Holder)
	}
	events, err := hub.live.Warnings(cmd.Context(), ref.Namespace, about...)
	if err != nil {
		gap := "the controller's warnings are left out: " + err.Error()
		report.To(cmd.ErrOrStderr()).Gaps([]string{gap})
		gaps = append(gaps, gap)
	}
	if err := report.Record(cmd.OutOrStdout(), o.output.format, record, events, gaps); err != nil || !record.HasFailure() {
		return err
	}
	return findings{}
}
