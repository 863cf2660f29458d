package keys

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"slices"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"tenure.dev/tenure/controller/timing"
)

// A pair is a certificate and its key, as PEM.
type pair struct{ cert, key []byte }

// An identity is what a certificate says of its holder.
type identity struct {
	user   string
	groups []string
	// hosts are the names and addresses of a server.
	hosts []string
	// client is set for one that calls servers.
	client bool
}

// An authority signs certificates.
type authority struct {
	pair
	certificate *x509.Certificate
	signer      crypto.Signer
}

func newKey() (*ecdsa.PrivateKey, error) { return ecdsa.GenerateKey(elliptic.P256(), rand.Reader) }

func parseAuthority(p pair) (authority, error) {
	parsed, err := tls.X509KeyPair(p.cert, p.key)
	if err != nil {
		return authority{}, err
	}
	return authority{pair: p, certificate: parsed.Leaf, signer: parsed.PrivateKey.(crypto.Signer)}, nil
}

func newAuthority(name string, now time.Time) (pair, error) {
	key, err := newKey()
	if err != nil {
		return pair{}, err
	}
	return selfSign(pkix.Name{CommonName: name}, key, now)
}

// extended keeps the name and the key, so whoever trusts the old certificate or the new one accepts all that either has signed.
func (a authority) extended(now time.Time) (pair, error) {
	return selfSign(a.certificate.Subject, a.signer, now)
}

func selfSign(subject pkix.Name, key crypto.Signer, now time.Time) (pair, error) {
	template := &x509.Certificate{
		Subject:               subject,
		NotBefore:             now.Add(-timing.ClockSkew),
		NotAfter:              now.Add(timing.AuthorityLife),
		KeyUsage:              x509.KeyUsageCertSign,
		BasicConstraintsValid: true,
		IsCA:                  true,
	}
	return authority{certificate: template, signer: key}.sign(template, key)
}

// issue returns a certificate with a new key.
func (a authority) issue(id identity, now time.Time, life time.Duration) (pair, error) {
	key, err := newKey()
	if err != nil {
		return pair{}, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: id.user, Organization: id.groups},
		NotBefore: now.Add(-timing.ClockSkew),
		NotAfter:  now.Add(life),
		KeyUsage:  x509.KeyUsageDigitalSignature,
	}
	template.DNSNames, template.IPAddresses = id.namesAndAddresses()
	if len(id.hosts) > 0 {
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
	}
	if id.client {
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageClientAuth)
	}
	return a.sign(template, key)
}

func (a authority) sign(template *x509.Certificate, key crypto.Signer) (pair, error) {
	signed, err := x509.CreateCertificate(rand.Reader, template, a.certificate, key.Public(), a.signer)
	if err != nil {
		return pair{}, err
	}
	certPEM, err := cert.EncodeCertificates(&x509.Certificate{Raw: signed})
	if err != nil {
		return pair{}, err
	}
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	return pair{cert: certPEM, key: keyPEM}, err
}

// vouchesFor reports whether a certificate is this authority's, fits the identity, and need not be renewed yet.
func (a authority) vouchesFor(p pair, id identity, now time.Time) bool {
	parsed, err := tls.X509KeyPair(p.cert, p.key)
	if err != nil || parsed.Leaf.CheckSignatureFrom(a.certificate) != nil {
		return false
	}
	return id.matches(parsed.Leaf) && !isDue(parsed.Leaf, now)
}

// isDue is also true of a certificate that was made under a clock that ran ahead.
func isDue(c *x509.Certificate, now time.Time) bool {
	life := c.NotAfter.Sub(c.NotBefore)
	return now.Before(c.NotBefore) || c.NotAfter.Sub(now) < life/3
}

func (id identity) matches(c *x509.Certificate) bool {
	names, addresses := id.namesAndAddresses()
	return c.Subject.CommonName == id.user && slices.Equal(c.DNSNames, names) && slices.EqualFunc(c.IPAddresses, addresses, net.IP.Equal)
}

func (id identity) namesAndAddresses() (names []string, addresses []net.IP) {
	for _, host := range id.hosts {
		if address := net.ParseIP(host); address != nil {
			addresses = append(addresses, address)
		} else {
			names = append(names, host)
		}
	}
	return names, addresses
}
