// Package timing has every duration that the controller, the agent, the companion and the commands go by.
// Only what a rule waits for is not here.
package timing

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"

	"tenure.dev/tenure/engine/model"
)

// Timing is shared, and must not change once it is in use.
type Timing struct {
	// Waits are passed to the engine. The dry run has their defaults.
	model.Waits

	// Requests

	// Request bounds one request, and Pass all those of one reconciliation.
	Request, Pass time.Duration
	// HealthCheck bounds a request whose slowness is an answer in itself, such as a member's /readyz.
	HealthCheck time.Duration
	// Queued is how long a probe may wait in a member's queues before the member counts as busy.
	Queued time.Duration
	// AgentRequest bounds an agent's request to the hub. One that hangs holds up the repair of its copy.
	AgentRequest time.Duration
	// Stall is how long a request may go unanswered before its pass gives its worker back.
	Stall time.Duration
	// LiveRules is how long the companion looks for newer rules. Karmada's request waits meanwhile.
	LiveRules time.Duration

	// Trying again

	// Retry is for a failure that may pass by itself.
	Retry Backoff
	// SlowRetry is for one that most likely needs a person: a refusal, a rule that fails, a kind that cannot be listed.
	SlowRetry Backoff

	// Looking again at what no event tells of

	// Tick is for what is in this process's memory, and Soon for what is on its way.
	Tick, Soon time.Duration
	// Recheck is for what is about to be installed or to end, such as a CRD or Karmada's Lease.
	Recheck time.Duration
	// Poll is for what may take long, such as a foreign object going.
	Poll time.Duration
	// Resync is for what hardly ever changes.
	Resync time.Duration

	// Caches

	// CatchUp is how far a cache may be expected to lag.
	CatchUp time.Duration
	// Expectation is how long a write may take to show in a cache. After it, the object was probably deleted.
	Expectation time.Duration
	// ResumeWatch is how soon after its timeout a watch must be resumed to count as unbroken.
	ResumeWatch time.Duration
	// FirstList is how long a member's new watch is waited for, before copies are read one by one.
	FirstList time.Duration
	// MemberLoad is how long such a watch may take to load before it counts as refused.
	MemberLoad time.Duration
	// FreedRoom is how often what waits for room may be planned again because some has come free.
	FreedRoom time.Duration
	// CapacityLoad is how long Ready waits for a member's nodes and pods.
	CapacityLoad time.Duration
	// Load is how long the first list of a kind on the hub, or the search of a member, may take.
	Load time.Duration
	// Unreadable is how long a kind may fail to be listed before that is reported.
	Unreadable time.Duration
	// KeepDeleted is how long a deleted copy is remembered. Its Work has had its turn by then, even in a backlog.
	KeepDeleted time.Duration

	// The queue

	// Urgent is how long a user's change goes first: long enough to reach the members and be reported.
	Urgent time.Duration
	// Status is the least time between two writes that only pass an object's status on.
	Status time.Duration
	// PerCopy is how long a Work's answer waits for those of the template's other Works, for each of them. Status is the limit.
	PerCopy time.Duration
	// Order is how long a Work waits for those that it needs to be answered.
	Order time.Duration
	// Absent is how long it waits for one that is not there. An optional Secret often does not exist.
	Absent time.Duration

	// Applications

	// Quiet is how long an application must go without an edit to count as settled.
	Quiet time.Duration
	// PerPart is the least time between two rounds of plans for an application, for each of its objects.
	PerPart time.Duration

	// Members

	// Probe is the time between two probes or heartbeats, and ProbeGap the least if one is asked for.
	Probe, ProbeGap time.Duration
	// PerCluster is the least time between two lists of the Clusters, for each of them.
	PerCluster time.Duration
	// AgentStart is how long an agent's new leader may go without a heartbeat while it loads.
	AgentStart time.Duration
	// AgentSilence is how long an agent may miss its heartbeat. It outlasts the election of another replica:
	// a Probe, 15 s for the leader's Lease, 4.4 s each to see that renewed and run out, and AgentStart.
	AgentSilence time.Duration
	// Answer is how long a plan that needs fresh news is kept back. Most members answer sooner, and the wait then costs no writes.
	Answer time.Duration
	// OldNews is the age from which an answer confirms nothing.
	OldNews time.Duration
	// Repairs that are less than FightGap apart add up to a fight, in which there is one for each FightWait.
	FightGap, FightWait time.Duration
	// Pods is how long after a copy's change the pods beside its claims are read again.
	Pods time.Duration
	// FailingPods is when the pods of a copy that is not healthy are read, for as long as it stays so.
	FailingPods Backoff

	// Tokens

	// RenewToken is the age at which a token is renewed, unless a third of its life is less.
	RenewToken time.Duration
	// ReplaceToken is how long a new pod lets an earlier release's token work, so that the pods which use it can go first.
	ReplaceToken time.Duration

	// Copies without a Work

	// Stray is how long a copy must lack a Work to be listed. One that is being recreated is back sooner.
	Stray time.Duration
	// A search of a member holds good for SearchLasts. One that keeps being broken off is made once in SearchGap.
	SearchLasts, SearchGap time.Duration
}

