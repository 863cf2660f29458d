package backup

import (
	"crypto"
	"crypto/sha256"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"tenure.dev/tenure/controller/chart/keys"
)

const (
	monday  = "20270104T120000Z-aa.db"
	tuesday = "20270105T120000Z-aa.db"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

// newCredentials has a certificate for localhost that is its own authority.
func newCredentials(t *testing.T, keyID string) Credentials {
	keyPEM, err := keyutil.MakeEllipticPrivateKeyPEM()
	must(t, err)
	key, err := keyutil.ParsePrivateKeyPEM(keyPEM)
	must(t, err)
	certificate, err := cert.NewSelfSignedCACert(cert.Config{CommonName: "localhost"}, key.(crypto.Signer))
	must(t, err)
	certPEM, err := cert.EncodeCertificates(certificate)
	must(t, err)
	c := Credentials(t.TempDir())
	for file, content := range map[string][]byte{keys.AuthorityFile: certPEM, keys.CertificateFile: certPEM, keys.KeyFile: keyPEM, keys.IDFile: []byte(keyID)} {
		must(t, os.WriteFile(c.path(file), content, 0o600))
	}
	return c
}

func startStore(t *testing.T, retention Retention) Client {
	return startStoreOf(t, 1<<30, retention)
}

func startStoreOf(t *testing.T, capacity int64, retention Retention) Client {
	store := &Store{Folder: t.TempDir(), Credentials: newCredentials(t, "aa"), Retention: retention, Capacity: capacity, Log: io.Discard}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	ended := make(chan error)
	go func() { ended <- store.Serve(t.Context(), listener) }()
	t.Cleanup(func() { must(t, <-ended) })
	return Client{Server: "https://" + strings.Replace(listener.Addr().String(), "127.0.0.1", "localhost", 1), Credentials: store.Credentials}
}

// whole ends a text with its hash, as etcd does a snapshot.
func whole(text string) string {
	hash := sha256.Sum256([]byte(text))
	return text + string(hash[:])
}

func put(t *testing.T, store Client, names ...string) {
	t.Helper()
	for _, name := range names {
		must(t, store.Put(t.Context(), name, strings.NewReader(whole(name))))
	}
}

func wantNames(t *testing.T, store Client, want ...string) {
	t.Helper()
	list, err := store.List(t.Context())
	must(t, err)
	names, err := io.ReadAll(list)
	must(t, errors.Join(err, list.Close()))
	if diff := cmp.Diff(want, strings.Fields(string(names))); diff != "" {
		t.Errorf("-want +stored:\n%s", diff)
	}
}

func TestTheStoreKeepsTheLatestAndOneForEachDay(t *testing.T) {
	store := startStore(t, Retention{Last: 2, Days: 3})
	const foreign = "20260101T000000Z-bb.db"
	put(t, store, foreign)
	for hour := time.Duration(0); hour < 4*24; hour += 8 {
		put(t, store, newName(time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC).Add(hour*time.Hour), "aa"))
	}
	kept := []string{"20270102T160000Z-aa.db", "20270103T160000Z-aa.db", "20270104T080000Z-aa.db", "20270104T160000Z-aa.db"}
	wantNames(t, store, append([]string{foreign}, kept...)...)

	const imported = "20260601T000000Z-aa.db"
	put(t, store, imported)
	wantNames(t, store, append([]string{foreign, imported}, kept...)...)
}

func TestTheStoreLeavesRoomForTheNextSnapshot(t *testing.T) {
	const (
		foreign      = "20260101T000000Z-bb.db"
		tuesdayEarly = "20270105T100000Z-aa.db"
		tuesdayLater = "20270105T110000Z-aa.db"
	)
	for fits, want := range map[int][]string{
		8: {foreign, monday, tuesdayEarly, tuesdayLater, tuesday},
		7: {foreign, monday, tuesdayLater, tuesday},
		6: {foreign, monday, tuesday},
		5: {foreign, tuesday},
		1: {foreign, tuesday},
	} {
		store := startStoreOf(t, int64(fits*len(whole(monday))), Retention{Last: 24, Days: 7})
		put(t, store, foreign, monday, tuesdayEarly, tuesdayLater, tuesday)
		wantNames(t, store, want...)
	}
}

func TestWhatTheStoreRefusesCostsNoSnapshot(t *testing.T) {
	store := startStore(t, Retention{Last: 1})
	put(t, store, monday)
	wantError(t, store.Put(t.Context(), tuesday, strings.NewReader(whole(tuesday)[1:])), "checksum")
	wantError(t, store.Put(t.Context(), tuesday, strings.NewReader("")), "checksum")
	wantError(t, store.Put(t.Context(), monday, strings.NewReader(whole("other"))), "already")
	wantError(t, store.Put(t.Context(), "backup.db", strings.NewReader(whole("other"))), "not the name")
	wantNames(t, store, monday)
}

