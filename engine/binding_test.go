package engine_test

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"

	"tenure.dev/tenure/engine/karmada"
)

func TestBindings(t *testing.T) {
	outcomes{
		"a template created again gets its own binding and copies": func(f *fleet) {
			f.propagate(deployment(web, 1))
			binding, copied := f.value(hub, webBinding, "metadata.uid"), f.value("a", web, "metadata.uid")
			f.unseen(func() { f.delete(hub, web) })
			f.apply(deployment(web, 2))
			f.want(hub, webBinding, "spec.resource.uid", f.value(hub, web, "metadata.uid"))
			f.wantIn(web, "a=2 b=2")
			if f.value(hub, webBinding, "metadata.uid") == binding || f.value("a", web, "metadata.uid") == copied {
				f.t.Fatal("the new template has the old one's binding or copy")
			}
		},
		"a deleted binding comes back and the copies stay": func(f *fleet) {
			f.propagate(deployment(web, 1))
			copied := f.value("a", web, "metadata.uid")
			f.delete(hub, webBinding)
			f.want(hub, webBinding, "spec.clusters[*].name", "a b")
			f.want("a", web, "metadata.uid", copied)
		},
		"fields that Tenure does not model survive": func(f *fleet) {
			f.propagate(deployment(web, 1))
			f.patch(webBinding, "spec: {future: {big: 9007199254740993}, resource: {resourceVersion: '7'}}, status: {lastScheduledTime: then}")
			f.patch("ClusterPropagationPolicy all", "spec: {"+to("b")+"}")
			f.want(hub, webBinding, "spec.clusters[*].name", "b")
			f.want(hub, webBinding, "spec.future.big", "9007199254740993")
			f.want(hub, webBinding, "spec.resource.resourceVersion", "7")
			f.want(hub, webBinding, "status.lastScheduledTime", "then")
		},
		"a Work that has lost all its marks gets them back": func(f *fleet) {
			f.propagate(deployment(web, 1))
			work := "Work karmada-es-a/" + refOf(web).WorkName()
			f.patch(work, "metadata: {labels: null, annotations: null}")
			f.want(hub, work, `metadata.annotations["resourcebinding.karmada.io/name"]`, "web-deployment")
		},
		"an existing id is kept": func(f *fleet) {
			id := `metadata.labels["resourcebinding.karmada.io/permanent-id"]`
			f.propagate(deployment(web, 1))
			f.patch(webBinding, "metadata: {labels: {resourcebinding.karmada.io/permanent-id: mine}}")
			f.want(hub, webBinding, id, "mine")
			f.want(hub, "Work karmada-es-a/"+f.works()[0].GetName(), id, "mine")
		},
		"empty ids are repaired and nothing is deleted": func(f *fleet) {
			key := karmada.BindingMarksFor("").IDLabel
			f.propagate(obj("ClusterRole one"))
			f.apply(obj("ClusterRole two"))
			before, blanked := f.list(), 0
			f.restart(func(all []object) []object {
				for _, o := range all {
					if labels := o.GetLabels(); labels[key] != "" {
						labels[key] = ""
						o.SetLabels(labels)
						blanked++
					}
				}
				return all
			})
			if blanked != 6 {
				f.t.Fatalf("%d objects had an id, want two bindings and their four Works", blanked)
			}
			after := f.list()
			for i, o := range before[hub] {
				if got := after[hub][i]; got.GetUID() != o.GetUID() || got.GetLabels()[key] != o.GetLabels()[key] {
					f.t.Errorf("%s was not repaired in place: %v", o.GetName(), got.GetLabels())
				}
			}
			f.sameInMembers(before)
		},
		"awkward and colliding names all propagate": func(f *fleet) {
			names := []string{"team::reader", "team:reader", "team.reader", "Team.Reader", "ünï", strings.Repeat("x", 253)}
			for _, name := range names {
				f.propagate(obj("Role " + name))
				f.wantIn("Role "+name, "a b")
			}
			made := slices.DeleteFunc(f.world.List(hub), func(o object) bool { return !strings.HasPrefix(o.GetAPIVersion(), "work.") })
			for _, o := range made {
				if problems := validation.IsDNS1123Subdomain(o.GetName()); problems != nil {
					f.t.Errorf("%s: %v", o.GetName(), problems)
				}
			}
			if len(made) != 3*len(names) {
				f.t.Errorf("%d bindings and Works, want %d", len(made), 3*len(names))
			}
		},
	}.run(t)
}
