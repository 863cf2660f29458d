package slicesx

import (
	"slices"
	"strings"
)

// By returns a look-up of the items by a key. Of two with one key, it has the first.
func By[T any](items []T, key func(T) string) map[string]*T {
	byKey := make(map[string]*T, len(items))
	for i := len(items) - 1; i >= 0; i-- {
		byKey[key(items[i])] = &items[i]
	}
	return byKey
}

// Search returns the position of an item with a key, or -1. It is quick if the items are in order, and right in any case.
func Search[T any](items []T, key string, keyOf func(T) string) int {
	if i, found := slices.BinarySearchFunc(items, key, func(item T, key string) int { return strings.Compare(keyOf(item), key) }); found {
		return i
	}
	return slices.IndexFunc(items, func(item T) bool { return keyOf(item) == key })
}

// Filter returns the items that fit, or nil.
func Filter[T any](items []T, fits func(T) bool) (found []T) {
	for _, item := range items {
		if fits(item) {
			found = append(found, item)
		}
	}
	return found
}
