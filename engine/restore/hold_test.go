package restore

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenure.dev/tenure/engine/claim"
	"tenure.dev/tenure/engine/karmada/bindingapi"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/model"
)

const (
	patience = time.Hour
	pause    = time.Minute
)

// afterRestore returns a plan without writes, one second after all of a template with 2 replicas in the cluster a has come back.
func afterRestore() Request {
	b := heldBy("p", bindingFor(earlier, "x"))
	b.Spec.Clusters = []bindingapi.TargetCluster{{Name: "a", Replicas: 2}}
	found := Found{Ref: settings, Template: template(), Bindings: bindings{b}, Works: works{restoredWork("a")}, Policies: &claim.Policies{}}
	return Request{
		Records:      Classify(found),
		Template:     found.Template,
		Policies:     found.Policies,
		Clusters:     []*model.Cluster{model.NewCluster(&clusterapi.Cluster{ObjectMeta: metav1.ObjectMeta{Name: "a"}})},
		Holder:       new(model.PolicyRef("shop", "p")),
		Waits:        model.Waits{Restore: patience, RestorePause: pause},
		LastRestored: start,
		Now:          start.Add(time.Second),
	}
}

func rebinding(targets ...bindingapi.TargetCluster) func(*Request) {
	return func(r *Request) {
		after := r.Binding.DeepCopy()
		after.Spec.Clusters = targets
		r.Writes = []model.Write{{Verb: model.Patch, Before: r.Binding, After: after}}
	}
}

func TestHold(t *testing.T) {
	type edits = []func(*Request)
	at := func(age time.Duration) func(*Request) { return func(r *Request) { r.Now = start.Add(age) } }
	unclaimed := func(r *Request) { r.Holder = nil }
	noTemplate := func(r *Request) { r.Template = nil }
	noWorks := func(r *Request) { r.Restored.Works = nil }
	notRestored := func(r *Request) { r.Restored = Restored{} }
	onlyMarks := func(r *Request) { r.Records = Records{Restored: Restored{OnlyMarks: true}} }
	noCluster := func(r *Request) { r.Clusters = nil }
	noDependant := func(r *Request) { r.AwaitsDependant = true }
	creates := func(r *Request) { r.Writes = []model.Write{{Verb: model.Create, After: restoredWork("b")}} }
	deletes := func(r *Request) { r.Writes = []model.Write{{Verb: model.Delete, Before: r.Own[0]}} }
	suspends := func(r *Request) {
		after := r.Own[0].DeepCopy()
		after.Spec.SuspendDispatching = new(true)
		r.Writes = []model.Write{{Verb: model.Patch, Before: r.Own[0], After: after}}
	}
	edited := func(r *Request) {
		r.Template.SetManagedFields([]metav1.ManagedFieldsEntry{{Manager: "kubectl", Time: &metav1.Time{Time: r.Now}}})
	}

	for name, c := range map[string]struct {
		edits edits
		// why is a part of the message, and empty for a plan that goes ahead.
		why     string
		until   time.Duration
		expired bool
	}{
		"a plan that agrees with the records goes ahead": {edits: edits{rebinding(bindingapi.TargetCluster{Name: "a", Replicas: 2})}},
		"without a restore any plan does":                {edits: edits{unclaimed, deletes, notRestored}},
		"the policy is missing":                          {edits: edits{unclaimed}, why: "would lose it", until: patience},
		"the Cluster is missing":                         {edits: edits{noCluster}, why: "the Cluster a is missing", until: patience},
		"a dependant is missing":                         {edits: edits{noDependant}, why: "an object that needs it", until: patience},
		"the binding would drop a cluster":               {edits: edits{rebinding()}, why: "it would leave a", until: patience},
		"a share would change":                           {edits: edits{rebinding(bindingapi.TargetCluster{Name: "a", Replicas: 1})}, why: "replicas would change", until: patience},
		"a Work would go":                                {edits: edits{deletes}, why: "it would leave a", until: patience},
		"a Work would change":                            {edits: edits{suspends}, why: "its copy in a would change", until: patience},
		"patience runs out":                              {edits: edits{unclaimed, at(patience)}},
		"an edit ends the wait":                          {edits: edits{unclaimed, edited}},
		"a new Work waits while objects arrive":          {edits: edits{creates}, why: "in progress", until: pause},
		"and no longer":                                  {edits: edits{creates, at(pause)}},
		"a template that came first waits too":           {edits: edits{onlyMarks}, why: "in progress", until: pause},
		"Works wait for their template for ever":         {edits: edits{noTemplate, at(time.Hour)}, why: "the copies stay"},
		"a lone binding waits while objects arrive":      {edits: edits{noTemplate, noWorks}, why: "the binding was restored", until: pause},
		"and is then dropped":                            {edits: edits{noTemplate, noWorks, at(pause)}, expired: true},
		"unless it fits":                                 {edits: edits{noWorks, at(pause)}},
	} {
		t.Run(name, func(t *testing.T) {
			r := afterRestore()
			for _, edit := range c.edits {
				edit(&r)
			}
			got := Hold(r)

			var why string
			if got.Problem != nil {
				why = got.Problem.Message
			}
			if !strings.Contains(why, c.why) || c.why == "" && why != "" {
				t.Errorf("it waits because %q, want %q", why, c.why)
			}
			var until time.Duration
			if !got.Until.IsZero() {
				until = got.Until.Sub(start)
			}
			if until != c.until || got.Expired != c.expired {
				t.Errorf("it waits for %s and has expired: %t, want %s and %t", until, got.Expired, c.until, c.expired)
			}
		})
	}
}
