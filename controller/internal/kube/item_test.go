package kube

import "testing"

func TestAStatusIsToldFromAnEdit(t *testing.T) {
	item := func(metadata, status string) *Item {
		i := &Item{}
		if err := i.UnmarshalJSON([]byte(`{"metadata": {` + metadata + `}, "status": {` + status + `}}`)); err != nil {
			t.Fatal(err)
		}
		return i
	}
	const before = `"generation": 1, "labels": {"a": "1"}, "annotations": {"b": "1", "c": "2"}`
	for after, want := range map[string]bool{
		before: true,
		`"generation": 2, "labels": {"a": "1"}, "annotations": {"b": "1", "c": "2"}`: false,
		`"generation": 1, "labels": {"a": "2"}, "annotations": {"b": "1", "c": "2"}`: false,
		`"generation": 1, "labels": {"a": "1"}, "annotations": {"b": "2", "c": "1"}`: false,
	} {
		if got := item(before, "").SameButStatus(item(after, `"ready": 1`)); got != want {
			t.Errorf("with %s: got %t", after, got)
		}
	}
	if item("", "").SameButStatus(item("", "")) {
		t.Error("without a generation, an edit passes for a status")
	}
}
