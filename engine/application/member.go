package application

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/slicesx"
	"tenure.dev/tenure/engine/tree"
)

// Member is one template in one application, for the length of a plan. The stages fill its Part in, and ask it about the others.
type Member struct {
	Part
	ledger   *Ledger
	template model.Ref
	// seen is nil until the others are asked about. read is set once the plan rests on how they are doing.
	seen *others
	read bool
}

// others is an application without one of its templates, at one moment.
type others struct {
	sums
	at, revision   Ticket
	alone, settled bool
	// pending and unplanned are set if any of the others is.
	pending, unplanned bool
	choice             model.Choice
	approvals          []model.Approval
	// earlier is the template's own last part, or nil, and unknown is set if the ledger has never heard of the template.
	earlier *Part
	unknown bool
}

// Join returns a template's member. With a nil ledger it is the only one of its application.
func (l *Ledger) Join(template model.Ref, p Part) *Member {
	return &Member{Part: p, ledger: cmp.Or(l, &Ledger{}), template: template}
}

func (m *Member) others() *others {
	if m.seen != nil {
		return m.seen
	}
	l := m.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	m.seen = &others{at: l.clock, alone: true, settled: true, unknown: l.templates[m.template] == nil, approvals: l.approvals[m.Application]}
	a := l.accounts[m.Application]
	if a == nil {
		return m.seen
	}
	own := a.slots[m.template]
	m.seen.revision = a.revision
	m.seen.settled = a.settled
	m.seen.choice = a.choice
	m.seen.earlier = own.planned()
	m.seen.alone = a.hasOnly(m.template)
	if m.seen.alone {
		return m.seen
	}
	rest := account{sums: a.clone(), pending: a.pending, unplanned: a.unplanned}
	if own != nil {
		rest.count(own, -1)
	}
	m.seen.sums = rest.sums
	m.seen.pending = rest.pending > 0
	m.seen.unplanned = rest.unplanned > 0
	return m.seen
}

// settled reports whether the application has gone without an edit for long enough, given this part.
func (m *Member) settled(p *Part) bool {
	o := m.others()
	return o.settled && (m.ledger.Quiet == 0 || !p.unsettles(o.earlier, o.unknown, o.alone))
}

// HasCompany reports whether the policy places other templates of the application.
func (m *Member) HasCompany() bool { return m.others().placed > 0 }

// LatestChoice returns the application's, given the one that the template's own binding has noted. Its Round is 0 if there is none.
func (m *Member) LatestChoice(noted *model.Choice) model.Choice {
	if latest := m.others().choice; noted == nil || latest.Round >= noted.Round {
		return latest
	}
	return *noted
}

// ImpliedChoice stands in for a choice that was never made. It is where the part with the most pods has gone by itself.
func (m *Member) ImpliedChoice() model.Choice {
	l := m.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	a := l.accounts[m.Application]
	if a == nil {
		return model.Choice{}
	}
	var best *slot
	var bestRef model.Ref
	for template, s := range a.slots {
		if len(s.Choice.Clusters) == 0 {
			continue
		}
		if best == nil || cmp.Or(cmp.Compare(s.Demand.Pods, best.Demand.Pods), bestRef.Compare(template)) > 0 {
			best = s
			bestRef = template
		}
	}
	if best == nil {
		return model.Choice{}
	}
	return best.Choice
}

// MayChoose reports whether enough is known of the application to choose its clusters. One that is nowhere yet may still be arriving.
func (m *Member) MayChoose(isSomewhere bool) bool {
	o := m.others()
	for _, t := range o.clusters {
		isSomewhere = isSomewhere || t.Bound > 0
	}
	may := !o.pending && (isSomewhere || m.settled(&m.Part))
	m.read = m.read || !may
	return may
}

// WholeDemand returns that of all parts.
func (m *Member) WholeDemand() model.Demand { return m.others().demand.Plus(m.Demand, 1) }

// OthersIn counts the other parts in a cluster.
func (m *Member) OthersIn(cluster string) Tally { return m.others().clusters[cluster].Tally }

// TakenByOthers returns what the replicas of the other parts request in a cluster.
func (m *Member) TakenByOthers(cluster string) model.Load { return m.others().clusters[cluster].takes }

// LeftFor returns the reasons for which other parts have left a cluster, and stay away from it.
func (m *Member) LeftFor(cluster string) []string { return m.others().clusters[cluster].reasons() }

// IsScaled reports whether another part manages the template's replica count.
func (m *Member) IsScaled() bool {
	m.others()
	m.read = true
	m.ledger.mu.Lock()
	defer m.ledger.mu.Unlock()
	a := m.ledger.accounts[m.Application]
	return a != nil && a.scaled[scaledKey(m.template)] > 0
}

// Version returns a hash of what an application is to have in a stage, whose clusters are given in order.
// Where all clusters get the same, one more does not change it. Dependencies count wherever they are, as they reach a stage only after what needs them.
// The objects that are released apart have a version of their own.
func (l *Ledger) Version(app model.Application, apart bool, clusters []string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	a := l.accounts[app]
	if a == nil {
		return ""
	}
	key := fmt.Sprint(apart, clusters)
	if version, known := a.versions[key]; known {
		return version
	}
	contents := sets.New[string]()
	for template, s := range a.slots {
		counted := slicesx.Filter(s.Standings, func(standing Standing) bool {
			_, inStage := slices.BinarySearch(clusters, standing.Cluster)
			return standing.Content != "" && (s.Role == Apart) == apart && (inStage || s.Role == Needed)
		})
		varies := slices.ContainsFunc(counted, func(standing Standing) bool { return standing.Content != counted[0].Content })
		for _, standing := range counted {
			if !varies {
				standing.Cluster = ""
			}
			contents.Insert(fmt.Sprint(template.Group, " ", template, " ", standing.Cluster, " ", standing.Content))
		}
	}
	model.SetKey(&a.versions, key, tree.Hash(app, sets.List(contents)))
	return a.versions[key]
}
