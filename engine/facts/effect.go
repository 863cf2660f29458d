package facts

// Effect is `effect`. The fields are explained in docs/guard.md. A held edit's is stored, so its JSON must stay readable.
type Effect struct {
	Copies   int64 `cel:"copies" json:"copies"`
	OnlyAdds bool  `cel:"onlyAdds" json:"onlyAdds,omitempty"`

	Deleted      Tally `cel:"deleted" json:"deleted,omitzero"`
	Evicted      Tally `cel:"evicted" json:"evicted,omitzero"`
	Created      Tally `cel:"created" json:"created,omitzero"`
	Changed      Tally `cel:"changed" json:"changed,omitzero"`
	Reconfigured Tally `cel:"reconfigured" json:"reconfigured,omitzero"`
	Restarted    Tally `cel:"restarted" json:"restarted,omitzero"`
	Emptied      Tally `cel:"emptied" json:"emptied,omitzero"`
	ReplicasLost Tally `cel:"replicasLost" json:"replicasLost,omitzero"`

	Sent      Tally `cel:"sent" json:"sent,omitzero"`
	Unclaimed Tally `cel:"unclaimed" json:"unclaimed,omitzero"`
	Failing   Tally `cel:"failing" json:"failing,omitzero"`
	Untried   Tally `cel:"untried" json:"untried,omitzero"`
}

// Tally is one sort of effect. Its lists of names are whole, while Samples has only the first few.
type Tally struct {
	Count      int64    `cel:"count" json:"count"`
	Kinds      []string `cel:"kinds" json:"-"`
	Namespaces []string `cel:"namespaces" json:"-"`
	Clusters   []string `cel:"clusters" json:"-"`
	Samples    []Sample `cel:"samples" json:"samples"`
}

// Sample is a copy or, without a cluster, a template. It has names only, and never a value.
type Sample struct {
	APIGroup  string `cel:"apiGroup" json:"apiGroup,omitempty"`
	Kind      string `cel:"kind" json:"kind"`
	Namespace string `cel:"namespace" json:"namespace,omitempty"`
	Name      string `cel:"name" json:"name"`
	Cluster   string `cel:"cluster" json:"cluster,omitempty"`
}

// NamedTally is a tally with its name in CEL, and in words.
type NamedTally struct {
	Name, Words string
	*Tally
}

// Tallies returns all of them, the gravest first.
func (e *Effect) Tallies() []NamedTally {
	return []NamedTally{
		{"deleted", "Copies deleted", &e.Deleted},
		{"evicted", "Copies evicted", &e.Evicted},
		{"emptied", "Copies emptied", &e.Emptied},
		{"replicasLost", "Replicas lost", &e.ReplicasLost},
		{"sent", "Objects sent that are only on the hub", &e.Sent},
		{"failing", "Objects on which a rule fails", &e.Failing},
		{"untried", "Objects that could not be tried", &e.Untried},
		{"unclaimed", "Objects whose copies get no more edits, as no policy claims them", &e.Unclaimed},
		{"restarted", "Copies restarted", &e.Restarted},
		{"reconfigured", "Copies changed beyond labels and annotations", &e.Reconfigured},
		{"changed", "Copies changed", &e.Changed},
		{"created", "Copies created", &e.Created},
	}
}
