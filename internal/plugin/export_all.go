package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mnemo-operator/mnemo/internal/plugin/edit"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

// exportAll writes a folder of exports. One that is in use could keep the export of a user who has been forgotten
// since, so dir must be new or empty.
func (p *plugin) exportAll(ctx context.Context, dir, selector string) (inventories, error) {
	if entries, err := os.ReadDir(dir); len(entries) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return inventories{}, cmp.Or(err, errors.New("the folder is not empty; name a new one"))
	}
	if _, err := p.connect(""); err != nil {
		return inventories{}, err
	}
	var entities []client.EntityInfo
	for _, kind := range entityKinds {
		listed, err := p.client.List(ctx, kind, p.namespace, selector)
		if err != nil {
			return inventories{}, err
		}
		entities = append(entities, listed...)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return inventories{}, err
	}
	work := filepath.Join(dir, unfinished)
	defer os.RemoveAll(work)
	exported, err := p.exportEach(ctx, work, entities)
	if err == nil {
		err = p.exportContracts(ctx, work, exported)
	}
	if err == nil {
		err = moveContent(work, dir)
	}
	return exported, err
}

// moveContent moves the folders of work into dir.
func moveContent(work, dir string) error {
	entries, err := os.ReadDir(work)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for i := 0; err == nil && i < len(entries); i++ {
		err = os.Rename(filepath.Join(work, entries[i].Name()), filepath.Join(dir, entries[i].Name()))
	}
	return err
}

func (p *plugin) exportEach(ctx context.Context, dir string, entities []client.EntityInfo) (inventories, error) {
	bar := p.progress("exporting", int64(max(len(entities), 1)), progressbar.OptionShowCount())
	defer bar.clear()
	exported := make([]inventory, len(entities))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for i, info := range entities {
		group.Go(func() error {
			defer bar.add(1)
			path := pathIn(dir, info.Kind.Resource(), info.Ref.Name)
			err := writeFile(path, func(file io.Writer) error {
				e, err := edit.Open(ctx, p.client, info.Kind, info.Ref, false)
				if err != nil {
					return err
				}
				found, err := exportEscaped(ctx, e, file)
				exported[i] = inventoryOf(info.Ref.Name, "exported", found)
				return err
			})
			if errors.Is(err, client.ErrNotFound) { // It was deleted, or has expired, since the list.
				exported[i] = inventory{}
				return os.Remove(path)
			} else if err != nil {
				return fmt.Errorf("%s %q: %w", info.Kind, info.Ref.Name, err)
			}
			return nil
		})
	}
	err := group.Wait()
	return inventories{Entities: slices.DeleteFunc(exported, func(in inventory) bool { return in.Name == "" })}, err
}

// exportContracts writes the contracts that the exports name, without which they cannot be restored.
func (p *plugin) exportContracts(ctx context.Context, dir string, exported inventories) error {
	names := sets.New[string]()
	for _, in := range exported.Entities {
		header, err := headerOf(pathIn(dir, in.Kind.Resource(), in.Name))
		if err != nil {
			return err
		}
		names.Insert(header.ContractNames()...)
	}
	api, err := p.contractsClient()
	if err != nil {
		return err
	}
	for name := range names {
		stored, err := api.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		kept := unstructured.Unstructured{Object: map[string]any{"spec": stored.Object["spec"]}}
		kept.SetGroupVersionKind(stored.GroupVersionKind())
		kept.SetName(name)
		err = writeFile(pathIn(dir, contractsFolder, name), func(file io.Writer) error {
			return unstructured.UnstructuredJSONScheme.Encode(&kept, file)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// writeFile makes a file that only its owner can read, and waits until it is on the disk.
func writeFile(path string, write func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Sync(), file.Close())
}
