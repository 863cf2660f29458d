package install

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"text/template"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/internal/agent"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/rules"
)

// Names that the manifests give.
const (
	namespace = rules.Namespace
	// ControllerName is that of the ServiceAccount, the Deployment and the Lease.
	ControllerName = "tenure"
)

// ownLabels are on all that this package creates. They tell Tenure's CRDs from Karmada's.
var ownLabels = labels.Set{"app.kubernetes.io/part-of": "tenure"}

// IsOwn reports whether this package has created an object.
func IsOwn(obj client.Object) bool {
	return ownLabels.AsSelector().Matches(labels.Set(obj.GetLabels()))
}

func markOwn(obj client.Object) { obj.SetLabels(labels.Merge(obj.GetLabels(), ownLabels)) }

//go:embed manifests/*.yaml
var manifestFiles embed.FS

// Functions are those of a manifest. Values enter it only as JSON, so none can be taken for YAML.
var Functions = template.FuncMap{
	"json": func(v any) (string, error) {
		data, err := json.Marshal(v)
		return string(data), err
	},
	"hash": func(data []byte) string { return fmt.Sprintf("%.8x", sha256.Sum256(data)) },
}

var manifests = template.Must(template.New("").Funcs(Functions).ParseFS(manifestFiles, "manifests/*.yaml"))

// values are what the manifests leave open.
type values struct {
	Image            string
	Hosted           bool
	Kubeconfig       []byte
	Account, Role    string
	Program          *Program // nil for the controller and an agent
	Agent            string   // the cluster, for an agent
	NoEvictionPolicy bool
}

// runningOn leaves out what the cluster that runs the pods would refuse.
func (v values) runningOn(r release) values {
	v.NoEvictionPolicy = r.before(firstWithEvictionPolicy)
	return v
}

// Name is that of the ServiceAccount and the Deployment.
func (v values) Name() string {
	if v.Program != nil {
		return v.Program.Name
	} else if v.Agent != "" {
		return agent.Name(v.Agent)
	}
	return ControllerName
}

// Command is what the pods run.
func (v values) Command() string {
	if v.Program != nil {
		return v.Program.Command
	} else if v.Agent != "" {
		return "agent"
	}
	return "controller"
}

// Mounts are the pods' Secrets, by their folder under /etc/tenure.
func (v values) Mounts() map[string]string {
	mounts := map[string]string{}
	if v.Hosted {
		mounts["hub"] = v.Name() + "-hub"
	}
	if v.Program != nil {
		maps.Copy(mounts, v.Program.Mounts)
	}
	return mounts
}

// render returns the objects of embedded manifests, in order.
func render(v values, files ...string) (objects []*unstructured.Unstructured) {
	var further map[string]string
	if v.Program != nil {
		further = v.Program.Labels
	}
	for _, file := range files {
		objects = append(objects, Render(manifests.Lookup(file), v, further)...)
	}
	return objects
}

// Render returns the objects of a manifest that is part of the binary, with Tenure's labels and some further ones.
func Render(manifest *template.Template, data any, further map[string]string) (objects []*unstructured.Unstructured) {
	var text bytes.Buffer
	utilruntime.Must(manifest.Execute(&text, data))
	decoder := yaml.NewYAMLToJSONDecoder(&text)
	for {
		obj := &unstructured.Unstructured{}
		err := decoder.Decode(obj)
		if errors.Is(err, io.EOF) {
			return objects
		}
		utilruntime.Must(err)
		markOwn(obj)
		obj.SetLabels(labels.Merge(obj.GetLabels(), further))
		objects = append(objects, obj)
	}
}

func crdManifests() []*unstructured.Unstructured {
	var objects []*unstructured.Unstructured
	for _, crd := range karmada.CRDs() {
		markOwn(crd)
		tree, err := runtime.DefaultUnstructuredConverter.ToUnstructured(crd)
		utilruntime.Must(err)
		delete(tree, "status")
		objects = append(objects, &unstructured.Unstructured{Object: tree})
	}
	return objects
}
