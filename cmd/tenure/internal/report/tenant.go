package report

import (
	"fmt"
	"io"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"tenure.dev/tenure/engine/preview"
	"tenure.dev/tenure/engine/slicesx"
)

// onlyNamespace says what an answer lacks that was made with rights in one namespace.
func (p *Printer) onlyNamespace(namespace string) {
	p.Note("you may not read the whole hub, so this is what the controller has recorded in the namespace %s", namespace)
	p.Note("not seen: Clusters, Works, rules, cluster-wide policies, and copies whose object is gone")
}

// warning is an Event of the controller's.
type warning struct {
	Kind    string    `json:"kind"`
	Name    string    `json:"name"`
	Reason  string    `json:"reason"`
	Message string    `json:"message"`
	Time    time.Time `json:"time"`
}

// Record prints what a namespace has on record about an object, as text or in a format.
func Record(w io.Writer, format string, r *preview.Record, events []corev1.Event, gaps []string) error {
	warnings := slicesx.Map(events, func(e corev1.Event) warning {
		return warning{e.InvolvedObject.Kind, e.InvolvedObject.Name, e.Reason, e.Message, e.EventTime.UTC()}
	})
	if format != "" {
		return Data(w, format, struct {
			*preview.Record
			OnlyNamespace string    `json:"onlyNamespace"`
			Warnings      []warning `json:"events,omitempty"`
			Gaps          []string  `json:"gaps,omitempty"`
		}{r, r.Object.Namespace, warnings, gaps})
	}
	p := To(w)
	p.styled(bold, "%s: %s", r.Object, withReady(r.Status.Word(), fraction(r.Status.Ready, r.Status.Replicas)))
	p.policiesOf(r)
	told := map[string]bool{}
	for _, c := range r.Conditions {
		told[c.Message] = true
		colour := yellow
		if c.Status == metav1.ConditionTrue {
			colour = plain
		}
		p.because(colour, fmt.Sprintf("%s=%s (%s): %s", c.Type, c.Status, c.Reason, c.Message))
	}
	for _, problem := range r.Status.Problems {
		if !told[problem.Message] {
			p.because(yellow, problem.Reason+": "+problem.Message)
		}
	}
	for _, c := range r.Status.Copies {
		p.copyStatus(c, nil)
	}
	for _, e := range warnings {
		p.because(yellow, fmt.Sprintf("%s ago, of %s %s: %s: %s", duration.HumanDuration(time.Since(e.Time)), e.Kind, e.Name, e.Reason, e.Message))
	}
	p.Line("")
	p.onlyNamespace(r.Object.Namespace)
	return nil
}

func (p *Printer) policiesOf(r *preview.Record) {
	if r.Holder != nil {
		p.because(green, "claimed by "+r.Holder.String())
	}
	if r.Application != nil && r.Application.Name != r.Object.Name {
		p.because(plain, "part of the application "+r.Application.String())
	}
	if len(r.NeededBy) > 0 {
		p.because(plain, "needed by the objects of the bindings "+strings.Join(r.NeededBy, ", "))
	}
	for _, policy := range r.Others {
		p.because(plain, policy.String()+" selects it, and has not claimed it")
	}
	for _, policy := range r.Overrides {
		p.because(plain, policy.String()+" selects it")
	}
}
