package testbed

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const chartsHub = "../../../controller/chart/helm/templates/hub/"

func TestHubHasTheFlagsOfTheDocs(t *testing.T) {
	page, err := os.ReadFile("../../../docs/own-hub.md")
	must(t, err)
	block := regexp.MustCompile("(?s)## Its flags\n.*?```text\n(.*?)```").FindSubmatch(page)
	if block == nil {
		t.Fatal("docs/own-hub.md gives no flags")
	}
	if diff := cmp.Diff(strings.Fields(string(block[1])), hubFlags); diff != "" {
		t.Errorf("-docs/own-hub.md +hubFlags:\n%s", diff)
	}
	chart, err := os.ReadFile(chartsHub + "apiserver.yaml")
	must(t, err)
	for _, flag := range hubFlags {
		if !strings.Contains(string(chart), "- "+flag+"\n") {
			t.Errorf("the chart does not give %s", flag)
		}
		if plugins, ok := strings.CutPrefix(flag, "--disable-admission-plugins="); ok {
			for plugin := range strings.SplitSeq(plugins, ",") {
				if !strings.Contains(string(page), "`"+plugin+"`") {
					t.Errorf("docs/own-hub.md gives no reason for %s", plugin)
				}
			}
		}
	}
}

func TestHubHasTheControllersAndRangesOfTheDocs(t *testing.T) {
	for want, template := range map[string]string{strings.Join(hubControllers, ","): "controller-manager.yaml", "," + hubIPv6Range: "apiserver.yaml"} {
		for _, path := range []string{"../../../docs/own-hub.md", chartsHub + template} {
			text, err := os.ReadFile(path)
			must(t, err)
			if !strings.Contains(string(text), want) {
				t.Errorf("%s does not give %s", path, want)
			}
		}
	}
}
