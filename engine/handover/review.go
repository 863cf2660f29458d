package handover

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenure.dev/tenure/engine/dryrun"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/preview"
	"tenure.dev/tenure/engine/slicesx"
	"tenure.dev/tenure/rules/fieldpath"
)

// Review is what would be different after a handover.
type Review struct {
	// Objects counts the templates that have copies, and Copies those. Unchanged ones stay as they are, marks aside.
	Objects   int `json:"objects"`
	Copies    int `json:"copies"`
	Unchanged int `json:"unchanged"`

	Findings []Finding `json:"findings"`
	// Notes are good to know, and need nothing done.
	Notes []string `json:"notes,omitempty"`
}

// Check is a kind of finding.
type Check string

// The checks, in the order of a review.
const (
	NotRead         Check = "not-read"
	CopyDeleted     Check = "copy-deleted"
	CopyChanges     Check = "copy-changes"
	CopyCreated     Check = "copy-created"
	ClaimMoves      Check = "claim-moves"
	NotPropagated   Check = "not-propagated"
	LuaScript       Check = "lua-script"
	DormantFailover Check = "dormant-failover"
	NotImplemented  Check = "not-implemented"
)

var checks = []Check{NotRead, CopyDeleted, CopyChanges, CopyCreated, ClaimMoves, NotPropagated, LuaScript, DormantFailover, NotImplemented}

// Finding is one difference.
type Finding struct {
	Check   Check     `json:"check"`
	Object  model.Ref `json:"object"`
	Cluster string    `json:"cluster,omitempty"`
	Message string    `json:"message"`
	Advice
	// Field is set if a field of the copy changes. It holds values, and so is not for JSON as it is.
	Field *Field `json:"-"`
}

// Advice is why something differs, and what to do about it.
type Advice struct {
	Cause  string `json:"cause"`
	Remedy string `json:"remedy"`
	// Rule is, as YAML, the rule that the remedy speaks of.
	Rule string `json:"rule,omitempty"`
}

// Field is a place in two versions of a copy.
type Field struct {
	fieldpath.Location
	Before, After *unstructured.Unstructured
}

func (r *Review) add(check Check, object model.Ref, cluster, message string, advice Advice) {
	r.Findings = append(r.Findings, Finding{Check: check, Object: object, Cluster: cluster, Message: message, Advice: advice})
}

func (r *Review) addField(object model.Ref, cluster string, field *Field, advice Advice) {
	r.Findings = append(r.Findings, Finding{Check: CopyChanges, Object: object, Cluster: cluster, Message: field.String(), Advice: advice, Field: field})
}

func (r *Review) note(n int, format string) {
	if n > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf(format, n))
	}
}

// finish counts the copies that are there now, and puts the findings in order.
// described has the members' objects, and is nil if no member is expected to have been read.
func (r *Review) finish(copies map[model.Ref][]string, described map[string][]*unstructured.Unstructured) *Review {
	type place struct {
		object  model.Ref
		cluster string
	}
	differs := map[place]bool{}
	for _, f := range r.Findings {
		differs[place{f.Object, f.Cluster}] = differs[place{f.Object, f.Cluster}] || f.Check == CopyDeleted || f.Check == CopyChanges
	}
	unread := map[string]int{}
	for object, clusters := range copies {
		for _, cluster := range clusters {
			if _, read := described[cluster]; described != nil && !read {
				unread[cluster]++
				differs[place{object, cluster}] = true
			}
		}
		r.Objects++
		r.Copies += len(clusters)
		r.Unchanged += slicesx.Count(clusters, func(cluster string) bool { return !differs[place{object, cluster}] })
	}
	for cluster, n := range unread {
		r.add(NotRead, model.Ref{Group: clusterapi.GroupVersion.Group, Kind: clusterapi.Kind, Name: cluster}, "", fmt.Sprintf("copies that were checked only by their Works: %d", n), Advice{
			Cause:  "The member could not be read from here, so what was changed in it is not in this review.",
			Remedy: "Run the command where the Cluster's apiEndpoint can be reached. For one in pull mode, review a dump, and give a dump of the member with --member.",
		})
	}
	r.Findings = append([]Finding{}, r.Findings...)
	slices.SortStableFunc(r.Findings, func(a, b Finding) int {
		return cmp.Or(slices.Index(checks, a.Check)-slices.Index(checks, b.Check), a.Object.Compare(b.Object))
	})
	return r
}

// FailoverGate is the one feature gate of Karmada's whose state cannot be told from the hub.
const FailoverGate = "Failover"

// AdoptionOptions say what the hub does not.
type AdoptionOptions struct {
	// FeatureGates are those that Karmada's controller manager was given.
	FeatureGates map[string]bool
}

// Adoption reviews a hub of Karmada's: it converts it in memory, lets Tenure work on it until nothing changes, and compares.
func Adoption(fleet preview.Fleet, options AdoptionOptions) (*Review, error) {
	hub := fleet.Objects[dryrun.Hub]
	before, err := recordsOf(hub)
	if err != nil {
		return nil, err
	}
	described := membersRead(fleet)
	fleet.Objects = before.withAllMembers(fleet.Objects)
	fleet.Objects[dryrun.Hub], err = Conversion(ToTenure).inMemory(hub)
	if err != nil {
		return nil, err
	}
	world, accounts, err := fleet.Outcome()
	if err != nil {
		return nil, err
	}

	review, copies := &Review{}, map[model.Ref][]string{}
	for _, a := range accounts {
		adviser{Review: review, Account: a, before: before, world: world}.run()
		for _, c := range a.Copies {
			if c.Before != nil && c.Before.GetLabels()[karmada.ManagedLabel] == "true" {
				copies[a.Ref] = append(copies[a.Ref], c.Cluster)
			}
		}
	}
	for _, object := range hub {
		review.inspect(object, before.typed[object], fleet.Rules.Rules(), options)
	}
	review.note(slicesx.Count(hub, func(object *unstructured.Unstructured) bool {
		w, isWork := before.typed[object].(*workapi.Work)
		return isWork && karmadasOwn(w)
	}), "Works that Karmada made for itself, such as those for namespaces, are removed, and what they sent is left in place (%d). "+
		"From now on a namespace is created where a copy needs it, and follows the hub's only if a policy selects it.")
	review.note(slicesx.Count(accounts, waits), "Objects that wait for an edit, as their Lazy policy asks, go on waiting (%d).")
	return review.finish(copies, described), nil
}

// membersRead is nil for a dump, which need not describe any.
func membersRead(fleet preview.Fleet) map[string][]*unstructured.Unstructured {
	if fleet.Served == nil {
		return nil
	}
	return fleet.Objects
}

func waits(a *dryrun.Account) bool { return a.Trace.Waits() }

// withAllMembers takes a member that was not read to hold what Karmada's Works have applied.
func (r records) withAllMembers(read map[string][]*unstructured.Unstructured) map[string][]*unstructured.Unstructured {
	objects := maps.Clone(read)
	for _, object := range read[dryrun.Hub] {
		w, isWork := r.typed[object].(*workapi.Work)
		if !isWork || karmadasOwn(w) {
			continue
		}
		cluster := model.ClusterOf(w)
		if _, described := read[cluster]; described {
			continue
		}
		held := objects[cluster]
		if manifest, err := model.Manifest(w); err == nil && (isApplied(w) || len(w.Status.ManifestStatuses) > 0) {
			held = append(held, manifest)
		}
		objects[cluster] = held
	}
	return objects
}

func isApplied(w *workapi.Work) bool {
	return w != nil && meta.IsStatusConditionTrue(w.Status.Conditions, workapi.Applied)
}
