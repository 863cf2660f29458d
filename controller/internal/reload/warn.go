package reload

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"tenure.dev/tenure/controller/internal/observe"
	"tenure.dev/tenure/controller/rulestore"
	"tenure.dev/tenure/engine/slicesx"
	"tenure.dev/tenure/rules/source"
)

// warn tells of an edit that is refused or held.
func (r *Rules) warn(ctx context.Context, store *rulestore.Store, status rulestore.Status, refusal error) {
	r.forgetDeleted(store)
	for _, configMap := range store.Sources {
		faults := faultsIn(configMap.Name, refusal)
		if r.events.Warn(ctx, &configMap, "RulesRefused", strings.Join(faults, "\n")) {
			log.FromContext(ctx).Info("Refused the rules; the last good set stays in effect", "configMap", configMap.Name, "faults", faults)
		}
	}

	note, edited := "", store.Files()
	if status.Held == nil {
		observe.HeldRules(nil)
	} else {
		observe.HeldRules(&status.Held.Effect)
		note = fmt.Sprintf("Revision %s waits for tenure approve rules, as accept is %s.\n%s",
			status.Held.Revision, status.Held.Accept, strings.Join(status.Held.Lines(), "\n"))
	}
	for _, configMap := range store.Sources {
		if slices.EqualFunc(filesOf(configMap, edited), filesOf(configMap, status.Files), sameFile) {
			r.events.Warn(ctx, &configMap, "RulesHeld", "")
		} else {
			r.events.Warn(ctx, &configMap, "RulesHeld", note)
		}
	}
	// The ConfigMap that the edit was about may have been deleted.
	if r.events.Warn(ctx, store.Own, "RulesHeld", note) {
		log.FromContext(ctx).Info("Holding an edit of the rules; the last good set stays in effect", "note", note)
	}
}

func (r *Rules) forgetDeleted(store *rulestore.Store) {
	present := sets.New[types.UID](store.Own.UID)
	for _, configMap := range store.Sources {
		present.Insert(configMap.UID)
	}
	for uid := range r.sources.Difference(present) {
		r.events.Forget(uid)
	}
	r.sources = present
}

// faultsIn returns those that a ConfigMap has, and those that have no place.
func faultsIn(configMap string, refusal error) (faults []string) {
	for _, fault := range source.Errors(refusal) {
		if name, key := rulestore.Origin(fault.File); name == configMap {
			faults = append(faults, fmt.Sprintf("key %s, line %d: %s", key, fault.Line, fault.Message))
		} else if name == "" {
			faults = append(faults, fault.Message)
		}
	}
	return faults
}

func filesOf(configMap corev1.ConfigMap, all []source.File) []source.File {
	return slicesx.Filter(all, func(file source.File) bool {
		name, _ := rulestore.Origin(file.Name)
		return name == configMap.Name
	})
}

func sameFile(a, b source.File) bool { return a.Name == b.Name && bytes.Equal(a.Data, b.Data) }
