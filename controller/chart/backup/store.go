package backup

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"

	"tenure.dev/tenure/controller/timing"
)

// Store is a folder of snapshots.
type Store struct {
	Folder      string
	Credentials Credentials
	Retention   Retention
	// Capacity is the size of the folder's volume, in bytes. Fewer snapshots are kept if they would fill it.
	Capacity int64
	// Log gets a line for each snapshot that is stored or deleted.
	Log io.Writer

	writing sync.Mutex
}

// incoming is the file that is being written. What a crash leaves there is overwritten by the next.
const incoming = "incoming"

// Serve answers a [Client] until ctx ends.
func (s *Store) Serve(ctx context.Context, listener net.Listener) error {
	if s.Retention.Last < 1 {
		return errors.New("at least one snapshot must be kept")
	}
	if s.Capacity < 1 {
		return errors.New("the size of the volume must be given")
	}
	config, err := s.Credentials.mutualTLS()
	if err != nil {
		return err
	}
	// The authority changes when a hub gets its keys back.
	config.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) { return s.Credentials.mutualTLS() }
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", handler(s.serveList))
	mux.Handle("GET /{name}", handler(s.serveGet))
	mux.Handle("PUT /{name}", handler(s.servePut))
	server := &http.Server{Handler: mux, TLSConfig: config, ReadHeaderTimeout: timing.SnapshotHeader}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	err = server.ServeTLS(listener, "", "")
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

// A handler's error is its answer.
type handler func(http.ResponseWriter, *http.Request) error

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := h(w, r); err != nil {
		http.Error(w, err.Error(), http.StatusUnprocessableEntity)
	}
}

// list returns the snapshots, oldest first.
func (s *Store) list() ([]snapshot, error) {
	entries, err := os.ReadDir(s.Folder)
	var all []snapshot
	for _, entry := range entries {
		found, nameErr := parseName(entry.Name())
		info, infoErr := entry.Info()
		if nameErr == nil && infoErr == nil {
			found.size = info.Size()
			all = append(all, found)
		}
	}
	return all, err
}

func (s *Store) serveList(w http.ResponseWriter, _ *http.Request) error {
	all, err := s.list()
	if err != nil {
		return err
	}
	for _, found := range all {
		fmt.Fprintln(w, found.name)
	}
	return nil
}

// pathOf returns the file of the snapshot that a request names, and whether that exists.
func (s *Store) pathOf(r *http.Request) (path string, exists bool, err error) {
	named, err := parseName(r.PathValue("name"))
	if err != nil {
		return "", false, err
	}
	path = filepath.Join(s.Folder, named.name)
	exists, err = pathExists(path)
	return path, exists, err
}

func pathExists(path string) (bool, error) {
	_, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

func (s *Store) serveGet(w http.ResponseWriter, r *http.Request) error {
	path, exists, err := s.pathOf(r)
	if err != nil {
		return err
	}
	if !exists {
		return fmt.Errorf("there is no snapshot %s", filepath.Base(path))
	}
	http.ServeFile(w, r, path)
	return nil
}

// servePut deletes old snapshots only once the new one is whole and on the disk.
func (s *Store) servePut(_ http.ResponseWriter, r *http.Request) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	path, exists, err := s.pathOf(r)
	if err != nil {
		return err
	}
	if exists {
		return fmt.Errorf("there is a snapshot %s already", filepath.Base(path))
	}
	file, err := os.OpenFile(filepath.Join(s.Folder, incoming), os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err := save(file, r.Body); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	if err := syncFolder(s.Folder); err != nil {
		return err
	}
	fmt.Fprintln(s.Log, filepath.Base(path), "stored")
	return s.prune(filepath.Base(path))
}

// room is what the snapshots may take. On a full volume none could be stored, and so none would ever be deleted.
// A tenth is left to the file system, and the next snapshot may be twice as large as any so far.
func (s *Store) room(all []snapshot) int64 {
	var largest int64
	for _, found := range all {
		largest = max(largest, found.size)
	}
	return s.Capacity - s.Capacity/10 - 2*largest
}

// prune spares the snapshot that has just come: an old one is put there to be restored.
func (s *Store) prune(spare string) error {
	all, listErr := s.list()
	keyID, idErr := s.Credentials.KeyID()
	if err := errors.Join(listErr, idErr); err != nil {
		return err
	}
	expired := s.Retention.within(s.room(all), all, keyID).expired(all, keyID)
	if len(expired) > len(s.Retention.expired(all, keyID)) {
		fmt.Fprintln(s.Log, "The volume is too small for all the snapshots that are to be kept. Raise hub.snapshots.storage.size.")
	}
	for _, old := range expired {
		if old.name == spare {
			continue
		}
		if err := os.Remove(filepath.Join(s.Folder, old.name)); err != nil {
			return err
		}
		fmt.Fprintln(s.Log, old.name, "deleted")
	}
	return nil
}
