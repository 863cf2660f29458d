package credential

import (
	"encoding/base64"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenure.dev/tenure/controller/timing"
)

func jwt(payload string) string {
	return "header." + base64.RawURLEncoding.EncodeToString([]byte(payload)) + ".signature"
}

func TestDue(t *testing.T) {
	issued := time.Unix(1_800_000_000, 0)
	for _, tc := range []struct {
		name          string
		granted, want time.Duration
		renewed       time.Time
	}{
		{name: "a third of what was granted", granted: time.Hour, want: 20 * time.Minute},
		{name: "a long token", granted: 365 * 24 * time.Hour, want: 8 * time.Hour},
		{name: "the server's clock is behind", granted: time.Hour, renewed: issued.Add(time.Hour), want: 80 * time.Minute},
	} {
		r := Record{Token: jwt(fmt.Sprintf(`{"iat": %d, "exp": %d}`, issued.Unix(), issued.Add(tc.granted).Unix()))}
		r.Renewed = metav1.NewTime(tc.renewed)
		if got := r.Due(timing.Default()).Sub(issued); got != tc.want {
			t.Errorf("%s: due after %s, want %s", tc.name, got, tc.want)
		}
	}
}

func TestClaimsOf(t *testing.T) {
	fromSecret := ClaimsOf(jwt(`{"sub": "system:serviceaccount:tenure-system:a", "kubernetes.io/serviceaccount/service-account.uid": "u"}`))
	if fromSecret.Account() != "a" || fromSecret.UID != "u" || !fromSecret.Expiry.IsZero() {
		t.Errorf("a token from a Secret: got %+v", fromSecret)
	}
	for _, token := range []string{"", "opaque", "a.b.c", jwt(`{"sub": "system:serviceaccount:kube-system:a"}`)} {
		if got := ClaimsOf(token).Account(); got != "" {
			t.Errorf("%q is taken for a token of %q", token, got)
		}
	}
}

func TestDamagedTermsAreAnError(t *testing.T) {
	r, err := Read(&corev1.Secret{Data: map[string][]byte{"token": []byte("t\n"), termsKey: []byte(`{"lifetime": "1h", "recoveryLifetime": "never"}`)}})
	if err == nil || r.Renews() || r.Token != "t" {
		t.Errorf("got %+v and %v, want the token, no terms and an error", r, err)
	}
}
