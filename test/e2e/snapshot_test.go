package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/test/internal/testbed"
)

// TestSnapshotsAndStrays restores the servers of one fleet, so each step needs those before it.
func TestSnapshotsAndStrays(t *testing.T) {
	startFirst(t)
	s := newPushedAndPulled(t)
	s.step("a controller and an agent that keep running through a restore of the hub go on", restoreHubUnderWay)
	s.step("a template that was created anew since is taken up", takesUpNamesakes)
	s.step("status names the copies that have no Work", namesStrays)
	s.step("a restart finds them again in kinds that no Work names, and writes nothing", findsStraysAgain)
	s.step("an entry goes when its copy is deleted or taken up", dropsStrays)
	s.step("a Work that is recreated is not listed", ignoresRecreatedWorks)
	s.step("a copy that was left in place is listed until it is wanted again", listsWhatIsLeft)
	s.step("the list is bounded, and says what it lacks", boundsTheList)
	s.step("the hub and the members are restored to random moments of a busy run", restoresBusyFleet)
}

const (
	edited = "configmap/edited"
	anew   = "configmap/anew"
)

// singleton runs in one member, and each moves to the other after the snapshot.
func singleton(s *sandbox, name, placement string) {
	s.policy(name, "resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, name: "+name+"}], "+placement)
}

func restoreHubUnderWay(s *sandbox) {
	s.hub.apply(configMapYAML("edited", "old"), configMapYAML("anew", "old"), deploymentYAML("from1", 1), deploymentYAML("from2", 1))
	s.policy("all", "resourceSelectors: [{apiVersion: v1, kind: ConfigMap}, {apiVersion: v1, kind: Service}], "+toBoth)
	singleton(s, "from1", toMember1)
	singleton(s, "from2", toMember2)
	s.awaitApplied(edited, anew, "deployment/from1", "deployment/from2")
	snapshot := s.hub.etcdSnapshot()

	// All servers are on one etcd so far. The restored hub must not catch up with its revision while the test waits.
	for i := range 300 {
		must(s.t, s.member1.Apply(s.t.Context(), fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {turn: t%d}}}", i)))
	}
	s.hub.patch(edited, "data: {key: lost}")
	s.hub.delete(anew)
	s.hub.apply(configMapYAML("anew", "lost"), "{apiVersion: v1, kind: Service, metadata: {name: later}, spec: {ports: [{port: 80}]}}")
	singleton(s, "from1", toMember2+", failover: {cluster: {purgeMode: Directly}}")
	singleton(s, "from2", toMember1+", failover: {cluster: {purgeMode: Directly}}")
	for member, arrives := range map[*cluster]string{s.member1: "deployment/from2", s.member2: "deployment/from1"} {
		member.await(edited, "data: {key: lost}")
		member.await(anew, "data: {key: lost}")
		member.await(arrives, "")
		member.inherit(member.await("service/later", ""), "{apiVersion: v1, kind: Endpoints, metadata: {name: later}}")
		member.inherit(member.get("service/later"), "{apiVersion: v1, kind: ConfigMap, metadata: {name: of-an-operator}}")
	}
	s.hub.restoreEtcd(snapshot)

	for _, member := range s.members {
		member.await(edited, "data: {key: old}")
	}
	s.hub.patch(edited, "data: {key: new}")
	for _, member := range s.members {
		member.await(edited, "data: {key: new}")
	}
	s.awaitApplied(edited)
}

// inherit makes an object with all labels and annotations of another, as some controllers do.
func (c *cluster) inherit(parent *unstructured.Unstructured, child string) {
	c.apply(child)
	object := c.applied[len(c.applied)-1]
	object.SetLabels(parent.GetLabels())
	object.SetAnnotations(parent.GetAnnotations())
	must(c.s.t, c.applyObject(object))
}

func takesUpNamesakes(s *sandbox) {
	for _, member := range s.members {
		member.await(anew, "data: {key: old}")
	}
	s.awaitApplied(anew)
}

// strayStatus is what tenure status says of copies without a Work.
type strayStatus struct {
	Strays []struct {
		Cluster, Reason, Remove string
		Object                  model.Ref
		Rules                   []string
	}
	StrayGaps []struct {
		Cluster    string
		Omitted    int
		Unsearched []string
	}
}

func (s *sandbox) strayStatus(args ...string) (status strayStatus) {
	s.t.Helper()
	s.runJSON(&status, 0, append([]string{"status"}, args...)...)
	return status
}

