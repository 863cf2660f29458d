package chaos

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"tenure.dev/tenure/test/internal/testbed"
)

// change is a write by the controller that a member has carried out.
type change struct {
	testbed.Write
	id copyID
}

func succeeded(w testbed.Write) bool { return w.Code < http.StatusMultipleChoices }

// history merges the members' audit logs, which go by one clock.
func (b *baseline) history(u *user) (changes []change, err error) {
	for _, m := range u.members {
		writes, _, err := m.Audit.Since(b.marks[m.Name])
		if err != nil {
			return nil, err
		}
		for _, w := range writes {
			if w.User != testbed.AdminUser && succeeded(w) && !w.DryRun {
				changes = append(changes, change{w, copyID{m.Name, w.Resource + "/" + w.Name}})
			}
		}
	}
	slices.SortStableFunc(changes, func(a, b change) int { return a.Time.Compare(b.Time) })
	return changes, nil
}

// audit replays the history. Each deletion needs a time when that copy was unwanted, and that of the last copy a time when all were.
func (b *baseline) audit(u *user) error {
	changes, err := b.history(u)
	errs, present, deletedAt := []error{err}, map[copyID]bool{}, map[copyID]time.Time{}
	for _, t := range u.templates {
		for _, cluster := range memberNames {
			present[copyID{cluster, t.key()}] = !t.foreign(cluster) && b.members[cluster].find(t.stub()) != nil
		}
	}
	for _, c := range changes {
		// Any other write shows that the copy is there. A member that is killed may not log a creation.
		if present[c.id] = c.Verb != "delete" && c.Verb != "deletecollection"; present[c.id] {
			continue
		}
		since := deletedAt[c.id]
		for _, rest := range u.rests {
			if c.Time.After(rest) && rest.After(since) { // No deletion was still on its way then.
				since = rest
			}
		}
		deletedAt[c.id] = c.Time
		if !u.ledger.justifies(c.id, since, c.Time) {
			errs = append(errs, fmt.Errorf("%s %s: nothing that the user did justifies %s", clock(c.Time), c.id.cluster, c.Write))
			continue
		}
		errs = append(errs, u.leavesWhole(c, present))
		u.diary.count("justified deletions", c.id.cluster, 1)
		if c.Resource == volumeClaim.resource {
			u.diary.count("claims deleted with their templates", c.id.cluster, 1)
		}
		switch {
		case u.ledger.justifies(copyID{anywhere, c.id.key}, since, c.Time):
		case slices.ContainsFunc(memberNames, func(cluster string) bool { return present[copyID{cluster, c.id.key}] }):
			u.diary.count("moves that left a copy elsewhere", "from "+c.id.cluster, 1)
		default:
			errs = append(errs, fmt.Errorf("%s %s: the last copy of what the user wants somewhere went with %s", clock(c.Time), c.id.cluster, c.Write))
		}
	}
	return errors.Join(errs...)
}
