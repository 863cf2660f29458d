package canonical

import (
	"bytes"
	"encoding/json"
	"testing"

	kjson "k8s.io/apimachinery/pkg/util/json"
)

// Stored hashes depend on these bytes.
func FuzzMarshalAgreesWithEncodingJSON(f *testing.F) {
	f.Add(`{"z": [1, 1.5, 1e21, null, true, [], {}], "a": {"<\"ü\\\n>": "\u2028&\u007f"}, "": 9007199254740993}`)
	f.Fuzz(func(t *testing.T, text string) {
		var tree any
		_ = kjson.Unmarshal([]byte(text), &tree)
		for _, value := range []any{tree, text, map[string]any(nil), []any(nil)} {
			if want, _ := json.Marshal(value); !bytes.Equal(Marshal(value), want) {
				t.Errorf("got %s, want %s", Marshal(value), want)
			}
		}
	})
}
