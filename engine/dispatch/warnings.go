package dispatch

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"tenure.dev/tenure/engine/model"
)

var tolerance = regexp.MustCompile(`^[0-9]{1,9}%?$`)

// Warnings says where a policy seems to want stages, and does not get them as it means to.
func Warnings(policy any, clusters []*model.Cluster) (warnings []string) {
	warn := func(format string, values ...any) { warnings = append(warnings, fmt.Sprintf(format, values...)) }
	label := annotation(policy, model.RolloutByAnnotation)
	soak := annotation(policy, model.SoakAnnotation)
	if _, err := time.ParseDuration(soak); soak != "" && err != nil {
		warn("the policy's %s, %q, is not a duration such as 90s or 24h, so later stages wait forever", model.SoakAnnotation, soak)
		return warnings
	}
	if label == "" {
		for _, key := range []string{model.SoakAnnotation, model.TolerateAnnotation, model.ApproveAnnotation} {
			if annotation(policy, key) != "" {
				warn("the policy's %s has no effect without %s", key, model.RolloutByAnnotation)
			}
		}
		return warnings
	}

	labelled := func(c *model.Cluster) bool { _, has := c.Labels()[label]; return has }
	if len(clusters) > 1 && !slices.ContainsFunc(clusters, labelled) {
		warn("no cluster has the label %q, which the policy's %s names, so a change reaches all at once", label, model.RolloutByAnnotation)
	}
	if text := annotation(policy, model.TolerateAnnotation); text != "" && !tolerance.MatchString(text) {
		warn("the policy's %s, %q, is neither a number nor a percentage, so a cluster that is down blocks the later stages", model.TolerateAnnotation, text)
	}
	for name := range strings.SplitSeq(annotation(policy, model.ApproveAnnotation), ",") {
		name = strings.TrimSpace(name)
		if name != "" && !slices.ContainsFunc(clusters, func(c *model.Cluster) bool { return c.Labels()[label] == name }) {
			warn("no cluster has %s=%s, which the policy's %s lists, so every stage waits for an approval", label, name, model.ApproveAnnotation)
		}
	}
	return warnings
}
