// Package kube reads and writes objects of any kind on one API server, the hub
// or a member. Its caches keep objects as JSON text, which takes a tenth of the
// memory of object trees.
package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

const (
	requestTimeout = 30 * time.Second
	// rediscoverAfter bounds how often kinds that are not served cause a discovery.
	rediscoverAfter = time.Second
)

// API is one API server. It is safe for concurrent use.
type API struct {
	rest      *rest.RESTClient
	discovery *discovery.DiscoveryClient

	discovering sync.Mutex
	served      atomic.Pointer[served]
}

// New returns an API.
func New(config *rest.Config, httpClient *http.Client) (*API, error) {
	config = dynamic.ConfigFor(config)
	config.NegotiatedSerializer = metadataCodecs.WithoutConversion() // for errors, which may come as protobuf
	config.WarningHandlerWithContext = rest.NoWarnings{}
	client, err := rest.UnversionedRESTClientForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, err
	}
	bounded := *httpClient
	bounded.Timeout = requestTimeout
	discoverer, err := discovery.NewDiscoveryClientForConfigAndClient(config, &bounded)
	return &API{rest: client, discovery: discoverer}, err
}

// Resource is a kind as a server serves it.
type Resource struct {
	schema.GroupVersionKind
	Plural     string
	Namespaced bool
	Watchable  bool
}

// served is the result of one discovery.
type served struct {
	at     time.Time
	kinds  map[schema.GroupKind][]Resource // the preferred version first
	failed map[string]error                // by group
}

// Versions returns a kind at each version that is served, the preferred one
// first. The error is a [meta.NoKindMatchError] if the server says that it has no such kind.
func (a *API) Versions(kind schema.GroupKind) ([]Resource, error) {
	if known := a.served.Load(); known != nil && known.kinds[kind] != nil {
		return known.kinds[kind], nil
	}
	known, err := a.discover()
	if err != nil {
		return nil, err
	}
	if known.kinds[kind] == nil {
		return nil, cmp.Or(known.failed[kind.Group], error(&meta.NoKindMatchError{GroupKind: kind}))
	}
	return known.kinds[kind], nil
}

// VersionNames is Versions, for a selector to be matched against.
func (a *API) VersionNames(kind schema.GroupKind) ([]string, error) {
	resources, err := a.Versions(kind)
	names := make([]string, len(resources))
	for i, resource := range resources {
		names[i] = resource.Version
	}
	return names, err
}

// Refresh makes sure that look-ups go by a discovery that starts no earlier than now.
func (a *API) Refresh() error {
	_, err := a.discoverSince(time.Now())
	return err
}

// Resource returns a kind at one version. The error is as for Versions.
func (a *API) Resource(kind schema.GroupVersionKind) (Resource, error) {
	for range 2 {
		versions, err := a.Versions(kind.GroupKind())
		if err != nil {
			return Resource{}, err
		}
		if i := slices.IndexFunc(versions, func(r Resource) bool { return r.Version == kind.Version }); i >= 0 {
			return versions[i], nil
		}
		if _, err := a.discover(); err != nil {
			return Resource{}, err
		}
	}
	return Resource{}, &meta.NoKindMatchError{GroupKind: kind.GroupKind(), SearchedVersions: []string{kind.Version}}
}

// All returns every kind at its preferred version, beside an error if some groups did not answer.
func (a *API) All() ([]Resource, error) {
	known, err := a.discover()
	if err != nil {
		return nil, err
	}
	var all []Resource
	for _, versions := range known.kinds {
		all = append(all, versions[0])
	}
	for _, failure := range known.failed {
		err = errors.Join(err, failure)
	}
	return all, err
}

// rediscover makes the next look-up ask the server.
func (a *API) rediscover() { a.served.Store(nil) }

func (a *API) discover() (*served, error) { return a.discoverSince(time.Now().Add(-rediscoverAfter)) }

func (a *API) discoverSince(since time.Time) (*served, error) {
	a.discovering.Lock()
	defer a.discovering.Unlock()
	if known := a.served.Load(); known != nil && known.at.After(since) {
		return known, nil
	}
	start := time.Now()
	groups, lists, err := a.discovery.ServerGroupsAndResources()
	failures, partial := discovery.GroupDiscoveryFailedErrorGroups(err)
	if err != nil && !partial {
		return nil, fmt.Errorf("discovering the served kinds: %w", err)
	}
	known := &served{at: start, kinds: map[schema.GroupKind][]Resource{}, failed: map[string]error{}}
	for version, err := range failures {
		known.failed[version.Group] = fmt.Errorf("discovering %s: %w", version, err)
	}
	preferred := map[string]bool{}
	for _, group := range groups {
		preferred[group.PreferredVersion.GroupVersion] = true
	}
	for _, list := range lists {
		known.add(list, preferred[list.GroupVersion])
	}
	a.served.Store(known)
	return known, nil
}

func (s *served) add(list *metav1.APIResourceList, preferred bool) {
	for _, r := range list.APIResources {
		if strings.Contains(r.Name, "/") {
			continue
		}
		resource := Resource{
			GroupVersionKind: schema.FromAPIVersionAndKind(list.GroupVersion, r.Kind),
			Plural:           r.Name, Namespaced: r.Namespaced, Watchable: slices.Contains(r.Verbs, "watch"),
		}
		kind, at := resource.GroupKind(), 0
		if !preferred {
			at = len(s.kinds[kind])
		}
		s.kinds[kind] = slices.Insert(s.kinds[kind], at, resource)
	}
}

func (a *API) request(verb string, r Resource, namespace string) *rest.Request {
	prefix := "/apis/" + r.GroupVersion().String()
	if r.Group == "" {
		prefix = "/api/" + r.Version
	}
	return a.rest.Verb(verb).AbsPath(prefix).NamespaceIfScoped(namespace, namespace != "").Resource(r.Plural)
}

// Any reports whether some object of a kind has a label.
func (a *API) Any(ctx context.Context, r Resource, label string) (bool, error) {
	list, err := a.list(ctx, a.request(http.MethodGet, r, "").Timeout(requestTimeout).Param("labelSelector", label).Param("limit", "1").
		SetHeader("Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"))
	return err == nil && len(list.Items) > 0, err
}
