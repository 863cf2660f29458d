package companion

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/yaml"

	"tenure.dev/tenure/controller/rulestore"
	"tenure.dev/tenure/engine"
	"tenure.dev/tenure/rules"
)

var interpreterKind = schema.GroupVersionKind{Group: "config.karmada.io", Version: "v1alpha1", Kind: "ResourceInterpreterWebhookConfiguration"}

type interpreterWebhook struct {
	Name         string                          `json:"name"`
	ClientConfig admissionv1.WebhookClientConfig `json:"clientConfig"`
	Rules        []interpreterRule               `json:"rules,omitempty"`
	Timeout      int64                           `json:"timeoutSeconds"`
	Versions     []string                        `json:"interpreterContextVersions"`
}

type interpreterRule struct {
	Operations  []string `json:"operations"`
	APIGroups   []string `json:"apiGroups"`
	APIVersions []string `json:"apiVersions"`
	Kinds       []string `json:"kinds"`
}

func retainRule(kind schema.GroupKind) interpreterRule {
	return interpreterRule{
		Operations: []string{"Retain"}, APIGroups: []string{kind.Group},
		APIVersions: []string{wildcard}, Kinds: []string{kind.Kind},
	}
}

// Interpreter returns the configuration of the Retain webhook, with only its name.
func Interpreter() *unstructured.Unstructured {
	return newObject(interpreterKind.GroupVersion().String(), interpreterKind.Kind, interpreterName, nil)
}

// interpreterFor puts the Retain webhook beside the admission webhook.
func interpreterFor(admission admissionv1.WebhookClientConfig, bundle []byte, kinds []schema.GroupKind) *unstructured.Unstructured {
	webhook := interpreterWebhook{
		Name: "retain.tenure.dev", ClientConfig: *admission.DeepCopy(),
		Timeout: 5, Versions: []string{interpreterKind.Version},
	}
	webhook.ClientConfig.CABundle = bundle
	if admission.URL != nil {
		webhook.ClientConfig.URL = new(strings.TrimSuffix(*admission.URL, prunePath) + retainPath)
	} else {
		webhook.ClientConfig.Service.Path = new(retainPath)
	}
	for _, kind := range kinds {
		webhook.Rules = append(webhook.Rules, retainRule(kind))
	}
	tree, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&webhook)
	utilruntime.Must(err)
	configuration := Interpreter()
	configuration.Object["webhooks"] = []any{tree}
	return configuration
}

//go:embed kinds.yaml
var kindsFile []byte

var karmadasKinds = sync.OnceValue(func() (kinds struct{ Retained, WithStatus []rules.Match }) {
	utilruntime.Must(yaml.UnmarshalStrict(kindsFile, &kinds))
	return kinds
})

// wildcard is every group, version or kind in an interpreter's rule.
const wildcard = "*"

func matchesAny(matches []rules.Match, kind schema.GroupKind) bool {
	return slices.ContainsFunc(matches, func(m rules.Match) bool {
		return m.Matches(kind) || kind.Group == wildcard && slices.Contains(m.Kinds, kind.Kind)
	})
}

// needsRetain reports whether a rule depends on the Retain webhook. Karmada itself leaves a member's own metadata alone.
func needsRetain(rule rules.Rule) bool {
	beyondMetadata := func(f rules.Field) bool { return !f.Path.Under("metadata") }
	return !rule.Disabled && (rule.Action == rules.Retain || rule.Action == rules.Prune && slices.ContainsFunc(rule.Fields, beyondMetadata))
}

func namedKinds(m rules.Match) (kinds []schema.GroupKind) {
	groups := m.APIGroups
	if len(groups) == 0 {
		groups = []string{wildcard}
	}
	for _, group := range groups {
		for _, kind := range m.Kinds {
			kinds = append(kinds, schema.GroupKind{Group: group, Kind: kind})
		}
	}
	return kinds
}

// kindsToRetain returns, sorted, the kinds to register the Retain webhook for.
func kindsToRetain(set *rules.Set) (kinds []schema.GroupKind) {
	for _, rule := range set.Rules {
		for _, kind := range namedKinds(rule.Match) {
			if needsRetain(rule) && !matchesAny(karmadasKinds().WithStatus, kind) && (!rule.Builtin || !matchesAny(karmadasKinds().Retained, kind)) {
				kinds = append(kinds, kind)
			}
		}
	}
	slices.SortFunc(kinds, func(a, b schema.GroupKind) int { return strings.Compare(a.String(), b.String()) })
	return slices.Compact(kinds)
}

