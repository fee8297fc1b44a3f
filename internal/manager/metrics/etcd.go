package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/mnemo-operator/mnemo/internal/memorycore/budget"
	"github.com/mnemo-operator/mnemo/internal/storage/etcdmeter"
)

var (
	etcdBytes        = describe("mnemo_etcd_bytes", "What etcd holds for all namespaces.", "budget")
	etcdLargestBytes = describe("mnemo_etcd_largest_namespace_bytes",
		"The most that etcd holds for one namespace.", "budget")
	etcdLimitBytes = describe("mnemo_etcd_limit_bytes", "What etcd may hold for all namespaces.", "budget")
)

// etcdUsage reports the parts of the etcd budget, as this replica sees them.
type etcdUsage struct{ meter *etcdmeter.Meter }

// Describe implements prometheus.Collector.
func (e etcdUsage) Describe(out chan<- *prometheus.Desc) { prometheus.DescribeByCollect(e, out) }

// Collect implements prometheus.Collector.
func (e etcdUsage) Collect(out chan<- prometheus.Metric) {
	total, each := e.meter.Usage()
	limits := e.meter.Limits()
	report := func(name string, limit int64, bytesOf func(budget.Usage) int64) {
		var largest int64
		for _, usage := range each {
			largest = max(largest, bytesOf(usage))
		}
		out <- sample(etcdBytes, float64(bytesOf(total)), name)
		out <- sample(etcdLargestBytes, float64(largest), name)
		out <- sample(etcdLimitBytes, float64(limit), name)
	}
	report("stored", limits.Stored, func(u budget.Usage) int64 { return u.Stored })
	report("window", limits.Replaced, func(u budget.Usage) int64 { return u.Replaced })
	report("total", limits.Held(), budget.Usage.Held)
}
