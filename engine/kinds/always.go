package kinds

import (
	"reflect"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// markEncoded notes the fields that an object has once it has been through its Go type.
func (s *Shape) markEncoded(t reflect.Type, seen map[*Shape]bool) {
	if s == nil || seen[s] {
		return
	}
	seen[s] = true
	t = pointee(t)
	switch {
	case t.Kind() == reflect.Slice, t.Kind() == reflect.Map:
		s.Element.markEncoded(t.Elem(), seen)
	case t.Kind() == reflect.Struct && s.Form == Map:
		for name, field := range jsonFields(t) {
			s.Always[name] = s.Always[name] || field.always
			s.Fields[name].markEncoded(field.Type, seen)
		}
	}
}

// markRequired notes the fields that a CRD requires, or gives a default.
func (s *Shape) markRequired(schema *apiextensionsv1.JSONSchemaProps) {
	if s == nil || schema == nil {
		return
	}
	if schema.Items != nil {
		s.Element.markRequired(schema.Items.Schema)
	} else if others := schema.AdditionalProperties; others != nil && others.Schema != nil && others.Schema.XIntOrString {
		s.Element = &Shape{Form: Scalar} // The field manager takes quantities for anything, as if the map had no schema.
	} else if others != nil {
		s.Element.markRequired(others.Schema)
	}
	for name, field := range s.Fields {
		if property, ok := schema.Properties[name]; ok {
			s.Always[name] = property.Default != nil || slices.Contains(schema.Required, name)
			field.markRequired(&property)
		}
	}
}
