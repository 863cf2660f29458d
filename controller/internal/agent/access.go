package agent

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	rbacclient "k8s.io/client-go/kubernetes/typed/rbac/v1"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"tenure.dev/tenure/controller/internal/hub"
	"tenure.dev/tenure/controller/internal/kube"
	"tenure.dev/tenure/controller/internal/queue"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/clusterapi"
	"tenure.dev/tenure/engine/karmada/workapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/rules"
)

// worksRole is the ClusterRole that each agent has in the namespace of its Works.
const worksRole = "tenure-agent"

// namespacesSuffix ends the name of the ClusterRole by which an agent reads namespaces.
const namespacesSuffix = ".namespaces"

const accessWorkers = 4

// access keeps up the two parts of an agent's access that tenure join cannot settle. The role binding for its Works goes
// when their namespace is deleted. And it reads the labels of the hub's namespaces, but only of those in which it has copies.
type access struct {
	hub    *hub.Hub
	writer client.Client
	queue  queue.Queue[string]
	// bindings are those named worksRole, and roles the ClusterRoles of Tenure's own.
	bindings, roles *kube.Informer

	mu         sync.Mutex
	namespaces map[string]sets.Set[string] // by cluster
}

// GrantAccess adds a controller for that to the hub's manager.
func GrantAccess(mgr manager.Manager, h *hub.Hub) error {
	a := &access{hub: h, writer: mgr.GetClient(), queue: queue.New[string]("access", h.Timing), namespaces: map[string]sets.Set[string]{}}
	rbac, err := rbacclient.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	a.bindings = a.informer(rbac, "rolebindings", &rbacv1.RoleBinding{}, metav1.ListOptions{FieldSelector: "metadata.name=" + worksRole})
	a.roles = a.informer(rbac, "clusterroles", &rbacv1.ClusterRole{}, metav1.ListOptions{LabelSelector: "app.kubernetes.io/part-of=tenure"})
	watch := manager.RunnableFunc(func(ctx context.Context) error {
		go a.bindings.RunWithContext(ctx)
		a.roles.RunWithContext(ctx)
		return nil
	})
	if err := mgr.Add(watch); err != nil {
		return err
	}
	namespaces := handler.TypedEnqueueRequestsFromMapFunc(func(_ context.Context, namespace *corev1.Namespace) []string {
		return clusterOfWorks(namespace.Name)
	})
	return mgr.Add(a.queue.Controller(mgr.GetLogger().WithValues("controller", "access"), "cluster", accessWorkers, a.reconcile,
		source.TypedKind(mgr.GetCache(), &corev1.Namespace{}, namespaces),
		queue.InformerSource[string](kube.Handler[*rbacv1.RoleBinding](a.bindingChanged).Events(), a.bindings),
		queue.InformerSource[string](kube.Handler[*rbacv1.ClusterRole](a.roleChanged).Events(), a.roles),
		hub.WorkSource[string](h, a.workChanged),
		hub.ClusterSource[string](h, func(before, after *clusterapi.Cluster, _ bool) {
			if before == nil || after == nil || before.Spec.SyncMode != after.Spec.SyncMode {
				a.queue.Add(cmp.Or(after, before).Name)
			}
		}),
	))
}

func (a *access) informer(rbac rbacclient.RbacV1Interface, resource string, empty runtime.Object, only metav1.ListOptions) *kube.Informer {
	selected := cache.NewFilteredListWatchFromClient(rbac.RESTClient(), resource, metav1.NamespaceAll, func(options *metav1.ListOptions) {
		options.FieldSelector = only.FieldSelector
		options.LabelSelector = only.LabelSelector
	})
	noticedElsewhere := func() {} // The manager's caches tell of a restore.
	return a.hub.API.NewInformer(selected, noticedElsewhere, empty, cache.SharedIndexInformerOptions{})
}

func clusterOfWorks(namespace string) []string {
	if cluster, ok := karmada.ClusterOf(namespace); ok {
		return []string{cluster}
	}
	return nil
}

func (a *access) bindingChanged(before, after *rbacv1.RoleBinding, _ bool) {
	if after == nil {
		a.queue.Put(queue.Now, clusterOfWorks(before.Namespace)...)
	}
}

func (a *access) roleChanged(_, after *rbacv1.ClusterRole, _ bool) {
	if after == nil {
		return
	}
	name, ofAgent := strings.CutPrefix(after.Name, Name(""))
	cluster, ofNamespaces := strings.CutSuffix(name, namespacesSuffix)
	if ofAgent && ofNamespaces {
		a.queue.Add(cluster)
	}
}

func (a *access) workChanged(before, after *workapi.Work, _ bool) {
	if after == nil || hub.OnlyStatusChanged(before, after) {
		return
	}
	cluster, _ := karmada.ClusterOf(after.Namespace)
	subject, _ := model.WorkSubject(after)
	a.mu.Lock()
	defer a.mu.Unlock()
	if subject.Namespace == "" || a.namespaces[cluster].Has(subject.Namespace) {
		return
	}
	if a.namespaces[cluster] == nil {
		a.namespaces[cluster] = sets.New[string]()
	}
	a.namespaces[cluster].Insert(subject.Namespace)
	a.queue.Add(cluster)
}

func (a *access) reconcile(ctx context.Context, cluster string) (reconcile.Result, error) {
	if c := a.hub.Cluster(cluster); c == nil || c.Object().Spec.SyncMode != clusterapi.Pull {
		return reconcile.Result{}, nil
	}
	err := cmp.Or(a.showNamespaces(ctx, cluster), a.bindWorks(ctx, cluster))
	if hub.Outdated(err) || apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return reconcile.Result{RequeueAfter: a.hub.Timing.CatchUp}, nil // A cache is behind.
	}
	return reconcile.Result{}, err
}

// WorksBinding returns the role binding by which an agent reaches its Works.
func WorksBinding(cluster string) *rbacv1.RoleBinding {
	return &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: karmada.WorkNamespace(cluster), Name: worksRole},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: worksRole},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: rules.Namespace, Name: Name(cluster)}},
	}
}

func (a *access) bindWorks(ctx context.Context, cluster string) error {
	binding := WorksBinding(cluster)
	if _, found, _ := a.bindings.GetStore().Get(binding); found {
		return nil
	}
	var namespace corev1.Namespace
	if err := a.writer.Get(ctx, client.ObjectKey{Name: binding.Namespace}, &namespace); err != nil || namespace.DeletionTimestamp != nil {
		return client.IgnoreNotFound(err) // The next namespace enqueues.
	}
	return client.IgnoreAlreadyExists(a.writer.Create(ctx, binding))
}

// showNamespaces only adds, so that a restart writes nothing.
func (a *access) showNamespaces(ctx context.Context, cluster string) error {
	cached, found, _ := a.roles.GetStore().GetByKey(Name(cluster) + namespacesSuffix)
	if !found {
		return nil // tenure join makes it.
	}
	role := cached.(*rbacv1.ClusterRole).DeepCopy()
	var shown []string
	if len(role.Rules) > 0 {
		shown = role.Rules[0].ResourceNames
	}
	a.mu.Lock()
	wanted := sets.List(sets.New(shown...).Union(a.namespaces[cluster]))
	a.mu.Unlock()
	if slices.Equal(shown, wanted) {
		return nil
	}
	patch := client.MergeFromWithOptions(role.DeepCopy(), client.MergeFromWithOptimisticLock{})
	role.Rules = []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"namespaces"}, Verbs: []string{"get"}, ResourceNames: wanted}}
	return a.writer.Patch(ctx, role, patch)
}
