package model

import "time"

// Waits are the durations that a plan goes by, where no rule gives one.
type Waits struct {
	// Restore is how long after an object's last record the rest of a restore is waited for.
	Restore time.Duration
	// RestorePause is the pause after which a restore counts as over. Until then, records that are missing are expected too.
	RestorePause time.Duration
	// LackingKind is how long a member may lack a kind before that counts. Its CRD is often applied together with the object.
	LackingKind time.Duration
	// LostWork is how often to look for a dependant that has lost its Work. If it is deleted meanwhile, no Work tells of that.
	LostWork time.Duration
	// Conversion is how often a conversion is tried again. No event tells that a webhook is back.
	Conversion time.Duration
	// PodsShown is how long pods take to show in their Cluster's summary. That of a pulled member is three probes away.
	PodsShown time.Duration
	// PodsMade is how long a copy that is progressing may take to make all its pods.
	PodsMade time.Duration
}

// DefaultWaits returns those of a release.
func DefaultWaits() Waits {
	return Waits{
		Restore:      10 * time.Minute,
		RestorePause: 15 * time.Second,
		LackingKind:  10 * time.Second,
		LostWork:     10 * time.Second,
		Conversion:   5 * time.Second,
		PodsShown:    20 * time.Second,
		PodsMade:     5 * time.Minute,
	}
}
