// Package backup keeps the snapshots of the chart's hub, and brings one back onto the volumes of etcd.
//
// One pod, the [Store], has the snapshots' volume and serves it. The members of etcd run
// on other nodes, and most volumes can be mounted on only one.
package backup

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"time"
)

// A snapshot's name has the time, by which names sort, and the id of the key that its data is encrypted with.
var namePattern = regexp.MustCompile(`^(\d{8})T\d{6}Z-([0-9a-f]+)\.db$`)

type snapshot struct {
	name, day, keyID string
	size             int64
}

func newName(now time.Time, keyID string) string {
	return now.UTC().Format("20060102T150405Z") + "-" + keyID + ".db"
}

func parseName(name string) (snapshot, error) {
	found := namePattern.FindStringSubmatch(name)
	if found == nil {
		return snapshot{}, fmt.Errorf("%q is not the name of a snapshot, such as 20270104T120000Z-0123456789ab.db", name)
	}
	return snapshot{name: name, day: found[1], keyID: found[2]}, nil
}

// Retention says which snapshots are kept: the Last ones, and the last of each of the latest Days that have any.
// It goes by count and not by age, so an outage expires nothing.
type Retention struct{ Last, Days int }

// expired takes snapshots oldest first. Those of another key are another hub's, and never expire.
func (r Retention) expired(all []snapshot, keyID string) (expired []snapshot) {
	seen := 0
	days := map[string]bool{}
	for _, s := range slices.Backward(all) {
		if s.keyID != keyID {
			continue
		}
		seen++
		lastOfItsDay := !days[s.day]
		days[s.day] = true
		keptForItsDay := lastOfItsDay && len(days) <= r.Days
		if seen > r.Last && !keptForItsDay {
			expired = append(expired, s)
		}
	}
	return expired
}

// within returns the most of r that leaves snapshots of at most so many bytes. The latest ones give way before the days do.
// The very latest is kept in any case.
func (r Retention) within(room int64, all []snapshot, keyID string) Retention {
	r = Retention{Last: min(r.Last, len(all)), Days: min(r.Days, len(all))}
	for sizeOf(all)-sizeOf(r.expired(all, keyID)) > room {
		switch {
		case r.Last > 1:
			r.Last--
		case r.Days > 0:
			r.Days--
		default:
			return r
		}
	}
	return r
}

func sizeOf(snapshots []snapshot) (size int64) {
	for _, s := range snapshots {
		size += s.size
	}
	return size
}

var errDamaged = errors.New("this is not a whole snapshot of etcd: its checksum is wrong")

// save writes a snapshot to a file, closes that, and checks the hash with which etcd ends each.
func save(file *os.File, content io.Reader) (err error) {
	defer func() { err = errors.Join(err, file.Close()) }()
	size, err := io.Copy(file, content)
	if err != nil {
		return err
	}
	if size <= sha256.Size {
		return errDamaged
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, io.NewSectionReader(file, 0, size-sha256.Size)); err != nil {
		return err
	}
	stated := make([]byte, sha256.Size)
	if _, err := file.ReadAt(stated, size-sha256.Size); err != nil {
		return err
	}
	if !bytes.Equal(stated, hash.Sum(nil)) {
		return errDamaged
	}
	return file.Sync()
}

// syncFolder makes the folder's entries outlast a loss of power.
func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