// hasStrays compares the sandbox's with lines such as "member1 Service later NoWork".
func (s *sandbox) hasStrays(want []string, args ...string) error {
	s.t.Helper()
	var got []string
	for _, stray := range s.strayStatus(append(args, "-n", s.ns)...).Strays {
		got = append(got, strings.Join(append([]string{stray.Cluster, stray.Object.Kind, stray.Object.Name, stray.Reason}, stray.Rules...), " "))
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" {
		return errors.New("the copies without a Work (-want +got):\n" + diff)
	}
	return nil
}

func (s *sandbox) awaitStrays(want ...string) {
	s.t.Helper()
	s.eventually(func() error { return s.hasStrays(want) })
}

// strayWrites lists the controller's writes to the list of the pushed member.
func (s *sandbox) strayWrites() func() []testbed.Write {
	return follow(s.t, s.hub.Server, func(w testbed.Write) bool { return w.Name == "tenure-agent-member1" })
}

// awaitStrayMetrics waits for the controller's count of the pushed member, and the agent's of its own.
func (s *sandbox) awaitStrayMetrics(want float64) {
	s.t.Helper()
	s.eventually(func() error { return s.wantMetricOfAll(want, "tenure_stray_copies", `reason="NoWork"`) })
}

var straysAfterRestore = []string{
	"member1 Deployment from2 NoWork", "member1 Service later NoWork", "member2 Deployment from1 NoWork", "member2 Service later NoWork",
}

func namesStrays(s *sandbox) {
	s.awaitStrays(straysAfterRestore...)
	s.member1.await("deployment/from1", "")
	s.member2.await("deployment/from2", "")
	s.awaitStrayMetrics(2)
	wantText(s.t, s.runOK("status"), s.expand(`In member2 without a Work:
  Deployment $NS/from1: marked as a copy, but its Work is lost; nothing updates or removes it
    kubectl --context member2 -n $NS delete deployment.apps/from1
`))
	must(s.t, s.hasStrays(straysAfterRestore[:2], "--cluster", "member1"))
	must(s.t, s.hasStrays([]string{straysAfterRestore[1], straysAfterRestore[3]}, "service/later"))
	if elsewhere := s.strayStatus("-n", "default").Strays; len(elsewhere) > 0 {
		s.t.Errorf("another namespace has %v", elsewhere)
	}
}

// watchStrays returns a function that fails if the hub's lists have been any other than they are now.
func (s *sandbox) watchStrays() (expectUnchanged func()) {
	lists := func() map[string]string {
		all := map[string]string{}
		for _, member := range s.members {
			all[member.Name] = s.hub.get("lease/tenure-system/tenure-agent-" + member.Name).GetAnnotations()["tenure.dev/strays"]
		}
		return all
	}
	was, leases := lists(), &unstructured.UnstructuredList{}
	leases.SetAPIVersion("coordination.k8s.io/v1")
	leases.SetKind("LeaseList")
	must(s.t, s.hub.Client.List(s.t.Context(), leases, client.InNamespace(testbed.TenureNamespace)))
	events, err := s.hub.Client.Watch(s.t.Context(), leases, client.InNamespace(testbed.TenureNamespace),
		&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: leases.GetResourceVersion()}})
	must(s.t, err)
	return func() {
		s.t.Helper()
		defer events.Stop()
		s.hub.patch("lease/tenure-system/tenure-agent-member2", "metadata: {labels: {end: v"+leases.GetResourceVersion()+"}}")
		for event := range events.ResultChan() {
			lease := event.Object.(*unstructured.Unstructured)
			if list := lease.GetAnnotations()["tenure.dev/strays"]; list != was[strings.TrimPrefix(lease.GetName(), "tenure-agent-")] {
				s.t.Fatalf("%s has had the list %q", lease.GetName(), list)
			}
			if lease.GetLabels()["end"] == "v"+leases.GetResourceVersion() {
				return
			}
		}
		s.t.Fatal("the watch has ended")
	}
}

func findsStraysAgain(s *sandbox) {
	s.awaitRest()
	writes, strayWrites, expectUnchanged := s.writes(), s.strayWrites(), s.watchStrays()
	s.whileDown(func() {
		must(s.t, s.agent.process.Stop())
		must(s.t, s.agent.process.Start())
	})
	s.awaitStrayMetrics(2)
	s.awaitRest()
	s.expectNone(append(writes(), strayWrites()...))
	expectUnchanged()
}

