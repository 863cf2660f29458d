package manifest

import (
	"fmt"
	"strings"
	"testing"

	"tenure.dev/tenure/rules/source"
)

func TestOverridePolicies(t *testing.T) {
	const sound = `apiVersion: policy.karmada.io/v1alpha1
kind: OverridePolicy
metadata: {name: web}
spec:
  overrideRules:
  - overriders:
      fieldOverrider:
      - fieldPath: /data/config
        yaml:
        - {subPath: /a, operator: add, value: {any: [thing]}}
`
	for _, c := range []struct{ old, slip, want string }{
		{"", "", "<nil>"},
		{"kind: O", "kind: ClusterO", "<nil>"},
		{"OverridePolicy", "OveridePolicy", `p.yaml:2: unknown kind "OveridePolicy"`},
		{"karmada.io", "karmda.io", "p.yaml:1: the apiVersion"},
		{"yaml:", "yml:", "p.yaml:9: unknown field"},
		{"add", "remove", "p.yaml:10: spec.overrideRules[0].overriders.fieldOverrider[0].yaml[0].value must be left out"},
	} {
		_, err := new(Reader).Read(source.File{Name: "p.yaml", Data: []byte(strings.Replace(sound, c.old, c.slip, 1))})
		if !strings.HasPrefix(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v, want %s", c.slip, err, c.want)
		}
	}
}
