package rules

// Variable is a name that an expression can read.
type Variable struct {
	Name string
	Type Type
	// Doc is Markdown. Of the variables with one name, only one has it.
	Doc string
}

// Type is what a variable holds.
type Type string

// The types.
const (
	TypeBool              Type = "bool"
	TypeInt               Type = "int"
	TypeTime              Type = "time"
	TypeNames             Type = "names"
	TypeClock             Type = "clock"          // the function elapsed
	TypeItemOfCopies      Type = "item of copies" // or null
	TypeTaints            Type = "taints"
	TypeApp               Type = "app"
	TypeAppAnywhere       Type = "app anywhere"
	TypeAppName           Type = "app name"
	TypeEffect            Type = "effect"
	TypeData              Type = "data"
	TypeTakenAlong        Type = "taken along"
	TypeReadiness         Type = "readiness"
	TypeFailover          Type = "failover"
	TypeEviction          Type = "eviction"
	TypeEvictionOrNull    Type = "eviction or null"
	TypeText              Type = "text"
	TypeTemplate          Type = "template" // without claim marks
	TypeMarkedTemplate    Type = "marked template"
	TypeManifest          Type = "manifest"           // what a Work sends
	TypeCopy              Type = "copy"               // a member's object
	TypeVersionedTemplate Type = "versioned template" // with its generation, and without its status
	TypeVersionedCopy     Type = "versioned copy"     // with its generation
	TypeStatus            Type = "status"             // a copy's
	TypeCopies            Type = "copies"
	TypeCluster           Type = "cluster"
	TypeNamespace         Type = "namespace" // or null
	TypeHolder            Type = "holder"    // a policy that CEL knows to be a map
	TypePolicy            Type = "policy"
	TypePolicyOrNull      Type = "policy or null"
	TypePolicies          Type = "policies"
	TypeOverridePolicy    Type = "override policy"
	TypeMatch             Type = "match"    // whatever a path has matched
	TypeManagers          Type = "managers" // names, or null
)

// NamespaceObject is the name of the one variable that costs a watch and a read of its own. Both are saved while no rule has it.
const NamespaceObject = "namespaceObject"

