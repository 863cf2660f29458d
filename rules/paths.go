package rules

import (
	"errors"
	"slices"

	"tenure.dev/tenure/rules/fieldpath"
)

// checkPath refuses a path that the action could never act on.
func checkPath(path fieldpath.Path, action Action) error {
	inMarks := path.Under("metadata", "labels") || path.Under("metadata", "annotations")
	switch {
	case inMarks && len(path) > 3:
		return errors.New(`labels and annotations hold plain text; write a key that has dots as ["example.com/key"]`)
	case action == Cleanup && (!inMarks || len(path) != 3):
		return errors.New(`cleanup removes only metadata.labels["key"] and metadata.annotations["key"]`)
	case path.Under("apiVersion"), path.Under("kind"), path.Under("metadata", "name"), path.Under("metadata", "namespace"),
		path.Under("metadata") && len(path) == 1:
		return errors.New("rules cannot edit an object's identity")
	case action == Replicas && slices.ContainsFunc(path, func(s fieldpath.Step) bool { return s.Kind == fieldpath.Every || s.Kind == fieldpath.Pair }):
		return errors.New("replicas needs the path of one field, without *")
	}
	return nil
}
