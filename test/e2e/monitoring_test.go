package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"tenure.dev/tenure/test/internal/testbed"
)

const (
	alertsFile     = "../../examples/alerts/prometheus.yaml"
	dashboardFile  = "../../examples/alerts/grafana.json"
	alertTestsFile = "testdata/alerts.yaml"
)

func TestAlertsFireWhenTheyShould(t *testing.T) {
	t.Parallel()
	promtool(t, "test", "rules", alertTestsFile)
	cases := contentOf(t, alertTestsFile)
	for _, alert := range alertQueries(t) {
		wantText(t, string(cases), "alertname: "+alert.name+"\n")
	}
}

func TestDashboardQueriesParse(t *testing.T) {
	t.Parallel()
	var rules []any
	for i, q := range dashboardQueries(t) {
		rules = append(rules, map[string]string{"record": fmt.Sprint("query", i), "expr": q.expr})
	}
	text, err := json.Marshal(map[string]any{"groups": []any{map[string]any{"name": "dashboard", "rules": rules}}})
	must(t, err)
	path := filepath.Join(t.TempDir(), "dashboard.yaml")
	must(t, os.WriteFile(path, text, 0o600))
	promtool(t, "check", "rules", path)
}

func TestAQueryOfWhatIsNotExportedIsFound(t *testing.T) {
	t.Parallel()
	exported := exportedMetrics{}
	exported.add("# HELP copies Copies.\ncopies{cluster=\"a\",state=\"x=\\\"y\"} 1\nleading 1\n")
	for _, tc := range []struct{ expr, text, want string }{
		{`topk(10, sum by (state) (rate(copies{cluster=~"a|b"}[5m] offset 1h))) or on (instance) leading > bool 1e3`, "{{state}}", ""},
		{`sum(copies) / sum(copys)`, "", "the metric copys"},
		{`leading{state="x"} + copies`, "", "the label state of leading"},
		{`sum by (cluster, rule) (copies)`, "", "the label rule"},
		{`copies`, "in {{ $labels.member }}", "the label member"},
		{`vector(1)`, "", "no metric"},
	} {
		err := exported.check(query{expr: tc.expr, text: tc.text})
		if (err == nil) != (tc.want == "") || !strings.Contains(fmt.Sprint(err), tc.want) {
			t.Errorf("%s: got %v, want %q", tc.expr, err, tc.want)
		}
	}
}

func promtool(t *testing.T, args ...string) {
	t.Helper()
	binary, err := testbed.Promtool()
	must(t, err)
	printed, err := exec.CommandContext(t.Context(), binary, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("promtool %s: %v\n%s", strings.Join(args, " "), err, printed)
	}
}

func contentOf(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return content
}

// A query is an alert's or a panel's, with the text that is filled in from its labels.
type query struct{ name, expr, text string }

func alertQueries(t *testing.T) (all []query) {
	t.Helper()
	var file struct {
		Groups []struct {
			Rules []struct {
				Alert, Expr string
				Annotations map[string]string
			}
		}
	}
	must(t, yaml.Unmarshal(contentOf(t, alertsFile), &file))
	for _, group := range file.Groups {
		for _, rule := range group.Rules {
			all = append(all, query{rule.Alert, rule.Expr, fmt.Sprint(rule.Annotations)})
		}
	}
	if all == nil {
		t.Fatal("there is no alert")
	}
	return all
}

var labelValues = regexp.MustCompile(`^label_values\((\w+), (\w+)\)$`)

