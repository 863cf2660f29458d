package override

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"tenure.dev/tenure/engine/karmada/policyapi"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/tree"
)

const wildcard = "*"

// How a policy selects an object. The more specific applies later, and so wins.
const (
	byWildcard = iota + 1
	byKind     // or by having no selectors
	byLabels
	byName
)

// selector is a resource selector. A wildcard group or kind, an empty namespace or name, and nil labels select any.
type selector struct {
	pattern     model.Ref
	version     string
	labels      labels.Selector
	specificity int
}

// addSelector reads a selector. A part that is invalid selects anything, so that a slip
// holds up the objects that may be meant, and does not strip them of their overrides.
func (p *Policy) addSelector(place string, written policyapi.ResourceSelector) {
	s := selector{pattern: model.Ref{Kind: written.Kind, Namespace: written.Namespace, Name: written.Name}, specificity: byKind}
	if err := model.CheckWildcard(written); err != nil {
		p.fault(place, "is invalid: %v", err)
	}
	s.widen(written)
	if version, err := schema.ParseGroupVersion(written.APIVersion); err != nil || version.Version == "" {
		p.fault(place+".apiVersion", "must be such as v1 or apps/v1")
		s.pattern.Group = wildcard
	} else if s.pattern.Group != wildcard {
		s.pattern.Group = version.Group
		s.version = version.Version
	}
	if written.Name != "" {
		s.specificity = byName
	} else if written.LabelSelector != nil {
		var err error
		s.labels, err = metav1.LabelSelectorAsSelector(written.LabelSelector)
		if err != nil {
			p.fault(place+".labelSelector", "is invalid: %v", err)
		}
		s.specificity = byLabels
	}
	if s.pattern.Kind == wildcard {
		s.specificity = byWildcard
	}
	s.pattern.Namespace = cmp.Or(s.pattern.Namespace, p.ref.Namespace)
	if p.ref.Namespace != "" && s.pattern.Namespace != p.ref.Namespace {
		p.fault(place+".namespace", "must be %s: an %s reaches only its own namespace", p.ref.Namespace, policyapi.OverrideKind)
		s.pattern.Namespace = p.ref.Namespace
	}
	p.selectors = append(p.selectors, s)
}

// widen lets each part with a * in it select anything.
func (s *selector) widen(written policyapi.ResourceSelector) {
	if strings.Contains(written.Namespace, wildcard) {
		s.pattern.Namespace = ""
	}
	if strings.Contains(written.Name, wildcard) {
		s.pattern.Name = ""
	}
	if strings.Contains(written.APIVersion, wildcard) {
		s.pattern.Group = wildcard
	}
	if strings.Contains(written.Kind, wildcard) {
		s.pattern.Kind = wildcard
	}
}

// subject is what selectors see of a manifest.
type subject struct {
	ref      model.Ref
	version  string
	versions []string
	labels   labels.Set
}

func subjectOf(manifest map[string]any, versions []string) subject {
	object := unstructured.Unstructured{Object: manifest}
	kind := object.GroupVersionKind()
	ref := model.Ref{Group: kind.Group, Kind: kind.Kind, Namespace: tree.Text(manifest, namespaceField), Name: tree.Text(manifest, nameField)}
	return subject{ref, kind.Version, versions, object.GetLabels()}
}

// specificity is that of the best selector that matches, or 0.
func (p *Policy) specificity(object subject) (best int) {
	for _, s := range p.selectors {
		switch {
		case s.pattern.Kind != wildcard && s.pattern.Kind != object.ref.Kind:
		case s.pattern.Group != wildcard && s.pattern.Group != object.ref.Group:
		case s.version != "" && s.version != object.version && !slices.Contains(object.versions, s.version):
		case s.pattern.Namespace != "" && s.pattern.Namespace != object.ref.Namespace:
		case s.pattern.Name != "" && s.pattern.Name != object.ref.Name:
		case s.labels == nil || s.labels.Matches(object.labels):
			best = max(best, s.specificity)
		}
	}
	return best
}

// Reach returns a pattern for each selector: all that it can select has that kind, unless
// group and kind are both "*", and that namespace and name, unless they are empty.
func (p *Policy) Reach() []model.Ref {
	refs := make([]model.Ref, len(p.selectors))
	for i, s := range p.selectors {
		refs[i] = s.pattern
		if s.pattern.Group == wildcard || s.pattern.Kind == wildcard {
			refs[i].Group = wildcard
			refs[i].Kind = wildcard
		}
	}
	return refs
}
