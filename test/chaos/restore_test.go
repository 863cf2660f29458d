package chaos

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/test/internal/testbed"
)

// restoreAndEdit has the user make each kind of edit to what was restored.
func (u *user) restoreAndEdit(ctx context.Context, random *rand.Rand, d *diary) error {
	if err := u.restore(ctx, random, d); err != nil {
		return err
	}
	had, over := u.placed[roaming], make(chan struct{})
	close(over)
	if err := u.editUntil(ctx, random.Uint64(), over); err != nil {
		return err
	}
	// Leaving a member that has the copy gives every seed a move that ends.
	if err := u.place(ctx, roaming, allBut(had[0])); err != nil {
		return err
	}
	return u.rest(ctx)
}

func allBut(cluster string) []string {
	return slices.DeleteFunc(slices.Clone(memberNames), func(name string) bool { return name == cluster })
}

// restore backs the hub up at rest, empties it, and brings the objects back in any order, under a running controller and more faults.
func (u *user) restore(ctx context.Context, random *rand.Rand, d *diary) error {
	var backup objects
	err := u.replicas.without(ctx, func() (err error) {
		if backup, err = u.backUp(ctx); err != nil {
			return err
		}
		return u.wipe(ctx, backup)
	})
	if err := errors.Join(err, u.replicas.awaitLeader(ctx)); err != nil {
		return err
	}
	d.note("  the hub is empty")

	var overtaken objects // by a record that the controller has made anew
	backup = shuffled(random, backup)
	trouble, troubleCtx := errgroup.WithContext(ctx)
	for _, lane := range u.lanes() {
		// A new token comes with a Cluster, which would take the place of the one in the backup.
		// And a member may be sent too little here for enough requests to fail.
		one := pick(random, slices.DeleteFunc(lane, func(f fault) bool { return f.name == "rotate a token" || strings.HasPrefix(f.name, "member errors") }))
		own := rand.New(rand.NewPCG(random.Uint64(), 0))
		trouble.Go(func() error { return play(troubleCtx, "faults", []fault{one}, own, d) })
	}
	trouble.Go(func() error {
		for _, o := range backup {
			created, err := u.bringBack(troubleCtx, o)
			if err != nil {
				return fmt.Errorf("%s: %w", identify(o), err)
			}
			if d.note("  restore %s%s", identify(o), when(!created, ": it exists")); !created {
				overtaken = append(overtaken, o)
			}
			pause(ctx, pace)
		}
		return nil
	})
	if err := trouble.Wait(); err != nil {
		return err
	}
	d.count("objects restored", "created", len(backup)-len(overtaken))
	d.count("objects restored", "there already", len(overtaken))
	return u.awaitResumed(ctx, overtaken)
}

// backUp leaves out namespaces, which the hub keeps.
func (u *user) backUp(ctx context.Context) (backup objects, err error) {
	err = insist(ctx, func(ctx context.Context) error {
		s, err := u.lookForLeftovers(ctx)
		if err != nil {
			return err
		}
		own, err := list(ctx, u.hub, []kind{configMap, secret}, client.InNamespace(testbed.TenureNamespace))
		backup = slices.DeleteFunc(append(s.hub, own...), func(o *unstructured.Unstructured) bool { return o.GetKind() == "Namespace" })
		return err
	})
	return backup, err
}

func (u *user) wipe(ctx context.Context, all objects) error {
	var wiping errgroup.Group
	wiping.SetLimit(8)
	for _, o := range all {
		wiping.Go(func() error {
			if len(o.GetFinalizers()) > 0 {
				if err := u.patchMetadata(ctx, o, "finalizers", nil); err != nil {
					return err
				}
			}
			return u.discard(ctx, o)
		})
	}
	return wiping.Wait()
}

// bringBack does as Velero: it skips an object that exists, and else restores all but the status and what a server sets.
func (u *user) bringBack(ctx context.Context, saved *unstructured.Unstructured) (created bool, err error) {
	err = insist(ctx, func(ctx context.Context) error {
		o := saved.DeepCopy()
		delete(o.Object, "status")
		for _, field := range []string{"uid", "resourceVersion", "creationTimestamp", "generation", "managedFields"} {
			unstructured.RemoveNestedField(o.Object, "metadata", field)
		}
		err := u.hub.Client.Create(ctx, o)
		if created = err == nil; apierrors.IsAlreadyExists(err) {
			return nil
		}
		return err
	})
	if err != nil || isRecord(saved) {
		return created, err
	}
	// Without its owners, a field would outlive the apply that drops it.
	return created, u.patchMetadata(ctx, saved, "managedFields", saved.GetManagedFields())
}

func isRecord(o *unstructured.Unstructured) bool {
	return len(objects{o}.bindings()) > 0 || o.GetKind() == workKind.name
}

func (u *user) patchMetadata(ctx context.Context, o *unstructured.Unstructured, field string, value any) error {
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{field: value}})
	if err != nil {
		return err
	}
	return insist(ctx, func(ctx context.Context) error {
		return u.hub.Client.Patch(ctx, o.DeepCopy(), client.RawPatch(types.MergePatchType, patch))
	})
}

// awaitResumed waits until every record is its template's again. The backup was taken at rest, so that needs no help,
// unless the controller planned a template before its records were back. The user edits those that then wait.
func (u *user) awaitResumed(ctx context.Context, overtaken objects) error {
	pause(ctx, time.Second) // An edit counts only in a later second than the creation.
	return testbed.Eventually(ctx, patience, func(ctx context.Context) error {
		s, err := u.lookForLeftovers(ctx)
		if err != nil {
			return err
		}
		errs := []error{s.unready(), s.leftovers(), u.rulesStored(ctx)}
		for _, t := range u.templates {
			b := s.bindingOf(t)
			if b == nil || text(condition(b, "Scheduled"), "reason") != "Restoring" {
				continue
			}
			why := text(condition(b, "Scheduled"), "message")
			errs = append(errs, fmt.Errorf("%s waits: %s", t, why))
			if s.unready() == nil && overtaken.find(b) != nil {
				overtaken = slices.DeleteFunc(overtaken, func(o *unstructured.Unstructured) bool { return identify(o) == identify(b) })
				u.diary.note("  %s waits: %s", t, why)
				u.diary.count("edits", "end a wait for the restore", 1)
				t.revision += 2 // An odd one would be a bad release.
				errs = append(errs, u.writeTemplates(ctx, t))
			}
		}
		if err = errors.Join(errs...); err != nil {
			pause(ctx, 500*time.Millisecond) // Leave the processor to the controller.
		}
		return err
	})
}
