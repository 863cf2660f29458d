package engine

import (
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Redact returns a server's error about an object without anything that could be a Secret's value.
func Redact(ref Ref, err error) error {
	if !ref.IsSecret() || err == nil {
		return err
	}
	parts := []string{"it failed (the message is withheld, as it may quote the Secret)"}
	if reason := apierrors.ReasonForError(err); reason != "" {
		parts = append(parts, string(reason))
	}
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && status.ErrStatus.Details != nil {
		for _, cause := range status.ErrStatus.Details.Causes {
			parts = append(parts, fmt.Sprintf("%s %s", cause.Type, cause.Field))
		}
	}
	return errors.New(strings.Join(parts, ": "))
}
