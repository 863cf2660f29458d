//go:build chart && linux

package chart

import (
	"strings"
	"testing"
)

// A Cluster turns ready only under a controller that runs, and reaches its hub.
func TestAHubThatYouHave(t *testing.T) {
	f := startFleet(t)
	defer func() {
		if t.Failed() {
			t.Log(f.node.Describe())
		}
	}()
	f.sh(t, "tenure chart tenure.tgz\n"+strings.ReplaceAll(commands(t, "hub", "A hub that you have"), "--context hub", "--context member1"))
	f.sh(t, `
tenure join of-the-remote --context member1 --cluster-context member2
kubectl --context member1 wait --for condition=Ready cluster/of-the-remote --timeout 5m

helm uninstall tenure --kube-context ops -n tenure-system --wait
helm install tenure tenure.tgz --kube-context ops -n tenure-system --set hub.existing=host,image=example.com/tenure:v1 --wait --timeout 15m
tenure join of-the-host --context ops --cluster-context member2
host wait --for condition=Ready cluster/of-the-host --timeout 5m`)
}
