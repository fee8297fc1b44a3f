package install

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestEmbeddedManifestsMatchConfig(t *testing.T) {
	err := fs.WalkDir(manifests, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		copied, err := manifests.ReadFile(path)
		if err != nil {
			return err
		}
		source := filepath.Join("..", "..", "..", "config", strings.TrimPrefix(path, "manifests/"))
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
