package source

import (
	"bytes"
	"fmt"
	"regexp"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
)

var fenceOrComment = regexp.MustCompile("^(```|//|/[*])")

// entries reads the file as JSON, JSON Lines or YAML, and returns its values or the elements of its only list.
func (f *File) entries() (_ []node, err error) {
	// What starts like JSON is never tried as YAML, which would accept a mistake such as Python's None as a string.
	switch start := bytes.TrimSpace(f.text); {
	case fenceOrComment.Match(start):
		offset := bytes.Index(f.text, start[:2])
		return nil, f.Errorf(offset, "a Markdown fence or a comment is not part of JSON; remove it")
	case start[0] != '{' && start[0] != '[':
		if f.text, err = yamlToJSON(f.text); err != nil {
			return nil, fmt.Errorf("%w%s", err, f.textAdvice())
		}
		f.converted = true
	}
	documents, err := f.documentsIn(0, len(f.text))
	if err != nil && f.isJSONLines() {
		documents, err = f.lines()
	}
	if err != nil || len(documents) == 0 {
		return nil, err
	}
	if err := f.refuseOtherFile(documents[0]); err != nil {
		return nil, err
	}
	if len(documents) == 1 && documents[0].kind() == '[' {
		return documents[0].elements(), nil
	}
	return documents, nil
}

// textAdvice is for a file that may be in one of the formats that only a name shows.
func (f *File) textAdvice() string {
	if f.Kind != v1alpha1.KindMemories {
		return ""
	}
	return "; if this is Markdown or CSV, say so with --format"
}

// refuseOtherFile points to the right command for files that are easily mistaken for an import.
func (f *File) refuseOtherFile(first node) error {
	switch o := first.object(); {
	case first.kind() != '{' && first.kind() != '[':
		return first.errorf("this is not JSON, JSON Lines or YAML with entries in it%s", f.textAdvice())
	case o.has("apiVersion", "kind"):
		return first.errorf("this is a Kubernetes manifest; use kubectl apply")
	case o.has("version", "id", "sequence"):
		return first.errorf("this is a Mnemo export; use kubectl mnemo restore")
	}
	return nil
}
