package scenario

import (
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/manifest"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/rules/source"
)

// The field managers of a scenario's writes, named as kubectl's are.
const (
	ApplyManager = "kubectl"
	PatchManager = "kubectl-patch"
)

// Target is a hub with members, and Tenure running on it. The cluster "" is
// the hub. A Target must not change the objects that it is given.
type Target interface {
	// Join adds a ready member without labels.
	Join(cluster string) error
	// SetRules replaces all of the operators' rules, with an approval.
	SetRules(files []source.File) error
	// ProposeRules does so without one. It returns the judgement that holds them, or nil if they have taken effect.
	ProposeRules(files []source.File) (*engine.Judgement, error)
	// Apply is a forced server-side apply by ApplyManager.
	Apply(cluster string, object *unstructured.Unstructured) error
	// Patch is a JSON merge patch by PatchManager.
	Patch(cluster string, patch *unstructured.Unstructured) error
	Delete(cluster string, object *unstructured.Unstructured) error
	// Get returns the object with this identity, or nil if there is none.
	Get(cluster string, object *unstructured.Unstructured) (*unstructured.Unstructured, error)
	// Await lets Tenure come to rest, and returns what check says then.
	Await(check func() error) error
}

// Waiter is a [Target] on which a step can let time pass.
type Waiter interface {
	// Wait lets Tenure act on all that was written, and then on each timer that runs out within that time.
	Wait(time.Duration) error
}

// StepError says which step failed. [source.Errors] takes Err apart.
type StepError struct {
	Step string
	Pos  source.Position
	Err  error
}

func (e *StepError) Error() string { return fmt.Sprintf("%s: %s:\n%v", e.Pos, e.Step, e.Err) }

// Run plays the scenario on a fresh target, up to the first step that fails.
func (s *Scenario) Run(target Target) error {
	if err := target.SetRules(s.rules); err != nil {
		return err
	}
	for _, cluster := range s.Clusters {
		if err := target.Join(cluster); err != nil {
			return err
		}
	}
	for _, step := range s.steps {
		if err := step.run(target); err != nil {
			return &StepError{Step: step.name, Pos: step.pos, Err: err}
		}
	}
	return nil
}

func (s step) editRules(target Target) error {
	if !s.setsRules {
		return nil
	}
	if s.verdict.Value == nil {
		return target.SetRules(s.rules)
	}
	judgement, err := target.ProposeRules(s.rules)
	switch {
	case err != nil:
		return err
	case judgement.Held() && s.verdict.Value == accepted:
		return s.verdict.Errorf("the rules are held: %s", judgement.Accept)
	case !judgement.Held() && s.verdict.Value == held:
		return s.verdict.Errorf("the rules are accepted")
	}
	return nil
}

func (s step) run(target Target) error {
	if err := s.editRules(target); err != nil {
		return err
	}
	for _, writes := range []struct {
		objects []manifest.Object
		write   func(string, *unstructured.Unstructured) error
	}{{s.apply, target.Apply}, {s.patch, target.Patch}, {s.delete, target.Delete}} {
		for _, object := range writes.objects {
			if err := writes.write(s.cluster, object.Unstructured); err != nil {
				return object.Source.Errorf("%v", model.Redact(model.RefOf(object), err))
			}
		}
	}
	if waiter, can := target.(Waiter); s.wait > 0 && !can {
		return s.pos.Errorf("this target cannot let time pass")
	} else if s.wait > 0 {
		if err := waiter.Wait(s.wait); err != nil {
			return err
		}
	}
	return target.Await(func() error {
		var errs []error
		for _, e := range s.expect {
			got, err := target.Get(e.cluster, e.object.Unstructured)
			if err == nil {
				err = e.check(got)
			}
			errs = append(errs, err)
		}
		return errors.Join(errs...)
	})
}
