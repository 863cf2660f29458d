// Package snapshot reads a live hub, and the copies in its members, for the
// commands that answer questions about it. It reads in pages, and no more kinds
// than the question needs. It also makes the few writes of those commands.
package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/internal/adoption"
	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/controller/internal/live"
	"tenure.dev/tenure/controller/rulestore"
	"tenure.dev/tenure/controller/timing"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/served"
)

// Hub is a live hub.
type Hub struct {
	// Kinds are those that it serves.
	Kinds served.Kinds
	// Live reads single objects.
	Live live.Hub
	// Progress is told what is being read. It may be called from several goroutines.
	Progress func(format string, args ...any)

	api    *kube.API
	client client.Client
	// namespaces is set if a rule reads them.
	namespaces bool
	// dependencies are the kinds that depends rules name.
	dependencies []schema.GroupKind
	// neededKinds are those too, for questions that do not read them whole.
	neededKinds []schema.GroupKind
}

// Connect asks a hub what it serves. An API group that does not answer counts as unserved.
func Connect(config *rest.Config) (*Hub, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1
	config.Timeout = timing.HubPage
	config.WarningHandler = rest.NoWarnings{}
	api, err := kube.New(config, nil, timing.Default())
	if err != nil {
		return nil, err
	}
	kinds, err := api.Kinds()
	if kinds == nil {
		return nil, fmt.Errorf("reaching the hub: %w", cmp.Or(err, errors.New("it serves no kinds")))
	}
	reader, err := client.New(config, client.Options{Scheme: kube.Scheme()})
	if err != nil {
		return nil, err
	}
	return &Hub{Kinds: kinds, Progress: func(string, ...any) {}, api: api, client: reader, Live: live.New(reader, api)}, nil
}

// ReadDependenciesOf has [Hub.Fleet] also read what these rules could send along under a policy with propagateDeps.
func (h *Hub) ReadDependenciesOf(engines ...*engine.Engine) {
	for _, e := range engines {
		h.dependencies = append(h.dependencies, h.kindsNeededBy(e)...)
	}
}

// ReadDependantsFor has a question about some templates look for all that needs them by these rules.
func (h *Hub) ReadDependantsFor(e *engine.Engine) { h.neededKinds = h.kindsNeededBy(e) }

func (h *Hub) kindsNeededBy(e *engine.Engine) (kinds []schema.GroupKind) {
	for _, rule := range e.Rules().All() {
		for _, field := range rule.Fields {
			if _, served := h.Kinds.Get(field.Kind); served && !rule.Disabled {
				kinds = append(kinds, field.Kind)
			}
		}
	}
	return kinds
}

// ReadNamespacesFor has each snapshot include the Namespaces of its objects, if a rule of the engine reads them.
func (h *Hub) ReadNamespacesFor(e *engine.Engine) {
	h.namespaces = h.namespaces || e.ReadsNamespace()
}

// Rules reads the rule ConfigMaps.
func (h *Hub) Rules(ctx context.Context) (*rulestore.Store, error) {
	return rulestore.Read(ctx, h.Live)
}

// Standstill returns why the controller writes nothing, or "". It also does so for a reader who may not find that out.
func (h *Hub) Standstill(ctx context.Context) string {
	standstill, _ := adoption.Check(ctx, h.client)
	return standstill.Reason
}

func (h *Hub) list(ctx context.Context, k served.Kind, q query) ([]*unstructured.Unstructured, error) {
	return listPages(ctx, h.api, k, q, func(seen int) { h.Progress("reading %s: %d", k.Resource, seen) })
}
