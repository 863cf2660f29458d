package engine

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"

	jsonv1 "github.com/go-json-experiment/json/v1"
	"github.com/google/uuid"
	"k8s.io/apimachinery/pkg/util/validation"
)

// BindingName returns the name that the object's binding has, unless it is invalid or taken.
func (r Ref) BindingName() string {
	return strings.ToLower(strings.ReplaceAll(r.Name, ":", ".") + "-" + r.Kind)
}

// WorkName returns the name of the Works that Tenure makes for the object.
func (r Ref) WorkName() string { return r.uniqueName() }

func validName(name string) bool { return len(validation.IsDNS1123Subdomain(name)) == 0 }

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// uniqueName returns a valid name that no other identity gets.
func (r Ref) uniqueName() string {
	readable := notInName.ReplaceAllString(r.BindingName(), "-")
	readable = strings.Trim(readable[:min(len(readable), 50)], "-")
	return strings.TrimPrefix(readable+"-"+hash(r)[:10], "-")
}

// hash returns a short digest of values. Stored names and receipts depend on it.
func hash(values ...any) string {
	digest := sha256.New()
	for _, value := range values {
		digest.Write(append(encode(value), '\n'))
	}
	return hex.EncodeToString(digest.Sum(nil)[:12])
}

// encode gives what encoding/json gives, with a third of the garbage. Every plan encodes its template several times.
func encode(value any) []byte {
	text, _ := jsonv1.Marshal(value) // It came from JSON.
	return text
}

// idSpace is the namespace of the UUIDs that Tenure derives. Stored ids depend on it.
var idSpace = uuid.NewSHA1(uuid.NameSpaceDNS, []byte("tenure.dev"))

func permanentID(seed string) string { return uuid.NewSHA1(idSpace, []byte(seed)).String() }
