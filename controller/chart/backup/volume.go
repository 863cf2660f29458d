package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Volume is the folder in which a member of etcd has its volume.
//
// A restore never writes to the member's data. [Volume.Fetch], etcdutl and [Volume.Stage] build
// new data beside it, and [Volume.Open] swaps the two before the member next starts.
type Volume string

// What a volume has. The chart's templates know the first two, and where etcdutl works inside the second.
const (
	liveData  = "etcd"
	restoring = "restoring" // with snapshotFile, restoreFile, keyIDFile and, from etcdutl, liveData
	staged    = "staged"    // the same, once it is whole
	replaced  = "replaced"  // the data from before the last restore
	restores  = "restores"  // a file for each restore that has taken effect
	keyIDFile = "key-id"

	snapshotFile = "snapshot.db"
	restoreFile  = "restore"
)

func (v Volume) path(elements ...string) string {
	return filepath.Join(string(v), filepath.Join(elements...))
}

// Fetch begins a restore. Each attempt at a snapshot takes effect once, so a rollback to the release that asked for it loses nothing.
func (v Volume) Fetch(ctx context.Context, store Client, name string, attempt int) error {
	// If this restore fails, an earlier one that is staged must not take its place.
	if err := v.dropUnfinished(); err != nil {
		return err
	}
	restore := fmt.Sprintf("%s-%d", name, attempt)
	keyID, err := store.Credentials.KeyID()
	if err != nil {
		return err
	}
	if err := v.checkRestore(keyID, name, restore); err != nil {
		return err
	}
	content, err := store.Get(ctx, name)
	if err != nil {
		return err
	}
	defer content.Close()
	if err := os.Mkdir(v.path(restoring), 0o700); err != nil {
		return err
	}
	if err := errors.Join(writeWhole(v.path(restoring, restoreFile), restore), writeWhole(v.path(restoring, keyIDFile), keyID)); err != nil {
		return err
	}
	file, err := os.Create(v.path(restoring, snapshotFile))
	if err != nil {
		return err
	}
	return save(file, content)
}

func (v Volume) dropUnfinished() error {
	live, err := pathExists(v.path(liveData))
	if err != nil {
		return err
	}
	// A swap that was cut short is finished, or the member would be left with no data.
	if !live {
		if _, err := v.swap(); err != nil {
			return err
		}
	}
	if err := os.RemoveAll(v.path(restoring)); err != nil {
		return err
	}
	// Deleting takes many steps, so it is done under the name that no member starts from.
	if err := os.Rename(v.path(staged), v.path(restoring)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.RemoveAll(v.path(restoring))
}

func (v Volume) checkRestore(keyID, name, restore string) error {
	wanted, err := parseName(name)
	if err != nil {
		return err
	}
	if wanted.keyID != keyID {
		return fmt.Errorf("the snapshot %s is encrypted with the key %q, and this hub has the key %q; it needs the Secret tenure-hub-keys of the hub that it was taken of",
			name, wanted.keyID, keyID)
	}
	done, err := pathExists(v.path(restores, restore))
	if done {
		return fmt.Errorf("the snapshot %s has been restored, and the hub has run since; to go back to it again, raise hub.restore.attempt", name)
	}
	return err
}

// Stage ends a restore, once etcdutl has made data of the snapshot.
func (v Volume) Stage() error {
	if _, err := os.Stat(v.path(restoring, liveData, "member")); err != nil {
		return fmt.Errorf("etcdutl has restored nothing: %w", err)
	}
	if err := os.Remove(v.path(restoring, snapshotFile)); err != nil {
		return err
	}
	if err := os.Rename(v.path(restoring), v.path(staged)); err != nil {
		return err
	}
	return syncFolder(string(v))
}

// Open makes the volume ready for its member. It refuses one whose data the hub's key cannot read.
func (v Volume) Open(credentials Credentials, log io.Writer) error {
	keyID, err := credentials.KeyID()
	if err != nil {
		return err
	}
	restore, err := v.swap()
	if err != nil {
		return err
	}
	if restore != "" {
		fmt.Fprintln(log, "Starting from the restore", restore)
	}
	return v.claim(keyID)
}

func (v Volume) claim(keyID string) error {
	has, err := os.ReadFile(v.path(keyIDFile))
	if errors.Is(err, fs.ErrNotExist) {
		return writeWhole(v.path(keyIDFile), keyID)
	}
	if err == nil && string(has) != keyID {
		return fmt.Errorf("this volume's data is encrypted with the key %q, and the hub has the key %q; restore the Secret tenure-hub-keys from your backup or, if this is it, a snapshot", has, keyID)
	}
	return err
}

// swap puts staged data into effect, and returns the name of its restore. It can be repeated after a crash at any step.
func (v Volume) swap() (string, error) {
	waiting, err := pathExists(v.path(staged, liveData))
	if !waiting {
		return "", err
	}
	restore, err := os.ReadFile(v.path(staged, restoreFile))
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(v.path(restores), 0o700); err != nil {
		return "", err
	}
	if err := writeWhole(v.path(restores, string(restore)), ""); err != nil {
		return "", err
	}
	if err := v.setAside(); err != nil {
		return "", err
	}
	// The key goes with the data. A swap that was cut short has moved it already.
	if err := os.Rename(v.path(staged, keyIDFile), v.path(keyIDFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if err := os.Rename(v.path(staged, liveData), v.path(liveData)); err != nil {
		return "", err
	}
	return string(restore), errors.Join(syncFolder(string(v)), os.RemoveAll(v.path(staged)))
}

func (v Volume) setAside() error {
	live, err := pathExists(v.path(liveData))
	if !live {
		return err
	}
	if err := os.RemoveAll(v.path(replaced)); err != nil {
		return err
	}
	return os.Rename(v.path(liveData), v.path(replaced))
}

// writeWhole leaves no half-written file, whenever the power fails.
func writeWhole(path, content string) error {
	file, err := os.Create(path + ".new")
	if err != nil {
		return err
	}
	_, err = file.WriteString(content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	return syncFolder(filepath.Dir(path))
}
