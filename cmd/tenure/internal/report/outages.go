package report

import (
	"fmt"
	"time"

	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/preview"
)

// outages prints a line for each cluster that is not ready. With folded, it says how to see the objects that this stands for.
func (p *Printer) outages(all []preview.Outage, folded bool) {
	for _, o := range all {
		line := "Cluster " + o.Cluster + " is not ready"
		if !o.Since.IsZero() {
			line += " since " + o.Since.Format(time.RFC3339)
		}
		if o.Objects > 0 {
			line += ", with " + count(o.Objects, "object")
		}
		if o.NowhereElse > 0 {
			line += fmt.Sprintf(" (%d healthy nowhere else)", o.NowhereElse)
		}
		p.styled(red, "%s", line+model.Detail(o.Reason)+model.Detail(o.Message))
	}
	if folded {
		p.Line("Objects with no other trouble are left out below; --cluster NAME lists them.")
	}
	if len(all) > 0 {
		p.Line("")
	}
}
