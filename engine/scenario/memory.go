package scenario

import (
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/preview"
	"tenure.dev/tenure/rules/source"
)

// InMemory returns a fresh dry run as a Target. A rule that fails there fails the step.
func InMemory() Target {
	world, _ := dryrun.New(nil, nil) // Only an object can be wrong.
	world.SetPresent(time.Now())
	return memory{world}
}

type memory struct{ world *dryrun.World }

func (m memory) Join(cluster string) error { return m.Apply(dryrun.Hub, dryrun.NewCluster(cluster)) }

func (m memory) SetRules(files []source.File) error {
	e, err := engine.Compile(files...)
	if err == nil {
		m.world.SetRules(e)
	}
	return err
}

func (m memory) ProposeRules(files []source.File) (*engine.Judgement, error) {
	proposed, err := engine.Compile(files...)
	if err != nil {
		return nil, err
	}
	judgement, err := preview.FleetOf(m.world).Judge(proposed)
	if err != nil || judgement.Held() {
		return judgement, err
	}
	m.world.SetRules(proposed)
	return nil, nil
}

func (m memory) Apply(cluster string, object *unstructured.Unstructured) error {
	return m.world.Apply(cluster, object, ApplyManager)
}

func (m memory) Patch(cluster string, patch *unstructured.Unstructured) error {
	return m.world.Patch(cluster, patch, PatchManager)
}

func (m memory) Delete(cluster string, object *unstructured.Unstructured) error {
	return m.world.Delete(cluster, model.RefOf(object))
}

func (m memory) Get(cluster string, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	return m.world.Get(cluster, model.RefOf(object)), nil
}

func (m memory) Wait(d time.Duration) error {
	m.world.Wait(d)
	return m.Await(func() error { return nil })
}

func (m memory) Await(check func() error) error {
	accounts, err := m.world.Settle()
	errs := []error{err}
	for _, account := range accounts {
		for _, err := range slices.Concat(account.Errors, account.Trace.Failures) {
			errs = append(errs, err)
		}
		errs = append(errs, account.FailedOverrides()...)
	}
	return errors.Join(append(errs, check())...)
}
