package source

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// DidYouMean returns `; did you mean "x"?` for the known word nearest to a misspelt one, or "" if none is near.
func DidYouMean(word string, known []string) string {
	hint, limit := "", max(2, len(word)/4)
	for _, candidate := range known {
		if distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate)); distance <= limit {
			hint, limit = fmt.Sprintf("; did you mean %q?", candidate), distance-1
		}
	}
	return hint
}
