package timing

import "time"

// What the hub that the chart brings goes by.
const (
	// AuthorityLife is that of the hub's two certificate authorities, and CertificateLife that of its pods' certificates.
	// Each is renewed when a third is left.
	AuthorityLife   = 10 * 365 * 24 * time.Hour
	CertificateLife = 90 * 24 * time.Hour
	// UserCertificateLife is the default for a person's certificate.
	UserCertificateLife = 12 * time.Hour
	// ClockSkew is how long before its making a certificate is valid.
	ClockSkew = 5 * time.Minute
	// KeysPoll is the pause between two checks of the hub's Secrets.
	KeysPoll = 10 * time.Second
	// PrepareTimeout is how long a controller's pod waits for its hub before it starts over.
	PrepareTimeout = 10 * time.Minute
	// SnapshotHeader bounds the handshake and the header of a request for a snapshot. Its body may take long.
	SnapshotHeader = 30 * time.Second
)
