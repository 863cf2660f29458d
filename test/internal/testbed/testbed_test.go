package testbed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
)

var server *Server

func TestMain(m *testing.M) {
	bed, err := Start(context.Background(), "server")
	if err != nil {
		log.Fatal(err)
	}
	server = bed.Servers[0]
	m.Run()
	if err := bed.Stop(); err != nil {
		log.Fatal(err)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// configMaps are those of one namespace, as one user reaches them.
type configMaps struct{ typedcorev1.ConfigMapInterface }

func configMapsOf(t *testing.T, access Access, namespace string) configMaps {
	t.Helper()
	must(t, server.Apply(t.Context(), "---\n# nothing\n---\napiVersion: v1\nkind: Namespace\nmetadata: {name: "+namespace+"}"))
	return configMaps{kubernetes.NewForConfigOrDie(access.Config()).CoreV1().ConfigMaps(namespace)}
}

func (c configMaps) create(ctx context.Context, name string) error {
	_, err := c.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	return err
}

func (c configMaps) get(ctx context.Context, name string) error {
	_, err := c.Get(ctx, name, metav1.GetOptions{})
	return err
}

// proxied returns a new proxy, and a namespace as seen directly and through it.
func proxied(t *testing.T) (proxy *Proxy, direct, through configMaps) {
	t.Helper()
	proxy, err := server.StartProxy()
	must(t, err)
	namespace := fmt.Sprint("proxy-", proxy.address.Port())
	return proxy, configMapsOf(t, server.Admin, namespace), configMapsOf(t, server.Admin.Via(proxy), namespace)
}

func TestAuditLogListsOnlyWritesSinceTheMark(t *testing.T) {
	ctx := t.Context()
	access, err := server.ClusterAdmin(ctx, "audited")
	must(t, err)
	maps := configMapsOf(t, access, "audit")
	must(t, Eventually(ctx, time.Minute, func(ctx context.Context) error { return maps.create(ctx, "before") }))
	writes := server.Audit.Follow(func(w Write) bool { return w.User == access.User })
	must(t, server.Apply(ctx, "{apiVersion: v1, kind: ConfigMap, metadata: {name: admins, namespace: audit}}"))
	must(t, maps.get(ctx, "before"))
	must(t, maps.Delete(ctx, "before", metav1.DeleteOptions{}))
	_ = maps.Delete(ctx, "before", metav1.DeleteOptions{})

	got, err := writes()
	must(t, err)
	want := []Write{
		{User: access.User, Verb: "delete", Resource: "configmaps", Namespace: "audit", Name: "before", Code: 200},
		{User: access.User, Verb: "delete", Resource: "configmaps", Namespace: "audit", Name: "before", Code: 404},
	}
	if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(Write{}, "Time")); diff != "" {
		t.Error(diff)
	}
}

func TestAuditLogCopesWithHalfWrittenLines(t *testing.T) {
	const first, second = `{"verb":"create"}` + "\n", `{"verb":"patch"}` + "\n"
	audit := AuditLog{path: filepath.Join(t.TempDir(), "audit.log")}
	for _, tc := range []struct {
		name, content  string
		mark, wantNext int
		want           []Write
	}{
		{"an unfinished line waits", first + second[:5], 0, len(first), []Write{{Verb: "create"}}},
		{"and is read once finished", first + second, len(first), len(first + second), []Write{{Verb: "patch"}}},
		{"a mark inside a line skips it", first + second, 5, len(first + second), []Write{{Verb: "patch"}}},
		{"a mark at the end stays", first, len(first), len(first), nil},
	} {
		must(t, os.WriteFile(audit.path, []byte(tc.content), 0o600))
		got, next, err := audit.Since(Mark(tc.mark))
		if err != nil || next != Mark(tc.wantNext) || !cmp.Equal(tc.want, got) {
			t.Errorf("%s: got %v, %d, %v; want %v, %d", tc.name, got, next, err, tc.want, tc.wantNext)
		}
	}
}

func TestProxyFailsWritesBeforeOrAfterTheyHappen(t *testing.T) {
	proxy, direct, through := proxied(t)
	for code, is := range map[int]func(error) bool{
		http.StatusConflict:            apierrors.IsConflict,
		http.StatusTooManyRequests:     apierrors.IsTooManyRequests,
		http.StatusInternalServerError: apierrors.IsInternalError,
	} {
		for _, afterWrite := range []bool{false, true} {
			name := fmt.Sprint(code, "-", afterWrite)
			proxy.Fail(Failures{Fraction: 1, Codes: []int{code}, AfterWrite: afterWrite})
			if err := through.create(t.Context(), name); !is(err) {
				t.Errorf("%s: got %v", name, err)
			}
			if written := direct.get(t.Context(), name) == nil; written != afterWrite {
				t.Errorf("%s: written is %t", name, written)
			}
		}
	}
	if got := proxy.Injected(); got != 6 {
		t.Errorf("injected %d failures, want 6", got)
	}
}

func TestProxyHoldsBackWatchEventsButNotReads(t *testing.T) {
	ctx := t.Context()
	proxy, direct, through := proxied(t)
	watch, err := through.Watch(ctx, metav1.ListOptions{ResourceVersion: "0"})
	must(t, err)
	defer watch.Stop()
	arrives := func(within time.Duration) bool {
		select {
		case _, open := <-watch.ResultChan():
			return open
		case <-time.After(within):
			return false
		}
	}

	proxy.HoldWatches("secrets")
	must(t, direct.create(ctx, "passes"))
	if !arrives(time.Minute) {
		t.Fatal("a hold on another resource kept the event back")
	}
	proxy.HoldWatches("configmaps")
	must(t, direct.create(ctx, "held"))
	must(t, through.get(ctx, "held"))
	if arrives(300 * time.Millisecond) {
		t.Fatal("the event passed the hold")
	}
	must(t, proxy.Heal())
	if !arrives(time.Minute) {
		t.Fatal("the held event was lost")
	}
}

func TestProxyStallsAndRefusesUntilHealed(t *testing.T) {
	proxy, _, through := proxied(t)
	proxy.Refuse()
	if err := through.create(t.Context(), "a"); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("while refusing: got %v", err)
	}
	must(t, proxy.Heal())
	must(t, through.create(t.Context(), "a"))

	proxy.Stall()
	brief, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if err := through.get(brief, "a"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("while stalled: got %v", err)
	}
	must(t, proxy.Heal())
	must(t, through.get(t.Context(), "a"))
}

