package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"log"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/upkeep"
	mnemo "github.com/mnemo-operator/mnemo/pkg/client"
)

// bucketLarge appends images, which do not compress well, to eight Transcripts.
func (b *bench) bucketLarge(ctx context.Context) error {
	if err := cmp.Or(b.deleteEntities(ctx), b.restartManager(ctx)); err != nil {
		return err
	}
	var appends errgroup.Group
	began := time.Now()
	for range 8 {
		appends.Go(func() error {
			t, err := mnemo.EnsureTranscript(ctx, b.client, b.newRef("large"), v1alpha1.TranscriptSpec{})
			if err != nil {
				return err
			}
			image := make([]byte, journal.MaxValueBytes/4*3)
			_, _ = rand.Read(image) // It never fails.
			message := mnemo.Message{Role: v1alpha1.RoleUser, Content: base64.StdEncoding.EncodeToString(image)}
			_, err = t.Append(ctx, []mnemo.Message{message})
			return cmp.Or(err, b.awaitFold(ctx, t))
		})
	}
	if err := appends.Wait(); err != nil {
		return err
	}
	took := fmt.Sprintf("%.1f s until all are folded", time.Since(began).Seconds())
	peak, err := b.manager.peakMiB()
	printLine("Bucket: the manager's peak with eight appends of 16 MiB at once", took, "", peak, target{"MiB", 0, 700})
	return err
}

// bucketMany measures what conversations cost once they are at rest.
func (b *bench) bucketMany(ctx context.Context) error {
	if err := cmp.Or(b.deleteEntities(ctx), b.restartManager(ctx)); err != nil {
		return err
	}
	count := 10 * b.entities
	heapBefore, err := b.apiServerHeap(ctx)
	if err != nil {
		return err
	}
	log.Printf("restoring %s Transcripts", commas(count))
	var last mnemo.Ref
	if last, err = b.addConversations(ctx, count); err != nil {
		return err
	}
	log.Print("waiting until they are at rest")
	if err := b.awaitRest(ctx); err != nil {
		return err
	}
	inEtcd, err := b.plane.EtcdSize(ctx, "/registry/mnemo.dev/")
	if err != nil {
		return err
	}
	heap, err := b.apiServerHeap(ctx)
	if err != nil {
		return err
	}
	var objects, inBucket int
	err = b.s3.Each(ctx, func(_ string, size int64, _ func() ([]byte, error)) {
		objects, inBucket = objects+1, inBucket+int(size)
	})
	if err != nil {
		return err
	}
	each := func(bytes int) float64 { return float64(bytes) / float64(count) / 1024 }
	measure := fmt.Sprintf("Bucket: %s Transcripts of 100 messages of 1 KB: etcd at rest, for each", commas(count))
	printLine(measure, "", "", each(inEtcd), target{unit: "KiB", most: 2})
	printLine("The same in kube-apiserver's heap", "", "", each(heap-heapBefore), target{unit: "KiB"})
	printLine("The same in the bucket", commas(objects)+" objects", "", each(inBucket), target{unit: "KiB"})
	return b.restartAmongMany(ctx, last)
}

// addConversations returns one of them.
func (b *bench) addConversations(ctx context.Context, count int) (mnemo.Ref, error) {
	noRecords := v1alpha1.Settings{History: &v1alpha1.History{Limit: new(int32(0))}}
	add := func(ctx context.Context, ref mnemo.Ref) error {
		export, err := b.text.transcriptExport(100, 1000, noRecords)
		if err == nil {
			_, err = b.client.Restore(ctx, ref, export)
		}
		return err
	}
	first := b.newRef("conversation")
	if err := add(ctx, first); err != nil {
		return first, err
	}
	another := func(ctx context.Context) error { return add(ctx, b.newRef("conversation")) }
	return first, together(ctx, 8, count-1, another)
}

func (b *bench) awaitRest(ctx context.Context) error {
	return wait.PollUntilContextTimeout(ctx, 15*time.Second, time.Hour, false, func(ctx context.Context) (bool, error) {
		var all v1alpha1.TranscriptList
		err := b.objects.List(ctx, &all, client.InNamespace(namespace))
		return !slices.ContainsFunc(all.Items, func(t v1alpha1.Transcript) bool { return !upkeep.IsSettled(&t) }), err
	})
}

func (b *bench) restartAmongMany(ctx context.Context, ref mnemo.Ref) error {
	t, err := mnemo.OpenTranscript(ctx, b.client, ref)
	if err != nil {
		return err
	}
	filling, err := b.manager.peakMiB()
	if err != nil {
		return err
	}
	b.manager.stop()
	// The write is too large to stay in the journal, so the time includes the leader's first fold.
	took, err := timed(ctx, func(ctx context.Context) error {
		return cmp.Or(b.restartManager(ctx), b.appendSized(t, 5000)(ctx), b.awaitFold(ctx, t))
	})
	if err != nil {
		return err
	}
	time.Sleep(10 * time.Second) // The new leader looks at every head.
	restarted, err := b.manager.peakMiB()
	peaks := fmt.Sprintf("%.0f MiB while they are stored, %.0f MiB after a restart", filling, restarted)
	printLine("The manager's peak with them", peaks, "", max(filling, restarted), target{unit: "MiB", most: 512})
	printLine("From its start to the first write and its fold", "", "", took.Seconds(), target{unit: "s", most: 10})
	return err
}

// apiServerHeap is the memory that kube-apiserver uses after it has collected its garbage.
func (b *bench) apiServerHeap(ctx context.Context) (bytes int, _ error) {
	profile, err := b.api.Get().AbsPath("/debug/pprof/heap").Param("gc", "1").Param("debug", "1").DoRaw(ctx)
	if err != nil {
		return 0, err
	}
	_, figure, _ := strings.Cut(string(profile), "# HeapAlloc =")
	_, err = fmt.Sscan(figure, &bytes)
	return bytes, err
}
