package report

import (
	"io"
	"strings"

	"tenure.dev/tenure/rules"
)

// InForce is what a hub made of its rule ConfigMaps.
type InForce struct {
	// Revision is empty if no set was ever accepted.
	Revision string `json:"revision,omitempty"`
	// Refused is the error of the ConfigMaps as they are now, a line for each fault.
	Refused string `json:"refused,omitempty"`
}

// Print writes a hub's rules as [Rules] does. In a format, the RuleSet has the rest in its metadata.
func (f InForce) Print(w io.Writer, format string, all []rules.Rule) error {
	if format != "" {
		set := ruleSet(all)
		set["metadata"] = f
		return Data(w, format, set)
	}
	p := To(w)
	if f.Revision == "" {
		p.styled(bold, "No rules are in force: no controller has accepted a set yet.")
	} else {
		if err := Rules(w, "", all); err != nil {
			return err
		}
		p.Line("")
		p.styled(bold, "Revision %s is in force.", f.Revision)
	}
	if f.Refused != "" {
		p.styled(red, "The last edit was refused:")
		for line := range strings.Lines(f.Refused) {
			p.because(plain, strings.TrimSuffix(line, "\n"))
		}
	}
	return nil
}
