package engine_test

import (
	"strings"
	"testing"
	"time"

	"tenure.dev/tenure/engine/model"
)

// wantDone checks whether web's status on the hub would end a helm --wait.
func (f *fleet) wantDone(want bool) {
	f.t.Helper()
	if done := f.value(hub, web, "status.observedGeneration") == "1"; done != want { // A dry run counts no generations.
		f.t.Fatalf("web has the status %s\n%s", f.value(hub, web, "status"), f.troubles())
	}
}

func (f *fleet) unwatched() { f.controller.watch = func() {} }

func TestAnApplicationIsReleasedAsOne(t *testing.T) {
	failsAndIsFixed := func(between func(*fleet)) func(*fleet) {
		return func(f *fleet) {
			f.inStages("tenure.dev/rollout-soak: 1h")
			f.keeps(firstChart, "b", "c")
			f.ship(badChart)
			between(f)
			f.wait(2 * time.Hour)
			f.wantCharts(badChart, firstChart, firstChart)
			f.ship(fixedChart)
			between(f)
			f.keeps(firstChart, "c")
			f.wait(time.Hour)
			between(f)
			f.wantCharts(fixedChart, fixedChart, firstChart)
			f.wantDone(false)
			f.unwatched()
			f.wait(time.Hour)
			f.wantCharts(fixedChart, fixedChart, fixedChart)
			f.wantDone(true)
		}
	}
	outcomes{
		"later stages keep all of the old version, until a fix has passed": failsAndIsFixed(unchanged),
		"also across restarts": failsAndIsFixed(func(f *fleet) { f.restart() }),
		"an install that fails in the first stage reaches no other": func(f *fleet) {
			f.apply(inWave("a", "1"), inWave("b", "2"), shopPolicy(byWave))
			f.keeps("", "b")
			f.ship("settings=1 front=1 web=bad")
		},
		"a renamed workload and a renamed ConfigMap stay under their old names": func(f *fleet) {
			f.inStages()
			f.keeps(firstChart, "b", "c")
			f.ship("cache=1 front=1 settings2=1 web2=bad")
			f.wantCharts("cache=1 front=1 settings2=1 web2=bad", firstChart, firstChart)
		},
		"so does all, if every name changes": func(f *fleet) {
			f.inStages()
			f.keeps(firstChart, "b", "c")
			f.ship("settings2=1 web2=bad")
		},
		"a rollback takes back the copies of what the release had deleted": func(f *fleet) {
			f.inStages()
			f.keeps(firstChart, "b", "c")
			f.ship(badChart)
			f.ship(firstChart)
			f.wantCharts(firstChart, firstChart, firstChart)
			f.wantDone(true)
			f.unwatched()
			f.ship("cache=2 front=1 settings=1 web=1")
			f.wantIn(cache, "a=2 b=2 c=2")
			f.want("c", cache, imagePath, "2")
		},
		"a rollback during a soak is done when the last stage has it": func(f *fleet) {
			f.inStages("tenure.dev/rollout-soak: 1h")
			const next = "cache=1 front=1 settings=2 web=1"
			f.ship(next)
			f.wait(time.Hour)
			f.ship(firstChart)
			f.wantCharts(firstChart, next, firstChart)
			f.wantDone(false)
			f.wait(time.Hour)
			f.wantDone(true)
		},
		"an install is not done while a ConfigMap is in conflict": func(f *fleet) {
			f.applyAs("b", "stranger", obj(settings))
			f.apply(shopPolicy(""))
			f.ship(firstChart)
			f.wantDone(false)
			f.delete("b", settings)
			f.controller.add(task{template: refOf(settings), member: "b"})
			f.settle()
			f.wantDone(true)
		},
		"a replaced workload goes stage by stage": func(f *fleet) {
			f.inStages()
			f.keeps(firstChart, "b", "c")
			f.unseen(func() { f.delete(hub, web) })
			f.wait(time.Second)
			f.apply(chartObject("web=bad"))
			f.restart()
			f.wantCharts("cache=1 front=1 settings=1 web=bad", firstChart, firstChart)
			f.unwatched()
			const next = "cache=1 front=1 settings=1 web=2"
			f.ship(next)
			f.wantCharts(next, next, next)
		},
		"also if the controller sees only the result": func(f *fleet) {
			f.inStages()
			f.keeps(firstChart, "b", "c")
			f.unseen(func() {
				f.delete(hub, web)
				f.apply(chartObject("web=bad"))
			})
			f.restart()
			f.want("a", web, imagePath, "bad")
		},
		"an uninstall is not held, even after a failure": func(f *fleet) {
			f.inStages("tenure.dev/rollout-soak: 1h", approveB)
			f.ship(badChart)
			f.ship("")
			f.wantCharts("", "", "")
			if left := f.works(); len(left) > 0 || len(f.controller.ledger.Applications()) > 0 {
				f.t.Fatalf("left are the Works %v, and the applications %v", left, f.controller.ledger.Applications())
			}
		},
		"a deletion soaks like any change": func(f *fleet) {
			f.inStages("tenure.dev/rollout-soak: 1h")
			f.wait(2 * time.Hour)
			const next = "front=1 settings=1 web=1"
			f.ship(next)
			f.restart()
			f.wantCharts(next, firstChart, firstChart)
			f.wait(time.Hour)
			f.restart()
			f.wantCharts(next, next, firstChart)
			f.wait(time.Hour)
			f.wantCharts(next, next, next)
		},
		"a deletion in the foreground waits for the last stage": func(f *fleet) {
			f.inStages("tenure.dev/rollout-soak: 1h")
			const binding = "ResourceBinding cache-deployment"
			f.unseen(func() {
				f.patch(cache, "metadata: {finalizers: [foregroundDeletion]}")
				f.delete(hub, cache, binding)
			})
			f.settle()
			f.wantIn(cache, "b=2 c=2")
			f.want(hub, binding, "kind", "ResourceBinding")
			f.wait(3 * time.Hour)
			f.wantIn(cache, "")
			f.want(hub, binding, "kind", gone)
		},
		"without its policy, nothing keeps what was deleted": func(f *fleet) {
			f.inStages()
			f.ship(badChart)
			f.delete(hub, "PropagationPolicy p")
			f.wantIn(cache, "")
		},
		"a dependency's change is held with the release": func(f *fleet) {
			f.inStages()
			f.apply(shopPolicy(byWave, withDependencies), obj("Secret s", "data: {k: b2xk}"))
			f.patch(web, "spec: {template: {"+pullsWith+"}}")
			f.wantIn("Secret s", "a b c")
			f.unseen(func() { f.apply(obj("Secret s", "data: {k: bmV3}"), chartObject("cache=bad")) })
			f.settle()
			f.want("a", "Secret s", "data.k", "bmV3")
			f.want("b", "Secret s", "data.k", "b2xk")
			f.delete(hub, "Secret s")
			f.wantIn("Secret s", "b c")
			f.apply(chartObject("cache=2"))
			f.wantIn("Secret s", "")
		},
		"a workload without replicas holds nothing up": func(f *fleet) {
			f.inStages()
			f.apply(shopPolicy(byWave, placedBy(evenly)), deployment(cache, 0, ofShop()))
			f.apply(chartObject("settings=2"))
			f.want("c", settings, "metadata.annotations.version", "2")
		},
		"what an operator's rules let through takes nothing else along": func(f *fleet) {
			f.inStages()
			f.setRules("{name: retire-stage-by-stage, disabled: true}",
				`{name: wait-for-earlier-stages, when: "stage > 1 && !app.here.begun && !app.stages[0].healthy && object.kind != 'ConfigMap'", dispatch: deny}`)
			f.ship(badChart)
			f.want("b", settings, "metadata.annotations.version", "2")
			f.want("b", web, imagePath, "1")
		},
		"a claim that nothing mounts yet holds up no release": func(f *fleet) {
			const unused = "PersistentVolumeClaim unused"
			f.inStages()
			f.apply(inShop(unused, "spec: {storageClassName: local}"))
			for _, member := range members {
				f.patchAs(member, "binder", unused, "status: {phase: Pending}")
				f.controller.add(task{template: refOf(unused), member: member})
				f.settle()
			}
			f.wantStates(unused, "Paused Paused Paused")
			f.ship(fixedChart)
			f.wantCharts(fixedChart, fixedChart, fixedChart)
		},
		"a release stays held if it breaks what it has not edited, and that stage is drained": func(f *fleet) {
			f.inStages()
			f.apply(shopPolicy(join(byWave, "tenure.dev/rollout-soak: 1h"), placedBy(evenly)))
			f.patch(web, "spec: {replicas: 3}")
			f.apply(chartObject("settings=2"))
			f.patchAs("a", "controller", web, "status: {readyReplicas: 0, availableReplicas: 0}")
			f.controller.add(task{template: refOf(web), member: "a"})
			f.settle()
			f.drain("a")
			f.want("b", settings, "metadata.annotations.version", "1")
		},
		"a Work that was restored while it was retired holds up no release": func(f *fleet) {
			f.inStages()
			f.ship(badChart)
			f.restart(func(objects []object) []object {
				for _, work := range worksAmong(objects) {
					if strings.HasPrefix(work.GetName(), "cache-") {
						work.SetUID("restored-" + work.GetUID())
					}
				}
				return objects
			})
			f.ship(fixedChart)
			f.want("c", web, imagePath, "2")
		},
		"a hook that fails holds up no release": func(f *fleet) {
			f.inStages()
			f.apply(hook("bad"))
			f.ship(fixedChart)
			f.wantCharts(fixedChart, fixedChart, fixedChart)
			f.wantIn("Deployment migrate", "a=1")
			f.delete(hub, "Deployment migrate")
			f.wantIn("Deployment migrate", "")
		},
		"a release that has failed stays held when its stage is drained": func(f *fleet) {
			f.inStages()
			f.apply(shopPolicy(byWave, placedBy(evenly)))
			f.patch(web, "spec: {replicas: 3}")
			f.unseen(func() {
				f.apply(chartObject("settings=2"))
				f.release("bad")
			})
			f.settle()
			f.drain("a")
			f.restart()
			f.want("b", settings, "metadata.annotations.version", "1")
		},
		"or when only the part that has failed leaves it": func(f *fleet) {
			f.inStages()
			f.apply(shopPolicy(byWave, weighted(1, 1, 1)))
			f.patch(web, "spec: {replicas: 3}")
			f.unseen(func() {
				f.apply(chartObject("settings=2"))
				f.release("bad")
			})
			f.settle()
			f.respec(weighted(1, 9, 9))
			f.want("b", web, imagePath, "1")
			f.want("b", settings, "metadata.annotations.version", "1")
		},
		"unrelated Deployments under a policy for their kind are staged one by one": func(f *fleet) {
			p := policy("p", selecting("Deployment"))
			p.SetAnnotations(map[string]string{"tenure.dev/rollout-by": "wave"})
			f.apply(inWave("a", "1"), inWave("b", "2"), p, deployment(web, 1))
			f.release("bad")
			f.apply(deployment(cache, 1))
			f.wantIn(cache, "a=1 b=1")
		},
	}.runControlled(t)
}

