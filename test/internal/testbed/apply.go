package testbed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Apply applies the documents of a YAML stream in order, as the admin: server
// side, forced, with the field manager "testbed".
func (s *Server) Apply(ctx context.Context, manifests string) error {
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifests))
	for {
		var object *unstructured.Unstructured
		switch err := decoder.Decode(&object); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case object == nil: // an empty document
			continue
		}
		if err := s.apply(ctx, client.ApplyConfigurationFromUnstructured(object)); err != nil {
			return fmt.Errorf("applying %s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
}

func (s *Server) apply(ctx context.Context, objects ...runtime.ApplyConfiguration) error {
	for _, object := range objects {
		if err := s.Client.Apply(ctx, object, client.FieldOwner("testbed"), client.ForceOwnership); err != nil {
			return fmt.Errorf("%s: %w", s.Name, err)
		}
	}
	return nil
}