// limitations returns why an operator's rule does less beside Karmada than it says.
func limitations(rule rules.Rule) (reasons []string) {
	if rule.Builtin && !rule.Disabled {
		return nil
	}
	if !slices.Contains([]rules.Action{rules.Prune, rules.Retain, rules.Cleanup}, rule.Action) {
		return []string{fmt.Sprintf("Karmada makes its own %s decisions", rule.Action)}
	}
	if rule.Action == rules.Prune && rule.Reads("managers") {
		reasons = append(reasons, "it reads managers, which is always null in a Work")
	}
	if !needsRetain(rule) {
		return reasons
	}
	if len(rule.Match.Kinds) == 0 {
		reasons = append(reasons, "it has no match.kinds, so members keep their values only in kinds that other rules register")
	}
	for _, kind := range namedKinds(rule.Match) {
		if matchesAny(karmadasKinds().WithStatus, kind) {
			reasons = append(reasons, fmt.Sprintf(
				"Karmada retains the status of a %s, which no rule can, so it alone says what members keep", kind.Kind))
		}
	}
	return reasons
}

func (c *companion) warn(ctx context.Context, object engine.Object, reason string, notes []string) {
	if c.events.Warn(ctx, object, reason, strings.Join(notes, "\n")) {
		log.FromContext(ctx).Info("Rules fall short beside Karmada", "reason", reason, "object", object.GetName(), "notes", notes)
	}
}

// warnOfRules tells each ConfigMap which of its rules cannot do here what they say.
func (c *companion) warnOfRules(ctx context.Context, set *rules.Set) error {
	notes := map[string][]string{}
	for _, rule := range set.Rules {
		for _, reason := range limitations(rule) {
			name, key := rulestore.Origin(rule.Pos.File)
			notes[name] = append(notes[name], fmt.Sprintf("key %s, line %d: rule %q: %s", key, rule.Pos.Line, rule.Name, reason))
		}
	}
	var configMaps corev1.ConfigMapList
	if err := c.client.List(ctx, &configMaps, client.InNamespace(rules.Namespace)); err != nil {
		return err
	}
	for _, configMap := range configMaps.Items {
		c.warn(ctx, &configMap, "RuleIneffective", notes[configMap.Name])
	}
	return nil
}

// interpreter is a user's Lua customization or webhook configuration.
type interpreter struct {
	Spec struct {
		Target struct {
			APIVersion string `json:"apiVersion"`
			Kind       string `json:"kind"`
		} `json:"target"`
		Customizations struct {
			Retention *struct{} `json:"retention"`
		} `json:"customizations"`
	} `json:"spec"`
	Webhooks []interpreterWebhook `json:"webhooks"`
}

func (i interpreter) retains(kind schema.GroupKind) bool {
	fits := func(names []string, name string) bool {
		return name == wildcard || slices.Contains(names, name) || slices.Contains(names, wildcard)
	}
	var all []interpreterRule
	if target := schema.FromAPIVersionAndKind(i.Spec.Target.APIVersion, i.Spec.Target.Kind); i.Spec.Customizations.Retention != nil {
		all = append(all, retainRule(target.GroupKind()))
	}
	for _, webhook := range i.Webhooks {
		all = append(all, webhook.Rules...)
	}
	return slices.ContainsFunc(all, func(r interpreterRule) bool {
		return fits(r.Operations, "Retain") && fits(r.APIGroups, kind.Group) && fits(r.Kinds, kind.Kind)
	})
}

// warnOfHiding tells each interpreter that Karmada asks in the companion's place.
func (c *companion) warnOfHiding(ctx context.Context, kinds []schema.GroupKind) error {
	for _, kind := range []string{"ResourceInterpreterCustomization", interpreterKind.Kind} {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(interpreterKind.GroupVersion().WithKind(kind + "List"))
		if err := c.hub.Live.List(ctx, list); err != nil && !meta.IsNoMatchError(err) {
			return err
		}
		for _, item := range list.Items {
			var other interpreter
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &other); err != nil {
				return fmt.Errorf("%s %s: %w", kind, item.GetName(), err)
			}
			var notes []string
			for _, hidden := range kinds {
				if other.retains(hidden) && (other.Webhooks == nil || item.GetName() < interpreterName) {
					notes = append(notes, fmt.Sprintf("Karmada asks this, and not Tenure's rules, what members keep of a %s", hidden.Kind))
				}
			}
			c.warn(ctx, &item, "RetainHidden", notes)
		}
	}
	return nil
}
