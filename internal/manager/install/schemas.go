package install

import (
	"fmt"
	"io/fs"

	"k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/yaml"
)

// Schemas returns the OpenAPI schema of each of Mnemo's CRDs, by kind.
func Schemas() (map[string]*spec.Schema, error) {
	paths, err := fs.Glob(manifests, "manifests/crd/*.yaml")
	if err != nil {
		return nil, err
	}
	schemas := map[string]*spec.Schema{}
	for _, path := range paths {
		content, err := manifests.ReadFile(path)
		if err != nil {
			return nil, err
		}
		var crd struct {
			Spec struct {
				Names    struct{ Kind string }
				Versions []struct {
					Schema struct{ OpenAPIV3Schema *spec.Schema }
				}
			}
		}
		if err := yaml.Unmarshal(content, &crd); err != nil {
			return nil, fmt.Errorf("reading %s: %w", path, err)
		}
		if len(crd.Spec.Versions) != 1 {
			return nil, fmt.Errorf("%s has %d versions, and so no single schema", path, len(crd.Spec.Versions))
		}
		schemas[crd.Spec.Names.Kind] = crd.Spec.Versions[0].Schema.OpenAPIV3Schema
	}
	return schemas, nil
}
