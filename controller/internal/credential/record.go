// Package credential keeps a ServiceAccount's tokens fresh. It serves the hub's account in a member,
// and the hub accounts of pods that run elsewhere: an agent, or the controller on a host.
//
// An account's token is short-lived, and asks for its own successor. Beside it lies a recovery token, which lasts longer and
// belongs to an account that may do nothing but ask for tokens. It is sent only once the first is refused.
// Package install creates the accounts and their roles, and issues the first tokens.
package credential

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"tenure.dev/tenure/controller/timing"
	"tenure.dev/tenure/engine/karmada/clusterapi"
)

// The keys that a Secret has beside its token. Terms are not in annotations, which a restore may lose.
const (
	recoveryKey = "recoveryToken"
	termsKey    = "renewal"
)

// RecoveryAccount names the account whose token outlasts another's. No cluster's name has a dot.
func RecoveryAccount(account string) string { return account + ".recovery" }

// SecretOf names the Secret from which an account's token comes where TokenRequests are cut short.
func SecretOf(account string) string { return account + "-token" }

// Record is what a Secret holds for one account.
type Record struct {
	Token, Recovery string
	Terms
}

// Terms say how tokens are renewed. They are zero in a Secret made by hand or by an earlier release.
type Terms struct {
	Lifetime metav1.Duration `json:"lifetime"`
	// RecoveryLifetime is zero if there is to be no recovery token.
	RecoveryLifetime metav1.Duration `json:"recoveryLifetime"`
	// Renewed is by the clock of whoever renews, as the server's may be off. It is zero for a first token.
	Renewed metav1.Time `json:"renewed,omitzero"`
	// Replaces is the UID of the account for as long as an earlier release's tokens of it may work.
	Replaces types.UID `json:"replaces,omitempty"`
	// Shared is set if that account has to stay, because another hub may use it.
	Shared bool `json:"shared,omitempty"`
}

// Read returns a Secret's record. With an error, that has the tokens and no terms.
func Read(secret *corev1.Secret) (Record, error) {
	r := Record{Token: strings.TrimSpace(string(secret.Data[clusterapi.TokenKey])), Recovery: string(secret.Data[recoveryKey])}
	if text, ok := secret.Data[termsKey]; ok && json.Unmarshal(text, &r.Terms) != nil {
		r.Terms = Terms{}
		return r, fmt.Errorf("the key %s of the Secret %s/%s is damaged", termsKey, secret.Namespace, secret.Name)
	}
	return r, nil
}

// Write puts the record into a Secret, and leaves its other keys.
func (r Record) Write(secret *corev1.Secret) {
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	secret.Data[clusterapi.TokenKey] = []byte(r.Token)
	secret.Data[termsKey], _ = json.Marshal(r.Terms) // These types cannot fail.
	delete(secret.Data, recoveryKey)
	if r.Recovery != "" {
		secret.Data[recoveryKey] = []byte(r.Recovery)
	}
}

// Renews reports whether the record has terms.
func (r Record) Renews() bool { return r.Lifetime.Duration > 0 }

// Due returns when the token is to be renewed: after a third of its life, which leaves the rest for an outage.
func (r Record) Due(t *timing.Timing) time.Time {
	claims := ClaimsOf(r.Token)
	issued := r.Renewed.Time
	if issued.IsZero() {
		issued = claims.Issued
	}
	return issued.Add(min(claims.Lifetime()/3, t.RenewToken))
}
