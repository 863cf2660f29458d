package install

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"text/template"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenure.dev/tenure/controller/companion"
	"tenure.dev/tenure/controller/internal/agent"
	"tenure.dev/tenure/engine/karmada"
	"tenure.dev/tenure/rules"
)

// Names that the manifests give.
const (
	namespace      = rules.Namespace
	controllerName = "tenure" // the ServiceAccount, the Deployment and the Lease
)

// ownLabels are on all that this package creates. They tell Tenure's CRDs from Karmada's.
var ownLabels = labels.Set{"app.kubernetes.io/part-of": "tenure"}

func isOwn(obj client.Object) bool {
	return ownLabels.AsSelector().Matches(labels.Set(obj.GetLabels()))
}

func markOwn(obj client.Object) { obj.SetLabels(labels.Merge(obj.GetLabels(), ownLabels)) }

//go:embed manifests/*.yaml
var manifestFiles embed.FS

// Values enter manifests only as JSON, so none can be taken for YAML.
var manifests = template.Must(template.New("").Funcs(template.FuncMap{
	"json": func(v any) (string, error) {
		data, err := json.Marshal(v)
		return string(data), err
	},
	"bindingKinds": func() []string { return []string{"resourcebinding", "clusterresourcebinding"} },
	"hash":         func(data []byte) string { return fmt.Sprintf("%.8x", sha256.Sum256(data)) },
}).ParseFS(manifestFiles, "manifests/*.yaml"))

// values are what the manifests leave open.
type values struct {
	Image             string
	Hosted            bool
	Kubeconfig, Token []byte
	Account           string
	Companion         *CompanionOptions // nil for the controller
	Agent             string            // the cluster, for an agent
	NoEvictionPolicy  bool
}

// runningOn leaves out what the cluster that runs the pods would refuse.
func (v values) runningOn(r release) values {
	v.NoEvictionPolicy = r.before(firstWithEvictionPolicy)
	return v
}

// Name is that of the ServiceAccount and the Deployment.
func (v values) Name() string {
	if v.Companion != nil {
		return companion.Name
	} else if v.Agent != "" {
		return agent.Name(v.Agent)
	}
	return controllerName
}

// Command is what the pods run.
func (v values) Command() string {
	if v.Companion != nil {
		return "companion"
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
	if v.Companion != nil && v.Companion.TLSSecret != "" {
		mounts["tls"] = v.Companion.TLSSecret
	}
	return mounts
}

// render returns the objects of embedded manifests, in order.
func render(v values, files ...string) []*unstructured.Unstructured {
	var objects []*unstructured.Unstructured
	for _, file := range files {
		var text bytes.Buffer
		utilruntime.Must(manifests.ExecuteTemplate(&text, file, v))
		for decoder := yaml.NewYAMLToJSONDecoder(&text); ; {
			obj := &unstructured.Unstructured{}
			err := decoder.Decode(obj)
			if errors.Is(err, io.EOF) {
				break
			}
			utilruntime.Must(err)
			markOwn(obj)
			if v.Companion != nil {
				obj.SetLabels(labels.Merge(obj.GetLabels(), companion.Labels()))
			}
			objects = append(objects, obj)
		}
	}
	return objects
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
