package testenv

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/testing/s3server"
)

// InBucket is an Option that has new entities go to the bucket. That is an S3 server's if one is wanted.
func InBucket(o *Options) { o.Manager.DefaultStorage, o.S3 = v1alpha1.StorageBucket, s3server.Wanted() }

// BucketDir is the folder that is the bucket, unless the Env has an S3 server.
func (e *Env) BucketDir() string { return filepath.Join(e.dir, "bucket") }

// Objects returns the text of the bucket's objects for a namespace, by the names of their Pages. It goes past the
// manager's code, so that it finds whatever that has lost sight of.
func (e *Env) Objects(t testing.TB, namespace string) (objects map[string]string) {
	t.Helper()
	Eventually(t, func() (err error) { // It fails if an object is deleted meanwhile.
		objects, err = e.objects(t.Context(), namespace)
		return err
	})
	return objects
}

func (e *Env) objects(ctx context.Context, namespace string) (map[string]string, error) {
	decoder, err := zstd.NewReader(nil)
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	objects := map[string]string{}
	var failure error
	visit := func(key string, _ int64, read func() ([]byte, error)) {
		if !strings.Contains(key, "/"+namespace+"/") || failure != nil {
			return
		}
		var data []byte
		if data, failure = read(); failure == nil {
			data, failure = decoder.DecodeAll(data, nil)
		}
		objects[strings.TrimSuffix(filepath.Base(key), ".zst")] = string(data)
	}
	if e.S3 != nil {
		err = e.S3.Each(ctx, visit)
	} else {
		err = filepath.WalkDir(e.BucketDir(), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				visit(path, 0, func() ([]byte, error) { return os.ReadFile(path) })
			}
			return err
		})
	}
	return objects, cmp.Or(err, failure)
}

// Pages is Objects together with the namespace's Pages in the cluster.
func (e *Env) Pages(t testing.TB, namespace string) map[string]string {
	t.Helper()
	pages := e.Objects(t, namespace)
	var list v1alpha1.PageList
	Eventually(t, func() error { return e.Client.List(t.Context(), &list, client.InNamespace(namespace)) })
	for _, page := range list.Items {
		if _, twice := pages[page.Name]; twice {
			page.Name += " (in the cluster too)"
		}
		pages[page.Name] = page.Spec.Data
	}
	return pages
}
