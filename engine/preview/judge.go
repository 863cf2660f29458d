package preview

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/slicesx"
)

// Judge returns what the rules in force say of others, given their effect on the fleet. That is nil if they are the same.
func (f Fleet) Judge(proposed *engine.Engine) (*engine.Judgement, error) {
	if proposed.Rules().Revision() == f.Rules.Rules().Revision() {
		return nil, nil
	}
	f, err := f.withAllMembers()
	if err != nil {
		return nil, err
	}
	without, with, err := f.outcomes(Proposal{Rules: proposed})
	if err != nil {
		return nil, err
	}
	return f.judge(without, with)
}

func (f Fleet) judge(without, with *outcome) (*engine.Judgement, error) {
	found, err := findingsOf(without, with)
	if err != nil {
		return nil, err
	}
	effect := found.effect()
	effect.Copies = int64(slicesx.Count(f.Objects[dryrun.Hub], isWork))
	effect.OnlyAdds = f.Rules.Rules().ChangeTo(with.engine.Rules()).OnlyAdds
	return f.Rules.Judge(effect), nil
}

func isWork(object *unstructured.Unstructured) bool {
	return object.GroupVersionKind() == workapi.GroupVersion.WithKind(workapi.Kind)
}
