package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/test/internal/testbed"
)

// A request is one of the writes that a template takes, with the warm-up's name where the template's goes.
type request struct {
	server     rest.Interface
	patch      types.PatchType // empty for a create
	path, body string
}

func (r request) send(ctx context.Context, name string) error {
	request := r.server.Post()
	if r.patch != "" {
		request = r.server.Patch(r.patch)
	}
	own := func(text string) string { return strings.ReplaceAll(text, warmUpName, name) }
	return request.AbsPath(own(r.path)).Param("fieldManager", model.FieldManager).Param("fieldValidation", "Ignore").
		SetHeader("Accept", "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1").Body([]byte(own(r.body))).Do(ctx).Error()
}

// measureLimit makes the fewest writes that leave the load ready, with no controller and no watch.
// They store what Tenure has stored for the warm-up, but for its Event.
func measureLimit(ctx context.Context, t *trial) (*backlogResult, error) {
	if err := t.warmUpUntilReady(ctx); err != nil {
		return nil, err
	}
	t.system.stop()
	requests, err := t.fewestWrites(ctx)
	if err = errors.Join(err, t.createLoad(ctx, t.ownPolicy, loadDeployment)); err != nil {
		return nil, err
	}
	log.Print("writing")
	before, err := totalUsage(t.hub.Processes())
	if err != nil {
		return nil, err
	}
	start := time.Now()
	if err := t.forEachOf(ctx, 32, func(ctx context.Context, name string) (err error) {
		for _, request := range requests {
			err = errors.Join(err, request.send(ctx, name))
		}
		return err
	}); err != nil {
		return nil, err
	}
	took := time.Since(start)
	after, err := totalUsage(t.hub.Processes())
	if err != nil {
		return nil, err
	}
	return &backlogResult{start: phase{took: took, cost: cost{hubCPU: after.CPU - before.CPU}}}, nil
}

func (t *trial) warmUpUntilReady(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ready, err := t.startReadiness(ctx, warmUpName)
	if err != nil {
		return err
	}
	if err := t.warmUp(ctx); err != nil {
		return err
	}
	if err := t.await(ctx, ready.templates, exactly(1)); err != nil {
		return err
	}
	return t.rest(ctx, t.quiet)
}

func (t *trial) fewestWrites(ctx context.Context) (_ []request, err error) {
	var deliver, report []request
	server := func(s *testbed.Server) rest.Interface { return kubernetes.NewForConfigOrDie(s.Config).RESTClient() }
	hub, ref := server(t.hub), model.Ref{Group: "apps", Kind: "Deployment", Namespace: namespace, Name: warmUpName}
	read := func(path string) *unstructured.Unstructured {
		object := &unstructured.Unstructured{}
		text, failure := hub.Get().AbsPath(path).DoRaw(ctx)
		err = errors.Join(err, failure, object.UnmarshalJSON(text))
		return object
	}
	encode := func(value any) string {
		text, failure := json.Marshal(value)
		err = errors.Join(err, failure)
		return string(text)
	}
	status := func(path string, object *unstructured.Unstructured) request {
		return request{hub, types.MergePatchType, path + "/status", encode(map[string]any{"status": object.Object["status"]})}
	}
	record := func(collection, name string) *unstructured.Unstructured {
		object := read(collection + "/" + name)
		created := &unstructured.Unstructured{Object: model.Content(object)}
		created.SetFinalizers(object.GetFinalizers())
		created.SetOwnerReferences(object.GetOwnerReferences())
		deliver = append(deliver, request{hub, "", collection, encode(created)})
		report = append(report, status(collection+"/"+name, object))
		return object
	}
	path := fmt.Sprintf("/apis/apps/v1/namespaces/%s/deployments/%s", namespace, warmUpName)
	template := read(path)
	marks := map[string]any{"labels": map[string]string{claimLabel: template.GetLabels()[claimLabel]}, "annotations": template.GetAnnotations()}
	deliver = append(deliver, request{hub, types.MergePatchType, path, encode(map[string]any{"metadata": marks})})
	record("/apis/work.karmada.io/v1alpha2/namespaces/"+namespace+"/resourcebindings", ref.BindingName())
	for _, member := range t.members {
		work := record("/apis/work.karmada.io/v1alpha1/namespaces/"+karmada.WorkNamespace(member.Name)+"/works", ref.WorkName())
		manifests, _, _ := unstructured.NestedSlice(work.Object, "spec", "workload", "manifests")
		for _, manifest := range manifests {
			deliver = append(deliver, request{server(member), types.ApplyPatchType, path, encode(manifest)})
			report = append(report, request{server(member), types.MergePatchType, path + "/status", string(readyStatus(1))})
		}
	}
	slices.Reverse(report) // A status goes from the copy to its Work, and then to the binding.
	return slices.Concat(deliver, report, []request{status(path, template)}), err
}
