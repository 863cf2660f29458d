package source

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	kjson "sigs.k8s.io/json"
	kyaml "sigs.k8s.io/yaml"
)

// Parse returns the documents of a file, leaving out empty ones and putting
// the items of a List in its place. A broken document is an error, and those
// around it are still returned. No error quotes a value, as it may be a Secret's.
func Parse(file File) ([]Node, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file.Data)
	if err != nil {
		return nil, file.position(0).Errorf("%v", err)
	}
	var nodes []Node
	var errs []error
	aliases := newAliasBudget(len(text))
	for doc := range split(file, lineEnds.Replace(string(text))) {
		value, err := doc.decode(aliases)
		if err != nil {
			errs = append(errs, err)
		} else if value != nil {
			nodes = appendItems(nodes, Node{Value: value, doc: doc})
		}
		if len(nodes) > maxObjects {
			return nil, file.position(0).Errorf("%v", errTooManyObjects)
		}
		if len(errs) >= MaxFaults {
			errs = append(errs, ErrTooManyFaults)
			break
		}
	}
	return nodes, errors.Join(errs...)
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// appendItems stops once there are more than maxObjects.
func appendItems(nodes []Node, n Node) []Node {
	kind, _ := n.Field("kind").Value.(string)
	items := n.Field("items")
	values, isList := items.Value.([]any)
	if !strings.HasSuffix(kind, "List") || !isList && (kind != "List" || items.Value != nil) {
		return append(nodes, n)
	}
	for i := 0; i < len(values) && len(nodes) <= maxObjects; i++ {
		item := items.item(values, i)
		// An API server leaves the kind out of the items of a DeploymentList and its like.
		if fields, ok := item.Value.(map[string]any); ok && kind != "List" && fields["kind"] == nil && fields["apiVersion"] == nil {
			fields["apiVersion"] = n.Field("apiVersion").Value
			fields["kind"] = strings.TrimSuffix(kind, "List")
		}
		nodes = appendItems(nodes, item)
	}
	return nodes
}

// document is one YAML document or JSON value.
type document struct {
	file File
	line int // of the first line of text
	text string
	json bool
	root *yaml.Node // parsed again when a position is first needed
}

// split cuts text at each "---", so that one broken document does not hide the rest. It leaves out the blank ones.
func split(file File, text string) iter.Seq[*document] {
	return func(yield func(*document) bool) {
		start, startLine, offset, number := 0, 1, 0, 1
		directives := false
		for line := range strings.Lines(text) {
			if rest, ok := strings.CutPrefix(line, "---"); ok && !directives && (rest == "" || strings.ContainsAny(rest[:1], " \t\n")) {
				if !splitJSON(&document{file: file, line: startLine, text: text[start:offset]}, yield) {
					return
				}
				start = offset + len("---")
				startLine = number
			}
			directives = strings.HasPrefix(line, "%YAML")
			offset += len(line)
			number++
		}
		splitJSON(&document{file: file, line: startLine, text: text[start:]}, yield)
	}
}

// splitJSON yields the values of a JSON stream, or the document itself if it is none. It reports whether to go on.
func splitJSON(doc *document, yield func(*document) bool) bool {
	if strings.Trim(doc.text, " \n") == "" {
		return true
	}
	if !strings.HasPrefix(strings.TrimSpace(doc.text), "{") {
		return yield(doc)
	}
	decoder := json.NewDecoder(strings.NewReader(doc.text))
	for start, line := 0, doc.line; ; {
		var raw json.RawMessage
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return true
		} else if err != nil {
			return yield(&document{file: doc.file, line: line, text: doc.text[start:]})
		}
		end := int(decoder.InputOffset())
		line += strings.Count(doc.text[start:end-len(raw)], "\n")
		if !yield(&document{file: doc.file, line: line, text: string(raw), json: true}) {
			return false
		}
		start = end
		line += bytes.Count(raw, []byte("\n"))
	}
}

func (d *document) position(line int) Position { return d.file.position(d.line + line - 1) }

// lineOf returns the position of a byte offset into the text.
func (d *document) lineOf(offset int) Position {
	return d.position(1 + strings.Count(d.text[:max(offset, 0)], "\n"))
}

func (d *document) decode(aliases *aliasBudget) (any, error) {
	if !utf8.ValidString(d.text) || strings.ContainsRune(d.text, 0) {
		return nil, d.lineOf(strings.IndexFunc(d.text, func(r rune) bool { return r == utf8.RuneError || r == 0 })).
			Errorf("not UTF-8 text; save the file as UTF-8")
	}
	if err := d.checkDensity(); err != nil {
		return nil, err
	}
	data := []byte(d.text)
	if !d.json {
		var err error
		err = d.checkYAML(aliases)
		if err != nil {
			return nil, err
		}
		data, err = kyaml.YAMLToJSON(data)
		if err != nil {
			return nil, d.syntaxError(err)
		}
	}
	var value any
	duplicates, err := kjson.UnmarshalStrict(data, &value, kjson.DisallowDuplicateFields)
	err = errors.Join(append(duplicates, err)...)
	if err != nil {
		return nil, d.position(1).Errorf("%v", err)
	}
	if tooDeep(value, maxDepth) {
		return nil, d.position(1).Errorf("nested deeper than the limit of %d levels", maxDepth)
	}
	return value, nil
}

// checkYAML finds what the conversion to JSON would drop without a word: a key
// given twice, and text after the end of the document. It also refuses aliases that are too much to convert.
func (d *document) checkYAML(aliases *aliasBudget) error {
	decoder := yaml.NewDecoder(strings.NewReader(d.text))
	var root, more yaml.Node
	if err := decoder.Decode(&root); err != nil {
		return d.syntaxError(err)
	}
	if err := d.checkAliases(&root, aliases); err != nil {
		return err
	}
	if err := decoder.Decode(&more); err != nil {
		return errors.Join(append(d.checkKeys(&root, nil), d.syntaxError(err))...)
	}
	return d.position(more.Line).Errorf("a second document must start with ---")
}

// checkKeys appends the faults of the keys in n.
func (d *document) checkKeys(n *yaml.Node, errs []error) []error {
	lines := map[string]int{}
	for i, child := range n.Content {
		if len(errs) >= MaxFaults {
			break
		}
		if n.Kind != yaml.MappingNode || i%2 == 1 {
			errs = d.checkKeys(child, errs)
		} else if child.Kind == yaml.MappingNode || child.Kind == yaml.SequenceNode {
			errs = append(errs, d.position(child.Line).Errorf("a key must be plain text; is this a template that was not rendered?"))
		} else if first, twice := lines[child.Value]; twice {
			errs = append(errs, d.position(child.Line).Errorf("key %q is already set at %s", child.Value, d.position(first)))
		} else {
			lines[child.Value] = child.Line
		}
	}
	return errs
}

func tooDeep(value any, levels int) bool {
	children, _ := value.([]any)
	if fields, ok := value.(map[string]any); ok {
		children = slices.Collect(maps.Values(fields))
	}
	return slices.ContainsFunc(children, func(child any) bool { return levels == 0 || tooDeep(child, levels-1) })
}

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
		// It gets the text without aliases, which may not have been checked.
		if _, err := kyaml.YAMLToJSON([]byte(strings.ReplaceAll(d.text, "*", "_"))); err != nil {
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
