package override

import (
	"bytes"
	stdjson "encoding/json"
	"errors"
	"fmt"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/util/json"

	"tenure.dev/tenure/engine/karmada/policyapi"
	"tenure.dev/tenure/engine/tree"
)

// operation is an add, a remove or a replace of JSON Patch.
type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

func (p *Policy) compileOperation(place, pathField, operator, path string, value []byte) operation {
	p.checkChoice(place+".operator", operator, operators...)
	if path != "" {
		p.checkPointer(place+"."+pathField, path)
	}
	o := operation{Op: operator, Path: path}
	if len(value) > 0 && json.Unmarshal(value, &o.Value) != nil {
		p.fault(place+".value", "is not JSON")
	}
	return o
}

// patchJSON drops the library's errors, which may quote the document.
func (o operation) patchJSON(document []byte) ([]byte, error) {
	patch, err := jsonpatch.DecodePatch(tree.Encode([]operation{o}))
	if err == nil {
		document, err = patch.Apply(bytes.TrimSpace(document))
	}
	if err != nil {
		return nil, o.failure()
	}
	return document, nil
}

func (o operation) failure() error {
	switch {
	case o.Path == "":
		return fmt.Errorf("cannot %s the whole document", o.Op)
	case o.Op == policyapi.Add:
		return fmt.Errorf("cannot add %s: its parent does not exist, or has no such position", o.Path)
	}
	return fmt.Errorf("cannot %s %s: %w", o.Op, o.Path, errMissing)
}

func (p *Policy) plaintextEdit(place string, written policyapi.PlaintextOverrider) edit {
	o := p.compileOperation(place, "path", written.Operator, written.Path, written.Value.Raw)
	return edit{place, func(manifest map[string]any, _ PodSpecs) (patched map[string]any, err error) {
		document, err := o.patchJSON(tree.Encode(manifest))
		if err == nil && json.Unmarshal(document, &patched) != nil {
			err = errors.New("the result is not an object")
		}
		return patched, err
	}}
}

func (p *Policy) fieldEdit(place string, o policyapi.FieldOverrider) edit {
	p.checkPointer(place+".fieldPath", o.FieldPath)
	if len(o.JSON) > 0 && len(o.YAML) > 0 {
		p.fault(place, "may have json or yaml, but not both")
	}
	forJSON, forYAML := each(place+".json", o.JSON, p.fieldOperation), each(place+".yaml", o.YAML, p.fieldOperation)
	return edit{place, func(manifest map[string]any, _ PodSpecs) (map[string]any, error) {
		return updateText(manifest, o.FieldPath, func(text string) (string, error) {
			if len(forYAML) > 0 {
				return patchYAMLText(text, forYAML)
			}
			return patchJSONText(text, forJSON)
		})
	}}
}

func (p *Policy) fieldOperation(place string, o policyapi.FieldPatch) operation {
	switch hasValue := len(o.Value.Raw) > 0; {
	case o.Operator == policyapi.Remove && hasValue:
		p.fault(place+".value", "must be left out for remove")
	case o.Operator != policyapi.Remove && !hasValue:
		p.fault(place+".value", "is needed for add and replace")
	}
	return p.compileOperation(place, "subPath", o.Operator, o.SubPath, o.Value.Raw)
}

func patchJSONText(text string, operations []operation) (_ string, err error) {
	document := []byte(text)
	for i, o := range operations {
		if !isJSONCollection(document) {
			return "", errors.New("its text is not a JSON object or array")
		}
		document, err = o.patchJSON(document)
		if err != nil {
			return "", fmt.Errorf("json[%d]: %w", i, err)
		}
	}
	return string(document), nil
}

func isJSONCollection(document []byte) bool {
	document = bytes.TrimSpace(document)
	return stdjson.Valid(document) && (document[0] == '{' || document[0] == '[')
}
