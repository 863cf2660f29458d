package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
)

const (
	scaler     = "HorizontalPodAutoscaler web"
	scalingWeb = "spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}"
	approveB   = "tenure.dev/rollout-approve: '2'"
)

func hook(image string) object {
	return obj("Deployment migrate", "metadata: {"+ofShop("helm.sh/hook: pre-upgrade")+"}",
		"spec: {replicas: 1, template: {spec: {containers: [{name: app, image: "+image+"}]}}}")
}

// controlled is an effect that only a controller shows.
func controlled(story func(*fleet) string, with, without string) effect {
	return effect{func(f *fleet) string {
		f.control(0)
		return story(f)
	}, with, without}
}

// shipping tells what b has after another chart. With the rule, that is still the old one.
func shipping(chart, without string, annotations ...string) effect {
	const old = "settings=1 web=1"
	return controlled(func(f *fleet) string {
		f.apply(inWave("a", "1"), inWave("b", "2"), shopPolicy(byWave))
		f.ship(old)
		f.apply(shopPolicy(join(append(annotations, byWave)...)))
		f.ship(chart)
		return f.chartIn("b")
	}, old, without)
}

func overrideFor(cluster, plaintext string) object {
	return obj("OverridePolicy o", "spec: {"+selecting(web)+", overrideRules: [{targetCluster: {clusterNames: ["+cluster+"]}, overriders: {plaintext: ["+plaintext+"]}}]}")
}

// halfRendered tells what b has after another chart, while an override of its Deployment fails there. With the rule, that is still the old one.
func halfRendered(chart, without string) effect {
	const old = "flags=1 settings=1 web=1"
	return controlled(func(f *fleet) string {
		f.apply(inWave("a", "1"), inWave("b", "2"), shopPolicy(byWave))
		f.ship(old)
		f.apply(overrideFor("b", "{path: /spec/missing/deeper, operator: replace, value: 1}"))
		f.ship(chart)
		return f.chartIn("b")
	}, old, without)
}

// justEdited tells what a has a moment after an edit.
func justEdited(edit func(*fleet), with, without string) effect {
	return controlled(func(f *fleet) string {
		f.apply(inWave("a", "1"), shopPolicy(byWave))
		f.ship("flags=1 settings=1")
		f.unseen(func() { edit(f) })
		f.wait(time.Second)
		return f.chartIn("a")
	}, with, without)
}

// failingWeb tells where the settings are after only web has failed over.
var failingWeb = controlled(func(f *fleet) string {
	f.breaks("a", web)
	f.apply(shopPolicy("", onFailure, placedBy(evenly)))
	f.ship("settings=1 web=1")
	f.wait(5 * time.Minute)
	return f.where(settings)
}, "b", "a b")

// autoscaled sends web, whose chart leaves its count to an autoscaler, under a Divided placement.
func autoscaled(f *fleet) {
	template := deployment(web, 1, ofShop(), managedFields(wrote("helm", "Apply", "apps/v1", "'f:spec': {'f:template': {}}")))
	f.load(map[string][]object{hub: {obj("Cluster a"), obj("Cluster b"), template, inShop(scaler, scalingWeb)}})
	f.apply(shopPolicy("", even))
}

var leavesTheCount = effect{func(f *fleet) string {
	autoscaled(f)
	return f.value("a", web, "kind") + " " + f.value("b", web, "kind")
}, "Deployment Deployment", gone + " Deployment"}

// togetherEffects are those of the rules for applications.
var togetherEffects = map[string]effect{
	"name-applications": shipping("settings=2 web=bad", "settings=2 web=1"),
	"bundle-objects":    shipping("settings=2 web=bad", "settings=2 web=1"),
	"only-the-named-application": {func(f *fleet) string {
		f.apply(shopPolicy("tenure.dev/application: blog"), inShop(settings))
		return f.holder(settings)
	}, "", "p"},
	"hooks-go-by-themselves": controlled(func(f *fleet) string {
		f.apply(inWave("a", "1"), inWave("b", "2"), shopPolicy(byWave))
		f.ship("web=bad")
		f.apply(hook("v1"))
		return f.where("Deployment migrate")
	}, "a=1 b=1", "a=1"),
	"leave-with-the-application": failingWeb,
	"evict-with-the-application": failingWeb,
	"stay-with-the-data": {func(f *fleet) string {
		f.apply(shopPolicy("", inOne), inShop(dataClaim), inShop(settings))
		f.drain("a")
		return f.where(settings)
	}, "a", "b"},
	"autoscalers":                 leavesTheCount,
	"leave-counts-to-autoscalers": leavesTheCount,
	"divide-counts":               moves(even, unchanged, "a=1 b=1", "a=2 b=2"),

	"wait-for-more-edits":    justEdited(func(f *fleet) { f.apply(chartObject("settings=2")) }, "flags=1 settings=1", "flags=1 settings=2"),
	"retire-after-the-edits": justEdited(deleting(settings), "flags=1 settings=1", "flags=1"),
	"wait-for-approval":      shipping("settings=2 web=1", "settings=2 web=1", approveB),
	"retire-copies":          moves("", deleting(web), "", "a=2 b=2"),
	"retire-stage-by-stage":  shipping("web=1", "web=1", "tenure.dev/rollout-soak: 1h"),
	"begin-when-passed": controlled(func(f *fleet) string {
		f.apply(inWave("a", "1"), inWave("b", "2"), shopPolicy(byWave))
		f.ship("flags=1 front=1 settings=1")
		f.unseen(func() { f.ship("flags=2 front=2 settings=2") })
		hasBegun := func(work object) bool {
			manifest := must(model.Manifest(typed[workapi.Work](work)))
			return work.GetNamespace() == karmada.WorkNamespace("b") && manifest.GetAnnotations()["version"] == "2"
		}
		f.controller.notice()
		for !slices.ContainsFunc(f.works(), hasBegun) {
			if !f.controller.step() && !f.controller.fire(f.now().Add(time.Minute)) {
				f.t.Fatal("the release never reaches b")
			}
		}
		f.down("a")
		return fmt.Sprint(strings.Count(f.chartIn("b"), "=2"), " of 3")
	}, "3 of 3", "1 of 3"),
	"wait-for-every-manifest":    halfRendered("flags=1 settings=2 web=2", "flags=1 settings=2 web=1"),
	"retire-with-every-manifest": halfRendered("settings=1 web=1", "settings=1 web=1"),
	"expedite-nothing-unseen": controlled(func(f *fleet) string {
		f.apply(inWave("a", "1"), shopPolicy(join(byWave, "tenure.dev/rollout-approve: '1'"), "propagateDeps: true"), obj("Secret db"))
		f.apply(inShop(web, "spec: {template: {spec: {imagePullSecrets: [{name: db}], containers: [{name: app, image: v1}]}}}"))
		f.approve("a", false)
		return f.where("Secret db")
	}, "", "a b"),
	"retire-on-approval": shipping("web=1", "web=1", approveB),
}
