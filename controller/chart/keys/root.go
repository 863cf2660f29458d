package keys

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"time"

	"k8s.io/client-go/util/keyutil"
)

// rootSecret has all that cannot be made again. It is the one to back up.
const rootSecret = "tenure-hub-keys"

// The entries of the root Secret. An authority has two, which end in .crt and .key.
const (
	hubAuthority  = "ca"
	etcdAuthority = "etcd-ca"
	accountsKey   = "accounts.key"
	encryptionKey = "encryption.key"
)

const encryptionKeySize = 32

// root is the parsed root Secret. etcd has an authority of its own, so no user of the hub can reach it.
type root struct {
	hub, etcd            authority
	accounts, encryption []byte
}

func newRoot(now time.Time) (map[string][]byte, error) {
	hub, hubErr := newAuthority("tenure-hub", now)
	etcd, etcdErr := newAuthority("tenure-hub-etcd", now)
	accounts, accountsErr := keyutil.MakeEllipticPrivateKeyPEM()
	encryption := make([]byte, encryptionKeySize)
	_, encryptionErr := rand.Read(encryption)
	data := map[string][]byte{accountsKey: accounts, encryptionKey: encryption}
	hub.storeIn(data, hubAuthority)
	etcd.storeIn(data, etcdAuthority)
	return data, errors.Join(hubErr, etcdErr, accountsErr, encryptionErr)
}

func pairIn(data map[string][]byte, name string) pair {
	return pair{cert: data[name+".crt"], key: data[name+".key"]}
}

func (p pair) storeIn(data map[string][]byte, name string) {
	data[name+".crt"] = p.cert
	data[name+".key"] = p.key
}

func parseRoot(data map[string][]byte) (root, error) {
	damaged := func(entry string, err error) error {
		return fmt.Errorf("the Secret %s has no usable %s (%w); restore it from your backup", rootSecret, entry, err)
	}
	hub, err := parseAuthority(pairIn(data, hubAuthority))
	if err != nil {
		return root{}, damaged("ca.crt and ca.key", err)
	}
	etcd, err := parseAuthority(pairIn(data, etcdAuthority))
	if err != nil {
		return root{}, damaged("etcd-ca.crt and etcd-ca.key", err)
	}
	if _, err := keyutil.ParsePrivateKeyPEM(data[accountsKey]); err != nil {
		return root{}, damaged(accountsKey, err)
	}
	if size := len(data[encryptionKey]); size != encryptionKeySize {
		return root{}, damaged(encryptionKey, fmt.Errorf("%d bytes instead of %d", size, encryptionKeySize))
	}
	return root{hub: hub, etcd: etcd, accounts: data[accountsKey], encryption: data[encryptionKey]}, nil
}

// renewRoot returns the data with each authority extended that is due.
func renewRoot(data map[string][]byte, now time.Time) (map[string][]byte, error) {
	r, err := parseRoot(data)
	if err != nil {
		return nil, err
	}
	next := maps.Clone(data)
	for name, a := range map[string]authority{hubAuthority: r.hub, etcdAuthority: r.etcd} {
		if !isDue(a.certificate, now) {
			continue
		}
		extended, err := a.extended(now)
		if err != nil {
			return nil, err
		}
		extended.storeIn(next, name)
	}
	return next, nil
}

// id names the encryption key on volumes and snapshots, and tells nothing of it.
func (r root) id() string { return fmt.Sprintf("%.6x", sha256.Sum256(r.encryption)) }

// encryptionConfig covers every resource: a Secret's value is also in its Works, and may be in an override, a rule or any custom kind.
func (r root) encryptionConfig() []byte {
	return fmt.Appendf(nil, `apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources:
  - resources: ["*.*"]
    providers:
      - secretbox: {keys: [{name: %q, secret: %q}]}
`, r.id(), base64.StdEncoding.EncodeToString(r.encryption))
}
