// Package canonical encodes object trees as encoding/json does, byte for byte,
// but without reflection. Every plan encodes its template several times.
package canonical

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// Marshal returns the JSON of a value that JSON can hold, with map keys in order.
func Marshal(value any) []byte { return appendValue(make([]byte, 0, 512), value) }

func appendValue(out []byte, value any) []byte {
	switch v := value.(type) {
	case string:
		return appendString(out, v)
	case int64:
		return strconv.AppendInt(out, v, 10)
	case map[string]any:
		if v != nil {
			return appendMap(out, v)
		}
	case []any:
		if v != nil {
			return appendList(out, v)
		}
	}
	return appendOther(out, value)
}

func appendOther(out []byte, value any) []byte {
	text, _ := json.Marshal(value)
	return append(out, text...)
}

func appendString(out []byte, text string) []byte {
	if strings.ContainsFunc(text, needsEscape) {
		return appendOther(out, text)
	}
	return append(append(append(out, '"'), text...), '"')
}

func needsEscape(r rune) bool {
	return r < ' ' || r > '~' || r == '"' || r == '\\' || r == '<' || r == '>' || r == '&'
}

func appendMap(out []byte, fields map[string]any) []byte {
	keys := make([]string, 0, 8)
	for key := range fields {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	out = append(out, '{')
	for i, key := range keys {
		if i > 0 {
			out = append(out, ',')
		}
		out = appendValue(append(appendString(out, key), ':'), fields[key])
	}
	return append(out, '}')
}

func appendList(out []byte, items []any) []byte {
	out = append(out, '[')
	for i, item := range items {
		if i > 0 {
			out = append(out, ',')
		}
		out = appendValue(out, item)
	}
	return append(out, ']')
}
