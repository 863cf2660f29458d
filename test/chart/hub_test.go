//go:build chart && linux

package chart

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// password is the value of a Secret that is propagated, and must be readable nowhere on the host.
var password = rand.Text()

var components = []string{"etcd", "apiserver", "controller-manager", "controller", "keys", "snapshots"}

// TestTheChartsHub takes one hub through its life. -skip leaves steps out, but not the first.
func TestTheChartsHub(t *testing.T) {
	f := startFleet(t)
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"the guide gives a fleet", f.followTheGuide},
		{"it has a hub's controllers", f.useItsControllers},
		{"strangers are refused", f.refuseStrangers},
		{"edits arrive without etcd's leader and an API server", f.loseTwoPods},
		{"certificates renew without a restart", f.renew},
		{"an upgrade loses nothing", f.upgrade},
		{"snapshots follow the schedule, and a rollback loses nothing", f.scheduleAndRollBack},
		{"a snapshot restores", f.restore},
		{"a member is replaced", f.replaceAMember},
		{"uninstall and install lose nothing", f.reinstall},
		{"the keys and a snapshot outlast the host", f.loseTheHost},
		{"they do if the chart is installed before the keys are back", f.forgetTheKeys},
		{"no volume or log has a Secret's value", f.searchForThePassword},
		{"the guides move it to a new hub, and upgrade that", f.followTheOtherGuides},
	} {
		if !t.Run(step.name, step.run) {
			t.Fatal(f.node.Describe())
		}
	}
}

func (f *fleet) followTheGuide(t *testing.T) {
	f.sh(t, commands(t, "new-fleet", ""))
	f.sh(t, `
test "$(host get namespace tenure-system -o 'jsonpath={.metadata.labels.pod-security\.kubernetes\.io/enforce}')" = restricted
hub -n hello create secret generic database --from-literal password=`+password+`
hub -n hello apply -f - <<'YAML'
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: secrets}
spec: {resourceSelectors: [{apiVersion: v1, kind: Secret}], placement: {}}
---
apiVersion: policy.karmada.io/v1alpha1
kind: OverridePolicy
metadata: {name: secrets}
spec:
  resourceSelectors: [{apiVersion: v1, kind: Secret}]
  overrideRules: [{overriders: {plaintext: [{path: /stringData, operator: add, value: {second: `+password+`}}]}}]
YAML`)
	for _, member := range f.members {
		eventually(t, func(ctx context.Context) error {
			var secret corev1.Secret
			err := member.Client.Get(ctx, client.ObjectKey{Namespace: "hello", Name: "database"}, &secret)
			if err == nil && (string(secret.Data["password"]) != password || string(secret.Data["second"]) != password) {
				err = fmt.Errorf("%s has other values", member.Name)
			}
			return err
		})
	}
	// The answers to these slips may quote the object. The audit log must not.
	f.sh(t, `
! hub -n hello patch secret database --type merge -p '{"data": {"other": "not base64"}}' || exit 1
! hub -n hello patch overridepolicy secrets --type merge -p '{"metadata": {"labels": {"a": 1}}}' || exit 1
! hub -n karmada-es-eu1 patch $(hub -n karmada-es-eu1 get works -o name | grep database) --type merge -p '{"metadata": {"labels": {"a": 1}}}' || exit 1`)
}

// edit changes the Deployment on the hub, and waits until both members have that.
func (f *fleet) edit(t *testing.T, value string) {
	t.Helper()
	f.await(t, "hub -n hello annotate --overwrite --request-timeout 20s deployment web edit="+value)
	f.awaitEdit(t, value)
}

func (f *fleet) awaitEdit(t *testing.T, value string) {
	t.Helper()
	for _, member := range f.members {
		eventually(t, func(ctx context.Context) error {
			var web appsv1.Deployment
			err := member.Client.Get(ctx, client.ObjectKey{Namespace: "hello", Name: "web"}, &web)
			if got := web.Annotations["edit"]; err == nil && got != value {
				err = fmt.Errorf("%s has the edit %q, want %q", member.Name, got, value)
			}
			return err
		})
	}
}

