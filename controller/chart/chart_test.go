package chart

import "testing"

func TestChartVersion(t *testing.T) {
	for version, want := range map[string]string{
		"v1.2.3":            "1.2.3",
		"v1.2.3-4-g81e2ee7": "1.2.3-4-g81e2ee7",
		"v1":                "0.0.0-build-v1",
		"0123456":           "0.0.0-build-0123456",
		"v1.02_x":           "0.0.0-build-v1-02-x",
	} {
		if got := chartVersion(version); got != want {
			t.Errorf("%s gives %s, want %s", version, got, want)
		}
	}
}
