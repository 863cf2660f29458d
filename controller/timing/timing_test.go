package timing

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

func TestEveryDurationHasADefault(t *testing.T) {
	defaults := reflect.ValueOf(*Default())
	for _, field := range reflect.VisibleFields(defaults.Type()) {
		if defaults.FieldByIndex(field.Index).IsZero() {
			t.Errorf("%s is zero", field.Name)
		}
	}
}

func TestParse(t *testing.T) {
	want := Default()
	want.Probe = time.Second
	want.Restore = time.Minute
	want.Retry.Last = 2 * time.Second
	got, err := Parse(" Probe=1s\nRetry.Last=2s Restore=1m")
	if err != nil || *got != *want {
		t.Errorf("got %+v, %v, want %+v", got, err, want)
	}
	for changes, complaint := range map[string]string{
		"Prob=1s":        `no duration named "Prob"`,
		"Retry=1s":       `no duration named "Retry"`,
		"Probe.Last=1s":  `no duration named "Probe.Last"`,
		"Nothing.Yet=1s": `no duration named "Nothing.Yet"`,
		"Probe":          "needs a positive duration",
		"Probe=0s":       "needs a positive duration",
	} {
		_, err := Parse(changes)
		if err == nil || !strings.Contains(err.Error(), complaint) {
			t.Errorf("%s: got %v, want %q", changes, err, complaint)
		}
	}
}
