package main

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestEveryReaderRefusesTooManyAliases(t *testing.T) {
	bomb := "a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a,", 3000) + "]\n"
	configMap := func(metadata string) string {
		return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c, " + metadata + "}\ndata:\n  c.yaml: |\n    " + strings.ReplaceAll(bomb, "\n", "\n    ")
	}
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"bomb.yaml":  bomb,
		"rules.yaml": configMap(`namespace: tenure-system, labels: {tenure.dev/rules: "true"}`),
		"hub.yaml": `{apiVersion: cluster.karmada.io/v1alpha1, kind: Cluster, metadata: {name: a}}
---
{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: p}, spec: {resourceSelectors: [{apiVersion: v1, kind: ConfigMap}], placement: {}}}
---
{apiVersion: policy.karmada.io/v1alpha1, kind: OverridePolicy, metadata: {name: o},
  spec: {overriders: {fieldOverrider: [{fieldPath: /data/c.yaml, yaml: [{subPath: /k, operator: add, value: v}]}]}}}`,
		"text.yaml": configMap("namespace: default"),
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	const cause = ": written out, the aliases up to here would add more than this file's limit of "
	for command, want := range map[string]string{
		"eval -f bomb.yaml":                     "bomb.yaml:2" + cause,
		"eval -f hub.yaml --member a=bomb.yaml": "bomb.yaml:2" + cause,
		"eval -f hub.yaml --rules bomb.yaml":    "bomb.yaml:2" + cause,
		"check bomb.yaml":                       "bomb.yaml:2" + cause,
		"test bomb.yaml":                        "bomb.yaml:2" + cause,
		"check rules.yaml":                      "rules.yaml:7" + cause,
		"eval -f hub.yaml -f rules.yaml":        "rules.yaml:7" + cause,
		"eval -f hub.yaml -f text.yaml":         "once aliases are written out: the limit is 1400 KiB, which is reached near line 2",
	} {
		var out bytes.Buffer
		cmd := newRootCommand()
		cmd.SetArgs(strings.Fields(command))
		cmd.SetOut(&out)
		cmd.SetErr(&out)
		if err := cmd.Execute(); err == nil || !strings.Contains(fmt.Sprint(out.String(), err), want) {
			t.Errorf("tenure %s: got %.300v and %.300q, want %q", command, err, out.String(), want)
		}
	}
}