// The dry run has no controller, and must come to the same ends.
func TestApplicationsInADryRun(t *testing.T) {
	outcomes{
		"a release soaks as one": func(f *fleet) {
			f.inStages("tenure.dev/rollout-soak: 1h")
			f.ship(fixedChart)
			f.wantCharts(fixedChart, firstChart, firstChart)
			f.wait(time.Hour)
			f.wantCharts(fixedChart, fixedChart, firstChart)
			f.ship(firstChart)
			f.wait(3 * time.Hour)
			f.wantCharts(firstChart, firstChart, firstChart)
			f.ship("")
			f.wantCharts("", "", "")
		},
		"a preview finishes it": func(f *fleet) {
			f.inStages("tenure.dev/rollout-soak: 1h")
			f.world.FinishRollouts()
			f.ship(fixedChart)
			f.wantCharts(fixedChart, fixedChart, fixedChart)
		},
		"a drain and a failover take all": func(f *fleet) {
			f.inA(inOne, onOutage)
			f.drain("a")
			f.wantAllIn("b", firstChart)
			f.down("b")
			f.wait(time.Hour)
			f.up("b")
			f.wantAllIn("c", firstChart)
		},
	}.run(t)
}

func TestAStageToleratesClustersThatAreDown(t *testing.T) {
	with := func(tolerance, want string) func(*fleet) {
		return func(f *fleet) {
			f.inStages("tenure.dev/rollout-tolerate: '" + tolerance + "'")
			f.apply(inWave("b", "1"))
			f.down("b")
			f.ship(fixedChart)
			f.wantCharts(fixedChart, firstChart, want)
			f.up("b")
			f.wantCharts(fixedChart, fixedChart, fixedChart)
		}
	}
	outcomes{
		"as many as a number says, and they catch up": with("1", fixedChart),
		"or a percentage": with("50%", fixedChart),
		"and no more":     with("49%", firstChart),
		"never all of them": func(f *fleet) {
			f.inStages("tenure.dev/rollout-tolerate: 100%")
			f.down("a")
			f.ship(fixedChart)
			f.wantCharts(firstChart, firstChart, firstChart)
		},
	}.runControlled(t)
}

