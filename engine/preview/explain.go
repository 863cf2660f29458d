package preview

import (
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/record"
)

// Explanation tells why one template is where it is. In JSON it holds no value of any object.
type Explanation struct {
	Object model.Ref `json:"object"`
	// Revision is that of the rules that were asked.
	Revision string `json:"revision"`
	// Gone is set if only a binding or Works are left of the template.
	Gone bool `json:"gone,omitempty"`
	// Settled is false if the hub has yet to make some of this so.
	Settled bool `json:"settled"`

	model.Trace
	// Waiting is set while the holder's terms do not reach the binding.
	Waiting  bool               `json:"waiting,omitempty"`
	Clusters []Member           `json:"clusters,omitempty"`
	Errors   []*model.RuleError `json:"errors,omitempty"`
	// Suggestion would end the fights.
	Suggestion *RuleSet `json:"suggestion,omitempty"`

	// Account has the objects.
	Account *dryrun.Account `json:"-"`
}

// Member is one cluster's part in an explanation. It has no Presence if the template was not placed at all.
type Member struct {
	model.ClusterTrace
	Retained []model.Edit   `json:"retained,omitempty"`
	Delete   *model.Verdict `json:"delete,omitempty"`
	// Problem is why the member does not have what it should.
	Problem *model.Problem `json:"problem,omitempty"`
	Fight   *model.Fight   `json:"fight,omitempty"`
}

// ErrNotFound says that a fleet has neither the template nor a binding or Work of it.
var ErrNotFound = errors.New("not found")

// Explain tells how the rules in force deal with a template.
func (f Fleet) Explain(ref model.Ref) (*Explanation, error) {
	f, err := f.withAllMembers()
	if err != nil {
		return nil, err
	}
	w, err := f.world(f.Rules)
	if err != nil {
		return nil, err
	}
	if f.Served != nil {
		w.TrustAllBut(ref)
	}
	reported := byCluster(w.Works(ref))
	accounts, err := w.Settle()
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(accounts, func(a *dryrun.Account) bool { return a.Ref == ref })
	if i < 0 {
		return nil, ErrNotFound
	}
	a := accounts[i]
	x := &Explanation{
		Object: ref, Revision: f.Rules.Rules().Revision(), Gone: a.After == nil, Settled: a.Writes == 0,
		Trace: a.Trace, Waiting: a.Trace.Waits(), Errors: a.Errors, Account: a,
	}
	x.Holder = holderOf(a)
	for _, name := range sets.List(sets.KeySet(reported).Insert(clustersOf(a)...)) {
		x.Clusters = append(x.Clusters, memberOf(a, name, reported[name]))
	}
	x.Suggestion = suggest(f.Rules.Rules(), ref, x.Clusters)
	return x, nil
}

func byCluster(works []*workapi.Work) map[string]*workapi.Work {
	all := map[string]*workapi.Work{}
	for _, work := range works {
		cluster, _ := karmada.ClusterOf(work.Namespace)
		all[cluster] = work
	}
	return all
}

// memberOf adds to the dry run's account what only the real member can tell: a refusal, and a fight.
func memberOf(a *dryrun.Account, name string, reported *workapi.Work) Member {
	m := Member{ClusterTrace: a.Trace.Cluster(name)}
	if c := a.Copy(name); c != nil {
		m.Retained = c.Retained
		m.Delete = c.Delete
		m.Problem = c.Problem
	}
	if reported == nil {
		return m
	}
	m.Fight = record.ReportOf(reported).Fight
	if answer := model.Answer(reported); answer != nil && answer.Status == metav1.ConditionFalse {
		m.Problem = &model.Problem{Reason: answer.Reason, Message: answer.Message}
	}
	return m
}
