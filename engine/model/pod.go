package model

// PodTrouble is why one of a copy's pods does not run, as the member says. It holds nothing that a container has written.
type PodTrouble struct {
	Name string `json:"name"`
	// Container is empty if the trouble is the whole pod's.
	Container string `json:"container,omitempty"`
	Reason    string `json:"reason"`
	Message   string `json:"message,omitempty"`
}

func (t PodTrouble) String() string {
	where := "pod " + t.Name
	if t.Container != "" {
		where += ", container " + t.Container
	}
	return where + ": " + t.Reason + Detail(t.Message)
}
