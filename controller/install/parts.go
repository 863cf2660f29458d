package install

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Parts are the manifests of an installation, for a tool that applies them itself.
type Parts struct {
	// Hub is what a hub needs inside Tenure's namespace and beside it.
	Hub []*unstructured.Unstructured `json:"hub"`
	// OnHub runs the pods on the hub. Hosted runs them on another cluster, which [Options.NoPods] has prepared.
	OnHub  []*unstructured.Unstructured `json:"onHub"`
	Hosted []*unstructured.Unstructured `json:"hosted"`
}

// PartsFor returns what [Hub.Install] applies for an image.
func PartsFor(image string) Parts {
	isNamespace := func(obj *unstructured.Unstructured) bool { return obj.GetKind() == "Namespace" }
	isOther := func(obj *unstructured.Unstructured) bool { return !isAboutPods(obj) }
	return Parts{
		Hub:    slices.DeleteFunc(hubManifests(values{}), isNamespace),
		OnHub:  render(values{Image: image}, "controller.yaml"),
		Hosted: slices.DeleteFunc(render(values{Image: image, Hosted: true}, "controller.yaml"), isOther),
	}
}

func isAboutPods(obj *unstructured.Unstructured) bool {
	return obj.GetKind() == "Deployment" || obj.GetKind() == "PodDisruptionBudget"
}

// wanted returns those of the objects that the options ask for.
func (o Options) wanted(objects []*unstructured.Unstructured) []*unstructured.Unstructured {
	if o.NoPods {
		return slices.DeleteFunc(objects, isAboutPods)
	}
	return objects
}
