package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/install"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/test/internal/testbed"
)

// installBed is a hub and two other clusters, on which no controller runs.
type installBed struct {
	hub, one, two *testbed.Server
	client        client.Client // the hub's admin
	out, remarks  bytes.Buffer  // of the last operation
}

// tenure stands for one run of the command.
func (b *installBed) tenure(t *testing.T) *install.Hub {
	b.out.Reset()
	b.remarks.Reset()
	hub, err := install.NewHub(b.hub.Config, &b.out, &b.remarks)
	must(t, err)
	return hub
}

func (b *installBed) wantUnchanged(t *testing.T) {
	t.Helper()
	if out := b.out.String(); out == "" || strings.Count(out, " unchanged\n") != strings.Count(out, "\n") {
		t.Errorf("the second run changed something:\n%s", out)
	}
}

func installNamed(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: testbed.TenureNamespace, Name: name}
}

func installClient(t *testing.T, config *rest.Config) client.Client {
	t.Helper()
	scheme := runtime.NewScheme()
	must(t, errors.Join(clientgoscheme.AddToScheme(scheme), apiextensionsv1.AddToScheme(scheme)))
	karmada.AddToScheme(scheme)
	c, err := client.New(config, client.Options{Scheme: scheme})
	must(t, err)
	return c
}

// installWrites returns a function that lists the admin's writes from now on.
func installWrites(t *testing.T, server *testbed.Server) func() []testbed.Write {
	return follow(t, server, func(w testbed.Write) bool { return w.User == testbed.AdminUser })
}

func installWantUser(t *testing.T, config *rest.Config, account string) {
	t.Helper()
	review := &authenticationv1.SelfSubjectReview{}
	must(t, installClient(t, config).Create(t.Context(), review))
	if got, want := review.Status.UserInfo.Username, testbed.ServiceAccountUser(testbed.TenureNamespace, account); got != want {
		t.Errorf("the user is %s, want %s", got, want)
	}
}

func installGet(t *testing.T, c client.Client, obj client.Object) {
	t.Helper()
	must(t, c.Get(t.Context(), client.ObjectKeyFromObject(obj), obj))
}

func installGone(ctx context.Context, c client.Client, objects ...client.Object) error {
	for _, obj := range objects {
		if err := c.Get(ctx, client.ObjectKeyFromObject(obj), obj); err == nil {
			return fmt.Errorf("%T %s is still there", obj, obj.GetName())
		} else if !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}

func installFails(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}
