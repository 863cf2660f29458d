//go:build karmada

package karmada

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"tenure.dev/tenure/test/internal/testbed"
)

var (
	statefulSetKind = schema.GroupVersionKind{Group: "apps", Version: "v1", Kind: "StatefulSet"}
	widgetKind      = schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Widget"}
	crdKind         = schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"}

	// karmadasOwn are what Karmada sends for itself, and brings up to date whenever it starts.
	karmadasOwn = []string{"karmada-impersonator", testbed.TenureNamespace}

	heldKinds = append([]schema.GroupVersionKind{statefulSetKind, widgetKind, crdKind, core("ConfigMap"), core("Namespace")}, appKinds...)
)

// holdings are the members' objects by cluster, kind and name. Each has its UID and all its content, but no status and no mark.
// Pods are among them, so a restart shows.
type holdings map[string]map[string]any

func holdingsOf(t *testing.T, members ...*testbed.Server) holdings {
	all := holdings{}
	for _, member := range members {
		for _, kind := range heldKinds {
			for _, object := range list(t, member, kind) {
				if namespace := object.GetNamespace(); namespace != "" && namespace != "apps" || slices.Contains(karmadasOwn, object.GetName()) {
					continue
				}
				content := maps.Clone(object.Object)
				delete(content, "status")
				content["metadata"] = map[string]any{
					"uid": object.GetUID(), "deleted": object.GetDeletionTimestamp() != nil,
					"labels": withoutMarks(object.GetLabels()), "annotations": withoutMarks(object.GetAnnotations()),
				}
				all[member.Name+" "+kind.Kind+" "+object.GetName()] = content
			}
		}
	}
	return all
}

func withoutMarks(keys map[string]string) map[string]string {
	maps.DeleteFunc(keys, func(key, _ string) bool {
		return strings.Contains(key, "karmada.io/") || strings.HasPrefix(key, "tenure.dev/")
	})
	if len(keys) == 0 {
		return nil
	}
	return keys
}

// guard returns a check that the members hold what they hold now, but for the objects named, and that the hub has deleted nothing there.
func guard(t *testing.T, members ...*testbed.Server) (check func(t *testing.T, changed ...string)) {
	before := holdingsOf(t, members...)
	var deletes []func() ([]testbed.Write, error)
	for _, member := range members {
		deletes = append(deletes, member.Audit.Follow(func(w testbed.Write) bool {
			return strings.HasPrefix(w.Verb, "delete") && w.User != testbed.KubeletUser
		}))
	}
	return func(t *testing.T, changed ...string) {
		t.Helper()
		after, expected := holdingsOf(t, members...), maps.Clone(before)
		for _, name := range changed {
			if cmp.Equal(before[name], after[name]) {
				t.Errorf("%s has not changed", name)
			}
			delete(expected, name)
			delete(after, name)
		}
		if diff := cmp.Diff(expected, after); diff != "" {
			t.Errorf("the members (-before +after):\n%.20000s", diff)
		}
		for _, since := range deletes {
			if writes, err := since(); err != nil || len(writes) > 0 {
				t.Errorf("deletes in a member: %v, %v", writes, err)
			}
		}
		pods := slices.DeleteFunc(slices.Collect(maps.Keys(after)), func(name string) bool { return !strings.Contains(name, " Pod ") })
		t.Logf("%d objects in the members are as they were, %d pods among them; %d changed as expected", len(after), len(pods), len(changed))
	}
}

// awaitQuiet waits for a window in which nothing but a heartbeat is written to any of the servers.
func awaitQuiet(t *testing.T, servers ...*testbed.Server) {
	t.Helper()
	must(t, testbed.Eventually(t.Context(), 3*patience, func(context.Context) error {
		var follows []func() ([]testbed.Write, error)
		for _, server := range servers {
			follows = append(follows, server.Audit.Follow(func(w testbed.Write) bool {
				return !slices.Contains([]string{"leases", "events", "clusters"}, w.Resource)
			}))
		}
		if writes := duringWindow(t, follows...); len(writes) > 0 {
			return fmt.Errorf("%d writes in %s, such as %s", len(writes), window, writes[0])
		}
		return nil
	}))
}

// awaitAll waits until there are objects of a kind in the namespace apps, and something holds of each.
func awaitAll(t *testing.T, server *testbed.Server, kind schema.GroupVersionKind, what string, holds func(*unstructured.Unstructured) bool) {
	t.Helper()
	must(t, testbed.Eventually(t.Context(), 3*patience, func(context.Context) error {
		err := fmt.Errorf("%s has no %s", server.Name, kind.Kind)
		for _, object := range list(t, server, kind) {
			if object.GetNamespace() != "apps" {
				continue
			} else if err = nil; !holds(&object) {
				return fmt.Errorf("waiting until %s %s in %s %s: %v", kind.Kind, object.GetName(), server.Name, what, object.Object["status"])
			}
		}
		return err
	}))
}
