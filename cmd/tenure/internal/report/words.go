package report

import (
	"cmp"

	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/engine/preview"
)

const (
	leftInPlace = "left in place"
	heldBack    = "held back"
)

// plainer has the text for those values of the JSON output that do not explain themselves. The values are released, and cannot change.
var plainer = map[any]string{
	dryrun.LetGo:         leftInPlace,
	preview.LetGo:        leftInPlace,
	preview.LetGoLater:   leftInPlace + " when its Work is deleted",
	preview.DeletedLater: "deleted with its Work",
	preview.Spared:       "no longer deleted",
	preview.OnlyKept:     "not eligible, but not evicted",
	preview.Held:         heldBack,
	preview.Released:     "no longer " + heldBack,
	preview.IfUnclaimed:  "it were unclaimed",
}

// inWords returns what the text output calls a value.
func inWords[T dryrun.Effect | preview.Effect | preview.Situation](value T) string {
	return cmp.Or(plainer[value], string(value))
}
