package engine_test

import "testing"

const retainReplicas = "labels: {resourcetemplate.karmada.io/retain-replicas: 'true'}"

func TestRetain(t *testing.T) {
	const widget, hook = "Widget w", "ValidatingWebhookConfiguration hook"
	webhook := func(bundle string) object {
		return obj(hook, "webhooks: [{name: one, clientConfig: {caBundle: "+bundle+"}}]")
	}
	outcomes{
		"a change in a retained value alone causes no write": func(f *fleet) {
			f.propagate(deployment(web, 3, retainReplicas))
			f.unseen(func() { f.patchAs("a", "hpa", web, "spec: {replicas: 8}") })
			before := f.value("a", web, "metadata.resourceVersion")
			f.patch(web, "spec: {replicas: 4}")
			f.want("a", web, "metadata.resourceVersion", before)
			f.wantIn(web, "a=8 b=3")
		},
		"other changes arrive with the member's value": func(f *fleet) {
			f.propagate(deployment(web, 3, retainReplicas))
			f.patchAs("a", "hpa", web, "spec: {replicas: 8}")
			f.patch(web, "spec: {replicas: 4, paused: true}")
			f.want("a", web, "spec.paused", "true")
			f.wantIn(web, "a=8 b=3")
		},
		"the hub's value returns when the rule no longer applies": func(f *fleet) {
			f.propagate(deployment(web, 3, retainReplicas))
			f.patchAs("a", "hpa", web, "spec: {replicas: 8}")
			f.patch(web, "metadata: {labels: {resourcetemplate.karmada.io/retain-replicas: null}}")
			f.wantIn(web, "a=3 b=3")
		},
		"an injected bundle stays, and the hub's own can be rotated": func(f *fleet) {
			f.propagate(webhook("b2xk"))
			f.applyAs("a", "injector", webhook("bWluZQ=="))
			f.apply(webhook("bmV3"))
			f.patch(hook, "metadata: {labels: {new: x}}")
			f.want("a", hook, "webhooks[*].clientConfig.caBundle", "bWluZQ==")
			f.want("b", hook, "webhooks[*].clientConfig.caBundle", "bmV3")
		},
		"items pair by key, and the rest of an atomic list is repaired": func(f *fleet) {
			f.setRules("{name: r, retain: ['spec.parts[name=*].size']}")
			f.propagate(obj(widget, "spec: {parts: [{name: p, size: 1, hue: red}, {name: q, size: 2}]}"))
			f.unseen(func() {
				f.patchAs("a", "tuner", widget, "spec: {parts: [{name: p, size: 5, hue: red}, {name: q, size: 2}]}")
			})
			f.patchAs("a", "tuner", widget, "spec: {parts: [{name: q, size: 6}, {name: p, size: 5, hue: blue}, {name: r, size: 7}]}")
			f.want("a", widget, "spec.parts", `[{"hue":"red","name":"p","size":5},{"name":"q","size":6}]`)
		},
		"a final [name=*] keeps the member's own items": func(f *fleet) {
			const account = "ServiceAccount robot"
			f.propagate(obj(account, "imagePullSecrets: [{name: one}]"))
			f.unseen(func() { f.patchAs("a", "registry", account, "imagePullSecrets: [{name: one}, {name: local}]") })
			f.wantNoRequests()
			f.apply(obj(account, "imagePullSecrets: [{name: one}, {name: two}]"))
			f.want("a", account, "imagePullSecrets[*].name", "one two local")
		},
		"every item of a list is the list": func(f *fleet) {
			f.setRules("{name: r, retain: ['spec.hosts[*]']}")
			f.propagate(obj(widget, "spec: {hosts: [p, q, r]}"))
			f.patchAs("a", "tuner", widget, "spec: {hosts: [s, s]}")
			f.patch(widget, "spec: {new: true}")
			f.want("a", widget, "spec", `{"hosts":["s","s"],"new":true}`)
		},
		"pairing by position fails": func(f *fleet) {
			f.mayFail = true
			f.setRules("{name: r, retain: ['spec.parts[*].size']}")
			f.propagate(obj(widget, "spec: {parts: [{size: 1}]}"))
			f.wantFailure("r", "pair them by key")
		},
		"an operator's rule for Secrets adds to the built-in ones": func(f *fleet) {
			const token = "Secret token"
			f.setRules("{name: r, match: {kinds: [Secret]}, retain: [metadata.labels.owner]}")
			f.propagate(obj(token, "type: kubernetes.io/service-account-token, data: {token: aHVi}, metadata: {labels: {owner: hub}}"))
			f.patchAs("a", "operator", token, "metadata: {labels: {owner: member}}")
			f.want("a", token, "metadata.labels.owner", "member")
			f.want("a", token, "data", absent)
		},
	}.run(t)
}
