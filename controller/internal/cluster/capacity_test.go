package cluster

import (
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenure.dev/tenure/engine/karmada/clusterapi"
)

func TestSummarize(t *testing.T) {
	room := func(cpu, pods string) corev1.ResourceList {
		return corev1.ResourceList{"cpu": resource.MustParse(cpu), "pods": resource.MustParse(pods)}
	}
	trimmed := func(obj any) *usage {
		s, err := trim(obj)
		if err != nil {
			t.Fatal(err)
		}
		return s.(*usage)
	}
	node := func(name string, ready corev1.ConditionStatus, cordoned bool, taints ...corev1.Taint) *usage {
		return trimmed(&corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec:       corev1.NodeSpec{Unschedulable: cordoned, Taints: taints},
			Status: corev1.NodeStatus{
				Allocatable: room("4", "110"),
				Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready}},
			},
		})
	}
	pod := func(node, cpu string) *usage {
		requests := corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse(cpu)}}
		return trimmed(&corev1.Pod{Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Resources: requests}}}})
	}
	none := corev1.ResourceList{}
	gpu := corev1.Taint{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}
	spot := corev1.Taint{Key: "spot", Effect: corev1.TaintEffectNoExecute}
	spotSince := corev1.Taint{Key: "spot", Effect: corev1.TaintEffectNoExecute, TimeAdded: new(metav1.Now())}
	rather := corev1.Taint{Key: "rather-not", Effect: corev1.TaintEffectPreferNoSchedule}

	for _, tc := range []struct {
		name        string
		nodes, pods []*usage
		want        *clusterapi.ResourceSummary
	}{
		{name: "no nodes give no summary", pods: []*usage{pod("", "1")}},
		{
			name:  "nodes that are down give no room",
			nodes: []*usage{node("a", corev1.ConditionUnknown, false)},
			want: &clusterapi.ResourceSummary{
				Allocatable: corev1.ResourceList{"pods": resource.MustParse("0")}, Allocated: none, Allocating: none,
			},
		},
		{
			name:  "only usable nodes and their pods count",
			nodes: []*usage{node("a", corev1.ConditionTrue, false), node("b", corev1.ConditionTrue, false), node("cordoned", corev1.ConditionTrue, true)},
			pods:  []*usage{pod("a", "500m"), pod("b", "1"), pod("cordoned", "2"), pod("gone", "2"), pod("", "250m")},
			want:  &clusterapi.ResourceSummary{Allocatable: room("8", "220"), Allocated: room("1500m", "2"), Allocating: room("250m", "1")},
		},
		{
			name: "nodes with the same taints are one part",
			nodes: []*usage{
				node("a", corev1.ConditionTrue, false, rather), node("b", corev1.ConditionTrue, false, gpu),
				node("c", corev1.ConditionTrue, false, spot, gpu), node("d", corev1.ConditionTrue, false, gpu, rather, spotSince),
			},
			pods: []*usage{pod("a", "1"), pod("c", "2")},
			want: &clusterapi.ResourceSummary{
				Allocatable: room("16", "440"), Allocated: room("3", "2"), Allocating: none,
				Tainted: []clusterapi.TaintedNodes{
					{Taints: []corev1.Taint{gpu, spot}, Allocatable: room("8", "220"), Allocated: room("2", "1")},
					{Taints: []corev1.Taint{gpu}, Allocatable: room("4", "110"), Allocated: none},
				},
			},
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if diff := cmp.Diff(tc.want, summarize(tc.nodes, tc.pods)); diff != "" {
				t.Errorf("summary (-want +got):\n%s", diff)
			}
		})
	}

	t.Run("nodes with ever more taints offer no room", func(t *testing.T) {
		var nodes []*usage
		for i := range clusterapi.MaxTaintedNodes + 10 {
			name := strconv.Itoa(i)
			nodes = append(nodes, node(name, corev1.ConditionTrue, false, corev1.Taint{Key: name, Effect: corev1.TaintEffectNoSchedule}))
		}
		sum := summarize(nodes, nil)
		if cpus := sum.Allocatable.Cpu().Value(); len(sum.Tainted) != clusterapi.MaxTaintedNodes || cpus != 4*clusterapi.MaxTaintedNodes {
			t.Errorf("the summary has %d parts, and %d CPUs", len(sum.Tainted), cpus)
		}
	})
}
