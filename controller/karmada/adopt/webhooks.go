package adopt

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"tenure.dev/tenure/controller/install"
	"tenure.dev/tenure/controller/internal/adoption"
	"tenure.dev/tenure/controller/timing"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/model"
)

// noteWebhooks adds what on the hub calls Karmada's webhook. What an interrupted run has removed already stays noted.
func (h Hub) noteWebhooks(ctx context.Context, removed *adoption.Removed) error {
	for _, kind := range []string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"} {
		configurations, err := h.listWhole(ctx, admissionv1.SchemeGroupVersion.WithKind(kind))
		if err != nil {
			return err
		}
		for _, c := range configurations {
			if callsKarmada(c) {
				removed.Webhooks[kind+"/"+c.GetName()] = &unstructured.Unstructured{Object: model.Content(c)}
			}
		}
	}
	for _, want := range karmada.CRDs() {
		crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: want.Name}}
		if _, err := h.API.Find(ctx, crd); err != nil {
			return err
		}
		if crd.Spec.Conversion == nil || crd.Spec.Conversion.Strategy != apiextensionsv1.WebhookConverter {
			continue
		}
		version, conversion := karmada.KindOf(want).Version, adoption.Conversion{Conversion: crd.Spec.Conversion}
		if !slices.Equal(crd.Status.StoredVersions, []string{version}) {
			return fmt.Errorf("%s has objects stored at %s, and without Karmada's webhook only those at %s can be read: migrate its storage version first",
				h.API.Describe(crd), strings.Join(crd.Status.StoredVersions, ", "), version)
		}
		for _, v := range crd.Spec.Versions {
			if v.Served && v.Name != version {
				conversion.Versions = append(conversion.Versions, v.Name)
			}
		}
		removed.Conversions[crd.Name] = conversion
	}
	return nil
}

func callsKarmada(configuration *unstructured.Unstructured) bool {
	webhooks, _ := configuration.Object["webhooks"].([]any)
	return !install.IsOwn(configuration) && slices.ContainsFunc(webhooks, func(item any) bool {
		webhook, _ := item.(map[string]any)
		name, _ := webhook["name"].(string)
		return strings.HasSuffix(name, ".karmada.io")
	})
}

func (h Hub) removeWebhooks(ctx context.Context, removed adoption.Removed) error {
	for _, key := range slices.Sorted(maps.Keys(removed.Webhooks)) {
		c := removed.Webhooks[key].DeepCopy()
		if err := h.API.Delete(ctx, c); err == nil {
			h.API.Report(c, "deleted")
		} else if !apierrors.IsNotFound(err) {
			return h.API.Failed(c, err)
		}
	}
	return h.setConversions(ctx, removed, false)
}

// restoreWebhooks leaves a configuration as it is that somebody has made again.
func (h Hub) restoreWebhooks(ctx context.Context, removed adoption.Removed) error {
	if err := h.setConversions(ctx, removed, true); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(removed.Webhooks)) {
		c := removed.Webhooks[key].DeepCopy()
		if err := h.API.Create(ctx, c); err == nil {
			h.API.Report(c, "created")
		} else if !apierrors.IsAlreadyExists(err) {
			return h.API.Failed(c, err)
		}
	}
	return nil
}

// setConversions switches the CRDs' webhooks, and with them the older versions. Unconverted, a write to one of those would lose fields.
func (h Hub) setConversions(ctx context.Context, removed adoption.Removed, on bool) error {
	for _, name := range slices.Sorted(maps.Keys(removed.Conversions)) {
		crd, saved := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: name}}, removed.Conversions[name]
		if err := h.API.Save(ctx, crd, func() error {
			crd.Spec.Conversion = saved.Conversion
			if !on {
				crd.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{Strategy: apiextensionsv1.NoneConverter}
			}
			for i, v := range crd.Spec.Versions {
				if slices.Contains(saved.Versions, v.Name) {
					crd.Spec.Versions[i].Served = on
				}
			}
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}

// pastWebhooks tries a write again while an API server still calls a webhook that has just been removed.
func pastWebhooks(write func() error) error {
	tries := wait.Backoff{Duration: timing.ListPoll, Steps: int(timing.WebhookTimeout / timing.ListPoll)}
	return retry.OnError(tries, apierrors.IsInternalError, write)
}
