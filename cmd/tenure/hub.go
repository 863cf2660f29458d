package main

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/cmd/tenure/internal/report"
	"tenure.dev/tenure/controller/rulestore"
	"tenure.dev/tenure/controller/snapshot"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/preview"
	"tenure.dev/tenure/engine/served"
)

// hubFlags choose a hub to ask about: the one in the files of -f, or else a live one.
type hubFlags struct {
	input inputFlags
	kube  kubeFlags
}

func (f *hubFlags) addTo(cmd *cobra.Command) {
	f.input.addTo(cmd)
	f.kube.addTo(cmd)
	cmd.MarkFlagsMutuallyExclusive("filename", "kubeconfig")
	cmd.MarkFlagsMutuallyExclusive("filename", "context")
}

// hubSource is a hub that has been opened. Exactly one of live and files is set.
type hubSource struct {
	live  *snapshot.Hub
	files input

	kinds served.Kinds
	store *rulestore.Store
	// namespace is for objects that name none.
	namespace string
	progress  *report.Progress
}

// open reads the files, or the live hub's kinds and rules. others are further paths that the command will read.
// If only the rules cannot be read, it returns the hub beside the error.
func (f *hubFlags) open(cmd *cobra.Command, others ...string) (*hubSource, error) {
	if err := stdinOnce(slices.Concat(f.input.files, f.input.members, others)); err != nil {
		return nil, err
	}
	h := &hubSource{progress: report.ProgressOn(cmd.ErrOrStderr())}
	var err error
	if len(f.input.files) > 0 {
		h.files, err = f.input.read(cmd)
		if err != nil {
			return nil, err
		}
		h.kinds = served.Offline(h.files.onHub())
		h.namespace = cmp.Or(f.input.namespace, corev1.NamespaceDefault)
		h.store, err = h.files.store()
		return h, err
	}
	if len(f.input.members) > 0 {
		return nil, errors.New("--member needs -f; a live hub's members are read through their Clusters")
	}
	h.live, err = f.kube.hub()
	if err != nil {
		return nil, err
	}
	h.kinds = h.live.Kinds
	h.namespace = cmp.Or(f.input.namespace, f.kube.namespace())
	h.live.Progress = h.progress.Show
	h.store, err = h.live.Rules(cmd.Context())
	return h, err
}

func (k *kubeFlags) hub() (*snapshot.Hub, error) {
	config, err := k.config()
	if err != nil {
		return nil, err
	}
	return snapshot.Connect(config)
}

// rules compiles those of the flag or, without any, those in force.
func (h *hubSource) rules(cmd *cobra.Command, instead ruleFlags) (*engine.Engine, error) {
	if len(instead.paths) > 0 {
		return instead.compile(cmd)
	}
	files, err := h.store.InForce()
	if err != nil {
		return nil, err
	}
	if status, _ := h.store.Status(); status.Error != "" {
		report.To(cmd.ErrOrStderr()).Note(
			"the hub refused the last edit of its rules, and still uses the previous rules; tenure rules --live says why")
	}
	e, err := engine.Compile(h.files.located(files)...)
	if err != nil {
		return nil, errors.Join(errors.New("the hub's own rules do not compile"), err)
	}
	return e, nil
}

// currentRules returns the live hub's, which are e unless they have changed. A manifest made by other rules never counts as applied.
func (h *hubSource) currentRules(cmd *cobra.Command, e *engine.Engine) (*engine.Engine, error) {
	store, err := h.live.Rules(cmd.Context())
	if err != nil || reflect.DeepEqual(store, h.store) {
		return e, err
	}
	h.store = store
	changed, err := h.rules(cmd, ruleFlags{})
	return cmp.Or(changed, e), err
}

// reading is what a command needs of a live hub.
type reading func(*snapshot.Hub) (*snapshot.Snapshot, error)

// read reads the live hub, and says what it had to leave out.
func (h *hubSource) read(cmd *cobra.Command, live reading) (*snapshot.Snapshot, error) {
	s, err := live(h.live)
	h.progress.Clear()
	if err == nil {
		report.To(cmd.ErrOrStderr()).Gaps(s.Gaps)
	}
	return s, err
}

// fleet returns all that the files describe, or what is read of the live hub and the gaps in that.
func (h *hubSource) fleet(cmd *cobra.Command, e *engine.Engine, live reading) (preview.Fleet, []string, error) {
	if h.live != nil {
		h.live.ReadNamespacesFor(e)
		h.live.ReadDependantsFor(e)
		s, err := h.read(cmd, live)
		if err != nil {
			return preview.Fleet{}, nil, err
		}
		return preview.Fleet{Rules: e, Objects: s.Objects, Served: h.kinds, Now: time.Now()}, s.Gaps, nil
	}
	world, err := h.files.world(cmd, e)
	if err != nil {
		return preview.Fleet{}, nil, err
	}
	fleet := preview.Fleet{Rules: e, Now: time.Now(), Objects: map[string][]*unstructured.Unstructured{}}
	for cluster := range h.files {
		fleet.Objects[cluster] = world.List(cluster)
	}
	return fleet, nil, nil
}

// works returns a fleet for questions that its Works answer.
func (h *hubSource) works(cmd *cobra.Command, e *engine.Engine, scope preview.Scope) (preview.Fleet, []string, error) {
	fleet, gaps, err := h.fleet(cmd, e, func(live *snapshot.Hub) (*snapshot.Snapshot, error) {
		return live.Status(cmd.Context(), scope.Namespace, scope.Objects...)
	})
	if err == nil && h.live == nil && (!fleet.HasBindings() || len(fleet.Objects) > 1) {
		fleet, err = fleet.Settled() // Plain manifests, or --member, have yet to reach the Works.
	}
	return fleet, gaps, err
}

// where names the hub in a message.
func (h *hubSource) where() string {
	if h.live != nil {
		return "on the hub"
	}
	return "in the input"
}
