package tree

import (
	"crypto/sha256"
	"encoding/hex"

	jsonv1 "github.com/go-json-experiment/json/v1"
	"k8s.io/apimachinery/pkg/api/equality"
)

// Hash returns a short digest of values. Stored names and receipts depend on it.
func Hash(values ...any) string {
	digest := sha256.New()
	for _, value := range values {
		digest.Write(append(Encode(value), '\n'))
	}
	return hex.EncodeToString(digest.Sum(nil)[:12])
}

// Encode gives what encoding/json gives, with a third of the garbage. Every plan encodes its template several times.
func Encode(value any) []byte {
	text, _ := jsonv1.Marshal(value) // It came from JSON.
	return text
}

// Same reports whether an API server would store two values alike.
func Same[T any](a, b T) bool { return equality.Semantic.DeepEqual(a, b) }
