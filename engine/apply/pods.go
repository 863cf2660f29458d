package apply

import (
	"tenure.dev/tenure/engine/contents"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
)

// WithPods returns the state with what was read of the copy's pods. With nil, what the Work has reported stands.
func (s WorkState) WithPods(troubles *contents.Troubles) WorkState {
	s.pods = troubles
	return s
}

// podTrouble returns what the Work is to say of the pods of a copy that is not healthy, and asks for them to be read.
// What was said of another copy, or of an earlier spec, is dropped.
func (p *step) podTrouble(observed map[string]any, now, earlier record.Report) *model.PodTrouble {
	p.plan.WantsPods = len(p.ev.With(observed).Pods(observed)) > 0
	switch {
	case !p.plan.WantsPods:
		return nil
	case p.state.pods != nil:
		return p.state.pods.Pick(earlier.Pod)
	case now.UID == earlier.UID && now.Generation == earlier.Generation:
		return earlier.Pod
	}
	return nil
}