func TestApprovals(t *testing.T) {
	const later = "flags=2 front=1 settings=2 web=3"
	outcomes{
		"one lets one version through": func(f *fleet) {
			f.inStages(approveB)
			f.ship(fixedChart)
			f.wantCharts(fixedChart, firstChart, firstChart)
			f.wantHold("tenure approve shop")
			f.restart()
			f.approve("b", false)
			f.wantCharts(fixedChart, fixedChart, fixedChart)
			f.keeps(fixedChart, "b", "c")
			f.ship(later)
			f.restart()
			f.unwatched()
			f.approve("b", false)
			f.wantCharts(later, later, later)
		},
		"an edit before the stage is reached needs another": func(f *fleet) {
			f.inStages(approveB, "tenure.dev/rollout-soak: 1h")
			f.keeps(firstChart, "b", "c")
			f.ship(fixedChart)
			f.approve("b", false)
			f.ship(later)
			f.wait(3 * time.Hour)
		},
		"so does a deletion": func(f *fleet) {
			f.inStages(approveB, "tenure.dev/rollout-soak: 1h")
			f.keeps(firstChart, "b", "c")
			f.ship(fixedChart)
			f.approve("b", false)
			f.ship("flags=2 settings=2 web=2")
			f.wait(3 * time.Hour)
		},
		"a new count does not, and neither does a restart": func(f *fleet) {
			f.inStages(approveB, "tenure.dev/rollout-soak: 1h")
			f.ship(fixedChart)
			f.approve("b", false)
			f.patch(web, "spec: {replicas: 5}")
			f.restart()
			f.wait(3 * time.Hour)
			f.wantCharts(fixedChart, fixedChart, fixedChart)
		},
		"one that was given while the controller was down counts": func(f *fleet) {
			const less = "front=1 settings=1 web=1"
			f.inStages(approveB)
			f.ship(less)
			f.unseen(func() { f.approve("b", false) })
			f.restart()
			f.wantCharts(less, less, less)
		},
		"an install needs one too": func(f *fleet) {
			f.apply(inWave("a", "1"), inWave("b", "2"), shopPolicy(join(byWave, approveB)))
			f.ship(firstChart)
			f.wantCharts(firstChart, "", "")
			f.approve("b", false)
			f.wantCharts(firstChart, firstChart, "")
		},
		"a replaced object is approved like any other": func(f *fleet) {
			f.inStages(approveB)
			f.unseen(func() {
				f.delete(hub, web)
				f.apply(chartObject("web=2"))
			})
			f.settle()
			f.wantImages("2 1 1")
			f.approve("b", false)
			f.wantImages("2 2 2")
		},
		"it does not skip the earlier stages, unless it is urgent": func(f *fleet) {
			f.inStages(approveB)
			f.ship(badChart)
			f.approve("b", false)
			f.wantCharts(badChart, firstChart, firstChart)
			f.approve("c", true)
			f.wantCharts(badChart, firstChart, badChart)
			f.keeps(badChart, "c")
			f.ship("flags=3 front=1 settings=2 web=bad")
		},
		"a hook needs an approval of its own, which lets nothing else through": func(f *fleet) {
			f.inStages("tenure.dev/rollout-approve: '3'")
			f.apply(hook("v1"))
			f.approve("c", false)
			f.wantIn("Deployment migrate", "a=1 b=1")
			f.keeps(firstChart, "c")
			f.ship(fixedChart)
			f.approveAs(model.Approval{Apart: true}, "c")
			f.wantIn("Deployment migrate", "a=1 b=1 c=1")
		},
		"an approval for one cluster's override is none for another's": func(f *fleet) {
			f.inStages("tenure.dev/rollout-approve: '3'")
			f.apply(inWave("b", "3"))
			version := func(cluster string) string {
				f.apply(overrideFor(cluster, "{path: /metadata/annotations/version, operator: replace, value: '9'}"))
				return f.controller.ledger.Version(theShop, false, []string{"b", "c"})
			}
			if version("b") == version("c") {
				f.t.Fatal("both have the same version")
			}
		},
		"what only a hook needs is approved with the hooks": func(f *fleet) {
			f.inStages("tenure.dev/rollout-approve: '3'")
			f.apply(shopPolicy(join(byWave, "tenure.dev/rollout-approve: '3'"), "propagateDeps: true"), hook("v1"), obj("Secret db"))
			f.patch("Deployment migrate", "spec: {template: {spec: {imagePullSecrets: [{name: db}]}}}")
			f.approveAs(model.Approval{Apart: true}, "c")
			f.patch("Secret db", "data: {key: bmV3}")
			f.want("c", "Secret db", "data.key", absent)
			f.approveAs(model.Approval{Apart: true}, "c")
			f.want("c", "Secret db", "data.key", "bmV3")
		},
		"a typo in the list holds every stage": func(f *fleet) {
			f.inStages("tenure.dev/rollout-approve: '2, 33'")
			f.keeps(firstChart, members...)
			f.ship(fixedChart)
		},
	}.runControlled(t)
}
