package report

import (
	"encoding/json"
	"io"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// Data prints a value as "yaml" or "json".
func Data(w io.Writer, format string, value any) error {
	if format == "json" {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "    ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(value)
	}
	text, err := yaml.Marshal(value)
	if err == nil {
		_, err = w.Write(text)
	}
	return err
}

// List prints whole objects as kubectl get does, Secrets included.
func List(w io.Writer, format string, objects []*unstructured.Unstructured) error {
	items := make([]map[string]any, len(objects))
	for i, object := range objects {
		items[i] = object.Object
	}
	return Data(w, format, map[string]any{"apiVersion": "v1", "kind": "List", "items": items})
}
