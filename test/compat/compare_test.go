//go:build compat

package compat

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/json"
)

// exceptions are the fields that may change though their results were right.
var exceptions = []exception{
	// A hash of all rules in force, so each new built-in rule changes it.
	{path: regexp.MustCompile(`^\.(revision|proposedRevision)$`)},
	// It counts the writes to a server, and those of a new status are among them.
	{path: regexp.MustCompile(`\.metadata\.resourceVersion$`)},
	// A rule's description is text for people.
	{path: regexp.MustCompile(`^\.rules\[[^]]*\]\.description$`)},
	// These rules say the same with variables, reasons and $pod. The other tests show that they do.
	inRules("when", "failover-when-not-ready", "failover-when-tainted", "unhealthy-too-long", "failover-when-unhealthy", "stay-without-a-replacement",
		"no-return-while-flapping", "no-return-to-a-failure", "purge-directly", "purge-once-it-is-back", "wait-out-the-grace-period",
		"never-purge-on-request", "purge-after-the-outage", "divided-counts", "duplicated-counts"),
	inRules("status", "observed-generation", "statefulset-revisions", "load-balancer-addresses", "volume-phase"),
	inRules("depends", "cronjob-dependencies", "pod-dependencies"),
	inRules("replicas", "workload-replicas"),
	// So is the message of a binding's Scheduled or FullyApplied condition. Its reason must stand.
	{path: regexp.MustCompile(`Binding [^]]*\]\.status\.conditions\[(Scheduled|FullyApplied)\]\.message$`)},
	// The receipt is the controller's note to itself, in a field that Karmada has for the member's
	// status. It may move. That the released one is still understood is for TestUpgrade to show.
	{path: regexp.MustCompile(`\[Work [^]]*\]\.status\.manifestStatuses\[0\]\.status(\.(uid|sentHash|fieldsHash))?$`), mayGo: true},
	// So may its hash of the fields that Tenure owns, in a copy that is written anew with more marks.
	{path: regexp.MustCompile(`^\.items\[Work [^]]*\]\.status\.manifestStatuses\[1\]\.status\.fieldsHash$`)},
}

var allExceptions = slices.Concat(exceptions, corrections)

func excepted(path string, gone bool) bool {
	for _, e := range allExceptions {
		if e.path.MatchString(path) && (e.mayGo || !gone) {
			return true
		}
	}
	return false
}

// losses lists what the JSON value was has, and is lacks or has with another value.
// A map may gain keys, and a list may gain items anywhere.
func losses(path string, was, is any) (lost []string) {
	if was == nil || excepted(path, false) {
		return nil
	}
	switch was := was.(type) {
	case map[string]any:
		if is, ok := is.(map[string]any); ok {
			for _, key := range slices.Sorted(maps.Keys(was)) {
				if value, ok := is[key]; ok {
					lost = append(lost, losses(path+"."+key, was[key], value)...)
				} else if !excepted(path+"."+key, true) {
					lost = append(lost, path+"."+key+" is gone")
				}
			}
			return lost
		}
	case []any:
		if is, ok := is.([]any); ok {
			return listLosses(path, was, is)
		}
	case string:
		if was == is || holdsJSON.MatchString(path) && onlyGained(was, is) {
			return nil
		}
	default:
		if was == is {
			return nil
		}
	}
	return []string{fmt.Sprintf("%s was %#v, and is %#v", path, was, is)}
}

var holdsJSON = regexp.MustCompile(`\.tenure\.dev/(last-edit|scheduling)$`)

// onlyGained compares two texts as the JSON that they hold.
func onlyGained(was string, is any) bool {
	text, _ := is.(string)
	var before, after any
	if json.Unmarshal([]byte(was), &before) != nil || json.Unmarshal([]byte(text), &after) != nil {
		return false
	}
	return losses("", before, after) == nil
}

// listLosses looks for each item after the one before it, so the order must stand.
func listLosses(path string, was, is []any) (lost []string) {
	for i, item := range was {
		name, label := nameOf(item), fmt.Sprint(i)
		if name != "" {
			label = name
		}
		at := path + "[" + label + "]"
		if found := slices.IndexFunc(is, func(other any) bool { return losses(at, item, other) == nil }); found >= 0 {
			is = is[found+1:]
		} else if like := slices.IndexFunc(is, func(other any) bool { return nameOf(other) == name }); like >= 0 {
			lost = append(lost, losses(at, item, is[like])...)
		} else {
			lost = append(lost, at+" is gone, or out of order")
		}
	}
	return lost
}

// nameOf returns what a list's item is known by, if anything.
func nameOf(item any) string {
	fields, _ := item.(map[string]any)
	if metadata, ok := fields["metadata"].(map[string]any); ok {
		namespace, _ := metadata["namespace"].(string)
		return fmt.Sprintf("%v %s/%v", fields["kind"], namespace, metadata["name"])
	}
	for _, key := range []string{"name", "type"} {
		if name, ok := fields[key].(string); ok {
			return name
		}
	}
	return ""
}

func parseJSON(t *testing.T, text string) (value any) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in the JSON %q", err, text)
	}
	return value
}

func TestOnlyAdditionsPassTheComparison(t *testing.T) {
	const work = `[{"kind": "Work", "metadata": {"name": "w"}, "status": {"manifestStatuses": [{%s}]}}]`
	receipt := fmt.Sprintf(work, `"status": {"uid": "u", "sentHash": "s"}`)
	for _, tc := range []struct{ was, is, want string }{
		{`{"a": [1, {"b": 2}]}`, `{"a": [0, 1, 5, {"b": 2, "c": 3}], "d": 4}`, ""},
		{`{"a": false}`, `{}`, ".a is gone"},
		{`{"a": 1}`, `{"a": "1"}`, `.a was 1, and is "1"`},
		{`{"a": []}`, `{"a": null}`, ".a was []interface {}{}, and is <nil>"},
		{`[1, 1]`, `[1]`, "[1] is gone, or out of order"},
		{`[1, 2]`, `[2, 1]`, "[1] is gone, or out of order"},
		{`[{"name": "x", "n": 1}]`, `[{"name": "y", "n": 1}, {"name": "x", "n": 2}]`, "[x].n was 1, and is 2"},
		{`{"tenure.dev/last-edit": "{\"a\":1}"}`, `{"tenure.dev/last-edit": "{\"a\":1,\"b\":2}"}`, ""},
		{`{"tenure.dev/last-edit": "1"}`, `{"tenure.dev/last-edit": "2"}`, `.tenure.dev/last-edit was "1", and is "2"`},
		{`{"revision": "a"}`, `{"revision": "b"}`, ""},
		{`{"revision": "a"}`, `{}`, ".revision is gone"},
		{receipt, fmt.Sprintf(work, ""), ""},
		{receipt, fmt.Sprintf(work, `"status": {"readyReplicas": 1}`), ""},
	} {
		if got := strings.Join(losses("", parseJSON(t, tc.was), parseJSON(t, tc.is)), "\n"); got != tc.want {
			t.Errorf("from %s to %s: got %q, want %q", tc.was, tc.is, got, tc.want)
		}
	}
}
