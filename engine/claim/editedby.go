package claim

import (
	"slices"

	json "github.com/go-json-experiment/json/v1"
)

// EditorsSince returns the users who have written to a template in a later second than that of the last edit that was stored.
// One who only removes a field leaves no time, and is not among them.
func EditorsSince(last string, editors Editors) (managers []string) {
	var stored lastEdit
	if json.Unmarshal([]byte(last), &stored) != nil || stored.Written.IsZero() {
		return nil
	}
	for _, entry := range editors.entries {
		if !editors.ignores(entry) && entry.Time().After(stored.Written) && !slices.Contains(managers, entry.Manager()) {
			managers = append(managers, entry.Manager())
		}
	}
	return managers
}
