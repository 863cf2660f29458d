package model

import (
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/lru"

	"tenure.dev/tenure/engine/karmada/workapi"
)

// worthKeeping is from how many bytes on a part of a Work is decoded only once.
const worthKeeping = 4 << 10

// decoded has what was last made of large parts of Works. Each dependency of a Work reads that Work, which grows with their number.
var decoded = lru.New(64)

// textID tells a text by where it is in memory, as to hash it would take time by its size too.
// An entry keeps its text from being freed. A client may read another version into the same bytes.
type textID struct {
	start   *byte
	length  int
	uid     types.UID
	version string
}

// once returns what decode makes of a Work's text. The result is shared, and must not be changed.
func once[T any](w *workapi.Work, start *byte, length int, decode func() T) T {
	if length < worthKeeping {
		return decode()
	}
	id := textID{start, length, w.UID, w.ResourceVersion}
	found, _ := decoded.Get(id)
	result, ok := found.(T)
	if !ok {
		result = decode()
		decoded.Add(id, result)
	}
	return result
}