func dropsStrays(s *sandbox) {
	for _, stray := range s.strayStatus("deployment/from1", "deployment/from2", "-n", s.ns).Strays {
		member := map[string]*cluster{"member1": s.member1, "member2": s.member2}[stray.Cluster]
		arguments, found := strings.CutPrefix(stray.Remove, "kubectl --context "+stray.Cluster)
		if !found {
			s.t.Fatalf("the command is %q", stray.Remove)
		}
		member.kubectl(strings.Fields(arguments)...)
	}
	s.awaitStrays(straysAfterRestore[1], straysAfterRestore[3])
	s.hub.apply("{apiVersion: v1, kind: Service, metadata: {name: later}, spec: {ports: [{port: 81}]}}")
	s.awaitApplied("service/later")
	s.awaitNoList()
	s.awaitStrayMetrics(0)
}

func (s *sandbox) awaitNoList() {
	s.t.Helper()
	for _, member := range s.members {
		s.hub.await("lease/tenure-system/tenure-agent-"+member.Name, "metadata: {annotations: {tenure.dev/strays: null}}")
	}
}

func ignoresRecreatedWorks(s *sandbox) {
	expectUnchanged := s.watchStrays()
	// The Works stay away for longer than it takes to notice.
	s.hub.faulty().Before(func(r *http.Request) {
		if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/works") {
			time.Sleep(1500 * time.Millisecond)
		}
	})
	for _, member := range s.members {
		work := s.workOf(edited, member.Name)
		old := s.hub.get(work).GetUID()
		s.hub.delete(work)
		s.eventually(func() error {
			if now := s.hub.get(work); now == nil || now.GetUID() == old {
				return errors.New("the Work has not been recreated")
			}
			return nil
		})
	}
	s.awaitRest()
	expectUnchanged()
}

func listsWhatIsLeft(s *sandbox) {
	const claim = "persistentvolumeclaim/data"
	send := func(placement string) {
		s.policy("data", "resourceSelectors: [{apiVersion: v1, kind: PersistentVolumeClaim}], failover: {cluster: {purgeMode: Directly}}, "+placement)
	}
	s.hub.apply("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}")
	send(toBoth)
	s.awaitApplied(claim)
	for left, placement := range map[*cluster]string{s.member1: toMember2, s.member2: toMember1} {
		send(placement)
		stays := left.await(claim, "metadata: {labels: {karmada.io/managed: null, tenure.dev/left-in-place: 'true'}}")
		left.inherit(stays, "{apiVersion: v1, kind: ConfigMap, metadata: {name: of-a-provisioner}}")
		rules := stays.GetAnnotations()["tenure.dev/left-by"]
		s.awaitStrays(left.Name + " PersistentVolumeClaim data LeftInPlace " + rules)
		wantText(s.t, s.runOK("status", "-n", s.ns), s.expand("PersistentVolumeClaim $NS/data: left in place  ["+rules+"]"))
	}
	send(toBoth)
	s.awaitNoList()
}

func boundsTheList(s *sandbox) {
	const many, dead = 205, "apiservice/v1.dead.example.com"
	for _, member := range s.members {
		for i := range many {
			// As a member's own backup tool would bring them back.
			ref := model.Ref{Kind: "ConfigMap", Namespace: "default", Name: fmt.Sprint("old-", i)}
			must(s.t, member.Apply(s.t.Context(), fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: %s,
  labels: {karmada.io/managed: "true"}, annotations: {work.karmada.io/namespace: karmada-es-%s, work.karmada.io/name: %s}}}`, ref.Name, member.Name, ref.WorkName())))
		}
		member.apply(`{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.dead.example.com}, spec: {
  group: dead.example.com, version: v1, groupPriorityMinimum: 100, versionPriority: 100, service: {namespace: $NS, name: none}}}`)
		member.awaitCondition(dead, "Available=False")
		member.proxy.Refuse() // A break sets off a new search.
		must(s.t, member.proxy.Heal())
	}
	s.eventually(func() error {
		status := s.strayStatus()
		const want = "400 [{member1 5 [*.dead.example.com]} {member2 5 [*.dead.example.com]}]"
		if got := fmt.Sprint(len(status.Strays), status.StrayGaps); got != want {
			return fmt.Errorf("got %s, want %s", got, want)
		}
		return nil
	})
	wantText(s.t, s.runOK("status"), "… and 5 more in the whole cluster", "Not searched, as they cannot be listed: *.dead.example.com")
	s.awaitStrayMetrics(many)
	for _, member := range s.members {
		member.delete(dead)
		must(s.t, member.Client.DeleteAllOf(s.t.Context(), &corev1.ConfigMap{}, client.InNamespace("default")))
	}
	s.awaitNoList()
}
