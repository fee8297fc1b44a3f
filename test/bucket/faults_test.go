package bucket_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/manager"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/storage/archive"
	"github.com/mnemo-operator/mnemo/internal/testing/s3server"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

// endure checks an outage of the bucket, which begin starts and end ends.
func (s site) endure(cause string, begin, end func()) {
	const crowd = 20 // more than there are workers
	batch := fmt.Sprintf(`{"changes": [{"action": "create", "value": {"content": %q}}]}`, strings.Repeat("filler ", 10_000))
	s.fill(s.memories("alice", ""), 10)
	s.awaitRest(s.alice, v1alpha1.StorageBucket)
	begin()
	for i := range crowd {
		s.ok(fmt.Sprintf("memories/crowd-%d/changes?create=true", i), batch)
	}
	s.ok("memories/alice/changes", batch)
	s.ok("memories/alice/changes", batch)
	s.says(s.await(s.alice, v1alpha1.ConditionFolded, "BucketUnavailable"), cause)
	s.ok("memories/large/changes?create=true", "{}")
	for name, body := range map[string]string{"alice": batch, "large": strings.Replace(batch, "filler", noise(1<<20), 1)} {
		_, err := s.call("memories/"+name+"/changes", body)
		if s.says(err, cause); !refusal.Is(err, v1alpha1.ReasonBusy) || strings.Contains(err.Error(), "127.0.0.1") || strings.Contains(err.Error(), os.TempDir()) {
			s.Errorf("the write to %s got %v", name, err)
		}
	}

	began := time.Now()
	s.fill(s.memories("neighbour", v1alpha1.StorageCluster), 500) // It needs several folds.
	if took := time.Since(began); took > 10*time.Second {
		s.Errorf("an entity in the cluster was held up for %s", took)
	}
	end()
	s.await(s.alice, v1alpha1.ConditionFolded, "Folding")
	s.fill(s.memories("alice", ""), 1)
	s.wantItems(13)
}

func TestABucketThatIsDownLosesNothing(t *testing.T) {
	s := newSite(t)
	if env.S3 != nil {
		s.endure("cannot be reached", env.S3.Kill, func() { s.must(env.S3.Restart(t.Context())) })
		return
	}
	dir := env.BucketDir()
	s.endure("does not exist", func() { s.must(os.Rename(dir, dir+"-away")) }, func() { s.must(os.Rename(dir+"-away", dir)) })
}

func TestABucketThatIsSlowOrFullLosesNothing(t *testing.T) {
	if env.S3 == nil {
		t.Skipf("set %s, or run `make test-s3`", s3server.Variable)
	}
	_, address, _ := strings.Cut(env.S3.URL(), "endpoint=")
	server, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	var fault atomic.Value
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case fault.Load() == "is too slow":
			_, _ = io.Copy(io.Discard, r.Body) // Only then does the server notice that the manager has given up.
			<-r.Context().Done()
		case fault.Load() == "is full" && r.Method == http.MethodPut:
			http.Error(w, `<Error><Code>XMinioStorageFull</Code></Error>`, http.StatusInsufficientStorage)
		default:
			httputil.NewSingleHostReverseProxy(server).ServeHTTP(w, r)
		}
	}))
	t.Cleanup(proxy.Close)
	env.Reconfigure(t, func(o *manager.Options) { o.Bucket = strings.Replace(o.Bucket, address, proxy.URL, 1) })
	for _, cause := range []string{"is too slow", "is full"} {
		newSite(t).endure(cause, func() { fault.Store(cause) }, func() { fault.Store("") })
	}
}

func TestAMissingOrAlteredObjectIsCorruptUntilItIsBack(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t), t.Context()
	m := s.memories("alice", "")
	s.apply(m, putting("k", "to be deleted"))
	s.fill(m, 300)
	s.awaitRest(s.alice, v1alpha1.StorageBucket)
	head := s.head(s.alice)
	bucket, err := manager.OpenBucket(ctx, env.Manager.Config, env.Manager.Options)
	s.must(err)
	at, page := storage.PlaceOf(head), archive.Blob{}
	for name, err := range s.store.Snapshot(head).Pages(ctx) {
		if s.must(err); page.Name == "" && name != head.GetState().Root {
			page.Name = name
		}
	}
	page.Data, err = bucket.Get(ctx, at, page.Name)
	s.must(err)

	s.must(bucket.Put(ctx, at, archive.Blob{Name: page.Name, Data: strings.Replace(page.Data, "filler", "forged", 1)}))
	_, err = s.memories("alice", "").Snapshot(ctx)
	s.refused(err, client.ErrCorrupt, page.Name, "digest")
	s.must(bucket.Delete(ctx, at, storage.Listed{Name: page.Name}))
	_, err = s.memories("alice", "").Snapshot(ctx)
	s.refused(err, client.ErrCorrupt, page.Name, "is missing")
	s.fill(m, 5) // A fold brings a sweep.
	s.says(s.await(s.alice, v1alpha1.ConditionReady, "Corrupt"), page.Name)

	s.must(bucket.Put(ctx, at, page))
	s.await(s.alice, v1alpha1.ConditionReady, "Serving")
	s.wantItems(306)
}

func TestTwoClustersThatShareABucketLeaveEachOthersPagesAlone(t *testing.T) {
	testenv.Slow(t)
	first := newSite(t)
	m := first.memories("alice", "")
	first.apply(m, putting("shared", "known to both"))
	first.fill(m, 300)
	first.awaitRest(first.alice, v1alpha1.StorageBucket)
	first.awaitOnly(first.alice)
	// A snapshot of etcd has the head, and the cluster's own name for its folder. The first cluster then goes on.
	var claim corev1.ConfigMap
	first.must(env.Client.Get(t.Context(), ctrlclient.ObjectKey{Namespace: "mnemo-system", Name: "mnemo-bucket"}, &claim))
	head := first.head(first.alice)
	env.StopManager(t)
	env.StartManager(t)

	e := testenv.Start(t, briefGrace, func(o *testenv.Options) { o.Stopped, o.Manager.Bucket = true, env.Manager.Options.Bucket })
	claim.ResourceVersion = ""
	first.must(e.Client.Create(t.Context(), &claim))
	e.StartManager(t)
	e.Kubectl(t, "").Run("create", "namespace", first.namespace)
	second := siteIn(t, e, first.namespace)
	head.SetResourceVersion("")
	second.must(e.Client.Create(t.Context(), head))
	testenv.Eventually(t, func() error {
		if folder := second.head(second.alice).GetState().Bucket; folder == claim.Data["folder"] {
			return fmt.Errorf("the second cluster still uses the folder %s", folder)
		}
		return nil
	})

	// Each erases and sweeps, and in the end the second deletes its entity.
	second.remove(second.memories("alice", ""), "shared")
	second.fill(second.memories("alice", ""), 100)
	first.fill(m, 200)
	first.apply(m, putting("own", "known to the first"))
	first.remove(m, "own")
	first.awaitErased("known to the first")
	second.wantItems(400)
	second.kubectl.Run("delete", "memories", "alice")
	first.wantItems(501)
	first.awaitOnly(first.alice)
}
