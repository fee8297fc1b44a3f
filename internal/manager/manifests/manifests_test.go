package manifests

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestEmbeddedManifestsMatchConfig(t *testing.T) {
	err := fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		copied, err := files.ReadFile(path)
		if err != nil {
			return err
		}
		source := filepath.Join("..", "..", "..", path)
		original, err := os.ReadFile(source)
		if string(copied) != string(original) {
			t.Errorf("%s differs from %s; run `make generate`", path, source)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
