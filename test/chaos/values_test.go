package chaos

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"tenure.dev/tenure/engine/karmada"
)

// The checks here hold the members to the user's own memory. They read nothing of the hub.

// belongs reports whether a member is to have a marked copy. Where the user has left the choice to Tenure, it goes by what was chosen.
func (s *view) belongs(u *user, t *template, cluster string) bool {
	placed, moves := u.placed[t.team]
	switch {
	case !t.exists, t.foreign(cluster):
		return false
	case t.dependant != nil:
		return u.sendsDependencies(t.dependant) && s.belongs(u, t.dependant, cluster)
	case u.inAnyOne(t):
		return s.markedCopy(t, cluster) != nil
	case t.team == mounting && s.runsWhollyOutside(t, cluster):
		return false // Replicas that were divided while the member was down do not move when it is back.
	case t.team == following:
		return u.inZone[cluster]
	}
	return !moves || slices.Contains(placed, cluster)
}

// runsWhollyOutside reports whether the other members have all of a template's replicas.
func (s *view) runsWhollyOutside(t *template, cluster string) bool {
	var sum int64
	for _, other := range allBut(cluster) {
		if o := s.markedCopy(t, other); o != nil {
			replicas, _, _ := unstructured.NestedInt64(o.Object, "spec", "replicas")
			sum += replicas
		}
	}
	return sum == int64(t.replicas)
}

func (u *user) sendsDependencies(t *template) bool {
	return t.exists && slices.ContainsFunc(u.policies, func(p *policy) bool { return p.selects(t) && p.dependencies })
}

func (s *view) markedCopy(t *template, cluster string) *unstructured.Unstructured {
	if o := s.members[cluster].find(t.stub()); o != nil && marked(o) {
		return o
	}
	return nil
}

// holders returns the members that have a marked copy.
func (s *view) holders(t *template) []string {
	return slices.DeleteFunc(slices.Clone(memberNames), func(cluster string) bool { return s.markedCopy(t, cluster) == nil })
}

// inJustOne checks a template whose member Tenure chooses.
func (s *view) inJustOne(u *user, t *template) error {
	in := s.holders(t)
	switch {
	case !u.inAnyOne(t):
	case len(in) != 1:
		return fmt.Errorf("%s is in %v, want one member", t, in)
	case t.team.failsOver() && in[0] == u.onFire:
		return fmt.Errorf("%s is in %s, which is on fire", t, in[0])
	}
	return nil
}

// misplaced wants a marked copy just where one belongs. Elsewhere data is left in place, and the copies of the mortal teams are gone.
func (s *view) misplaced(u *user) error {
	var errs []error
	for _, t := range u.templates {
		errs = append(errs, s.inJustOne(u, t))
		for cluster, copies := range s.members {
			o, belongs := copies.find(t.stub()), s.belongs(u, t, cluster)
			switch {
			case belongs != (s.markedCopy(t, cluster) != nil):
				errs = append(errs, fmt.Errorf("%s in %s: marked copy = %t, want %t", t, cluster, !belongs, belongs))
			case o == nil, t.foreign(cluster):
			case belongs && leftInPlace(o):
				errs = append(errs, fmt.Errorf("%s in %s was taken up, and still says that it was left in place", t, cluster))
			case belongs:
			case t.team.mortal() && t.team != dropped: // One of those may have been left before its template went.
				errs = append(errs, fmt.Errorf("%s is still in %s", t, cluster))
			case t.holdsData() && !leftInPlace(o):
				errs = append(errs, fmt.Errorf("%s in %s does not say that it was left in place", t, cluster))
			}
		}
	}
	return errors.Join(errs...)
}

func leftInPlace(o *unstructured.Unstructured) bool { return o.GetLabels()[karmada.LeftLabel] != "" }

// wrongValues compares each marked copy with what the user last wrote.
func (s *view) wrongValues(u *user) error {
	var errs []error
	for _, t := range u.templates {
		if !t.exists || u.mayBeFrozen(t) {
			continue
		}
		want, err := u.valuesOf(t)
		if err != nil {
			return err
		}
		var replicas int64
		for _, cluster := range s.holders(t) {
			o := s.markedCopy(t, cluster)
			noted := o.GetAnnotations()["note"] != ""
			if !equality.Semantic.DeepDerivative(want.Object, o.Object) || noted == u.rules.pruneNote {
				held := o.DeepCopy()
				held.SetManagedFields(nil)
				errs = append(errs, fmt.Errorf("%s in %s lacks the values that the user wrote:\nwant %v\n got %v", t, cluster, want.Object, held.Object))
			}
			share, _, _ := unstructured.NestedInt64(o.Object, "spec", "replicas")
			replicas += share
		}
		if t.divided() && replicas != int64(t.replicas) {
			errs = append(errs, fmt.Errorf("%s has %d replicas in the members, want %d", t, replicas, t.replicas))
		}
	}
	return errors.Join(errs...)
}

// mayBeFrozen reports whether an edit may rightly not have been sent, as no policy claims the template or a Lazy one does.
func (u *user) mayBeFrozen(t *template) bool {
	if t.team != reclaimed {
		return false
	}
	rivals := slices.DeleteFunc(u.policiesOf(reclaimed), func(p *policy) bool { return !p.exists || !p.selects(t) })
	return len(rivals) == 0 || slices.ContainsFunc(rivals, func(p *policy) bool { return p.lazy })
}

func (t *template) divided() bool {
	return t.kind == deployment && (t.team == scaled || t.team == mounting)
}

// valuesOf returns what each copy of a template must have, as a server stores it.
func (u *user) valuesOf(t *template) (*unstructured.Unstructured, error) {
	want := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(t.manifest()), want); err != nil {
		return nil, err
	}
	want.SetNamespace(t.stub().GetNamespace())
	if u.rules.pruneNote {
		want.SetAnnotations(nil)
	}
	if t.divided() {
		unstructured.RemoveNestedField(want.Object, "spec", "replicas")
	}
	if t.kind == secret {
		want.Object["data"] = map[string]any{"revision": encoded(text(want, "stringData", "revision"))}
		delete(want.Object, "stringData")
	}
	dropEmptyLists(want.Object)
	return want, nil
}

func encoded(value string) string { return base64.StdEncoding.EncodeToString([]byte(value)) }

// dropEmptyLists does as a server, which stores none.
func dropEmptyLists(tree map[string]any) {
	for key, value := range tree {
		switch value := value.(type) {
		case map[string]any:
			dropEmptyLists(value)
		case []any:
			if len(value) == 0 {
				delete(tree, key)
			}
			for _, item := range value {
				fields, _ := item.(map[string]any)
				dropEmptyLists(fields)
			}
		}
	}
}
