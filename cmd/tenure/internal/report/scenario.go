package report

import (
	"errors"
	"fmt"

	"tenure.dev/tenure/engine/scenario"
	"tenure.dev/tenure/rules/source"
)

// Scenario prints how a scenario went.
func (p *Printer) Scenario(s *scenario.Scenario, err error) {
	if err == nil {
		fmt.Fprintln(p.w, p.paint(green, "ok  "), escape(s.Name))
		return
	}
	fmt.Fprintln(p.w, p.paint(red, "FAIL"), escape(s.Name))
	if step, ok := errors.AsType[*scenario.StepError](err); ok {
		p.Line("     %s: %s", step.Pos, step.Step)
		err = step.Err
	}
	for _, e := range source.Errors(err) {
		p.Line("       %s", e)
	}
}
