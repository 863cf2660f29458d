package observe

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

// expiries has, by cluster, a func() time.Time. The process's own credential is read at each scrape, as a file may change.
type expiries struct {
	desc      *prometheus.Desc
	byCluster sync.Map
}

var credentials = func() *expiries {
	e := &expiries{desc: prometheus.NewDesc("tenure_credential_expiry_timestamp_seconds",
		"When a cluster's token expires or, with no cluster, this process's own credential for the hub.", []string{"cluster"}, nil)}
	metrics.Registry.MustRegister(e)
	return e
}()

func (e *expiries) Describe(descs chan<- *prometheus.Desc) { descs <- e.desc }

func (e *expiries) Collect(samples chan<- prometheus.Metric) {
	for cluster, read := range e.byCluster.Range {
		if expiry := read.(func() time.Time)(); !expiry.IsZero() {
			samples <- prometheus.MustNewConstMetric(e.desc, prometheus.GaugeValue, float64(expiry.Unix()), cluster.(string))
		}
	}
}

// CredentialExpiry notes when the token of a member or its agent expires. The zero time drops the series.
func CredentialExpiry(cluster string, expiry time.Time) {
	if expiry.IsZero() {
		credentials.byCluster.Delete(cluster)
		return
	}
	credentials.byCluster.Store(cluster, func() time.Time { return expiry })
}

// ForgetCredentials drops the series of all members.
func ForgetCredentials() {
	for cluster := range credentials.byCluster.Range {
		if cluster != "" {
			credentials.byCluster.Delete(cluster)
		}
	}
}

// FollowOwnCredential has the expiry of this process's credential for the hub read from expiry, which may return the zero time.
func FollowOwnCredential(expiry func() time.Time) { credentials.byCluster.Store("", expiry) }

// OwnCredentialExpiry returns that expiry, or the zero time.
func OwnCredentialExpiry() time.Time {
	if read, ok := credentials.byCluster.Load(""); ok {
		return read.(func() time.Time)()
	}
	return time.Time{}
}
