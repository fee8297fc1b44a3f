// Package metrics holds Mnemo's Prometheus metrics. Every label takes its values from a fixed set:
// none holds a name, a namespace, a user or content.
package metrics

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	ctrl "sigs.k8s.io/controller-runtime"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/budget"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/query/embedder"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/storage/bucket"
	"github.com/mnemo-operator/mnemo/internal/storage/etcdmeter"
)

var (
	registered = promauto.With(ctrlmetrics.Registry)

	commits = registered.NewCounterVec(prometheus.CounterOpts{
		Name: "mnemo_commits_total", Help: "Commits that changed content.",
	}, []string{"kind"})
	refusals = registered.NewCounterVec(prometheus.CounterOpts{
		Name: "mnemo_refusals_total", Help: "Writes that admission refused.",
	}, []string{"resource", "reason"})
	admissions = registered.NewHistogramVec(prometheus.HistogramOpts{
		Name: "mnemo_admission_duration_seconds", Help: "Time that one call of the webhook took.",
		Buckets: prometheus.ExponentialBuckets(0.00025, 3, 11),
	}, []string{"resource"})
	bucketRequests = registered.NewHistogramVec(prometheus.HistogramOpts{
		Name: "mnemo_bucket_request_duration_seconds", Help: "Time that one request to the bucket took.",
		Buckets: prometheus.ExponentialBuckets(0.001, 3, 10),
	}, []string{"operation"})
	bucketFailures = registered.NewCounterVec(prometheus.CounterOpts{
		Name: "mnemo_bucket_failures_total", Help: "Requests to the bucket that failed.",
	}, []string{"cause"})
	embedderRequests = registered.NewHistogramVec(prometheus.HistogramOpts{
		Name: "mnemo_embedder_request_duration_seconds", Help: "Time that one request to the embedder took.",
		Buckets: prometheus.ExponentialBuckets(0.005, 3, 9),
	}, []string{"purpose"})
	embedderFailures = registered.NewCounterVec(prometheus.CounterOpts{
		Name: "mnemo_embedder_failures_total", Help: "Requests to the embedder that failed.",
	}, []string{"purpose"})
	recordLag = registered.NewHistogram(prometheus.HistogramOpts{
		Name: "mnemo_record_lag_seconds", Help: "Time from a commit to the creation of its Record.",
		Buckets: prometheus.ExponentialBuckets(0.005, 3, 10),
	})
)

// Admitted notes one call of the webhook for a resource. The reason is empty if the write was allowed.
func Admitted(resource string, took time.Duration, reason v1alpha1.Reason) {
	admissions.WithLabelValues(resource).Observe(took.Seconds())
	if reason != "" {
		refusals.WithLabelValues(resource, string(reason)).Inc()
	}
}

// EmbedderAnswered notes one request to the embedder.
func EmbedderAnswered(purpose string, took time.Duration, failed bool) {
	embedderRequests.WithLabelValues(purpose).Observe(took.Seconds())
	if failed {
		embedderFailures.WithLabelValues(purpose).Inc()
	}
}

// BucketAnswered notes one request to the bucket. The cause is empty if it succeeded.
func BucketAnswered(operation string, took time.Duration, cause bucket.Cause) {
	bucketRequests.WithLabelValues(operation).Observe(took.Seconds())
	if cause != "" {
		bucketFailures.WithLabelValues(string(cause)).Inc()
	}
}

// Recorded notes that a commit has just got its Record.
func Recorded(commit v1alpha1.Commit) {
	recordLag.Observe(max(time.Since(commit.Time.Time), 0).Seconds())
}

// Setup adds the metrics that describe one manager, for as long as it runs.
// The registry is the process's, so only one manager in a process can have them.
func Setup(
	mgr ctrl.Manager, pages *storage.Store, meter *etcdmeter.Meter, cacheBytes int64, places journal.Places,
) error {
	gauge := func(name, help string, read func() int64) prometheus.Collector {
		opts := prometheus.GaugeOpts{Name: name, Help: help}
		return prometheus.NewGaugeFunc(opts, func() float64 { return float64(read()) })
	}
	counter := func(name, help string, read func() uint64) prometheus.Collector {
		opts := prometheus.CounterOpts{Name: name, Help: help}
		return prometheus.NewCounterFunc(opts, func() float64 { return float64(read()) })
	}
	for _, cause := range bucket.Causes { // An alert sees the first failure only if there was a zero before it.
		bucketFailures.WithLabelValues(string(cause))
	}
	for _, purpose := range []string{embedder.ForQuery, embedder.ForTexts} {
		embedderRequests.WithLabelValues(purpose)
		embedderFailures.WithLabelValues(purpose)
	}
	replica := everyReplica{
		etcdUsage{meter},
		gauge("mnemo_entity_limit_bytes", "Size at which an entity in the cluster refuses to grow.",
			func() int64 { return places.MaxClusterBytes }),
		gauge("mnemo_bucket_entity_limit_bytes", "Size at which an entity in the bucket refuses to grow.",
			func() int64 { return places.MaxBucketBytes }),
		gauge("mnemo_page_cache_limit_bytes", "Size that the Page cache may reach.",
			func() int64 { return cacheBytes }),
		gauge("mnemo_page_cache_bytes", "Size of the Page cache.", func() int64 { return int64(pages.CachedBytes()) }),
		counter("mnemo_page_cache_hits_total", "Pages found in the cache.",
			func() uint64 { return pages.CacheStats().Hits }),
		counter("mnemo_page_cache_misses_total", "Pages that had to be fetched.",
			func() uint64 { return pages.CacheStats().Misses }),
	}
	return errors.Join(mgr.Add(replica), mgr.Add(&entities{cache: mgr.GetCache()}))
}

// everyReplica is metrics that a manager has whether it leads or not.
type everyReplica []prometheus.Collector

func (everyReplica) NeedLeaderElection() bool { return false }

func (r everyReplica) Start(ctx context.Context) error { return export(ctx, r...) }

// export keeps collectors in the registry until the context ends.
func export(ctx context.Context, collectors ...prometheus.Collector) error {
	for _, collector := range collectors {
		if err := ctrlmetrics.Registry.Register(collector); err != nil {
			return err
		}
		defer ctrlmetrics.Registry.Unregister(collector)
	}
	<-ctx.Done()
	return nil
}

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

func sample(gauge *prometheus.Desc, value float64, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(gauge, prometheus.GaugeValue, value, labels...)
}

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
