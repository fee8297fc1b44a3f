package plugin

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/dynamic"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
)

// A folder of exports, as export --all writes it and restore --all reads it:
//
//	DIR/memories/NAME.json
//	DIR/transcripts/NAME.json
//	DIR/contentcontracts/NAME.json

const (
	contractsFolder = "contentcontracts"
	// unfinished holds the files until the last is written. A restore refuses a folder that still has it.
	unfinished = "unfinished"
	// A name may be longer than a file's. Its first longestStem bytes are then a folder, which ends in continued.
	longestStem = 200
	continued   = "+"
)

var (
	entityKinds = []v1alpha1.EntityKind{v1alpha1.KindMemories, v1alpha1.KindTranscript}
	contracts   = v1alpha1.GroupVersion.WithResource(contractsFolder)
)

// allFlags gives export or restore its --all and --selector.
func allFlags(cmd *cobra.Command, verb string) (all *bool, selector *string) {
	all = cmd.Flags().Bool("all", false, verb+" many entities; the argument is their folder")
	selector = selectorFlag(cmd, "With --all, take only the entities that match this label `selector`")
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case *all && len(args) > 1:
			return usageError(cmd, "--all takes one argument, the folder")
		case !*all && *selector != "":
			return usageError(cmd, "--selector needs --all")
		}
		return nil
	}
	return all, selector
}

// pathIn is where a folder keeps an object.
func pathIn(dir, resource, name string) string {
	if len(name) > longestStem {
		name = name[:longestStem] + continued + "/" + name[longestStem:]
	}
	return filepath.Join(dir, resource, name+".json")
}

// namesIn lists the objects of a resource that a folder keeps. It skips hidden files, such as file managers leave.
func namesIn(dir, resource string) (names []string, err error) {
	files := os.DirFS(filepath.Join(dir, resource))
	err = fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasPrefix(path, ".") {
			return err
		}
		name, isJSON := strings.CutSuffix(strings.Replace(path, continued+"/", "", 1), ".json")
		if !isJSON || len(validation.IsDNS1123Subdomain(name)) > 0 {
			return fmt.Errorf("%s is not NAME.json with the name of an object; move it out of the folder",
				filepath.Join(dir, resource, path))
		}
		names = append(names, name)
		return nil
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return names, err
}

// inventories is the result of export --all and restore --all.
type inventories struct {
	Entities []inventory `json:"entities"`
	// Skipped names, as KIND/NAME, the entities that a restore found in place.
	Skipped []string `json:"skipped,omitempty"`
}

func (p *plugin) showInventories(s *screen, all inventories) {
	for _, in := range all.Entities {
		showInventory(s, in)
	}
	for _, name := range all.Skipped {
		s.line("%s skipped: it exists, with the same id", name)
	}
	if len(all.Entities)+len(all.Skipped) == 0 {
		p.note("No entities.")
	}
}

// contractsClient reaches the ContentContracts of the chosen namespace.
func (p *plugin) contractsClient() (dynamic.ResourceInterface, error) {
	config, namespace, err := p.config()
	if err != nil {
		return nil, err
	}
	c, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return c.Resource(contracts).Namespace(namespace), nil
}

// atOnce is how many entities are exported or restored at a time.
const atOnce = 8
