package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"tenure.dev/tenure/engine/history"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/slicesx"
)

// History prints a timeline, as text unless there is a format.
func History(w io.Writer, format string, t history.Timeline) error {
	if format != "" {
		return Data(w, format, t)
	}
	p := To(w)
	if t.Applications == nil {
		p.styled(bold, "%s", t.Objects[0])
	} else {
		p.styled(bold, "Application %s, with %s", t.Applications[0], count(len(t.Objects), "object"))
	}
	if len(t.Entries) == 0 {
		p.because(faint, "nothing has been recorded yet")
	}
	for _, same := range acrossObjects(t.Entries) {
		e := same[0]
		text := happening(e.HistoryEntry)
		if t.Applications != nil {
			text = strings.TrimSpace(objectsOf(same) + "  " + text)
		}
		p.because(historyStyles[e.What], fmt.Sprintf("%s  %-10s  %s", e.At.Format(time.RFC3339), e.What, text), e.Rules...)
	}
	return nil
}

var historyStyles = map[model.Happening]style{model.WasEvicted: yellow, model.WasRepaired: yellow, model.WasStranded: red}

// acrossObjects groups what has happened to several objects alike within a minute.
func acrossObjects(entries []history.Entry) [][]history.Entry {
	type line struct {
		text   string
		object model.Ref
		repeat int
	}
	seen := map[line]int{}
	return groupBy(entries, func(e history.Entry) line {
		text := fmt.Sprint(e.At.Format("2006-01-02 15:04"), e.What, happening(e.HistoryEntry), e.Rules)
		own := line{text: text, object: e.Object}
		seen[own]++
		return line{text: text, repeat: seen[own]}
	})
}

func objectsOf(entries []history.Entry) string {
	names := slicesx.Map(entries, func(e history.Entry) string { return e.Object.Kind + "/" + e.Object.Name })
	slices.Sort(names)
	shown := min(len(names), maxNames)
	return andMore(names[:shown], len(names)-shown)
}

// happening says where and why, as in "member1: the cluster is not ready (Outage)".
func happening(e model.HistoryEntry) string {
	why, managers, fields := e.Why, strings.Join(e.Managers, ", "), andMore(e.Fields, e.MoreFields)
	switch {
	case e.What == model.WasRepaired && managers != "":
		why = managers + " had changed " + fields
	case e.What == model.WasRepaired && fields != "":
		why = "somebody had changed " + fields
	case managers != "":
		why = joinSome(": ", why+" by "+managers, fields)
	default:
		why = joinSome(": ", why, fields)
	}
	text := joinSome(": ", andMore(e.Clusters, e.MoreClusters), why)
	if e.Reasons != nil {
		text += " (" + strings.Join(e.Reasons, ", ") + ")"
	}
	if e.Times > 1 {
		text += fmt.Sprintf("; %d times since %s", e.Times, e.First.Format(time.RFC3339))
	}
	return text
}

// joinSome leaves out the parts that are empty.
func joinSome(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}