// keepsAll fails if a change costs the hub a key or an object, or a member a copy.
func (f *fleet) keepsAll(t *testing.T, change func()) {
	t.Helper()
	const inventory = `
host get secret tenure-hub-keys -o 'jsonpath={.data}' | sha256sum
hub -n hello get secret database -o 'jsonpath={.data}' | sha256sum
hub get namespace/kube-system cluster/eu1 cluster/us1 -o 'jsonpath={.items[*].metadata.uid}'
hub get works,resourcebindings,propagationpolicies,deployments -A -o 'jsonpath={.items[*].metadata.uid}'
for member in member1 member2; do kubectl --context $member -n hello get deployment/web secret/database -o 'jsonpath={.items[*].metadata.uid}'; done`
	before := f.sh(t, inventory)
	change()
	f.edit(t, rand.Text())
	if after := f.sh(t, inventory); after != before {
		t.Errorf("before:\n%s\nafter:\n%s", before, after)
	}
}

func (f *fleet) useItsControllers(t *testing.T) {
	f.await(t, "hub get clusterrole edit -o yaml | grep deployments")
	f.sh(t, `
hub create namespace brief
hub -n brief apply -f - <<'YAML'
{apiVersion: v1, kind: Service, metadata: {name: both}, spec: {ipFamilyPolicy: RequireDualStack, ports: [{port: 80}]}}
YAML
hub delete namespace brief --timeout 5m`)
}

func (f *fleet) refuseStrangers(t *testing.T) {
	f.sh(t, `
tenure hub kubeconfig bob --host-context ops --server https://hub.example.com --user bob --group developers
kubectl --kubeconfig bob get secrets -A 2>&1 | grep 'User "bob" cannot list'
kubectl --kubeconfig bob config unset users.hub
kubectl --kubeconfig bob get --raw /version --username nobody --password none 2>&1 | grep -i 'logged in'
tenure hub kubeconfig bob --host-context ops --name typo --server https://typo.example.com 2>&1 | grep hub.hosts`)

	// An administrator of the hub is none of etcd.
	config := f.hubConfig(t)
	admin, err := tls.X509KeyPair(config.CertData, config.KeyData)
	must(t, err)
	for component, ports := range map[string][]string{"etcd": {"client", "peer"}, "snapshots": {"https"}} {
		for _, port := range ports {
			for _, offered := range []*tls.Certificate{&admin, {}} {
				conn, err := f.node.Dial(&f.pods(t, component)[0], port)
				must(t, err)
				must(t, conn.SetDeadline(time.Now().Add(time.Minute)))
				offer := func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return offered, nil }
				_, err = tls.Client(conn, &tls.Config{InsecureSkipVerify: true, GetClientCertificate: offer}).Read(make([]byte, 1))
				if err == nil || !strings.Contains(err.Error(), "remote error: tls") {
					t.Errorf("the port %s of %s answers a stranger with %v", port, component, err)
				}
				must(t, conn.Close())
			}
		}
	}
}

func (f *fleet) etcdctl(ctx context.Context, member *corev1.Pod, args ...string) (string, error) {
	printed, err := f.node.Exec(ctx, member, nil, append([]string{"/usr/local/bin/etcdctl"}, args...)...)
	return string(printed), err
}

// memberID also reports whether the member leads.
func (f *fleet) memberID(t *testing.T, member *corev1.Pod) (id uint64, leads bool) {
	var endpoints []struct {
		Status struct {
			Leader uint64
			Header struct {
				MemberID uint64 `json:"member_id"`
			}
		}
	}
	printed, err := f.etcdctl(t.Context(), member, "endpoint", "status", "--write-out=json")
	must(t, err)
	must(t, json.Unmarshal([]byte(printed), &endpoints))
	status := endpoints[0].Status
	return status.Header.MemberID, status.Leader == status.Header.MemberID
}

func (f *fleet) awaitPods(t *testing.T) {
	t.Helper()
	f.await(t, `
test "$(host get statefulset tenure-hub-etcd -o 'jsonpath={.status.readyReplicas}')" = 3
test -z "$(host get deployments -o 'jsonpath={.items[*].status.unavailableReplicas}')"`)
}

