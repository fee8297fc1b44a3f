package bucket_test

import (
	"context"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/manager"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/storage/archive"
	"github.com/mnemo-operator/mnemo/internal/storage/bucket"
	"github.com/mnemo-operator/mnemo/internal/testing/s3server"
)

func TestEveryKeeperKeepsTheContract(t *testing.T) {
	t.Parallel()
	t.Run("cluster", func(t *testing.T) {
		s := newSite(t)
		s.checkKeeper(s.store.Keeper(storage.Place{}), "")
	})
	t.Run("files", func(t *testing.T) {
		s := newSite(t)
		b := s.openBucket(bucket.FileURL(t.TempDir()))
		s.checkKeeper(b, b.Folder())
	})
	t.Run("s3", func(t *testing.T) {
		if env.S3 == nil {
			t.Skipf("set %s, or run `make test-s3`", s3server.Variable)
		}
		s := newSite(t)
		b := s.openBucket(env.S3.URL())
		s.checkKeeper(b, b.Folder())
	})
}

// openBucket opens one as the manager of another cluster would, since its claim is in the site's namespace.
func (s site) openBucket(url string) *bucket.Bucket {
	b, err := manager.OpenBucket(s.Context(), s.env.Config(), manager.Options{Bucket: url, SystemNamespace: s.namespace})
	s.must(err)
	return b
}

func (s site) checkKeeper(keeper storage.Keeper, folder string) {
	ctx := s.Context()
	at := storage.Place{Namespace: s.namespace, Folder: folder, Subject: v1alpha1.Subject{Kind: v1alpha1.KindMemories, Name: "a", ID: uuid.NewString()}}
	pageOf := func(at storage.Place, fold int64) archive.Blob {
		const data = "{\"format\":1,\"height\":0}\n[\"k\",\"<é> \\u0000 \U0001F600\"]\n"
		return archive.Blob{Name: naming.PageName(at.Subject, fold, data), Data: data}
	}
	list := func(at storage.Place, want int) []storage.Listed {
		s.Helper()
		listed, err := keeper.List(ctx, at)
		if err != nil || len(listed) != want {
			s.Fatalf("listed %d Pages and the error %v, want %d", len(listed), err, want)
		}
		return listed
	}
	wantMissing := func(at storage.Place, name string) {
		s.Helper()
		if data, err := keeper.Get(ctx, at, name); !apierrors.IsNotFound(err) {
			s.Fatalf("got %q and %v, want NotFound", data, err)
		}
	}
	page := pageOf(at, 1)
	list(at, 0)
	wantMissing(at, page.Name)
	s.must(keeper.Put(ctx, at, page))
	s.must(keeper.Put(ctx, at, page))
	if data, err := keeper.Get(ctx, at, page.Name); data != page.Data {
		s.Fatalf("got %q and %v, want %q", data, err, page.Data)
	}
	first := list(at, 1)[0]
	if first.Name != page.Name || time.Since(first.Created).Abs() > time.Minute {
		s.Fatalf("listed %+v", first)
	}

	// Places that differ in any one part share nothing.
	neighbours := slices.Repeat([]storage.Place{at}, 4)
	neighbours[0].Namespace, neighbours[1].Subject.Kind = s.env.Namespace(s), v1alpha1.KindTranscript
	neighbours[2].Subject.Name, neighbours[3].Subject.ID = "a.b", uuid.NewString()
	for _, other := range neighbours {
		list(other, 0)
		wantMissing(other, page.Name)
		s.must(keeper.Put(ctx, other, pageOf(other, 1)))
	}
	s.must(keeper.Delete(ctx, at, first))
	s.must(keeper.Delete(ctx, at, first))
	wantMissing(at, page.Name)
	list(at, 0)
	for _, other := range neighbours {
		list(other, 1)
	}

	// S3 lists a thousand at a time.
	many := make([]archive.Blob, 20)
	if s.env.S3 != nil {
		many = make([]archive.Blob, 1010)
	}
	for i := range many {
		many[i] = pageOf(at, int64(i+1))
	}
	s.must(storage.InParallel(ctx, many, func(ctx context.Context, page archive.Blob) error { return keeper.Put(ctx, at, page) }))
	all := list(at, len(many))
	s.must(storage.InParallel(ctx, all, func(ctx context.Context, page storage.Listed) error { return keeper.Delete(ctx, at, page) }))
	list(at, 0)
}

func TestNoClientLinksTheS3Library(t *testing.T) {
	t.Parallel()
	for program, links := range map[string]bool{"pkg/client": false, "cmd/kubectl-mnemo": false, "cmd/manager": true} {
		packages, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "../../"+program).Output()
		if err != nil || strings.Contains(string(packages), "minio") != links {
			t.Errorf("%s: that it links the library should be %t (%v)", program, links, err)
		}
	}
}
