package engine_test

import "testing"

func TestRepeatedKeys(t *testing.T) {
	const env, labels = "spec.template.spec.containers[*].env[*].value", "metadata.labels"
	withEnv := func(items string) string {
		return "spec: {template: {spec: {containers: [{name: app, image: v1, env: [" + items + "]}]}}}"
	}
	twice := withEnv("{name: MODE, value: a}, {name: MODE, value: b}")
	// A server-side apply would not get such a template into the hub either.
	start := func(f *fleet) {
		f.apply(policy("p", selecting(web)))
		f.restart(func(all []object) []object { return append(all, obj(web, "metadata: {labels: {old: x}}", twice)) })
		f.want("a", web, env, "a b")
	}
	outcomes{
		"edits arrive, and what the hub drops goes": func(f *fleet) {
			start(f)
			f.patch(web, "metadata: {labels: {old: null}}, "+withEnv("{name: MODE, value: b}, {name: MODE, value: c}, {name: NEW, value: d}"))
			f.want("a", web, env, "b c d")
			f.want("a", web, labels, `{"karmada.io/managed":"true"}`)
			f.patch(web, withEnv("{name: MODE, value: c}"))
			f.want("a", web, env, "c")
		},
		"the member's own stays, and its change of a value is undone": func(f *fleet) {
			start(f)
			f.patchAs("a", "operator", web, "metadata: {labels: {theirs: x}}, "+withEnv("{name: MODE, value: a}, {name: MODE, value: z}"))
			f.want("a", web, env, "a b")
			f.want("a", web, labels+".theirs", "x")
		},
		"a copy that was applied gets them too": func(f *fleet) {
			f.propagate(obj(web, withEnv("{name: MODE, value: a}")))
			f.patch(web, twice)
			f.want("a", web, env, "a b")
		},
	}.run(t)
}
