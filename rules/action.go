package rules

import "slices"

//go:generate go test -run=TestReferenceFollowsTheTable -update

// Action is what a rule does, and the name of the field that says so.
type Action string

// The actions.
const (
	Claim       Action = "claim"
	Rank        Action = "rank"
	Application Action = "application"
	Bundle      Action = "bundle"
	Scales      Action = "scales"
	Divide      Action = "divide"
	Retire      Action = "retire"
	Begin       Action = "begin"
	Preempt     Action = "preempt"
	Cleanup     Action = "cleanup"
	Edit        Action = "edit"
	Activate    Action = "activate"
	Schedule    Action = "schedule"
	Place       Action = "place"
	Evict       Action = "evict"
	Prefer      Action = "prefer"
	Dispatch    Action = "dispatch"
	Expedite    Action = "expedite"
	Purge       Action = "purge"
	Shrink      Action = "shrink"
	Replicas    Action = "replicas"
	Pods        Action = "pods"
	Override    Action = "override"
	SetField    Action = "set"
	Prune       Action = "prune"
	Omit        Action = "omit"
	Depends     Action = "depends"
	Retain      Action = "retain"
	Takeover    Action = "takeover"
	Recreate    Action = "recreate"
	Stale       Action = "stale"
	Healthy     Action = "healthy"
	Status      Action = "status"
	Delete      Action = "delete"
	Accept      Action = "accept"
)

// Definition is an action's row in the table of actions. The parser, the CEL environment, the
// linter, the JSON Schema and the language's reference all go by it. A report needs code of its own to print a verdict.
type Definition struct {
	Action Action
	Shape  Shape
	// Variables are what its expressions can read.
	Variables []Variable
	// PathsIn is the variable in which its paths are looked up.
	PathsIn string
	// Edited is how a report says what it did to a field.
	Edited string
	// Doc says what it does and, for a decision, Asked says when. Both are Markdown.
	Doc, Asked string
}

// Shape is what an action takes as its value.
type Shape string

// The shapes.
const (
	ShapeDecision   Shape = "decision"   // allow or deny
	ShapeKeys       Shape = "keys"       // expressions to sort by
	ShapeNames      Shape = "names"      // expressions, of which the first that is not empty counts
	ShapePaths      Shape = "paths"      // paths, each with an optional where
	ShapeMarks      Shape = "marks"      // the same, of labels and annotations only
	ShapeReplicas   Shape = "replicas"   // path or count, podSpec, ready and divisible
	ShapePods       Shape = "pods"       // paths of pod specs, each with an optional count
	ShapeValues     Shape = "values"     // paths, each with a to and an optional where
	ShapeStatus     Shape = "status"     // paths of single fields under status, each with a to and an optional keep
	ShapeReferences Shape = "references" // paths of the names of other objects, each with their kind
)

