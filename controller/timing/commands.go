package timing

import "time"

// The defaults of the commands' flags.
const (
	// StatusTimeout is how long status waits, and MoveTimeout how long drain and rebalance do.
	StatusTimeout = 5 * time.Minute
	MoveTimeout   = 15 * time.Minute
	// JoinPatience is how long a change of mode waits for the new mode to work.
	JoinPatience = 2 * time.Minute
	// RemovalPatience is how long unjoin and uninstall let the controller show no progress.
	RemovalPatience = 10 * time.Second
	// TokenLifetime and RecoveryLifetime are asked for an account's two tokens.
	TokenLifetime    = 24 * time.Hour
	RecoveryLifetime = 30 * 24 * time.Hour
	// CompanionGrace is how long stale marks are left for Karmada to remove.
	CompanionGrace = 30 * time.Second
)

// What the commands go by, and no flag changes.
const (
	// InstallRequest bounds a request of a command that sets something up or removes it.
	InstallRequest = 30 * time.Second
	// HubPage and MemberPage bound one page of a list. A member may be out of reach from where the user sits.
	HubPage    = time.Minute
	MemberPage = 15 * time.Second

	// ObjectPoll is the pause between two reads of one object, ListPoll of one list, and FleetPoll the least between two of a whole hub.
	ObjectPoll = 100 * time.Millisecond
	ListPoll   = 250 * time.Millisecond
	FleetPoll  = time.Second
	// LeasePoll is that for a Lease, which is renewed only every few seconds.
	LeasePoll = 500 * time.Millisecond

	// CRDTimeout is how long a CRD may take to be served, or to go.
	CRDTimeout = time.Minute
	// LeastTokenLifetime is the shortest that Kubernetes grants.
	LeastTokenLifetime = 10 * time.Minute
	// LastingToken is the least life that a token must have left when nothing will renew it.
	LastingToken = 365 * 24 * time.Hour
	// TokenTimeout is how long a Secret may take to get its token.
	TokenTimeout = 10 * time.Second
	// StandstillTimeout is longer than a controller's Lease lasts, and than it takes to shut down.
	StandstillTimeout = time.Minute
	// WebhookTimeout is how long an API server may go on calling a webhook that has been removed.
	WebhookTimeout = 5 * time.Second
	// TrialTimeout is how long the judgement of an edit of the rules is waited for. There may be no controller.
	TrialTimeout = 30 * time.Second
	// Notice is how long others are given to act on a change, where nothing tells that they have.
	Notice = time.Second
)
