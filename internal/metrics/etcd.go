package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/mnemo-operator/mnemo/internal/etcdmeter"
	"github.com/mnemo-operator/mnemo/internal/memorycore/budget"
)

var (
	byBudget = []string{"budget"}

	etcdBytes        = prometheus.NewDesc("mnemo_etcd_bytes", "What etcd holds for all namespaces.", byBudget, nil)
	etcdLargestBytes = prometheus.NewDesc("mnemo_etcd_largest_namespace_bytes", "The most that etcd holds for one namespace.", byBudget, nil)
	etcdLimitBytes   = prometheus.NewDesc("mnemo_etcd_limit_bytes", "What etcd may hold for all namespaces.", byBudget, nil)
)

// etcdUsage reports the two parts of the etcd budget, as this replica sees them.
type etcdUsage struct{ meter *etcdmeter.Meter }

// Describe implements prometheus.Collector.
func (e etcdUsage) Describe(out chan<- *prometheus.Desc) { prometheus.DescribeByCollect(e, out) }

// Collect implements prometheus.Collector.
func (e etcdUsage) Collect(out chan<- prometheus.Metric) {
	total, largest := e.meter.Usage()
	for desc, usage := range map[*prometheus.Desc]budget.Usage{etcdBytes: total, etcdLargestBytes: largest, etcdLimitBytes: e.meter.Limits().Usage} {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(usage.Stored), "stored")
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(usage.Replaced), "window")
	}
}
