package install

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"tenure.dev/tenure/controller/internal/credential"
	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/controller/timing"
)

// Cluster is a hub, a host or a member. It reports what is changed there.
type Cluster struct {
	client.Client
	role         string
	config       *rest.Config // with its CA loaded
	out, remarks io.Writer
}

func newCluster(role string, config *rest.Config, out, remarks io.Writer) (*Cluster, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1
	config.Timeout = timing.InstallRequest
	config.WarningHandler = rest.NewWarningWriter(remarks, rest.WarningWriterOptions{Deduplicate: true})
	tlsErr := rest.LoadTLSFiles(config)
	c, err := client.New(config, client.Options{Scheme: kube.Scheme(), FieldOwner: credential.FieldManager, Log: klog.Background()})
	err = cmp.Or(tlsErr, err)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", role, err)
	}
	return &Cluster{Client: c, role: role, config: config, out: out, remarks: remarks}, nil
}

// other returns another cluster that reports to the same writers.
func (c *Cluster) other(role string, config *rest.Config) (*Cluster, error) {
	return newCluster(role, config, c.out, c.remarks)
}

// Address returns the URL of its API server.
func (c *Cluster) Address() string { return c.config.Host }

// Describe names an object for the user.
func (c *Cluster) Describe(obj client.Object) string {
	gvk, err := c.GroupVersionKindFor(obj)
	utilruntime.Must(err)
	return fmt.Sprintf("%s: %s/%s", c.role, strings.ToLower(gvk.Kind), obj.GetName())
}

// Report tells what has become of an object.
func (c *Cluster) Report(obj client.Object, outcome string) {
	fmt.Fprintln(c.out, c.Describe(obj), outcome)
}

// Summarize tells what has become of many.
func (c *Cluster) Summarize(format string, args ...any) {
	fmt.Fprintf(c.out, "%s: %s\n", c.role, fmt.Sprintf(format, args...))
}

// Remark tells what else the user should know.
func (c *Cluster) Remark(format string, args ...any) { fmt.Fprintf(c.remarks, format+"\n", args...) }

// Failed names the object in an error, if there is one.
func (c *Cluster) Failed(obj client.Object, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", c.Describe(obj), err)
}

// Find reads the object that obj names into obj.
func (c *Cluster) Find(ctx context.Context, obj client.Object) (found bool, err error) {
	err = c.Get(ctx, client.ObjectKeyFromObject(obj), obj)
	return err == nil, c.Failed(obj, client.IgnoreNotFound(err))
}

// id tells clusters apart, whatever their address. Karmada's spec.id is the same.
func (c *Cluster) id(ctx context.Context) (string, error) {
	var system corev1.Namespace
	if err := c.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, &system); err != nil {
		return "", fmt.Errorf("%s: %w", c.role, err)
	}
	return string(system.UID), nil
}

// endpoint returns the address at which the controller reaches the cluster: the given one, or ours.
func (c *Cluster) endpoint(given string) (string, error) {
	if given == "" {
		server, _, err := rest.DefaultServerUrlFor(c.config)
		if err != nil {
			return "", err
		}
		return strings.TrimSuffix(server.String(), "/"), nil
	}
	if u, err := url.Parse(given); err != nil || u.Scheme != "https" || u.Host == "" || u.User != nil {
		return "", fmt.Errorf("the %s's endpoint must be of the form https://HOST[:PORT]", c.role)
	}
	return strings.TrimSuffix(given, "/"), nil
}

// ApplyAll creates or updates the objects, in order.
func (c *Cluster) ApplyAll(ctx context.Context, objects []*unstructured.Unstructured) error {
	for _, obj := range objects {
		before := obj.DeepCopy()
		found, err := c.Find(ctx, before)
		if err != nil {
			return err
		}
		if before.GetDeletionTimestamp() != nil {
			return fmt.Errorf("%s is being deleted; try again when the deletion has finished", c.Describe(obj))
		}
		if err := c.Apply(ctx, client.ApplyConfigurationFromUnstructured(obj), client.ForceOwnership); err != nil {
			return c.Failed(obj, err)
		}
		c.Report(obj, outcome(found, obj.GetResourceVersion() != before.GetResourceVersion()))
	}
	return nil
}

func outcome(existed, changed bool) string {
	switch {
	case !existed:
		return "created"
	case changed:
		return "configured"
	}
	return "unchanged"
}

// Remove deletes, last first, those of the objects that exist and that Tenure created.
func (c *Cluster) Remove(ctx context.Context, objects []*unstructured.Unstructured) error {
	for _, obj := range slices.Backward(objects) {
		if _, err := c.RemoveOwn(ctx, obj.DeepCopy()); err != nil {
			return err
		}
	}
	return nil
}

// RemoveOwn takes an object that has only its name.
func (c *Cluster) RemoveOwn(ctx context.Context, obj client.Object) (removed bool, err error) {
	if found, err := c.Find(ctx, obj); !found || !IsOwn(obj) {
		return false, err
	}
	err = c.Delete(ctx, obj, client.Preconditions{UID: new(obj.GetUID())}, client.PropagationPolicy(metav1.DeletePropagationBackground))
	if err != nil && !apierrors.IsNotFound(err) {
		return false, c.Failed(obj, err)
	}
	c.Report(obj, "deleted")
	return true, nil
}

// Named returns the identity of an object in Tenure's namespace.
func Named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: namespace, Name: name} }

// Save creates an object, or patches the one that exists, as change has it.
func (c *Cluster) Save(ctx context.Context, obj client.Object, change func() error) error {
	var before string
	_, err := controllerutil.CreateOrPatch(ctx, c, obj, func() error {
		before = obj.GetResourceVersion()
		return change()
	})
	if err != nil {
		return c.Failed(obj, err)
	}
	c.Report(obj, outcome(before != "", before != obj.GetResourceVersion()))
	return nil
}

// ForceDelete takes Karmada's finalizers off an object before it deletes it, so no
// controller is asked to finalize it. A lost race is left to the next pass.
func (c *Cluster) ForceDelete(ctx context.Context, obj client.Object) error {
	before := obj.DeepCopyObject().(client.Object)
	obj.SetFinalizers(slices.DeleteFunc(obj.GetFinalizers(), func(f string) bool { return strings.HasPrefix(f, "karmada.io/") }))
	var err error
	if len(obj.GetFinalizers()) < len(before.GetFinalizers()) {
		err = c.Patch(ctx, obj, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	}
	if err == nil && before.GetDeletionTimestamp() == nil {
		err = c.Delete(ctx, obj, client.Preconditions{ResourceVersion: new(obj.GetResourceVersion())})
	}
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	return c.Failed(before, err)
}
