package bucket

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"sync"
	"time"
)

// fileObjects is a folder that serves as a bucket. The folder must exist: if a volume is not mounted, its Pages are
// unavailable, and must not pass for missing.
type fileObjects struct {
	dir string
	// tidying keeps delete from removing a folder that put has just made.
	tidying sync.RWMutex
}

func newFiles(location *url.URL) (objects, error) {
	if location.Host != "" || !path.IsAbs(location.Path) || location.RawQuery != "" || location.Fragment != "" {
		return nil, errors.New("must have an absolute path after file://, as in file:///var/lib/mnemo")
	}
	return &fileObjects{dir: location.Path}, nil
}

// FileURL is the URL of a folder, given its absolute path.
func FileURL(dir string) string { return (&url.URL{Scheme: "file", Path: dir}).String() }

func (f *fileObjects) within(do func(*os.Root) error) error {
	root, err := os.OpenRoot(f.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return errNoBucket
	} else if err != nil {
		return err
	}
	defer root.Close()
	return do(root)
}

func (f *fileObjects) get(_ context.Context, key string) (data []byte, _ error) {
	err := f.within(func(root *os.Root) error {
		file, err := root.Open(key)
		if errors.Is(err, fs.ErrNotExist) {
			return errNoKey
		} else if err != nil {
			return err
		}
		defer file.Close()
		data, err = io.ReadAll(io.LimitReader(file, maxObjectBytes))
		return err
	})
	return data, err
}

// put writes under another name first. A crash leaves that among the entity's Pages, where a sweep finds it unused.
func (f *fileObjects) put(_ context.Context, key string, data []byte) error {
	f.tidying.RLock()
	defer f.tidying.RUnlock()
	return f.within(func(root *os.Root) error {
		dir := path.Dir(key)
		partial := path.Join(dir, "partial-"+rand.Text()+suffix)
		if err := root.MkdirAll(dir, 0o750); err != nil {
			return err
		}
		err := cmp.Or(root.WriteFile(partial, data, 0o640), flush(root, partial))
		if err == nil {
			err = root.Rename(partial, key)
		}
		if err != nil {
			return errors.Join(err, root.RemoveAll(partial))
		}
		// A name lasts only once its folder is on the disk, and any folder on the way may be new.
		for name := key; name != "." && err == nil; name = path.Dir(name) {
			err = flush(root, path.Dir(name))
		}
		return err
	})
}

func flush(root *os.Root, name string) error {
	file, err := root.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

func (f *fileObjects) list(ctx context.Context, folder string, visit func(string, time.Time)) error {
	return f.within(func(root *os.Root) error {
		return fs.WalkDir(root.FS(), folder, func(key string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				var info fs.FileInfo
				if info, err = entry.Info(); err == nil {
					visit(key, info.ModTime())
				}
			}
			if errors.Is(err, fs.ErrNotExist) { // There is nothing yet, or it was deleted meanwhile.
				return nil
			}
			return cmp.Or(err, ctx.Err())
		})
	})
}

// delete also removes the folders that it leaves empty, since they have the entity's name.
func (f *fileObjects) delete(_ context.Context, key string) error {
	return f.within(func(root *os.Root) error {
		if err := root.Remove(key); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		f.tidying.Lock()
		defer f.tidying.Unlock()
		for dir := path.Dir(key); dir != "." && root.Remove(dir) == nil; {
			dir = path.Dir(dir)
		}
		return nil
	})
}
