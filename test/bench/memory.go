package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
)

// memory restores entities, writes to each and has the manager search it, so that all its caches fill.
func (b *bench) memory(ctx context.Context) error {
	if runtime.GOOS != "linux" {
		printUnmeasured("Manager's peak memory", "it is read from Linux's /proc")
		return nil
	}
	if err := b.deleteEntities(ctx); err != nil {
		return err
	}
	if err := b.restartManager(ctx); err != nil {
		return err
	}
	before, err := b.settle(ctx)
	if err != nil {
		return err
	}
	each, tenth := b.items/100, b.entities/10
	var peaks [2]float64
	for i, more := range []int{tenth, b.entities - tenth} {
		if err := b.addEntities(ctx, more, each); err != nil {
			return err
		}
		if _, err := b.settle(ctx); err != nil {
			return err
		}
		if peaks[i], err = b.manager.peakMiB(); err != nil {
			return err
		}
	}
	measure := fmt.Sprintf("Manager's peak memory with %s entities and %s items, each written to and searched",
		commas(b.entities), commas(b.entities*each))
	printLine(measure, "", "", peaks[1], target{unit: "MiB", most: 512})
	printLine("The same against a tenth of that",
		fmt.Sprintf("%.0f MiB", peaks[1]), fmt.Sprintf("%.0f MiB", peaks[0]), peaks[1]/peaks[0], anyRatio)
	written := float64(b.settled.bytes-before.bytes) / (1 << 20)
	printLine("Bytes written to etcd for all those entities", "", "", written, target{unit: "MiB"})
	return nil
}

func (b *bench) addEntities(ctx context.Context, entities, items int) error {
	return together(ctx, 8, entities, func(ctx context.Context) error {
		c, err := b.restoreMemories(ctx, b.newRef("many"), items, false)
		if err != nil {
			return err
		}
		return errors.Join(c.create(ctx), b.searchInline(ctx, c.Ref().Name))
	})
}

func (b *bench) deleteEntities(ctx context.Context) error {
	b.large, b.long = nil, nil
	for _, head := range []v1alpha1.Head{&v1alpha1.Memories{}, &v1alpha1.Transcript{}} {
		if err := b.objects.DeleteAllOf(ctx, head, client.InNamespace(namespace)); err != nil {
			return err
		}
		var left metav1.PartialObjectMetadataList
		left.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(string(head.EntityKind()) + "List"))
		err := wait.PollUntilContextTimeout(ctx, quiet, 10*time.Minute, true, func(ctx context.Context) (bool, error) {
			err := b.objects.List(ctx, &left, client.InNamespace(namespace))
			return len(left.Items) == 0, err
		})
		if err != nil {
			return fmt.Errorf("waiting for the other rows' entities to go: %w", err)
		}
	}
	return nil
}

func (m *managerProcess) peakMiB() (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", m.cmd.Process.Pid))
	if err != nil {
		return 0, err
	}
	var kib float64
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(peak, &kib)
	return kib / 1024, err
}
