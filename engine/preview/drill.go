package preview

import (
	"errors"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/sets"

	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/slicesx"
)

// DrillOptions say which failures to try.
type DrillOptions struct {
	// Down are names of clusters and KEY=VALUE, all of which fail together.
	Down []string
	// Each are, without Down, the keys by which clusters fail in groups, one group at a time. Nil stands for "cluster" and "region".
	Each []string
	// WithoutData has an application count as moved although it starts empty.
	WithoutData bool
	// Progress, if set, is told of each failure before it is tried.
	Progress func(failure string, done, total int)
}

// Drill is what would happen to a fleet's applications in some failures.
type Drill struct {
	// Applications counts those that are placed somewhere, and AskForFailover those of them that do.
	Applications   int           `json:"applications"`
	AskForFailover int           `json:"askForFailover"`
	Failures       []Consequence `json:"failures"`
	// Untried are the objects of which the drill can say nothing.
	Untried []Untried `json:"untried,omitempty"`
	// WithoutCapacity are the ready clusters that do not report theirs, so that their room is not known.
	WithoutCapacity []string `json:"withoutCapacity,omitempty"`
}

// Consequence is what one failure does to each application that is in its clusters.
type Consequence struct {
	Failure
	Applications []Impact `json:"applications"`
}

// Survived reports whether no application that asks for failover would be stranded.
func (c Consequence) Survived() bool { return !slices.ContainsFunc(c.Applications, Impact.LetDown) }

// Untried is an object that is in trouble before anything has failed.
type Untried struct {
	Object model.Ref `json:"object"`
	Why    string    `json:"why"`
	// MayAskForFailover is false only if it is known not to.
	MayAskForFailover bool `json:"mayAskForFailover"`
}

// Conclusive reports whether every object that may ask for failover was tried.
func (d Drill) Conclusive() bool {
	return !slices.ContainsFunc(d.Untried, func(u Untried) bool { return u.MayAskForFailover })
}

// Drill lets clusters fail in memory, and tells what becomes of the applications in them.
func (f Fleet) Drill(o DrillOptions) (*Drill, error) {
	w, err := f.world(f.Rules)
	if err != nil {
		return nil, err
	}
	clusters := slicesx.Map(w.Clusters(), w.Cluster)
	if len(clusters) == 0 {
		return nil, errors.New("there is no cluster, so none can fail")
	}
	failures, err := o.failures(clusters)
	if err != nil {
		return nil, err
	}
	d := &Drill{WithoutCapacity: withoutCapacity(clusters)}
	if f.Served == nil {
		d.Untried = lostTemplates(w)
	}
	if !f.HasBindings() {
		w.FinishRollouts() // Plain manifests stand for a fleet that runs them.
		if err := w.DefaultReplicas(); err != nil {
			return nil, err
		}
	}
	accounts, err := w.Settle()
	if err != nil {
		return nil, err
	}
	base := baselineOf(w, accounts)
	if len(base.applications) == 0 && len(base.untried)+len(d.Untried) == 0 {
		return nil, errors.New("no policy places any object in a cluster, so there is nothing to drill")
	}
	d.Untried = append(d.Untried, base.untried...)
	d.Applications = len(base.applications)
	d.Failures, err = base.try(failures, o)
	if err != nil {
		return nil, err
	}
	d.AskForFailover = base.countAsking(d.Failures)
	return d, nil
}

// countAsking counts the applications that ask for failover. Where that is by the operator's rules, only a failure shows it.
func (b baseline) countAsking(failures []Consequence) int {
	asking := sets.New[model.Application]()
	for _, app := range slicesx.Filter(b.applications, (*placedApplication).asksForFailover) {
		asking.Insert(app.Application)
	}
	for _, c := range failures {
		for _, impact := range c.Applications {
			if impact.AsksForFailover {
				asking.Insert(impact.Application)
			}
		}
	}
	return asking.Len()
}

// try takes as many failures at a time as there are cores.
func (b baseline) try(failures []Failure, o DrillOptions) ([]Consequence, error) {
	outages := b.world.Outages()
	all := make([]Consequence, len(failures))
	// A region may have only one cluster, and then has been tried.
	outcomes := map[string]func() ([]Impact, error){}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, failure := range failures {
		if o.Progress != nil {
			o.Progress(failure.Name, i, len(failures))
		}
		key := strings.Join(failure.Clusters, ",")
		if outcomes[key] == nil {
			outcomes[key] = sync.OnceValues(func() ([]Impact, error) { return b.impacts(outages, failure, o.WithoutData) })
		}
		outcome := outcomes[key]
		group.Go(func() error {
			impacts, err := outcome()
			all[i] = Consequence{failure, impacts}
			return err
		})
	}
	err := group.Wait()
	return all, err
}

func withoutCapacity(clusters []*model.Cluster) (names []string) {
	for _, c := range clusters {
		summary := c.Object().Status.ResourceSummary
		if c.Ready() && (summary == nil || len(summary.Allocatable) == 0) {
			names = append(names, c.Name())
		}
	}
	return names
}

// lostTemplates finds what files have left out. It would count as deleted, and so as safe from any failure.
func lostTemplates(w *dryrun.World) (lost []Untried) {
	for _, ref := range w.Subjects() {
		if w.Get(dryrun.Hub, ref) != nil {
			continue
		}
		lives := func(b *bindingapi.ResourceBinding) bool {
			return model.BindingSubject(b) == ref && b.DeletionTimestamp == nil
		}
		if slices.ContainsFunc(w.State(ref).Bindings, lives) {
			lost = append(lost, Untried{Object: ref, Why: "the input has its binding, and not the object", MayAskForFailover: true})
		}
	}
	return lost
}