func TestProxyPassesOnARefusalThatCouldOvertakeTheRequest(t *testing.T) {
	proxy, _, _ := proxied(t)
	nobody := server.Admin.Via(proxy).Config()
	nobody.Impersonate.UserName = "nobody"
	body, late := io.Pipe()
	time.AfterFunc(time.Second, func() { // The server needs no body to refuse.
		_, err := late.Write([]byte("{}"))
		late.CloseWithError(err)
	})
	err := kubernetes.NewForConfigOrDie(nobody).CoreV1().RESTClient().Post().Resource("namespaces").Body(io.NopCloser(body)).Timeout(startTimeout).Do(t.Context()).Error()
	if !apierrors.IsForbidden(err) {
		t.Errorf("got %v, want the server's refusal", err)
	}
}

func TestRestartKeepsDataAndTokens(t *testing.T) {
	ctx := t.Context()
	access, err := server.ClusterAdmin(ctx, "survivor")
	must(t, err)
	must(t, configMapsOf(t, server.Admin, "restart").create(ctx, "kept"))
	maps := configMapsOf(t, access, "restart")
	server.Stop()
	if maps.create(ctx, "lost") == nil {
		t.Error("a stopped server answered")
	}
	must(t, server.Start(ctx))
	must(t, maps.get(ctx, "kept"))
}