var (
	template = Variable{"object", TypeTemplate,
		"The template. Decisions see it without claim marks. In `set`, `prune` and `omit` it has been through the overrides. " +
			"In `depends`, `retain`, `takeover`, `recreate`, `stale`, `healthy` and `delete` it is the cluster's manifest. In `status` it has its generation and no status."}
	markedTemplate    = Variable{Name: "object", Type: TypeMarkedTemplate}
	manifest          = Variable{Name: "object", Type: TypeManifest}
	observed          = Variable{"observed", TypeCopy, "The member's copy. In `stale` and `healthy` it has its generation."}
	versionedTemplate = Variable{Name: "object", Type: TypeVersionedTemplate}
	versionedCopy     = Variable{Name: "observed", Type: TypeVersionedCopy}
	copies            = Variable{"copies", TypeCopies, "[An item for each cluster](status.md#copies) that has the object. In `schedule`, `place` and `evict` they are as the last plan left them."}
	lastStatus        = Variable{"lastStatus", TypeStatus, "The status that the copy had when it was last seen. It is empty if there was none."}
	deletionSeen      = Variable{"deletionSeen", TypeBool, "Tenure saw the copy go, so `lastStatus` is how it ended. If not, it may have got further."}
	finished          = Variable{"finished", TypeBool, "These rules have said no to a status that the copy once had. Unlike `lastStatus`, this survives any restore."}
	manager           = Variable{"manager", TypeText, "A field manager's name, as `managedFields` has it."}
	isKarmada         = Variable{"isKarmada", TypeBool, "That manager is Karmada: it has one of Karmada's usual names, or has written Karmada's marks."}
	subresource       = Variable{"subresource", TypeText, "The subresource through which that manager wrote, such as `status` or `scale`, or `\"\"`."}
	cluster           = Variable{"cluster", TypeCluster, "The Cluster."}

	namespaceObject = Variable{NamespaceObject, TypeNamespace, "The template's Namespace on the hub. It is null for an object that is in none."}

	writers = Variable{"writers", TypeManagers, "The field managers of the whole template, other than Tenure and those of its status. " +
		"It is null if there are no `managedFields`, as in a Work."}

	karmadaManagers = Variable{"karmadaManagers", TypeNames, "The field managers that are Karmada: its usual names, and whoever has written claim marks and nothing else."}

	original = Variable{"original", TypeMarkedTemplate, "The template before the overrides. In a Work it is the same as `object`."}

	hubVersion = Variable{"hubVersion", TypeText, "The hub's version of Kubernetes, such as `v1.34.3`, as versions differ in what status they accept. It is empty in a dry run."}

	lackedPath     = Variable{"path", TypeText, "The field that the member does not support, with `[*]` for a list's items."}
	lackedValue    = Variable{"value", TypeMatch, "That field's value."}
	lackedManagers = Variable{"managers", TypeManagers, "[Who wrote](#who-wrote-a-field) that field. It is null if that is not known."}
	declared       = Variable{"declared", TypeBool, "That field is in a manifest that was applied, or scaling, an override or a `set` rule gave it."}
	isDefault      = Variable{"isDefault", TypeBool, "That field has the `default` that the hub's CRD gives it."}

	policy = Variable{"policy", TypePolicy, "A policy with its defaults filled in, its `id`, and its `specificity`: how it selects " +
		"this object (3 by name, 2 by labels, 1 by kind, 0.5 by labels on any kind, 0 not at all). In `cleanup`, `evict` and `purge` it is null if the object is unclaimed. " +
		"In `override` it is the override policy, as it was written."}
	policyOrNull = Variable{Name: "policy", Type: TypePolicyOrNull}
	holder       = Variable{"holder", TypeHolder, "The claiming policy, in the same form as `policy`. In `override` it is null if the object is unclaimed."}

	holderOrNull    = Variable{Name: "holder", Type: TypePolicyOrNull}
	overridePolicy  = Variable{Name: "policy", Type: TypeOverridePolicy}
	clusterPolicies = Variable{"clusterPolicies", TypePolicies, "The ClusterPropagationPolicies that may claim the object, or send it as a dependency. " +
		"It is empty when one of that kind is asked."}
	previousKind = Variable{"previousKind", TypeText, "The kind of the policy that the binding's claim marks name so far or, if it is unclaimed, named last. It is `\"\"` if there was none."}

	edited           = Variable{"edited", TypeBool, "A user created or changed the template after the policy's spec last changed."}
	selected         = Variable{"selected", TypeBool, "The placement's affinity selects the cluster."}
	tolerated        = Variable{"tolerated", TypeBool, "The placement tolerates the cluster's taints."}
	ready            = Variable{"ready", TypeBool, "The cluster is ready."}
	placementChanged = Variable{"placementChanged", TypeBool, "The binding's clusters were chosen under another placement. In `purge`, also that the copy was evicted then."}
	hasDestination   = Variable{"hasDestination", TypeBool, "Some cluster is selected, and no `place` rule denies it. In `purge`, one that is being left does not count."}
	namesUnknown     = Variable{"namesUnknown", TypeBool, "The change of the placement added a name to `clusterNames` that no Cluster has."}
	wasHealthy       = Variable{"wasHealthy", TypeBool, "The copy has been healthy since it began to leave, or is not known to be unhealthy."}
	suspended        = Variable{"suspended", TypeBool, "The policy has suspended dispatching to the cluster, and there is a copy to keep as it is."}
)

// What a copy's health goes by.
var (
	stale         = Variable{"stale", TypeBool, "The `stale` rules say that the copy's status is about an earlier spec."}
	isCustom      = Variable{"isCustom", TypeBool, "The kind is not one of Kubernetes' own, so a member may lack its controller."}
	created       = Variable{"created", TypeTime, "When the member created the copy."}
	expectsStatus = Variable{"expectsStatus", TypeBool, "The member has a `status` subresource for the kind, so some controller is meant to report on it."}
	hasOwnRules   = Variable{"hasOwnRules", TypeBool, "Some `healthy` rule in effect names the kind or its group in `match`."}
)

// What the deletion of a copy goes by.
var (
	preserve        = Variable{"preserve", TypeBool, "The policy has set `preserveResourcesOnDeletion`, or the copy is a dependency of one whose pods stay."}
	unjoining       = Variable{"unjoining", TypeBool, "The Cluster is being deleted."}
	templateDeleted = Variable{"templateDeleted", TypeBool, "The copy goes because its own template was deleted, or its Work if that was written by hand."}
	data            = Variable{"data", TypeData, "The [claims and volumes](data.md#what-has-data) that the copy is, owns or mounts, each with `kind`, `namespace`, `name`, " +
		"`deletedWith`: whether the member would delete it with the copy, and `managed`: whether it is then another of Tenure's copies."}
	takesAlong = Variable{"takesAlong", TypeTakenAlong, "[What the member would delete](data.md#namespaces-and-crds) with the copy, each with `apiGroup`, `kind`, `namespace`, `name`, " +
		"`labels` and `managed`: whether it is another of Tenure's copies, or is owned by one."}
)

