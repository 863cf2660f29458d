package source

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Position is a place in a file. Line counts from 1, and is 0 for the whole file.
type Position struct {
	File string `json:"file"`
	Line int    `json:"line,omitempty"`
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Errorf returns an error at this position.
func (p Position) Errorf(format string, args ...any) *Error {
	return &Error{Position: p, Message: fmt.Sprintf(format, args...)}
}

// Error is a fault in the user's input.
type Error struct {
	Position
	Message string `json:"message"`
}

func (e *Error) Error() string {
	if e.File == "" {
		return e.Message
	}
	return fmt.Sprintf("%s: %s", e.Position, e.Message)
}

// Errors takes a joined error apart, and sorts the parts by file and line.
// A part that is no *Error becomes one without a position.
func Errors(err error) []*Error {
	if err == nil {
		return nil
	}
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		if positioned, ok := errors.AsType[*Error](err); ok {
			return []*Error{positioned}
		}
		return []*Error{{Message: err.Error()}}
	}
	var all []*Error
	for _, part := range joined.Unwrap() {
		all = append(all, Errors(part)...)
	}
	slices.SortStableFunc(all, func(a, b *Error) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	return all
}

// DidYouMean returns `; did you mean "x"?` for the known word nearest to a misspelt one, or "" if none is near.
func DidYouMean(word string, known []string) string {
	hint, limit := "", max(2, len(word)/4)
	for _, candidate := range known {
		if distance := distanceOf(strings.ToLower(word), strings.ToLower(candidate)); distance <= limit {
			hint = fmt.Sprintf("; did you mean %q?", candidate)
			limit = distance - 1
		}
	}
	return hint
}

// distanceOf counts two swapped letters as one slip.
func distanceOf(a, b string) int {
	distance := levenshtein.ComputeDistance(a, b)
	if distance == 2 && slices.Equal(slices.Sorted(slices.Values([]rune(a))), slices.Sorted(slices.Values([]rune(b)))) {
		return 1
	}
	return distance
}