func (f *fleet) loseTwoPods(t *testing.T) {
	members := f.pods(t, "etcd")
	leader := slices.IndexFunc(members, func(member corev1.Pod) bool {
		_, leads := f.memberID(t, &member)
		return leads
	})
	var resumes []func()
	for _, pod := range []corev1.Pod{members[max(leader, 0)], f.pods(t, "apiserver")[0]} {
		resume, err := f.node.Halt(&pod)
		must(t, err)
		resumes = append(resumes, resume)
	}
	start := time.Now()
	f.edit(t, "during-the-outage")
	t.Logf("an edit arrived %s after the two were killed", time.Since(start).Round(time.Second))
	f.await(t, `test "$(host get statefulset/tenure-hub-etcd deployment/tenure-hub-apiserver -o 'jsonpath={.items[*].status.readyReplicas}')" = "2 1"`)
	f.edit(t, "later-in-the-outage")
	for _, resume := range resumes {
		resume()
	}
	f.awaitPods(t)
}

// issued returns the certificate in one of the hub's Secrets.
func (f *fleet) issued(ctx context.Context, name string) (*x509.Certificate, error) {
	var secret corev1.Secret
	if err := f.host.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: "tenure-hub-" + name}, &secret); err != nil {
		return nil, err
	}
	certificates, err := cert.ParseCertsPEM(secret.Data["tls.crt"])
	if err != nil {
		return nil, err
	}
	return certificates[0], nil
}

// served returns the certificate that a pod shows, also if it then refuses the caller.
func (f *fleet) served(pod *corev1.Pod, port string) (shown *x509.Certificate) {
	conn, err := f.node.Dial(pod, port)
	if err != nil {
		return nil
	}
	defer conn.Close()
	note := func(state tls.ConnectionState) error {
		shown = state.PeerCertificates[0]
		return nil
	}
	_ = tls.Client(conn, &tls.Config{InsecureSkipVerify: true, VerifyConnection: note}).Handshake()
	return shown
}

// lives tells each start of a container apart.
func (f *fleet) lives(t *testing.T) map[types.UID]int {
	lives := map[types.UID]int{}
	for _, component := range components {
		for _, pod := range f.pods(t, component) {
			restarts, err := f.node.Restarts(&pod)
			must(t, err)
			lives[pod.UID] = restarts
		}
	}
	return lives
}

func (f *fleet) renew(t *testing.T) {
	before := f.lives(t)
	renewed := time.Now().Truncate(time.Second)
	f.keepsAll(t, func() {
		f.sh(t, commands(t, "hub", "Renewal"))
		for component, ports := range map[string][]string{"apiserver": {"https"}, "etcd": {"client", "peer"}, "snapshots": {"https"}} {
			for _, pod := range f.pods(t, component) {
				eventually(t, func(ctx context.Context) error {
					want, err := f.issued(ctx, component)
					if err != nil {
						return err
					}
					isOld := func(port string) bool { return !want.Equal(f.served(&pod, port)) }
					if want.NotAfter.Before(renewed.AddDate(0, 0, 90)) || slices.ContainsFunc(ports, isOld) {
						return fmt.Errorf("%s shows its old certificate", pod.Name)
					}
					return nil
				})
			}
		}
		// A client looks at its files for each new connection, and every five minutes. The audit log tells which it has used.
		for _, holder := range []string{"controller", "controller-manager"} {
			must(t, wait.PollUntilContextTimeout(t.Context(), 20*time.Second, 2*patience, true, func(ctx context.Context) (bool, error) {
				want, err := f.issued(ctx, holder)
				if err != nil {
					return false, client.IgnoreNotFound(err)
				}
				found, err := search(f.node.Logs(), fmt.Sprintf("X509SHA256=%x", sha256.Sum256(want.Raw)))
				if len(found) == 0 {
					f.node.BreakConnections()
				}
				return len(found) > 0, err
			}))
		}
	})
	if after := f.lives(t); !maps.Equal(before, after) {
		t.Errorf("restarts by pod were %v, and are %v", before, after)
	}
}

