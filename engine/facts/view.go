package facts

import (
	"reflect"
	"sync"
	"time"
)

// View returns a fact as CEL sees it.
func View[Fact any](fact Fact) map[string]any {
	return viewOf(reflect.ValueOf(fact)).(map[string]any)
}

// Views returns a list of facts as CEL sees it.
func Views[Fact any](all []Fact) []any {
	return viewOf(reflect.ValueOf(all)).([]any)
}

func viewOf(v reflect.Value) any {
	switch value := v.Interface().(type) {
	case Cluster:
		return map[string]any(value)
	case Status:
		return map[string]any(value)
	case time.Time:
		return value
	}
	switch v.Kind() {
	case reflect.Pointer:
		return viewOf(v.Elem())
	case reflect.Slice:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = viewOf(v.Index(i))
		}
		return items
	case reflect.Map:
		keys := make(map[string]any, v.Len())
		for key, value := range v.Seq2() {
			keys[key.String()] = viewOf(value)
		}
		return keys
	case reflect.Struct:
		fields := make(map[string]any, v.NumField())
		for _, f := range Fields(v.Type()) {
			if field := v.FieldByIndex(f.Index); field.Kind() != reflect.Pointer || !field.IsNil() {
				fields[f.Name] = viewOf(field)
			}
		}
		return fields
	}
	return v.Interface()
}

var fieldsOf sync.Map // reflect.Type to []reflect.StructField

// Fields returns those of a fact, in their order, each named as CEL calls it. Those of an embedded fact are among them.
func Fields(fact reflect.Type) []reflect.StructField {
	if known, ok := fieldsOf.Load(fact); ok {
		return known.([]reflect.StructField)
	}
	var all []reflect.StructField
	for _, field := range reflect.VisibleFields(fact) {
		if !field.Anonymous {
			field.Name = field.Tag.Get("cel")
			all = append(all, field)
		}
	}
	fieldsOf.Store(fact, all)
	return all
}
