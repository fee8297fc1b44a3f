package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/records"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

var (
	entityCount   = describe("mnemo_entities", "Number of entities.", "kind")
	storedBytes   = describe("mnemo_stored_bytes", "Size of all entities' items, messages and receipts.", "kind")
	largestEntity = describe("mnemo_largest_entity_bytes", "Size of the largest entity in the cluster.", "kind")
	bucketBytes   = describe("mnemo_bucket_stored_bytes",
		"The part of mnemo_stored_bytes that is in the bucket.", "kind")
	largestInBucket = describe("mnemo_bucket_largest_entity_bytes", "Size of the largest entity in the bucket.", "kind")
	largestJournal  = describe("mnemo_largest_journal_bytes", "Size of the largest journal.", "kind")
	foldLag         = describe("mnemo_fold_lag_seconds",
		"Longest time for which a journal has been due for a fold.", "kind")
	failing = describe("mnemo_entities_failing", "Entities on which a condition is false.", "kind", "condition")

	byKind = []*prometheus.Desc{
		entityCount, storedBytes, largestEntity, bucketBytes, largestInBucket, largestJournal, foldLag,
	}
	conditions = []string{
		v1alpha1.ConditionReady, v1alpha1.ConditionFolded, v1alpha1.ConditionRecorded,
		v1alpha1.ConditionContractSatisfied, v1alpha1.ConditionErased, v1alpha1.ConditionMoved,
		v1alpha1.ConditionEmbedded,
	}
)

// entities reports what is stored, from the informers of heads. It runs in the leader alone,
// so that a sum over the replicas counts nothing twice.
type entities struct {
	cache cache.Cache
}

// Start implements manager.Runnable.
func (e *entities) Start(ctx context.Context) error {
	for _, kind := range []v1alpha1.EntityKind{v1alpha1.KindMemories, v1alpha1.KindTranscript} {
		informer, err := e.cache.GetInformer(ctx, storage.NewHead(kind))
		if err == nil {
			_, err = informer.AddEventHandler(commitCounter(commits.WithLabelValues(string(kind))))
		}
		if err != nil && ctx.Err() == nil {
			return err
		}
	}
	return export(ctx, e)
}

// commitCounter counts commits as they are stored. Admission cannot: it also runs
// for dry runs, and again each time that the API server retries a write.
func commitCounter(counter prometheus.Counter) toolscache.ResourceEventHandler {
	count := func(state *v1alpha1.State, after int64) {
		for _, commit := range state.Journal {
			if commit.Sequence > max(after, commit.StartSequence, state.RestoredAt) {
				counter.Inc()
			}
		}
	}
	return toolscache.ResourceEventHandlerDetailedFuncs{
		AddFunc: func(object any, existed bool) {
			if !existed {
				count(object.(v1alpha1.Head).GetState(), 0)
			}
		},
		UpdateFunc: func(before, object any) {
			count(object.(v1alpha1.Head).GetState(), before.(v1alpha1.Head).GetState().Sequence)
		},
	}
}

// Describe implements prometheus.Collector.
func (*entities) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range append(byKind, failing) {
		out <- desc
	}
}

// Collect implements prometheus.Collector.
func (e *entities) Collect(out chan<- prometheus.Metric) {
	e.collect(out, v1alpha1.KindMemories)
	e.collect(out, v1alpha1.KindTranscript)
}

func (e *entities) collect(out chan<- prometheus.Metric, kind v1alpha1.EntityKind) {
	heads, err := storage.CachedHeads(context.Background(), e.cache, kind, "")
	if err != nil {
		out <- prometheus.NewInvalidMetric(entityCount, err)
		return
	}
	gauges, falseOn := map[*prometheus.Desc]float64{entityCount: float64(len(heads))}, map[string]float64{}
	raise := func(desc *prometheus.Desc, to float64) { gauges[desc] = max(gauges[desc], to) }
	for _, head := range heads {
		state := head.GetState()
		gauges[storedBytes] += float64(state.Bytes)
		if state.Bucket == "" {
			raise(largestEntity, float64(state.Bytes))
		} else {
			gauges[bucketBytes] += float64(state.Bytes)
			raise(largestInBucket, float64(state.Bytes))
		}
		raise(largestJournal, float64(journal.Size(state.Journal)))
		since, due := journal.FoldDueSince(state, records.Limit(head.GetSettings()))
		if due && !state.Restoring && head.GetDeletionTimestamp() == nil {
			raise(foldLag, time.Since(since).Seconds())
		}
		for _, condition := range conditions {
			if meta.IsStatusConditionFalse(head.GetStatus().Conditions, condition) {
				falseOn[condition]++
			}
		}
	}
	for _, desc := range byKind {
		out <- sample(desc, gauges[desc], string(kind))
	}
	for _, condition := range conditions {
		out <- sample(failing, falseOn[condition], string(kind), condition)
	}
}
