package credential

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"tenure.dev/tenure/rules"
)

// Claims are what a token says of itself. All are zero for one that is not a JWT.
type Claims struct {
	// Subject is the user.
	Subject string
	// UID is that of the ServiceAccount.
	UID types.UID
	// Issued and Expiry are zero for a token that comes from a Secret.
	Issued, Expiry time.Time
}

// ClaimsOf reads a token, and does not verify it.
func ClaimsOf(token string) Claims {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return Claims{}
	}
	var payload struct {
		Subject    string `json:"sub"`
		Issued     int64  `json:"iat"`
		Expiry     int64  `json:"exp"`
		Kubernetes struct {
			Account struct {
				UID types.UID `json:"uid"`
			} `json:"serviceaccount"`
		} `json:"kubernetes.io"`
		UIDFromSecret types.UID `json:"kubernetes.io/serviceaccount/service-account.uid"`
	}
	text, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err != nil || json.Unmarshal(text, &payload) != nil {
		return Claims{}
	}
	claims := Claims{Subject: payload.Subject, UID: cmp.Or(payload.Kubernetes.Account.UID, payload.UIDFromSecret)}
	if payload.Expiry != 0 {
		claims.Issued = time.Unix(payload.Issued, 0)
		claims.Expiry = time.Unix(payload.Expiry, 0)
	}
	return claims
}

// Account returns the name of the ServiceAccount, or "" if it is not one of Tenure's namespace.
func (c Claims) Account() string {
	if name, ok := strings.CutPrefix(c.Subject, "system:serviceaccount:"+rules.Namespace+":"); ok {
		return name
	}
	return ""
}

// Lifetime is what the server has granted, which may be less than was asked for.
func (c Claims) Lifetime() time.Duration { return c.Expiry.Sub(c.Issued) }
