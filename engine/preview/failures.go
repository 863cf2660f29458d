package preview

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/slicesx"
	"tenure.dev/tenure/rules/source"
)

// Failure is some clusters that go down together.
type Failure struct {
	// Name is a cluster's, or KEY=VALUE for a group. Several are joined by " and ".
	Name     string   `json:"name"`
	Clusters []string `json:"clusters"`
}

// The keys that a drill goes by unless it is told otherwise. By the first, each cluster is a group of its own.
const (
	eachCluster = "cluster"
	byRegion    = "region"
)

// wellKnownLabels stand for a Cluster's fields of these names.
var wellKnownLabels = map[string]string{"region": corev1.LabelTopologyRegion, "zone": corev1.LabelTopologyZone}

// groupsOf returns the values that a cluster has for a key: as a label, or as its provider, region or zones.
func groupsOf(c *model.Cluster, key string) []string {
	if key == eachCluster {
		return []string{c.Name()}
	}
	values := model.FieldValues(c, key)
	for _, label := range []string{key, wellKnownLabels[key]} {
		if value, has := c.Labels()[label]; has {
			values = append(values, value)
		}
	}
	return values
}

// groupsBy returns the names of the clusters that have each value of a key.
func groupsBy(clusters []*model.Cluster, key string) map[string]sets.Set[string] {
	groups := map[string]sets.Set[string]{}
	for _, c := range clusters {
		for _, value := range groupsOf(c, key) {
			groups[value] = groups[value].Union(sets.New(c.Name()))
		}
	}
	return groups
}

// failures returns those that the options ask for. Whatever matches no cluster is an error, as it would pass for a failure that harms nothing.
func (o DrillOptions) failures(clusters []*model.Cluster) ([]Failure, error) {
	if len(o.Down) > 0 {
		failure, err := together(clusters, o.Down)
		return []Failure{failure}, err
	}
	if o.Each == nil {
		return slices.Concat(inTurn(clusters, eachCluster), inTurn(clusters, byRegion)), nil
	}
	var all []Failure
	for i, key := range o.Each {
		found := inTurn(clusters, key)
		if found == nil {
			return nil, unknownKey(clusters, key)
		}
		if !slices.Contains(o.Each[:i], key) {
			all = append(all, found...)
		}
	}
	return all, nil
}

func inTurn(clusters []*model.Cluster, key string) (all []Failure) {
	groups := groupsBy(clusters, key)
	for _, value := range slices.Sorted(maps.Keys(groups)) {
		failure := Failure{Name: key + "=" + value, Clusters: sets.List(groups[value])}
		if key == eachCluster {
			failure.Name = value
		}
		all = append(all, failure)
	}
	return all
}

// together returns the one failure of all that the terms select. A term is a list of names, or of KEY=VALUE that must all hold.
func together(clusters []*model.Cluster, terms []string) (Failure, error) {
	down := sets.New[string]()
	for _, term := range terms {
		selecting := named
		if strings.Contains(term, "=") {
			selecting = labelled
		}
		selected, err := selecting(clusters, term)
		if err != nil {
			return Failure{}, err
		}
		down = down.Union(selected)
	}
	return Failure{Name: strings.Join(terms, " and "), Clusters: sets.List(down)}, nil
}

func named(clusters []*model.Cluster, term string) (sets.Set[string], error) {
	names := strings.Split(term, ",")
	for _, name := range names {
		switch {
		case model.FindCluster(clusters, name) != nil:
		case groupsBy(clusters, byRegion)[name] != nil:
			return nil, fmt.Errorf("there is no cluster %q; did you mean %q?", name, byRegion+"="+name)
		default:
			return nil, fmt.Errorf("there is no cluster %q%s", name, hint(name, slicesx.Map(clusters, (*model.Cluster).Name)))
		}
	}
	return sets.New(names...), nil
}

func labelled(clusters []*model.Cluster, term string) (sets.Set[string], error) {
	selected := sets.New(slicesx.Map(clusters, (*model.Cluster).Name)...)
	for pair := range strings.SplitSeq(term, ",") {
		parsed, err := labels.ConvertSelectorToLabelsMap(pair)
		if err != nil || len(parsed) == 0 {
			return nil, fmt.Errorf("%q is not of the form KEY=VALUE", pair)
		}
		for key, value := range parsed {
			groups := groupsBy(clusters, key)
			if len(groups) == 0 {
				return nil, unknownKey(clusters, key)
			}
			if groups[value] == nil {
				return nil, fmt.Errorf("no cluster has %s=%s%s", key, value, hint(value, slices.Sorted(maps.Keys(groups))))
			}
			selected = selected.Intersection(groups[value])
		}
	}
	if selected.Len() == 0 {
		return nil, fmt.Errorf("no cluster has all of %s; to fail several groups together, give each by itself", term)
	}
	return selected, nil
}

func unknownKey(clusters []*model.Cluster, key string) error {
	known := sets.New(eachCluster)
	for _, c := range clusters {
		known.Insert(slices.Collect(maps.Keys(c.Labels()))...)
		known.Insert(slicesx.Filter([]string{"provider", "region", "zone"}, func(field string) bool { return len(groupsOf(c, field)) > 0 })...)
	}
	return fmt.Errorf("no cluster has a label or a field %q%s", key, hint(key, sets.List(known)))
}

// hint suggests what a word may have been meant to be, or else lists what it can be.
func hint(word string, known []string) string {
	if suggestion := source.DidYouMean(word, known); suggestion != "" {
		return suggestion
	}
	return "; there are " + model.SomeOf(known)
}
