package main

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// quiet is longer than the manager waits before it prunes Records.
const quiet = 600 * time.Millisecond

// etcdTotals are what etcd has taken since it started. The bytes are those of keys and values.
type etcdTotals struct{ bytes, deletes float64 }

func (b *bench) etcdTotals(ctx context.Context) (totals etcdTotals, err error) {
	metrics, err := b.plane.EtcdMetrics(ctx)
	if err != nil {
		return totals, err
	}
	for name, total := range map[string]*float64{
		"etcd_debugging_mvcc_total_put_size_in_bytes": &totals.bytes, "etcd_mvcc_delete_total": &totals.deletes,
	} {
		match := regexp.MustCompile(`\n` + name + ` (\S+)`).FindSubmatch(metrics)
		if match == nil {
			return totals, fmt.Errorf("etcd has no metric %s", name)
		}
		if *total, err = strconv.ParseFloat(string(match[1]), 64); err != nil {
			return totals, err
		}
	}
	return totals, nil
}

// settle waits until the manager has done what earlier writes left for it. If there were none, it returns at once.
func (b *bench) settle(ctx context.Context) (etcdTotals, error) {
	err := wait.PollUntilContextCancel(ctx, quiet, true, func(ctx context.Context) (bool, error) {
		before := b.settled
		var err error
		b.settled, err = b.etcdTotals(ctx)
		return b.settled == before, err
	})
	return b.settled, err
}
