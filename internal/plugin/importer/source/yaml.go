package source

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// yamlToJSON rewrites YAML 1.2 as JSON with every value on its original line. The usual converters
// would round numbers and read the key n as false.
func yamlToJSON(text []byte) ([]byte, error) {
	c := converter{line: 1, limit: min(32*len(text)+1<<20, maxFileBytes)}
	dec := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		if err := dec.Decode(&document); errors.Is(err, io.EOF) {
			return c.out, nil
		} else if err != nil {
			return nil, fmt.Errorf("not JSON, and not valid YAML: %s", strings.TrimPrefix(err.Error(), "yaml: "))
		}
		for _, root := range document.Content {
			if root.ShortTag() == "!!null" {
				continue
			}
			if err := c.write(root, 0); err != nil {
				return nil, err
			}
			c.out = append(c.out, ' ')
		}
	}
}

type converter struct {
	out  []byte
	line int
	// limit stops aliases from multiplying the input.
	limit int
}

func (c *converter) write(n *yaml.Node, depth int) error {
	c.moveTo(n)
	switch {
	case len(c.out) > c.limit:
		return fmt.Errorf("line %d: aliases expand the file past %d bytes; write the values out", c.line, c.limit)
	case depth > 2*value.MaxDepth:
		return fmt.Errorf("line %d: a value nests too deep, or an alias holds itself", c.line)
	case n.Kind == yaml.AliasNode:
		return c.write(n.Alias, depth+1)
	case n.Kind == yaml.ScalarNode:
		return c.scalar(n)
	}
	brackets := "[]"
	if n.Kind == yaml.MappingNode {
		brackets = "{}"
	}
	c.out = append(c.out, brackets[0])
	for i, child := range n.Content {
		isKey := n.Kind == yaml.MappingNode && i%2 == 0
		if i > 0 && (isKey || n.Kind == yaml.SequenceNode) {
			c.out = append(c.out, ',')
		}
		var err error
		if isKey {
			err = c.key(child)
		} else {
			err = c.write(child, depth+1)
		}
		if err != nil {
			return err
		}
	}
	c.out = append(c.out, brackets[1])
	return nil
}

func (c *converter) moveTo(n *yaml.Node) {
	for ; c.line < n.Line; c.line++ {
		c.out = append(c.out, '\n')
	}
}

func (c *converter) key(n *yaml.Node) error {
	c.moveTo(n)
	if n.Kind != yaml.ScalarNode || n.ShortTag() == "!!merge" {
		return fmt.Errorf("line %d: a key must be a plain name, not a merge (<<), an alias or a collection; "+
			"write the fields out", n.Line)
	}
	c.out = append(append(c.out, value.Marshal(n.Value)...), ':')
	return nil
}

func (c *converter) scalar(n *yaml.Node) error {
	tag, literal := n.ShortTag(), jsontext.Value(n.Value)
	numeric := tag == "!!int" || tag == "!!float"
	switch {
	case (numeric || n.Style == 0) && literal.Kind() == '0' && literal.IsValid():
		c.out = append(c.out, literal...)
	case numeric:
		return fmt.Errorf("line %d: YAML readers disagree on %.40s; "+
			"put it in quotes, or write it as a JSON number", n.Line, n.Value)
	case tag == "!!null":
		c.out = append(c.out, "null"...)
	case tag == "!!bool" && (strings.EqualFold(n.Value, "true") || strings.EqualFold(n.Value, "false")):
		c.out = append(c.out, strings.ToLower(n.Value)...)
	case tag == "!!str" || tag == "!!timestamp" || tag == "!!merge":
		c.out = append(c.out, value.Marshal(n.Value)...)
	default:
		return fmt.Errorf("line %d: JSON cannot hold this %.40s; write it as a string", n.Line, tag)
	}
	return nil
}