// Default returns the Timing of a release.
func Default() *Timing {
	return &Timing{
		Waits: model.DefaultWaits(),

		Request:      30 * time.Second,
		Pass:         2 * time.Minute,
		HealthCheck:  3 * time.Second,
		Queued:       15 * time.Second,
		AgentRequest: 5 * time.Second,
		Stall:        500 * time.Millisecond,
		LiveRules:    2 * time.Second,

		Retry:     Backoff{20 * time.Millisecond, 30 * time.Second},
		SlowRetry: Backoff{time.Second, 5 * time.Minute},

		Tick:    20 * time.Millisecond,
		Soon:    200 * time.Millisecond,
		Recheck: 2 * time.Second,
		Poll:    10 * time.Second,
		Resync:  time.Minute,

		CatchUp:      time.Second,
		Expectation:  5 * time.Second,
		ResumeWatch:  5 * time.Second,
		FirstList:    3 * time.Second,
		MemberLoad:   15 * time.Second,
		FreedRoom:    time.Second,
		CapacityLoad: 30 * time.Second,
		Load:         time.Minute,
		Unreadable:   8 * time.Second,
		KeepDeleted:  10 * time.Minute,

		Urgent:  30 * time.Second,
		Status:  time.Second,
		PerCopy: 10 * time.Millisecond,
		Order:   30 * time.Second,
		Absent:  5 * time.Second,

		Quiet:   3 * time.Second,
		PerPart: time.Millisecond,

		Probe:        5 * time.Second,
		ProbeGap:     time.Second,
		PerCluster:   2 * time.Millisecond,
		AgentStart:   10 * time.Second,
		AgentSilence: 45 * time.Second,
		Answer:       3 * time.Second,
		OldNews:      20 * time.Second,
		FightGap:     45 * time.Second,
		FightWait:    20 * time.Second,
		Pods:         15 * time.Second,
		FailingPods:  Backoff{5 * time.Second, time.Minute},

		RenewToken:   8 * time.Hour,
		ReplaceToken: 2 * time.Minute,

		Stray:       5 * time.Second,
		SearchLasts: 24 * time.Hour,
		SearchGap:   10 * time.Minute,
	}
}

// Parse returns the default with some durations changed, as in "Probe=1s Retry.Last=2s".
func Parse(changes string) (*Timing, error) {
	t := Default()
	for change := range strings.FieldsSeq(changes) {
		name, text, _ := strings.Cut(change, "=")
		field := t.field(name)
		if field == nil {
			return nil, fmt.Errorf("there is no duration named %q", name)
		}
		duration, err := time.ParseDuration(text)
		if err != nil || duration <= 0 {
			return nil, fmt.Errorf("%s needs a positive duration such as 2s, not %q", name, text)
		}
		*field = duration
	}
	return t, nil
}

// field returns nil unless the path leads to a duration.
func (t *Timing) field(path string) *time.Duration {
	value := reflect.ValueOf(t).Elem()
	for name := range strings.SplitSeq(path, ".") {
		if value.Kind() != reflect.Struct {
			return nil
		}
		value = value.FieldByName(name)
	}
	if !value.IsValid() {
		return nil
	}
	field, _ := value.Addr().Interface().(*time.Duration)
	return field
}

// Backoff is a wait that doubles with each failure, from First up to Last.
type Backoff struct{ First, Last time.Duration }

// UpTo returns the Backoff with a lower limit on its waits.
func (b Backoff) UpTo(last time.Duration) Backoff { return Backoff{b.First, min(b.Last, last)} }

// After returns the wait after a failure that so many others have gone before.
func (b Backoff) After(failures int) time.Duration {
	return time.Duration(min(float64(b.First)*math.Exp2(float64(failures)), float64(b.Last)))
}

// Delays returns the waits, without end.
func (b Backoff) Delays() wait.DelayFunc {
	return wait.Backoff{Duration: b.First, Factor: 2, Cap: b.Last, Steps: math.MaxInt}.DelayFunc()
}

// PerKey returns the waits of each key of a queue.
func PerKey[Key comparable](b Backoff) workqueue.TypedRateLimiter[Key] {
	return workqueue.NewTypedItemExponentialFailureRateLimiter[Key](b.First, b.Last)
}
