package observe

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"tenure.dev/tenure/engine/model"
)

var (
	leading      = prometheus.NewDesc("tenure_leading", "1 in the controller that is at work. One that stands by, and an agent, lack it.", nil, nil)
	clusterReady = prometheus.NewDesc("tenure_cluster_ready", "1 while a member is ready, and else 0.", []string{"cluster"}, nil)
)

// Fleet returns what reports the members' readiness for as long as its manager leads.
func Fleet(clusters func() []*model.Cluster) manager.RunnableFunc {
	return func(ctx context.Context) error {
		collector := &fleetCollector{clusters}
		if err := metrics.Registry.Register(collector); err != nil {
			return err
		}
		defer metrics.Registry.Unregister(collector)
		<-ctx.Done()
		return nil
	}
}

// fleetCollector reads the cache as it is scraped, so a Cluster that has gone leaves no series.
type fleetCollector struct{ clusters func() []*model.Cluster }

func (*fleetCollector) Describe(out chan<- *prometheus.Desc) {
	out <- leading
	out <- clusterReady
}

func (c *fleetCollector) Collect(out chan<- prometheus.Metric) {
	out <- prometheus.MustNewConstMetric(leading, prometheus.GaugeValue, 1)
	for _, cluster := range c.clusters() {
		ready := 0.0
		if cluster.Ready() {
			ready = 1
		}
		out <- prometheus.MustNewConstMetric(clusterReady, prometheus.GaugeValue, ready, cluster.Name())
	}
}