func dashboardQueries(t *testing.T) (all []query) {
	t.Helper()
	var dashboard struct {
		Templating struct {
			List []struct{ Name, Type, Query string }
		}
		Panels []struct {
			Title   string
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	must(t, json.Unmarshal(contentOf(t, dashboardFile), &dashboard))
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			all = append(all, query{name: variable.Name, expr: labelValues.ReplaceAllString(variable.Query, "count by ($2) ($1)")})
		}
	}
	for _, panel := range dashboard.Panels {
		if panel.Targets == nil {
			t.Errorf("the panel %q has no query", panel.Title)
		}
		for _, target := range panel.Targets {
			all = append(all, query{panel.Title, strings.ReplaceAll(target.Expr, "$__rate_interval", "5m"), target.LegendFormat})
		}
	}
	if dashboard.Panels == nil {
		t.Fatal("there is no panel")
	}
	return all
}

// exportedMetrics has the labels of each metric that has had a series.
type exportedMetrics map[string]sets.Set[string]

var (
	quotedOrRange = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\[[^]]*]`)
	grouping      = regexp.MustCompile(`\b(?:by|without|on|ignoring|group_left|group_right) *\(([^)]*)\)`)
	// nameInQuery matches a name, and then either its matchers or the parenthesis that makes it a function's.
	nameInQuery = regexp.MustCompile(`\b([a-zA-Z_][\w:]*) *(\{[^}]*}|\()?`)
	labelName   = regexp.MustCompile(`\w+`)
	labelInText = regexp.MustCompile(`\$labels\.(\w+)|\{\{(\w+)}}`)

	queryKeywords = []string{"and", "or", "unless", "bool", "offset"}
	// targetLabels are those that Prometheus adds.
	targetLabels = []string{"job", "instance"}
)

// add takes a page of metrics.
func (e exportedMetrics) add(page string) {
	for line := range strings.Lines(page) {
		found := nameInQuery.FindStringSubmatch(quotedOrRange.ReplaceAllString(line, ""))
		if found != nil && !strings.HasPrefix(line, "#") {
			e[found[1]] = sets.New(labelName.FindAllString(found[2], -1)...).Insert(targetLabels...).Union(e[found[1]])
		}
	}
}

// check fails if a query names a metric or a label that is not exported. It takes any name that is not a function's for one of those.
func (e exportedMetrics) check(q query) error {
	expr := quotedOrRange.ReplaceAllString(q.expr, "")
	var ofAny []string
	for _, found := range grouping.FindAllStringSubmatch(expr, -1) {
		ofAny = append(ofAny, labelName.FindAllString(found[1], -1)...)
	}
	for _, found := range labelInText.FindAllStringSubmatch(q.text, -1) {
		ofAny = append(ofAny, found[1]+found[2])
	}
	available := sets.New[string]()
	for _, found := range nameInQuery.FindAllStringSubmatch(grouping.ReplaceAllString(expr, ""), -1) {
		name, matched := found[1], labelName.FindAllString(found[2], -1)
		switch {
		case found[2] == "(" || slices.Contains(queryKeywords, name):
		case e[name] == nil:
			return fmt.Errorf("%s: the metric %s is not exported", q.name, name)
		case !e[name].HasAll(matched...):
			return fmt.Errorf("%s: the label %s of %s is not exported", q.name, sets.List(sets.New(matched...).Difference(e[name]))[0], name)
		default:
			available = available.Union(e[name])
		}
	}
	if available.Len() == 0 {
		return fmt.Errorf("%s names no metric", q.name)
	}
	if missing := sets.New(ofAny...).Difference(available); missing.Len() > 0 {
		return fmt.Errorf("%s: none of its metrics has the label %s", q.name, sets.List(missing)[0])
	}
	return nil
}

// awaitAllThatIsQueried waits until the controller has exported each metric and label of the alerts and the dashboard.
// Most have a series only in trouble, so the test must have made that.
func (s *sandbox) awaitAllThatIsQueried() {
	s.t.Helper()
	queries, exported := slices.Concat(alertQueries(s.t), dashboardQueries(s.t)), exportedMetrics{}
	s.eventually(func() error {
		page, err := s.metricsPage()
		exported.add(page)
		for _, q := range queries {
			err = errors.Join(err, exported.check(q))
		}
		return err
	})
}