func (f *fleet) upgrade(t *testing.T) {
	hub, err := client.New(f.hubConfig(t), client.Options{})
	must(t, err)
	before := f.lives(t)
	var taken []string
	refused := 0
	f.keepsAll(t, func() {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		stopped := make(chan struct{})
		go func() {
			defer close(stopped)
			wait.UntilWithContext(ctx, func(context.Context) {
				written := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", GenerateName: "written-"}}
				if hub.Create(t.Context(), written) == nil {
					taken = append(taken, written.Name)
				} else {
					refused++
				}
			}, time.Second)
		}()
		f.sh(t, `
sed -i s/tenure:v1/tenure:v2/ ~/fleet/values.yaml
echo 'podAnnotations: {upgraded: "yes"}' >> ~/fleet/values.yaml
release upgrade`)
		stop()
		<-stopped
	})
	t.Logf("during the upgrade, the hub took %d writes and failed %d", len(taken), refused)
	if len(taken) <= refused {
		t.Error("the hub was down for most of the upgrade")
	}
	for _, name := range taken {
		must(t, hub.Get(t.Context(), client.ObjectKey{Namespace: "default", Name: name}, &corev1.ConfigMap{}))
	}
	for uid := range f.lives(t) {
		if _, old := before[uid]; old {
			t.Errorf("the upgrade did not replace the pod %s", uid)
		}
	}
}

// snapshots runs a command of the manual in the snapshots' pod.
func (f *fleet) snapshots(ctx context.Context, t *testing.T, stdin []byte, args ...string) ([]byte, error) {
	return f.node.Exec(ctx, &f.pods(t, "snapshots")[0], bytes.NewReader(stdin), append([]string{"/tenure", "hub", "snapshots"}, args...)...)
}

func (f *fleet) listSnapshots(t *testing.T) []string {
	names, err := f.snapshots(t.Context(), t, nil, "list")
	must(t, err)
	return strings.Fields(string(names))
}

func (f *fleet) scheduleAndRollBack(t *testing.T) {
	f.keepsAll(t, func() {
		before := f.listSnapshots(t)
		f.sh(t, `release upgrade --set 'hub.snapshots.schedule=* * * * *'`)
		eventually(t, func(context.Context) error {
			if slices.Equal(f.listSnapshots(t), before) {
				return fmt.Errorf("the snapshots are still %q", before)
			}
			return nil
		})
		f.sh(t, "helm rollback tenure --kube-context ops -n tenure-system --wait --timeout 15m")
	})
}

func (f *fleet) takeSnapshot(t *testing.T) string {
	f.await(t, `test -z "$(host get cronjob tenure-hub-snapshot -o 'jsonpath={.status.active}')"`)
	f.sh(t, commands(t, "hub", "Snapshots")+"host delete job before-the-change")
	return slices.Max(f.listSnapshots(t))
}

func (f *fleet) restoreTo(t *testing.T, snapshot string) {
	f.sh(t, strings.ReplaceAll(commands(t, "hub", "Restore a snapshot"), "20270104T121700Z-0123456789ab.db", snapshot))
}

func (f *fleet) restore(t *testing.T) {
	f.keepsAll(t, func() {
		f.edit(t, "before-the-snapshot")
		snapshot := f.takeSnapshot(t)
		f.edit(t, "after-the-snapshot")
		f.sh(t, "hub -n default create configmap after-the-snapshot")
		f.restoreTo(t, snapshot)
		f.sh(t, "hub -n default get configmap after-the-snapshot 2>&1 | grep NotFound")
		f.awaitEdit(t, "before-the-snapshot")
	})
}

