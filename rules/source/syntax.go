package source

import (
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	kyaml "sigs.k8s.io/yaml"
)

// The YAML libraries give lines, and quote values, only in their messages.
var (
	lineInMessage   = regexp.MustCompile(`^yaml: line (\d+): `)
	anchorInMessage = regexp.MustCompile(`^yaml: unknown anchor '(.*)' referenced`)
	valueInMessage  = regexp.MustCompile("(?s) [`'].{2,}[`'] |, key: .*")
	parserMessage   = regexp.MustCompile(`did not find expected (key|node content|'-' indicator|',' or '.')$`)
)

func (d *document) syntaxError(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	if anchor := anchorInMessage.FindStringSubmatch(err.Error()); anchor != nil {
		return d.lineOf(strings.Index(d.text, "*"+anchor[1])).Errorf("broken YAML: unknown anchor; put quotes around a value that starts with *")
	}
	line, message := splitMessage(err)
	if line == 0 {
		message = valueInMessage.ReplaceAllString(message, " ")
	}
	if parserMessage.MatchString(message) {
		// For these, yaml.v3 names the start of the enclosing block. Kubernetes' library names the fault, counting from 0.
		if _, err := kyaml.YAMLToJSON([]byte(d.text)); err != nil {
			line, _ = splitMessage(err)
			line++
		}
	}
	lines := strings.Split(strings.TrimRight(d.text, "\n"), "\n")
	line = min(max(line, 1), len(lines))
	if strings.Contains(message, "max depth") {
		return d.position(line).Errorf("nested deeper than the limit of %d levels", maxDepth)
	}
	return d.position(line).Errorf("broken YAML: %s%s", message, likelyCause(lines[:line]))
}

// splitMessage returns the line that an error names, or 0, and the rest of it.
func splitMessage(err error) (line int, message string) {
	found := lineInMessage.FindStringSubmatch(err.Error())
	if found == nil {
		return 0, strings.TrimPrefix(err.Error(), "yaml: ")
	}
	line, _ = strconv.Atoi(found[1])
	return line, err.Error()[len(found[0]):]
}

// likelyCause names what an editor does not show, or the parser does not say, about the last of the lines.
func likelyCause(lines []string) string {
	last := lines[len(lines)-1]
	switch {
	case strings.HasPrefix(strings.TrimLeft(last, " "), "\t"):
		return "; indent with spaces, not tabs"
	case strings.HasPrefix(last, "```"):
		return "; remove the Markdown fence"
	case strings.Contains(last, "{{"):
		return "; is this a template that was not rendered?"
	case strings.ContainsRune(strings.Join(lines[max(len(lines)-2, 0):], ""), '\u00a0'):
		return "; there is a no-break space on this line or the one before"
	}
	return ""
}
