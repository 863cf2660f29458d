package report

import (
	"fmt"
	"strings"
	"testing"

	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/preview"
)

func printed(t *testing.T, d Drill, format string) string {
	t.Helper()
	var out strings.Builder
	if err := d.Print(&out, format); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestADrillWithGapsIsNoPass(t *testing.T) {
	d := Drill{Drill: &preview.Drill{Failures: []preview.Consequence{{Failure: preview.Failure{Name: "a", Clusters: []string{"a"}}}}}}
	if !d.Survives() {
		t.Fatal("a failure that harms nothing is not survived")
	}
	d.Gaps = []string{"Deployment.apps cannot be read"}
	if text := printed(t, d, ""); d.Survives() || !strings.HasPrefix(text, "It is not known whether the fleet survives the failure of a") {
		t.Errorf("it passes, or says:\n%s", text)
	}
	if data := printed(t, d, "json"); !strings.Contains(data, `"survives": false`) || !strings.Contains(data, d.Gaps[0]) {
		t.Errorf("the JSON is:\n%s", data)
	}
}

func TestALargeDrillFitsOnAPage(t *testing.T) {
	d := Drill{Drill: &preview.Drill{Applications: 2000, AskForFailover: 2000}}
	for i := range 100 {
		name := fmt.Sprint("cluster", i)
		c := preview.Consequence{Failure: preview.Failure{Name: name, Clusters: []string{name}}}
		for app := i % 10; app < 2000; app += 10 {
			c.Applications = append(c.Applications, preview.Impact{
				Application: model.Application{Name: fmt.Sprint("app", app)}, AsksForFailover: true,
				Result: preview.Stranded, Stranding: &preview.Stranding{Cause: preview.NoRoom, Remedy: "Add some."},
			})
		}
		d.Failures = append(d.Failures, c)
	}
	text := printed(t, d, "")
	for _, want := range []string{"2000 with failover, of which 2000 would be stranded", "app0, if cluster0, cluster10, cluster20 or 7 others fails", "… and 1990 more"} {
		if !strings.Contains(text, want) {
			t.Errorf("want %q in:\n%s", want, text)
		}
	}
	if lines := strings.Count(text, "\n"); lines > 40 {
		t.Errorf("it has %d lines", lines)
	}
	d.All = true
	if text := printed(t, d, ""); !strings.Contains(text, "app1999, if") || !strings.Contains(text, "If cluster99 fails") {
		t.Error("--all leaves something out")
	}
}

func TestWaitsReadAsPeopleSayThem(t *testing.T) {
	for seconds, want := range map[int64]string{0: "at once", 10: "after 10s", 90: "after 1m30s", 600: "after 10m", 3600: "after 1h", 5400: "after 1h30m"} {
		if got := afterWait(seconds); got != want {
			t.Errorf("%d s are %q, want %q", seconds, got, want)
		}
	}
}
