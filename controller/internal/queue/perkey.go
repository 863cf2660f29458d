package queue

import "sync"

// PerKey is what a reconciler keeps for each of its keys. It is safe for concurrent use, and the zero value is ready to use.
type PerKey[Key comparable, Value any] struct{ sync.Map }

// Get returns a key's value, or the zero value if it has none.
func (m *PerKey[Key, Value]) Get(key Key) Value {
	stored, _ := m.Load(key)
	value, _ := stored.(Value)
	return value
}