// definitions are in the order in which an object meets the actions.
var definitions = []Definition{
	{
		Action: Claim, Shape: ShapeDecision, Variables: []Variable{template, namespaceObject, policy, writers, clusterPolicies, previousKind, appName},
		Doc:   "May this policy claim the object?",
		Asked: "For each policy that selects it, and for the claiming policy, whose claim ends if the answer is no",
	}, {
		Action: Rank, Shape: ShapeKeys, Variables: []Variable{template, namespaceObject, policy},
		Doc: "Expressions that order the policies that may claim an object. They are compared in turn, higher first and true above false; " +
			"a tie goes to the alphabetically first name. Exactly one such rule is in effect, and it has no `match` or `when`.",
	}, {
		Action: Preempt, Shape: ShapeDecision, Variables: []Variable{template, namespaceObject, policy, holder},
		Doc:   "Does this policy take the object from the claiming policy?",
		Asked: "For each policy that may claim it and outranks the claiming policy, best first",
	}, {
		Action: Cleanup, Shape: ShapeMarks, Variables: []Variable{template, policyOrNull, writers, karmadaManagers}, PathsIn: "object", Edited: "cleaned",
		Doc: "Paths of labels and annotations to remove from a template that has claim marks, and from its binding. The claiming policy's marks stay.",
	}, {
		Action: Edit, Shape: ShapeDecision, Variables: []Variable{template, manager, subresource, isKarmada},
		Doc:   "Do this field manager's writes count as a user's edit? This decides `edited`.",
		Asked: "For each field manager of a template, except Tenure",
	}, {
		Action: Activate, Shape: ShapeDecision, Variables: []Variable{template, namespaceObject, policy, edited, previousKind, elapsed},
		Doc:   "Is the policy applied to the binding now?",
		Asked: "While the binding differs from the policy, or is missing",
	}, {
		Action: Application, Shape: ShapeNames, Variables: []Variable{template, namespaceObject, policy},
		Doc: "Expressions that name [the object's application](applications.md#what-belongs-to-an-application). The first that is not empty counts, " +
			"and yours come before the built-in ones. With none, it has the object's own name.",
	}, {
		Action: Bundle, Shape: ShapeDecision, Variables: []Variable{template, namespaceObject, policy},
		Doc:   "Is the object released with its application? If not, it is only placed with it, and goes through the stages by itself.",
		Asked: "For each object that a policy places",
	}, {
		Action: Schedule, Shape: ShapeDecision, Variables: []Variable{template, namespaceObject, policy, copies},
		Doc:   "May the object's clusters change? If not, it stays in those that it has, and goes to no other.",
		Asked: "For each object that a policy places, before `evict`",
	}, {
		Action: Place, Shape: ShapeDecision, Variables: []Variable{
			template, namespaceObject, policy, cluster, selected, tolerated, ready, readiness, taints, failover, ownCopy, copies, pastEviction, app, applicationLeftFor, elapsed,
		},
		Doc:   "May the object go to this cluster?",
		Asked: "For each cluster, under the binding's placement",
	}, {
		Action: Evict, Shape: ShapeDecision, Variables: []Variable{
			template, namespaceObject, policyOrNull, cluster, selected, tolerated, ready, readiness, taints, failover, ownCopy, copies,
			placementChanged, hasDestination, namesUnknown, deniedBy, deniedFor, replaceable, othersReadySince, app, elapsed,
		},
		Doc:   "Does the object start to leave a cluster that it is in?",
		Asked: "Where `place` says no, or the object is unclaimed",
	}, {
		Action: Prefer, Shape: ShapeKeys, Variables: []Variable{template, namespaceObject, policy, cluster, inUse, room, groupFit},
		Doc: "Expressions that order the clusters, where `spreadConstraints` do not take all. They are compared as in `rank`. " +
			"It has no `when`. Yours overrides the built-in one, and at most one of yours may match an object.",
	}, {
		Action: Purge, Shape: ShapeDecision, Variables: []Variable{
			template, namespaceObject, policyOrNull, cluster, copies, wasHealthy, selected, ready, placementChanged, hasDestination, failover, eviction, suspended, isCustom,
			app, hasPods, elapsed,
		},
		Doc:   "May a leaving copy be removed now? Until then it stays as it is.",
		Asked: "For each copy that was evicted, or whose cluster is no longer chosen or gets no replicas",
	}, {
		Action: Shrink, Shape: ShapeDecision, Variables: []Variable{template, namespaceObject, policy, cluster, copies, elapsed},
		Doc:   "May this cluster's share of the replicas fall now? Until then it keeps its count.",
		Asked: "Where a divided share falls while another grows, or a copy is leaving",
	}, {
		Action: Replicas, Shape: ShapeReplicas, Variables: []Variable{template}, PathsIn: "object",
		Doc: "`path` of a kind's replica count, or an expression that [computes](#a-computed-count) the `count`; " +
			"optionally `podSpec`, which says the same as a `pods` rule with that count; " +
			"`ready`, the path in a copy's status of how many replicas work; " +
			"`divisible: false` refuses a Divided placement. At most one may apply to an object, but for a custom kind yours overrides a built-in one. " +
			"With none, the object is duplicated.",
	}, {
		Action: Scales, Shape: ShapeNames, Variables: []Variable{template},
		Doc: "Expressions that name the workload whose replica count this object manages, as `Kind/name`. They count as in `application`. This decides `autoscaled`.",
	}, {
		Action: Divide, Shape: ShapeDecision, Variables: []Variable{template, namespaceObject, policy, defaulted, autoscaled},
		Doc:   "Is the object's replica count divided among its clusters? If not, each gets all of it.",
		Asked: "For each object with a count, under a Divided placement",
	}, {
		Action: Pods, Shape: ShapePods, Variables: []Variable{template}, PathsIn: "object",
		Doc: "Where a kind keeps its pod specs: each a `path`, and optionally the path of the `count` of such pods. " +
			"[`$pod`](#pods) in other paths, the dependencies, the overriders and the need for room go by it. All rules that apply count.",
	}, {
		Action: Override, Shape: ShapeDecision, Variables: []Variable{template, namespaceObject, overridePolicy, holderOrNull, cluster},
		Doc:   "May this override policy change this object? If not, the object is sent without its changes.",
		Asked: "For each override policy that selects it, and has overriders for the cluster or is invalid",
	}, {
		Action: SetField, Shape: ShapeValues, Variables: []Variable{markedTemplate, namespaceObject, cluster, elapsed}, PathsIn: "object", Edited: "set",
		Doc: "Values for one cluster: each a `path`, an expression `to`, and optionally `where`.",
	}, {
		Action: Prune, Shape: ShapePaths, Variables: []Variable{markedTemplate, original, cluster, writers}, PathsIn: "object", Edited: "pruned",
		Doc: "Paths to leave out of what is sent. A new rule also removes from members what only Tenure had set.",
	}, {
		Action: Omit, Shape: ShapeDecision, Variables: []Variable{markedTemplate, namespaceObject, cluster, lackedPath, lackedValue, lackedManagers, declared, isDefault}, Edited: "omitted",
		Doc:   "May this field, which the member does not support, be left out?",
		Asked: "For each field that a member has rejected as unknown, or has dropped",
	}, {
		Action: Depends, Shape: ShapeReferences, Variables: []Variable{manifest, cluster}, PathsIn: "object",
		Doc: "Where an object names others that it needs: each an `apiVersion`, a `kind` and the `path` of the name; optionally `where`, " +
			"an expression `name` that makes the name from the match, a path `except` of names that are not needed, " +
			"and a `label`, to select the objects that have the name as that label's value.",
	}, {
		Action: Dispatch, Shape: ShapeDecision, Variables: []Variable{template, namespaceObject, policy, cluster, copies, stage, failed, app, elapsed},
		Doc:   "May this cluster get a changed manifest now? Until then it keeps the one that it has.",
		Asked: "Wherever a manifest would change or be sent for the first time, [with exceptions](rollouts.md#what-is-never-held-back)",
	}, {
		Action: Expedite, Shape: ShapeDecision, Variables: []Variable{template, namespaceObject, policy, cluster, copies, replacing, required, deniedFor},
		Doc:   "Does this cluster get its first copy now, whatever the `dispatch` rules say?",
		Asked: "Where a first copy would be held back",
	}, {
		Action: Retire, Shape: ShapeDecision, Variables: []Variable{manifest, policy, cluster, stage, app, elapsed},
		Doc:   "May the copy of a deleted object be removed from this cluster now? Until then it stays as it is.",
		Asked: "For each copy of a deleted object that was released with an application, while its policy exists",
	}, {
		Action: Begin, Shape: ShapeDecision, Variables: []Variable{template, policy, cluster, stage, app, elapsed},
		Doc:   "Has the whole application been let into this cluster? This decides `app.here.begun`. A rule that fails says no.",
		Asked: "When a change or a deletion that was held back goes out, and the application has other objects",
	}, {
		Action: Retain, Shape: ShapePaths, Variables: []Variable{manifest, cluster, observed}, PathsIn: "observed", Edited: "retained",
		Doc: "Paths where the member's value is kept. The hub's is sent only while the member has none.",
	}, {
		Action: Takeover, Shape: ShapeDecision, Variables: []Variable{manifest, cluster, observed, manager, subresource, isKarmada},
		Doc:   "Do this manager's fields become Tenure's, so that those which the hub does not have are removed? Pruned and retained fields are never taken over.",
		Asked: "For each field manager of a member's object that is taken over",
	}, {
		Action: Recreate, Shape: ShapeDecision, Variables: []Variable{manifest, cluster, lastStatus, deletionSeen, finished, elapsed},
		Doc:   "Is the copy recreated?",
		Asked: "When it was deleted in the member",
	}, {
		Action: Stale, Shape: ShapeDecision, Variables: []Variable{manifest, cluster, versionedCopy},
		Doc:   "Is this copy's status about an earlier spec? Then the copy is not [current](status.md#copies), and a failure in that status counts as progress.",
		Asked: "Whenever the copy changes, before `healthy`",
	}, {
		Action: Healthy, Shape: ShapeDecision, Variables: []Variable{manifest, cluster, versionedCopy, stale, created, expectsStatus, isCustom, hasOwnRules, elapsed},
		Doc:   "Is this copy working? A `reason` [tells progress from failure](status.md#health).",
		Asked: "Whenever the copy changes",
	}, {
		Action: Status, Shape: ShapeStatus, Variables: []Variable{versionedTemplate, namespaceObject, copies, appAnywhere, hubVersion, elapsed}, Edited: "gathered",
		Doc: "Fields of the template's status: each a `path`, an expression `to`, and optionally `keep`.",
	}, {
		Action: Delete, Shape: ShapeDecision, Variables: []Variable{manifest, cluster, preserve, unjoining, templateDeleted, data, takesAlong},
		Doc:   "Is the member's copy deleted? If not, it is left in place, without Tenure's marks.",
		Asked: "When Tenure removes its Work",
	}, {
		Action: Accept, Shape: ShapeDecision, Variables: []Variable{effect},
		Doc:   "Does an edit of the rules take effect by itself? If not, it is [held](guard.md) until somebody approves it. It is about no one object, and so has no `match`.",
		Asked: "Of the rules in force, when the rule ConfigMaps have changed",
	},
}

// Actions returns every action, in the order in which an object meets them.
func Actions() []Action {
	actions := make([]Action, len(definitions))
	for i, d := range definitions {
		actions[i] = d.Action
	}
	return actions
}

// Definition returns the action's row, which must not be changed. It is empty for an unknown action.
func (a Action) Definition() Definition {
	if i := slices.IndexFunc(definitions, func(d Definition) bool { return d.Action == a }); i >= 0 {
		return definitions[i]
	}
	return Definition{}
}

// Variables returns the names that the action's expressions can read.
// A `where` or `to` can also read those of [Action.MatchVariables].
func (a Action) Variables() (names []string) {
	for _, v := range a.Definition().Variables {
		names = append(names, v.Name)
	}
	return names
}
