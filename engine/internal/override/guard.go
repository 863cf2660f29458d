package override

import (
	"fmt"
	"reflect"

	"tenure.dev/tenure/engine/internal/kinds"
	"tenure.dev/tenure/engine/internal/model"
	"tenure.dev/tenure/rules/fieldpath"
)

const (
	// maxSize is the largest request that an API server takes.
	maxSize = 3 << 20
	// maxKept bounds the steps of one manifest together.
	maxKept = 32 << 20
)

var errTooLarge = fmt.Errorf("the result would be larger than %d MiB", maxSize>>20)

func checkSize(size int) error {
	if size > maxSize {
		return errTooLarge
	}
	return nil
}

var (
	nameField      = fieldpath.Location{{Key: "metadata"}, {Key: "name"}}
	namespaceField = fieldpath.Location{{Key: "metadata"}, {Key: "namespace"}}
	identityFields = []fieldpath.Location{{{Key: "apiVersion"}}, {{Key: "kind"}}, nameField, namespaceField}
)

// checkIdentity keeps a copy from passing for another object, or for that of another Work.
// A mark may go, as when all labels are replaced: the Work's own are added afterwards.
func checkIdentity(before, after map[string]any) error {
	for _, field := range identityFields {
		old, _ := field.Get(before)
		if value, _ := field.Get(after); !reflect.DeepEqual(old, value) {
			return fmt.Errorf("an override cannot change %s", field)
		}
	}
	for _, mark := range model.OwnershipMarks {
		old, had := mark.Get(before)
		if value, has := mark.Get(after); has && (!had || !reflect.DeepEqual(old, value)) {
			return fmt.Errorf("an override cannot set %s, which is an ownership mark", mark)
		}
	}
	return nil
}

// checkTypes adds to kinds.CheckTypes what holds for custom kinds too: labels and annotations are text.
func checkTypes(manifest map[string]any) error {
	if err := kinds.CheckTypes(manifest); err != nil {
		return err
	}
	metadata, _ := manifest["metadata"].(map[string]any)
	for _, section := range []string{"labels", "annotations"} {
		marks, sound := metadata[section].(map[string]any)
		for _, value := range marks {
			if _, isText := value.(string); !isText && value != nil {
				sound = false
			}
		}
		if !sound && metadata[section] != nil {
			return fmt.Errorf("/metadata/%s must be a map with text for values", section)
		}
	}
	return nil
}