func TestTheStoreFollowsItsAuthority(t *testing.T) {
	store := startStore(t, Retention{Last: 1})
	put(t, store, monday)
	stranger := Client{Server: store.Server, Credentials: newCredentials(t, "aa")}
	trusted, err := os.ReadFile(store.Credentials.path(keys.AuthorityFile))
	must(t, err)
	must(t, os.WriteFile(stranger.Credentials.path(keys.AuthorityFile), trusted, 0o600))
	if stranger.Put(t.Context(), tuesday, strings.NewReader(whole(tuesday))) == nil {
		t.Error("a stranger has stored a snapshot")
	}

	must(t, os.RemoveAll(string(store.Credentials)))
	must(t, os.Rename(string(newCredentials(t, "aa")), string(store.Credentials)))
	wantNames(t, store, monday)
}

// newVolume returns one on which a member has run.
func newVolume(t *testing.T, store Client) Volume {
	v := Volume(t.TempDir())
	must(t, v.Open(store.Credentials, io.Discard))
	writeData(t, v.path(liveData), "live")
	return v
}

func writeData(t *testing.T, folder, content string) {
	must(t, os.MkdirAll(folder, 0o700))
	must(t, os.WriteFile(folder+"/member", []byte(content), 0o600))
}

// restore does what a Job does, with a copy in place of etcdutl.
func restore(t *testing.T, v Volume, store Client, name string, attempt int) error {
	if err := v.Fetch(t.Context(), store, name, attempt); err != nil {
		return err
	}
	content, err := os.ReadFile(v.path(restoring, snapshotFile))
	must(t, err)
	writeData(t, v.path(restoring, liveData), string(content))
	return v.Stage()
}

func wantStartFrom(t *testing.T, v Volume, store Client, want string) {
	t.Helper()
	must(t, v.Open(store.Credentials, io.Discard))
	got, err := os.ReadFile(v.path(liveData, "member"))
	must(t, err)
	if string(got) != want {
		t.Errorf("the member starts from %q, want %q", got, want)
	}
}

func TestARestore(t *testing.T) {
	store := startStore(t, Retention{Last: 5})
	put(t, store, monday, "20270104T120000Z-bb.db")

	t.Run("takes effect once for each attempt", func(t *testing.T) {
		v := newVolume(t, store)
		must(t, restore(t, v, store, monday, 1))
		must(t, restore(t, v, store, monday, 1))
		wantStartFrom(t, v, store, whole(monday))
		writeData(t, v.path(liveData), "newer")
		wantError(t, restore(t, v, store, monday, 1), "hub.restore.attempt")
		wantStartFrom(t, v, store, "newer")
		must(t, restore(t, v, store, monday, 2))
		wantStartFrom(t, v, store, whole(monday))
	})
	t.Run("that fails changes nothing", func(t *testing.T) {
		v := newVolume(t, store)
		must(t, restore(t, v, store, monday, 1))
		wantError(t, restore(t, v, store, tuesday, 1), "there is no snapshot")
		wantError(t, restore(t, v, store, "20270104T120000Z-bb.db", 1), `encrypted with the key "bb"`)
		must(t, v.Fetch(t.Context(), store, monday, 1))
		wantError(t, v.Stage(), "restored nothing")
		wantStartFrom(t, v, store, "live")
	})
	t.Run("takes the place of a hub that was started with new keys", func(t *testing.T) {
		mistaken := Client{Credentials: newCredentials(t, "bb")}
		v := newVolume(t, mistaken)
		must(t, restore(t, v, store, monday, 1))
		wantStartFrom(t, v, store, whole(monday))
		wantError(t, v.Open(mistaken.Credentials, io.Discard), `encrypted with the key "aa"`)
	})
	t.Run("is finished after a crash in the swap", func(t *testing.T) {
		v := newVolume(t, store)
		must(t, restore(t, v, store, monday, 1))
		must(t, v.setAside())
		wantStartFrom(t, v, store, whole(monday))
		if old, err := os.ReadFile(v.path(replaced, "member")); string(old) != "live" {
			t.Errorf("the replaced data is %q: %v", old, err)
		}
	})
}

func TestAVolumeRefusesAnotherKey(t *testing.T) {
	store := Client{Credentials: newCredentials(t, "aa")}
	v := newVolume(t, store)
	wantError(t, v.Open(newCredentials(t, "bb"), io.Discard), "restore the Secret tenure-hub-keys")
	wantStartFrom(t, v, store, "live")
}
