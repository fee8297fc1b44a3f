// Package manifests holds Mnemo's CRDs, roles, webhook configurations and APIService. The webhook checks writes
// against the CRDs' schemas, and a local cluster installs all of them.
package manifests

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// files is a copy of parts of config/, made by `make generate`, because a package can embed only what is below it.
//
//go:embed config
var files embed.FS

// Objects returns every object in the order of its file's path, which puts a namespace before its contents.
func Objects() (objects []*unstructured.Unstructured, err error) {
	err = each("config/*/*.yaml", func(content []byte) error {
		decoded, err := Decode(content)
		objects = append(objects, decoded...)
		return err
	})
	return objects, err
}

// Decode returns the objects in a stream of YAML documents.
func Decode(content []byte) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(content))
	for {
		var object *unstructured.Unstructured
		if err := decoder.Decode(&object); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		if object != nil {
			objects = append(objects, object)
		}
	}
}

// Schemas returns the OpenAPI schema of each CRD, by kind.
func Schemas() (map[string]*spec.Schema, error) {
	schemas := map[string]*spec.Schema{}
	return schemas, each("config/crd/*.yaml", func(content []byte) error {
		var crd struct {
			Spec struct {
				Names    struct{ Kind string }
				Versions []struct {
					Schema struct{ OpenAPIV3Schema *spec.Schema }
				}
			}
		}
		if err := yaml.NewYAMLToJSONDecoder(bytes.NewReader(content)).Decode(&crd); err != nil {
			return err
		}
		if len(crd.Spec.Versions) != 1 {
			return fmt.Errorf("has %d versions, and so no single schema", len(crd.Spec.Versions))
		}
		schemas[crd.Spec.Names.Kind] = crd.Spec.Versions[0].Schema.OpenAPIV3Schema
		return nil
	})
}

func each(pattern string, use func(content []byte) error) error {
	paths, err := fs.Glob(files, pattern)
	if err != nil {
		return err
	}
	for _, path := range paths {
		content, err := files.ReadFile(path)
		if err == nil {
			err = use(content)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}
