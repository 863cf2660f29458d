package report

import (
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"tenure.dev/tenure/engine/model"
)

const maxDiffLines = 60

// diffLines returns what changes in an object's content, as the lines of a unified diff.
func diffLines(before, after *unstructured.Unstructured) []string {
	var old, updated any = model.Content(before), model.Content(after)
	if model.RefOf(after).IsSecret() {
		old, updated = mask(old, updated, nil, "(hidden, before)"), mask(updated, old, nil, "(hidden, after)")
	}
	oldText, _ := yaml.Marshal(old)
	newText, _ := yaml.Marshal(updated)
	unified, _ := udiff.ToUnified("", "", string(oldText), udiff.Lines(string(oldText), string(newText)), 2)
	lines := strings.Split(strings.TrimSuffix(unified, "\n"), "\n")
	return lines[min(3, len(lines)):] // the names of the files, and the first position
}

func (p *Printer) diff(lines []string) {
	p.wholeDiff(lines[:min(len(lines), maxDiffLines)])
	if len(lines) > maxDiffLines {
		p.because(faint, "  … and "+count(len(lines)-maxDiffLines, "more line")+"; -o yaml --cluster NAME prints it all")
	}
}

func (p *Printer) wholeDiff(lines []string) {
	for _, line := range lines {
		switch {
		case strings.HasPrefix(line, "@@"):
			p.because(faint, "    …")
		case strings.HasPrefix(line, "-"):
			p.because(red, "  - "+line[1:])
		case strings.HasPrefix(line, "+"):
			p.because(green, "  + "+line[1:])
		default:
			p.because(faint, "   "+line)
		}
	}
}
