package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"tenure.dev/tenure/rules/source"
)

const benchClusters = `
apiVersion: cluster.karmada.io/v1alpha1
kind: Cluster
metadata:
  name: member1
---
apiVersion: cluster.karmada.io/v1alpha1
kind: Cluster
metadata:
  name: member2
`

const benchApp = `---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app-%[1]d
  namespace: default
  labels:
    app: app-%[1]d
spec:
  replicas: 3
  selector:
    matchLabels:
      app: app-%[1]d
  template:
    metadata:
      labels:
        app: app-%[1]d
    spec:
      containers:
        - name: app-%[1]d
          image: nginx:1.27
          ports:
            - containerPort: 80
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata:
  name: app-%[1]d
  namespace: default
spec:
  resourceSelectors:
    - apiVersion: apps/v1
      kind: Deployment
      name: app-%[1]d
  placement:
    clusterAffinity:
      clusterNames:
        - member1
        - member2
`

// BenchmarkEval compares a whole eval of Deployments, each with its own policy
// and sent to two clusters, with two ways of only parsing the same input.
func BenchmarkEval(b *testing.B) {
	for _, apps := range []int{1000, 10000} {
		input := []byte(benchClusters)
		for i := range apps {
			input = fmt.Appendf(input, benchApp, i)
		}
		b.Run(fmt.Sprintf("%d/eval", apps), func(b *testing.B) {
			for b.Loop() {
				var out bytes.Buffer
				cmd := newRootCommand()
				cmd.SetArgs([]string{"eval", "-f", "-"})
				cmd.SetIn(bytes.NewReader(input))
				cmd.SetOut(&out)
				if err := cmd.Execute(); err != nil {
					b.Fatal(err)
				}
				if want := fmt.Sprintf("copies: %d created", 2*apps); !strings.Contains(out.String(), want) {
					b.Fatalf("the output lacks %q", want)
				}
			}
		})
		for name, parse := range map[string]func([]byte) (int, error){"source": parseWithSource, "apimachinery": parseWithAPIMachinery} {
			b.Run(fmt.Sprintf("%d/parse-%s", apps, name), func(b *testing.B) {
				for b.Loop() {
					if count, err := parse(input); err != nil || count != 2*apps+2 {
						b.Fatalf("parsed %d objects: %v", count, err)
					}
				}
			})
		}
	}
}

func parseWithSource(input []byte) (int, error) {
	nodes, err := source.Parse(source.File{Name: "input", Data: input})
	return len(nodes), err
}

func parseWithAPIMachinery(input []byte) (int, error) {
	var objects []*unstructured.Unstructured
	for decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(input), 4096); ; {
		object := &unstructured.Unstructured{}
		if err := decoder.Decode(object); errors.Is(err, io.EOF) {
			return len(objects), nil
		} else if err != nil {
			return 0, err
		}
		objects = append(objects, object)
	}
}
