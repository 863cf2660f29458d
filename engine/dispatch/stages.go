package dispatch

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/tree"
)

// Stages are the places of clusters in a rollout, by name. They are nil for a policy that names no label.
type Stages map[string]*model.Stage

// Staged reports whether a policy, as rules see it, names a label to order clusters by.
func Staged(policy any) bool { return annotation(policy, model.RolloutByAnnotation) != "" }

func annotation(policy any, key string) string {
	view, _ := policy.(map[string]any)
	return tree.Text(view, tree.Annotation(key))
}

// StagesOf orders the clusters by the label that a policy names: numbers first, then text, and last those without it.
func StagesOf(policy any, clusters []*model.Cluster) Stages {
	label := annotation(policy, model.RolloutByAnnotation)
	if label == "" {
		return nil
	}
	type key struct {
		unlabelled int
		number     float64
		text       string
	}
	keyOf := func(c *model.Cluster) key {
		value, has := c.Labels()[label]
		if !has {
			return key{unlabelled: 1}
		} else if number, err := strconv.ParseFloat(value, 64); err == nil && value[0] <= '9' { // not "inf" or "nan"
			return key{number: number}
		}
		return key{number: math.Inf(1), text: value}
	}
	compare := func(a, b *model.Cluster) int {
		x, y := keyOf(a), keyOf(b)
		return cmp.Or(x.unlabelled-y.unlabelled, cmp.Compare(x.number, y.number), cmp.Compare(x.text, y.text))
	}
	stages, sorted, stage := Stages{}, slices.SortedStableFunc(slices.Values(clusters), compare), &model.Stage{}
	for i, c := range sorted {
		if i == 0 || compare(sorted[i-1], c) != 0 {
			stage = &model.Stage{Number: stage.Number + 1, Name: "no " + label}
			if value, has := c.Labels()[label]; has {
				stage.Name = label + "=" + value
				stage.Value = value
			}
		}
		stages[c.Name()] = stage
	}
	return stages
}
