package report

import (
	"fmt"
	"io"
	"strings"

	"tenure.dev/tenure/rules"
)

// maxComment is in bytes, and leaves room within the 65,536 characters that a comment on GitHub may have.
const maxComment = 60_000

// printMarkdown writes a comment for a pull request. Whatever a user has written is in a code block, and so stays text.
func (v Preview) printMarkdown(w io.Writer, sections []previewSection) error {
	var comment strings.Builder
	fmt.Fprintf(&comment, "### Tenure: %s\n", v.conclusion())
	if v.Proposed != v.Revision {
		fmt.Fprintf(&comment, "\nThe rules go from revision `%s` to `%s`.\n", v.Revision, v.Proposed)
	}
	var blocks []string
	if v.Guard.Held() {
		fmt.Fprintf(&comment, "\n**The hub would hold this edit.** To approve it, annotate a rule ConfigMap with `%s: \"%s\"`.\n", rules.ApprovedAnnotation, v.Proposed)
		var text strings.Builder
		To(&text).judgement(v.Guard)
		blocks = append(blocks, text.String())
	} else if v.Guard != nil {
		comment.WriteString("That needs no approval.\n")
	}
	if v.Gaps != nil {
		var text strings.Builder
		To(&text).Gaps(v.Gaps)
		blocks = append(blocks, text.String())
	}
	for _, s := range sections {
		var text strings.Builder
		To(&text).entries(s.style, s.title, s.entries, s.limit)
		blocks = append(blocks, text.String())
	}
	for _, block := range blocks {
		fitting, whole := linesWithin(block, maxComment-comment.Len())
		if fitting != "" {
			comment.WriteString(fenced(fitting))
		}
		if !whole {
			comment.WriteString("\n**This is not all.** Run `tenure diff` without `-o markdown` for the rest.\n")
			break
		}
	}
	_, err := io.WriteString(w, comment.String())
	return err
}

// linesWithin returns as many whole lines as fit, and whether that is all of them.
func linesWithin(text string, room int) (_ string, whole bool) {
	if len(text) <= room {
		return text, true
	}
	return text[:strings.LastIndexByte(text[:max(room, 0)], '\n')+1], false
}

// fenced returns a code block that no line of the text can end.
func fenced(text string) string {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return "\n" + fence + "text\n" + text + fence + "\n"
}
