package plugin

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mnemo-operator/mnemo/internal/memorycore/backup"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/plugin/edit"
	"github.com/mnemo-operator/mnemo/internal/plugin/importer/source"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

// stored is one export of a folder.
type stored struct {
	path, name string
	header     backup.Header
}

// restoreAll goes on after an entity fails, since the others do not depend on it. Its error names each that did.
func (p *plugin) restoreAll(ctx context.Context, dir, selector string) (inventories, error) {
	result := inventories{Entities: []inventory{}}
	exports, err := exportsIn(dir, selector)
	if err != nil {
		return result, err
	}
	if _, err := p.connect(""); err != nil {
		return result, err
	}
	if err := p.restoreContracts(ctx, dir, exports); err != nil {
		return result, err
	}
	bar := p.progress("restoring", int64(max(len(exports), 1)), progressbar.OptionShowCount())
	defer bar.clear()
	restored, failures := make([]*client.Inventory, len(exports)), make([]error, len(exports))
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i, export := range exports {
		group.Go(func() error {
			defer bar.add(1)
			restored[i], failures[i] = p.restoreUnlessThere(ctx, export)
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return result, err
	}
	for i, export := range exports {
		switch {
		case failures[i] != nil:
			failures[i] = fmt.Errorf("%s: %w", export.path, failures[i])
		case restored[i] == nil:
			result.Skipped = append(result.Skipped, strings.ToLower(string(export.header.Kind))+"/"+export.name)
		default:
			result.Entities = append(result.Entities, inventoryOf(export.name, "restored", *restored[i]))
		}
	}
	return result, errors.Join(failures...)
}

// exportsIn reads the header of each export of a folder, and returns those whose labels match.
func exportsIn(dir, selector string) (exports []stored, _ error) {
	wanted, err := labels.Parse(selector)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(filepath.Join(dir, unfinished)); err == nil {
		return nil, fmt.Errorf("%s is from an export that did not finish; export again into a new folder", dir)
	}
	found := 0
	for _, kind := range entityKinds {
		names, err := namesIn(dir, kind.Resource())
		if err != nil {
			return nil, err
		}
		found += len(names)
		for _, name := range names {
			export := stored{path: pathIn(dir, kind.Resource(), name), name: name}
			if export.header, err = headerOf(export.path); err != nil {
				return nil, err
			}
			if export.header.Kind != kind {
				return nil, fmt.Errorf("%s holds a %s, not a %s", export.path, export.header.Kind, kind)
			}
			if wanted.Matches(labels.Set(export.header.Labels)) {
				exports = append(exports, export)
			}
		}
	}
	if found == 0 && len(entries) > 0 {
		return nil, fmt.Errorf("%s has no memories/NAME.json or transcripts/NAME.json, as export --all writes", dir)
	}
	return exports, nil
}

func headerOf(path string) (backup.Header, error) {
	file, err := os.Open(path)
	if err != nil {
		return backup.Header{}, err
	}
	defer file.Close()
	export, err := backup.Open(file)
	if err != nil {
		return backup.Header{}, fmt.Errorf("%s: %w", path, err)
	}
	return export.Header(), nil
}

// restoreContracts creates those of the exports' contracts that the folder has and the namespace lacks.
// Each restore checks that the contract in the namespace is the one that its export pins.
func (p *plugin) restoreContracts(ctx context.Context, dir string, exports []stored) error {
	names := sets.New[string]()
	for _, export := range exports {
		names.Insert(export.header.ContractNames()...)
	}
	api, err := p.contractsClient()
	if err != nil {
		return err
	}
	for name := range names {
		path := pathIn(dir, contractsFolder, name)
		contract, err := readContract(path)
		if err == nil {
			_, err = api.Create(ctx, contract, metav1.CreateOptions{})
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

func readContract(path string) (*unstructured.Unstructured, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := source.ReadText(file, journal.MaxHeadBytes)
	if err != nil {
		return nil, err
	}
	var contract unstructured.Unstructured
	return &contract, contract.UnmarshalJSON(text)
}

// restoreUnlessThere returns nil for an entity that exists with the export's id.
func (p *plugin) restoreUnlessThere(ctx context.Context, export stored) (*client.Inventory, error) {
	ref := client.Ref{Namespace: p.namespace, Name: export.name, ID: export.header.ID}
	if _, err := edit.Open(ctx, p.client, export.header.Kind, ref, false); !errors.Is(err, client.ErrNotFound) {
		return nil, err
	}
	file, err := os.Open(export.path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	restored, err := p.client.Restore(ctx, ref, file)
	return &restored, err
}
