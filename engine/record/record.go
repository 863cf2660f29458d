// Package record is all that Tenure stores for itself on the hub: a [Binding] on each binding, a [Work] on each
// Work, and a [Report] in each Work's status. The stages read and write these values. Only this package knows
// the keys, the place of a report, and how earlier releases stored them.
//
// A record has a key for each of its parts, and not one for the whole. The agents of earlier releases
// read those keys while the hub is being upgraded, and a part that somebody spoils takes no other along.
package record

import (
	"encoding/json"
	"strings"

	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/tree"
)

// keys are annotations or labels that the caller owns.
type keys struct{ of *map[string]string }

// setText stores a text. An empty one leaves no key.
func (k keys) setText(key, text string) {
	delete(*k.of, key)
	if text != "" {
		model.SetKey(k.of, key, text)
	}
}

func (k keys) setWords(key string, words []string) { k.setText(key, strings.Join(words, " ")) }

// setJSON stores a struct, a map or a number. An empty one, nil or 0 leaves no key.
func (k keys) setJSON(key string, value any) {
	text := string(tree.Encode(value))
	if text == "{}" || text == "0" || text == "null" {
		text = ""
	}
	k.setText(key, text)
}

// fromJSON decodes a part. One that somebody has spoilt counts as absent, and the next plan writes it again.
func fromJSON[T any](text string) (part T) {
	if text != "" && json.Unmarshal([]byte(text), &part) != nil {
		return *new(T)
	}
	return part
}

func fromWords(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Fields(text)
}