// What scheduling and rollouts go by.
var (
	elapsed = Variable{"elapsed", TypeClock, "[The clock](#time): `elapsed(timestamp, duration)`."}
	ownCopy = Variable{"copy", TypeItemOfCopies, "This cluster's item of `copies`, or null."}
	taints  = Variable{"taints", TypeTaints, "The cluster's taints, each with `key`, `value`, `effect`, `since` and `toleratedFor`. " +
		"That is a duration: zero without a toleration, and infinite for one without `tolerationSeconds`."}
	readiness = Variable{"readiness", TypeReadiness, "`since` is when `ready` last changed. `toleratedFor` is there " +
		"if the placement tolerates `cluster.karmada.io/not-ready` or `…/unreachable`."}
	failover = Variable{"failover", TypeFailover, "The policy's `spec.failover`, as it was applied to the binding. It is empty without one, and if the object is unclaimed."}

	pastEviction = Variable{"eviction", TypeEvictionOrNull, "The object's eviction from this cluster: the `rules` that allowed it, their `reasons`, the first of those as `reason`, `since` when, " +
		"whether the copy is still `leaving`, and `suppressDeletion` if the binding has that. In `place` it can be null: it is remembered while the copy is leaving, " +
		"and then for as long as some rule denies the cluster, until a new placement or a rebalancing."}
	eviction = Variable{Name: "eviction", Type: TypeEviction}

	deniedBy         = Variable{"deniedBy", TypeNames, "The `place` rules that deny the cluster."}
	deniedFor        = Variable{"deniedFor", TypeNames, "The [reasons](#reasons-and-messages) of those rules. In `expedite`, those of the `dispatch` rules that deny."}
	replaceable      = Variable{"replaceable", TypeBool, "Other clusters would take this one's place, or its replicas."}
	othersReadySince = Variable{"othersReadySince", TypeTime, "Since when some cluster that `place` allows has been ready. If there is none, it is far in the past."}

	inUse    = Variable{"inUse", TypeBool, "The object is in the cluster. A rebalancing ignores that."}
	room     = Variable{"room", TypeInt, "How many replicas fit into the cluster, the object's own included. Of an object with pods and no count, how many copies."}
	groupFit = Variable{"groupFit", TypeInt, "When a new region or other group is picked: how many of its clusters can hold all replicas or, if those are divided, " +
		"how much of an even share it can hold. Otherwise 0."}

	stage  = Variable{"stage", TypeInt, "The cluster's [stage](rollouts.md#stages), from 1 on. It is 0 if the policy has none."}
	failed = Variable{"failed", TypeBool, "Whether this same change has been held back from the cluster before, and was unhealthy where it was last seen."}

	replacing = Variable{"replacing", TypeBool, "The copy takes the place of one that is leaving, or takes some of its replicas."}
	required  = Variable{"required", TypeBool, "Another object that has been sent to the cluster depends on this one."}
)

// What is known of an object's application.
var (
	app = Variable{"app", TypeApp, "[The object's application](applications.md#what-rules-see). In `claim` it has only its `name`, its `namespace` and whether it is a `release`. " +
		"In `status` it has no `here`."}
	appAnywhere = Variable{Name: "app", Type: TypeAppAnywhere}
	appName     = Variable{Name: "app", Type: TypeAppName}

	applicationLeftFor = Variable{"applicationLeftFor", TypeNames, "The reasons for which other objects of the application were evicted from the cluster, " +
		"for as long as their own `place` rules keep them away."}

	hasPods    = Variable{"hasPods", TypeBool, "Some `pods` or `replicas` rule applies to the object."}
	autoscaled = Variable{"autoscaled", TypeBool, "Another object of the application `scales` this one."}
	defaulted  = Variable{"defaulted", TypeBool, "The replica count is 1, and in no manifest that was applied. It stays false for an object that an earlier release has placed, until that is edited or placed anew."}
)

// effect is what an edit of the rules is judged by.
var effect = Variable{"effect", TypeEffect, "[What the edit would do](guard.md#what-rules-see) to the fleet as it is."}

// MatchVariables returns what an expression about one match of a path can read, beside its action's variables.
func (a Action) MatchVariables() []Variable {
	all := []Variable{
		{"key", TypeText, "The matched key, or for `[name=*]` the item's name."},
		{"value", TypeMatch, "The matched value. In `set` it is null where there is none yet."},
		{"managers", TypeManagers, "The field managers that [wrote it](#who-wrote-a-field), except Tenure. " +
			"It is empty for what an API server filled in, and null if the object has no `managedFields`."},
	}
	declared := Variable{"declared", TypeBool, "Only in `prune` and `retain`: false if the hub's value [may be only a default](#who-wrote-a-field), " +
		"as it is in no applied manifest, and from no scaling, share, override or `set` rule."}
	switch a {
	case Status:
		return all[:1] // The value there is the rule's own output.
	case Prune:
		return append(all, declared)
	case Retain:
		return append(all,
			Variable{"dropped", TypeBool, "Only in `retain`: Tenure sent this value earlier, and the hub no longer has it."},
			Variable{"hubValue", TypeMatch, "Only in `retain`: what the manifest has in this place, or null."},
			declared,
		)
	}
	return all
}
