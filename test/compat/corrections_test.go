//go:build compat

package compat

import (
	"regexp"
	"strings"
)

// An exception is a field whose released value need not stand. A path
// names an object in a list by its kind, as in .items[Work ns/name].status.
type exception struct {
	path  *regexp.Regexp
	mayGo bool
}

// corrections are the fields in which a release gave a wrong result.
var corrections = []exception{
	// It kept a pull secret that the hub had dropped.
	inRules("retain", "service-account-secrets"),
	// It missed a Karmada whose binary has another name.
	inRules("when", "karmada-marks"),
	// They took k3s for a user.
	inRules("when", "generated-by-the-hub", "hub-components"),
	// They removed, for ever, the marks that a controller copies to what it generates.
	inRules("cleanup", "cleanup-cluster-wide", "cleanup-namespaced"),
	// It moved what has data.
	inRules("when", "evict-when-drained"),
	// They let finished work run again when its placement changed.
	inRules("when", "finished-jobs-stay", "finished-pods-stay"),
	// They let it run again after a restore without statuses.
	inRules("when", "finished-jobs", "finished-pods"),
	// It deleted the only copy within reach.
	inRules("when", "purge-after-the-grace-period"),
	// They deleted a copy for one that served less.
	inRules("when", "purge-when-replaced", "purge-during-a-rollout"),
	// It waited for updates that an OnDelete strategy never makes.
	inRules("when", "daemonset-rolling-out"),
	// They took progress for a failure, and missed a generation that is written as text.
	inRules("when", "generation-not-observed", "condition-not-ready", "condition-abnormal"),
	// Its cost grew with the square of a StatefulSet's volumes.
	inRules("depends", "workload-dependencies"),
	// They counted the pods of a member that is down.
	inRules("status", "autoscaler-counts", "budget-counts", "daemonset-counts", "divided-counts", "duplicated-counts", "pod-status"),
	// It let Helm and Flux take a custom kind for done while a copy was not healthy.
	inRules("status", "gather-conditions"),
	// It wrote a condition that a 1.30 hub refuses.
	inRules("status", "job-status"),
	// They let the objects of one release pass a stage, or say done, each by itself.
	inRules("when", "wait-for-earlier-stages", "stop-what-has-failed"),
	inRules("status", "conditions-without-reconciling"),
	// It left out what a release has in kube-system.
	inRules("when", "system-namespaces"),
	// A Deployment whose pods were starting looked like a failure.
	{path: regexp.MustCompile(`^\[ResourceBinding [^]]*-deployment\]\.status\.(aggregatedStatus\[\d+\]\.health|conditions\[Healthy\]\.(reason|message))$`)},
	// The hash of a Secret in its binding had no key, so a weak value could be guessed.
	{path: regexp.MustCompile(`^\[ResourceBinding [^]]*-secret\]\.metadata\.annotations\.tenure\.dev/last-edit$`)},
	// A Work said that the member had dropped stringData, which it had stored in data.
	{path: regexp.MustCompile(`^\[Work [^]]*/sound-secret\]\.status\.conditions\[Applied\]\.message$`)},
	{path: regexp.MustCompile(`^\[Work [^]]*/sound-secret\]\.status\.manifestStatuses\[1\]\.status\.(admitted|lacks)$`), mayGo: true},
}

// inRules lets one field of some built-in rules change.
func inRules(field string, names ...string) exception {
	return exception{path: regexp.MustCompile(`^\.rules\[(` + strings.Join(names, "|") + `)\]\.` + field + `$`)}
}
