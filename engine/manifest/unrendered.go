package manifest

import (
	"bytes"
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"tenure.dev/tenure/rules"
	"tenure.dev/tenure/rules/source"
)

// stranger returns an error for a document that lies among manifests and is none.
func stranger(n source.Node) error {
	apiVersion, _ := n.Field("apiVersion").Value.(string)
	kind, _ := n.Field("kind").Value.(string)
	if apiVersion == rules.APIVersion {
		return n.Errorf("a %s is not a manifest; rules are given with --rules, and scenarios to tenure test", kind)
	}
	kustomization := strings.HasPrefix(apiVersion, "kustomize.config.k8s.io/") || kind == "Kustomization" && apiVersion == ""
	if kind != "" && !kustomization {
		return nil
	}
	folder, name := filepath.Split(n.Pos().File)
	folder = filepath.Clean(folder)
	switch {
	case kustomization, strings.HasPrefix(name, "kustomization."):
		return n.Errorf("a kustomization is not a manifest; render it: kubectl kustomize %s | tenure eval -f -", folder)
	case name == "Chart.yaml", apiVersion != "" && n.Field("name").Value != nil && n.Field("version").Value != nil:
		return n.Errorf("a Helm chart is not a manifest; %s", renderChart(folder))
	case n.Field("metadata").Value != nil:
		return nil
	case strings.Contains(name, "values"):
		return n.Errorf("expected a Kubernetes object, and this looks like a Helm chart's values; %s", renderChart("CHART -f "+n.Pos().File))
	}
	return n.Errorf("expected a Kubernetes object, with apiVersion, kind and metadata")
}

func renderChart(args string) string {
	return "render the chart: helm template " + args + " | tenure eval -f -"
}

// helmAction matches only what Helm has. Other Go templates, such as Prometheus', are at home in manifests.
var helmAction = regexp.MustCompile(`\{\{[^}]*(\.(Values|Release|Chart|Capabilities|Files)\b|\b(include|toYaml|tpl) )`)

// helmTemplate returns a message about a file that reads as a chart's template, or nil.
func helmTemplate(file source.File) *source.Error {
	found := helmAction.FindIndex(file.Data)
	if found == nil {
		return nil
	}
	chart := "CHART"
	folders := strings.Split(filepath.Dir(file.Name), string(filepath.Separator))
	if i := slices.Index(folders, "templates"); i >= 0 {
		chart = filepath.Clean(strings.Join(folders[:i], string(filepath.Separator)))
	}
	pos := source.Position{File: file.Name, Line: 1 + bytes.Count(file.Data[:found[0]], []byte("\n"))}
	return pos.Errorf("this looks like a Helm template that was not rendered; %s", renderChart(chart))
}

// parse returns a file's documents. A template that was not rendered is one fault, however many YAML finds in it.
func (r *Reader) parse(file source.File) ([]source.Node, error) {
	docs, err := source.Parse(file)
	template := helmTemplate(file)
	if template == nil {
		return docs, err
	}
	unnamed := func(doc source.Node) bool {
		name, _ := doc.At("metadata.name").Value.(string)
		namespace, _ := doc.At("metadata.namespace").Value.(string)
		return strings.Contains(name+namespace, "{{")
	}
	inChart := slices.Contains(strings.Split(filepath.ToSlash(file.Name), "/"), "templates")
	switch {
	case slices.ContainsFunc(docs, unnamed), err != nil && inChart:
		return nil, template
	case err != nil: // A sound manifest may hold a template as text, so the fault may be just what YAML says.
		return docs, errors.Join(err, template)
	case inChart:
		r.Warnings = append(r.Warnings, template)
	}
	return docs, nil
}
