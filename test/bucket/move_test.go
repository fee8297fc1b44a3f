package bucket_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/manager"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

func (s site) pagesInCluster() int {
	return strings.Count(s.kubectl.Run("get", "pages", "-o", "name"), "\n")
}

func (s site) wantItems(count int64) {
	s.Helper()
	if found, err := s.memories("alice", "").Verify(s.Context()); err != nil || found.Count != count {
		s.Fatalf("found %d items and the error %v, want %d", found.Count, err, count)
	}
}

func TestAnEntityMovesBothWaysWhileItIsWrittenAndRead(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	m := s.memories("alice", v1alpha1.StorageCluster)
	s.fill(m, 1000)
	running, stop := context.WithCancel(t.Context())
	var written atomic.Int64
	var users sync.WaitGroup
	defer users.Wait()
	defer stop()
	users.Go(func() {
		for running.Err() == nil {
			key := fmt.Sprint(written.Load())
			_, err := m.Apply(t.Context(), putting(key, strings.Repeat(key+" ", 500)))
			if _, unread := s.memories("alice", "").Snapshot(t.Context()); err != nil || unread != nil {
				t.Error(err, unread)
				return
			}
			written.Add(1)
		}
	})
	for _, to := range []v1alpha1.Storage{v1alpha1.StorageBucket, v1alpha1.StorageCluster, v1alpha1.StorageBucket, v1alpha1.StorageCluster} {
		s.must(s.setStorage(s.alice, to))
		s.awaitRest(s.alice, to)
		if inCluster, inBucket := s.pagesInCluster(), len(env.Objects(t, s.namespace)); (inCluster > 0) == (inBucket > 0) {
			t.Fatalf("after the move to the %s, the cluster has %d Pages and the bucket %d", to, inCluster, inBucket)
		}
	}
	stop()
	users.Wait()
	s.wantItems(1000 + written.Load())
	s.awaitOnly(s.alice)
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// cutOff restarts the manager. From the fifth request of some method for Pages on, none of those gets through, until
// the returned function has waited for that and put a new manager in its place.
func (s site) cutOff(method string) (crash func()) {
	plain := s.env.Manager.Config
	var count atomic.Int64
	s.must(s.env.Manager.Stop())
	s.env.Manager.Config = rest.CopyConfig(plain)
	s.env.Manager.Config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if r.Method == method && strings.Contains(r.URL.Path, s.namespace+"/pages") && count.Add(1) >= 5 {
				return nil, errors.New("cut off")
			}
			return next.RoundTrip(r)
		})
	})
	s.env.StartManager(s)
	replace := sync.OnceFunc(func() {
		s.must(s.env.Manager.Stop())
		s.env.Manager.Config = plain
		s.env.StartManager(s)
	})
	s.Cleanup(replace)
	return func() {
		s.says(s.await(s.alice, v1alpha1.ConditionMoved, "MoveFailing"), "cut off")
		replace()
	}
}

func TestAMoveResumesFromEachStepAndCanBeCalledOff(t *testing.T) {
	testenv.Slow(t)
	s := newSite(t)
	m := s.memories("alice", v1alpha1.StorageCluster)
	s.fill(m, 1000)
	s.awaitRest(s.alice, v1alpha1.StorageCluster)
	s.awaitOnly(s.alice)
	for _, step := range []struct {
		method string
		to     v1alpha1.Storage
	}{{"GET", v1alpha1.StorageBucket}, {"POST", v1alpha1.StorageCluster}, {"DELETE", v1alpha1.StorageBucket}} {
		crash := s.cutOff(step.method)
		s.must(s.setStorage(s.alice, step.to))
		crash()
		s.awaitRest(s.alice, step.to)
		s.awaitOnly(s.alice)
	}

	s.cutOff("POST")
	s.must(s.setStorage(s.alice, v1alpha1.StorageCluster))
	s.await(s.alice, v1alpha1.ConditionMoved, "MoveFailing")
	if s.pagesInCluster() == 0 {
		t.Fatal("the test needs some copies")
	}
	s.must(s.setStorage(s.alice, v1alpha1.StorageBucket))
	s.awaitRest(s.alice, v1alpha1.StorageBucket)
	s.awaitOnly(s.alice)
	s.wantItems(1000)
}

func TestAMoveThatCannotFitSaysWhyAndChangesNothing(t *testing.T) {
	testenv.Slow(t)
	env.Reconfigure(t, func(o *manager.Options) { o.MaxEntityBytes, o.MaxBucketEntityBytes = 3<<20, 5<<20 })
	s := newSite(t)
	m := s.memories("alice", "")
	wantRefused := func(words ...string) {
		t.Helper()
		s.awaitRest(s.alice, v1alpha1.StorageBucket)
		s.says(s.setStorage(s.alice, v1alpha1.StorageCluster), words...)
		if head := s.head(s.alice); head.GetState().Moving || head.GetSettings().Storage != "" {
			t.Fatalf("the head is now %+v", head)
		}
	}
	s.apply(m, putting("large", noise(2<<20)))
	wantRefused("too large for etcd")
	s.apply(m, putting("larger", noise(2<<20)))
	wantRefused("--max-entity-bytes")
	_, err := m.Apply(t.Context(), putting("largest", noise(2<<20)))
	s.says(err, "--max-bucket-entity-bytes")
	s.remove(m, "large")
	s.remove(m, "larger")
	s.fill(m, 1000)
	env.Reconfigure(t, func(o *manager.Options) { o.Etcd.Stored = 1 << 20 })
	wantRefused("--etcd-stored-bytes")
}

func TestAMoveThatRunsIntoAQuotaTakesItsCopiesBack(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.fill(s.memories("alice", ""), 1000)
	s.awaitRest(s.alice, v1alpha1.StorageBucket)
	s.kubectl.Run("create", "quota", "few", "--hard=count/pages.mnemo.dev=5")
	s.kubectl.Run("patch", "quota", "few", "--subresource=status", "--type=merge", "-p", `{"status":{"hard":{"count/pages.mnemo.dev":"5"},"used":{"count/pages.mnemo.dev":"0"}}}`)
	s.must(s.setStorage(s.alice, v1alpha1.StorageCluster))
	s.says(s.await(s.alice, v1alpha1.ConditionMoved, "MoveFailing"), "quota")
	if s.pagesInCluster() > 0 || s.head(s.alice).GetState().Bucket == "" {
		t.Errorf("the cluster has %d Pages", s.pagesInCluster())
	}
	s.fill(s.memories("alice", ""), 10)
	s.wantItems(1010)
}

func TestAManagerWithoutABucketSaysSo(t *testing.T) {
	s := newSite(t)
	s.fill(s.memories("alice", ""), 10)
	s.awaitRest(s.alice, v1alpha1.StorageBucket)
	env.Reconfigure(t, func(o *manager.Options) { o.Bucket, o.DefaultStorage = "", v1alpha1.StorageCluster })
	_, _, err := s.kubectl.Try(`{apiVersion: mnemo.dev/v1alpha1, kind: Memories, metadata: {name: new}, spec: {storage: Bucket}}`, "apply", "-f", "-")
	s.says(err, "spec.storage", "--bucket")
	s.transcript()
	s.says(s.setStorage(s.chat, v1alpha1.StorageBucket), "--bucket")
	_, err = s.call("memories/alice/items", "")
	s.says(err, "--bucket")
}
