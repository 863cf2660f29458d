package chaos

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/test/internal/testbed"
)

// moment is an etcd snapshot, and what the user had written by then.
type moment struct {
	*testbed.Snapshot
	taken  time.Time
	recall func() // puts the user's memory back
}

// rewindMember puts a member back, the pulled one in odd seeds. What the user wants stays as it is.
func (u *user) rewindMember(ctx context.Context, random *rand.Rand, _ *diary) error {
	m := u.members[u.seed%2]
	then, err := u.editPastSnapshot(ctx, random, m.Server)
	if err != nil {
		return err
	}
	return u.rewind(ctx, then, []*testbed.Proxy{m.proxy}, func(*view) {
		// A copy may be back whose deletion the hub still waits for.
		u.regrant([]string{m.Name, anywhere}, time.Now())
	})
}

// rewindHub puts the hub back. The user then wants what they wanted at the snapshot, and writes none of it again.
func (u *user) rewindHub(ctx context.Context, random *rand.Rand, _ *diary) error {
	then, err := u.editPastSnapshot(ctx, random, u.hub)
	if err != nil {
		return err
	}
	return u.rewind(ctx, then, u.hubProxies(nil), func(s *view) {
		then.recall()
		// What was on its way then is done again.
		u.regrant(places, then.taken)
		// So is a purge that had been decided, though the copy that it had waited for may have gone since.
		for _, w := range s.hub.ofKind(workKind.name) {
			if w.GetAnnotations()["tenure.dev/withdrawn"] == "" {
				continue
			}
			_, manifest := delivery(w)
			for _, t := range u.templates {
				if t.name == manifest.GetName() {
					u.ledger.grant(copyID{anywhere, t.key()}, time.Now())
				}
			}
		}
	})
}

// regrant allows one more deletion of each copy that was unwanted between the last rest and a time.
func (u *user) regrant(clusters []string, until time.Time) {
	for id := range u.ledger {
		if slices.Contains(clusters, id.cluster) && u.ledger.justifies(id, last(u.rests), until) {
			u.ledger.grant(id, time.Now())
		}
	}
}

// editPastSnapshot takes a snapshot at a random moment in a stream of edits, and returns with the last of those still on their way.
func (u *user) editPastSnapshot(ctx context.Context, random *rand.Rand, server *testbed.Server) (then moment, err error) {
	stream, over := random.Uint64(), make(chan struct{})
	var editing errgroup.Group
	editing.Go(func() error { return u.editUntil(ctx, stream, over) })
	editing.Go(func() error {
		defer close(over)
		pause(ctx, between(random, 0, 2*time.Second))
		err := u.inTurn(func() (err error) {
			then.Snapshot, err = server.Snapshot(ctx)
			then.taken = time.Now()
			then.recall = u.remember()
			u.diary.note("  SNAPSHOT of %s", server.Name)
			return err
		})
		if err != nil {
			return err
		}
		err = u.rotate(ctx)
		pause(ctx, length(random))
		return err
	})
	err = editing.Wait()
	return then, err
}

// rotate changes a Secret in every member, so that each restore has a value to undo that no later edit brings along.
func (u *user) rotate(ctx context.Context) error {
	var t *template
	var old int
	err := u.inTurn(func() error {
		t = last(u.templatesOf(rotated))
		old = t.revision
		t.revision++
		return u.writeTemplates(ctx, t)
	})
	if err != nil {
		return err
	}
	return u.urge(ctx, rotated, func(ctx context.Context) error {
		for _, m := range u.members {
			o := t.stub()
			if err := m.Client.Get(ctx, client.ObjectKeyFromObject(o), o); err != nil {
				return err
			}
			if text(o, "data", "revision") == encoded(fmt.Sprint(old)) {
				return fmt.Errorf("%s has the old %s", m.Name, t)
			}
		}
		return nil
	})
}

// remember returns a function that puts the user's memory back to what it is now.
func (u *user) remember() (recall func()) {
	saved := u.memory
	saved.placed = maps.Clone(u.placed)
	saved.inZone = maps.Clone(u.inZone)
	templates, policies := valuesBehind(u.templates), valuesBehind(u.policies)
	return func() {
		u.memory = saved
		for t, value := range templates {
			*t = value
		}
		for p, value := range policies {
			*p = value
		}
	}
}

func valuesBehind[T any](pointers []*T) map[*T]T {
	values := map[*T]T{}
	for _, pointer := range pointers {
		values[pointer] = *pointer
	}
	return values
}

// rewind restores a snapshot under the running controllers and agent. Before they can reach the server again, it has account see what came back.
func (u *user) rewind(ctx context.Context, then moment, proxies []*testbed.Proxy, account func(*view)) error {
	u.rewinding.Lock()
	defer u.rewinding.Unlock()
	for _, proxy := range proxies {
		proxy.Refuse() // as a server that is down does. A proxy's 502 would make its clients list again by itself.
	}
	if err := then.Restore(ctx); err != nil {
		return err
	}
	var s *view
	err := insist(ctx, func(ctx context.Context) (err error) {
		s, err = u.look(ctx)
		return err
	})
	if err != nil {
		return err
	}
	account(s)
	u.loseWorks(s.partedWorks())
	// The ledger takes the restore for an edit. The rules and the release may be back to some that fail.
	err = u.send(ctx, "RESTORED", func(context.Context) error { return heal(proxies) })
	return errors.Join(err, u.mendRules(ctx), u.mendRelease(ctx), u.rest(ctx))
}

// partedWorks returns the Works that copies name, and that the hub lacks or has for another template of that name.
func (s *view) partedWorks() map[client.ObjectKey]bool {
	parted := map[client.ObjectKey]bool{}
	for cluster, copies := range s.members {
		for _, o := range copies {
			named := workOf(o, cluster)
			if w := s.hub.find(named); w != nil {
				_, manifest := delivery(w)
				if manifest.GetAnnotations()[karmada.TemplateUIDAnnotation] == o.GetAnnotations()[karmada.TemplateUIDAnnotation] {
					continue
				}
			}
			if marked(o) {
				parted[client.ObjectKeyFromObject(named)] = true
			}
		}
	}
	return parted
}
