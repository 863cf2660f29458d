// Package install puts Tenure on a hub, joins members to it, and undoes both.
//
// Every operation can be repeated, and one that was interrupted is finished by
// running it again. None needs the controller to be running, and none deletes
// an object that was propagated to a member.
//
// Deprecated: Only Tenure's own packages need this.
package install

import (
	"context"
	"errors"
	"fmt"
	"io"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/karmada/clusterapi"
)

// ErrKarmada means that the hub serves Karmada's API, and not by Tenure's CRDs.
var ErrKarmada = errors.New("the hub seems to run Karmada")

// Hub is the cluster that holds templates and policies.
type Hub struct{ api *cluster }

// NewHub sends no request. Operations write a line to out for each object that
// they apply or delete, and to remarks what else the user should know.
func NewHub(config *rest.Config, out, remarks io.Writer) (*Hub, error) {
	api, err := newCluster("hub", config, out, remarks)
	if err != nil {
		return nil, err
	}
	return &Hub{api}, nil
}

// ownCRDs returns those of Tenure's CRDs that the hub has, or ErrKarmada.
func (h *Hub) ownCRDs(ctx context.Context) ([]*apiextensionsv1.CustomResourceDefinition, error) {
	var own []*apiextensionsv1.CustomResourceDefinition
	for _, want := range karmada.CRDs() {
		crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: want.Name}}
		switch found, err := h.api.find(ctx, crd); {
		case err != nil:
			return nil, err
		case found && !isOwn(crd):
			return nil, fmt.Errorf("%w: the CRD %s lacks the label %s", ErrKarmada, crd.Name, ownLabels)
		case found:
			own = append(own, crd)
		}
	}

	// Karmada serves Clusters from an API server of its own.
	service := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService"}}
	service.SetName(clusterapi.GroupVersion.Version + "." + clusterapi.GroupVersion.Group)
	if _, err := h.api.find(ctx, service); err != nil {
		return nil, err
	}
	if backend, _, _ := unstructured.NestedString(service.Object, "spec", "service", "name"); backend != "" {
		return nil, fmt.Errorf("%w: the APIService %s leads to %q", ErrKarmada, service.GetName(), backend)
	}
	return own, nil
}

func (h *Hub) requireInstalled(ctx context.Context) error {
	own, err := h.ownCRDs(ctx)
	if err == nil && len(own) < len(karmada.CRDs()) {
		return fmt.Errorf("the hub at %s lacks Tenure's CRDs; run tenure install", h.api.config.Host)
	}
	return err
}
