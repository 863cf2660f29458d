package report

import (
	"bufio"
	"fmt"
	"io"

	"tenure.dev/tenure/engine/audit"
)

// Audit prints findings, those with the same advice together, or the report in a format.
func Audit(w io.Writer, format string, r *audit.Report, gaps []string) error {
	if format != "" {
		return Data(w, format, struct {
			*audit.Report
			Gaps []string `json:"gaps,omitempty"`
		}{r, gaps})
	}
	p, buffered := To(w), bufio.NewWriter(w)
	p.w = buffered
	fixed := 0
	advice := func(f audit.Finding) audit.Finding {
		return audit.Finding{Check: f.Check, Remedy: f.Remedy, Fixed: f.Fixed}
	}
	for _, group := range groupBy(r.Findings, advice) {
		if group[0].Fixed {
			fixed += len(group)
		}
		p.findings(group)
	}
	outcome := "No findings"
	if len(r.Findings) > 0 {
		outcome = count(len(r.Findings), "finding")
	}
	if fixed > 0 {
		outcome += fmt.Sprintf(", %d fixed", fixed)
	}
	p.styled(bold, "%s (policies: %d, bindings: %d, Works: %d)", outcome, r.Policies, r.Bindings, r.Works)
	return buffered.Flush()
}

func (p *Printer) findings(group []audit.Finding) {
	first := group[0]
	p.styled(bold, "%s (%d)", first.Check, len(group))
	for _, f := range group {
		p.because(yellow, f.Object.String()+": "+f.Message)
	}
	if first.Fixed {
		p.because(green, "Fixed: the stale marks are gone.")
	} else {
		p.because(plain, "Risk: "+first.Risk)
		p.because(plain, "Remedy: "+first.Remedy)
	}
	p.Line("")
}