func (f *fleet) replaceAMember(t *testing.T) {
	f.keepsAll(t, func() {
		members := f.pods(t, "etcd")
		old, _ := f.memberID(t, &members[2])
		_, err := f.node.Halt(&members[2])
		must(t, err)
		for line := range strings.Lines(strings.ReplaceAll(commands(t, "hub", "If one member's volume is lost"), " ID", fmt.Sprintf(" %x", old))) {
			args, inPod := strings.CutPrefix(line, "host exec tenure-hub-etcd-0 -- etcdctl ")
			if !inPod {
				f.sh(t, line)
				continue
			}
			// etcd changes its members only once the others have been connected for some seconds.
			eventually(t, func(ctx context.Context) error {
				_, err := f.etcdctl(ctx, &members[0], strings.Fields(args)...)
				return err
			})
		}
		f.awaitPods(t)
		if id, _ := f.memberID(t, &f.pods(t, "etcd")[2]); id == old {
			t.Error("the member is the old one")
		}
	})
}

func (f *fleet) reinstall(t *testing.T) {
	snapshots := f.listSnapshots(t)
	f.keepsAll(t, func() {
		f.sh(t, "helm uninstall tenure --kube-context ops -n tenure-system --wait --timeout 15m")
		f.await(t, `test -z "$(host get pods -o name)"`)
		f.sh(t, "release install")
	})
	if after := f.listSnapshots(t); len(after) < len(snapshots) {
		t.Errorf("the snapshots were %q, and are %q", snapshots, after)
	}
}

func (f *fleet) loseTheHost(t *testing.T) {
	f.restoreOnANewHost(t, commands(t, "hub", "If the host is lost")+"hub get namespace hello 2>&1 | grep NotFound")
}

func (f *fleet) forgetTheKeys(t *testing.T) {
	f.restoreOnANewHost(t, "release install --create-namespace\n"+commands(t, "hub", "Put the keys back")+commands(t, "hub", "Renewal")+
		"host wait --for create secret/tenure-hub-controller --timeout 10m")
}

func (f *fleet) restoreOnANewHost(t *testing.T, install string) {
	f.keepsAll(t, func() {
		name := f.takeSnapshot(t)
		snapshot, err := f.snapshots(t.Context(), t, nil, "get", name)
		must(t, err)
		f.sh(t, "kubectl --context ops delete namespace tenure-system --timeout 10m")
		f.sh(t, install)
		// The pod's certificates may be changing.
		eventually(t, func(ctx context.Context) error {
			_, err := f.snapshots(ctx, t, snapshot, "put", name)
			return err
		})
		f.restoreTo(t, name)
	})
}

// search returns the files under a folder that have a text.
func search(folder, text string) (found []string, err error) {
	err = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		if bytes.Contains(content, []byte(text)) {
			found = append(found, path)
		}
		return err
	})
	return found, err
}

func (f *fleet) searchForThePassword(t *testing.T) {
	// What is found by these shows that the search reaches the data and the audit log.
	for folder, present := range map[string]string{
		f.node.Volumes(): "/registry/secrets/hello/database",
		f.node.Logs():    `"requestURI":"/api/v1/namespaces/hello/secrets?fieldManager=kubectl-create`,
	} {
		found, err := search(folder, present)
		must(t, err)
		if len(found) == 0 {
			t.Errorf("nothing in %s has %s", folder, present)
		}
		for _, form := range []string{password, base64.StdEncoding.EncodeToString([]byte(password))} {
			found, err := search(folder, form)
			must(t, err)
			if len(found) > 0 {
				t.Errorf("the password %s is in %q", form, found)
			}
		}
	}
}

func (f *fleet) followTheOtherGuides(t *testing.T) {
	const copies = `for member in member1 member2; do kubectl --context $member -n hello get deployment web -o 'jsonpath={.metadata.uid}'; done`
	// The guide's backup has no Secrets of templates.
	f.sh(t, "hub -n hello delete secret database")
	f.await(t, "! hub get works -A | grep database")
	before := f.sh(t, copies)
	f.sh(t, commands(t, "recovery", "")+commands(t, "upgrading", ""))
	f.sh(t, "kubectl --context spare -n hello annotate --overwrite deployment web edit=from-the-spare")
	f.awaitEdit(t, "from-the-spare")
	if f.sh(t, copies) != before {
		t.Error("the new hub replaced the copies")
	}
}
