// Package schema compiles users' JSON Schemas and validates values, paying for all of it from a budget.
package schema

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/mnemo-operator/mnemo/internal/memorycore/expression"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

const rootURL = "mnemo:///contract"

// Schema is a compiled JSON Schema. It is safe for concurrent use.
//
// The library passes nothing of the caller's to its callbacks, so they find the budget here.
// That is why only one validation of a Schema runs at a time.
type Schema struct {
	root *jsonschema.Schema
	// These are set if any subschema has unevaluatedItems or unevaluatedProperties.
	tracksItems, tracksProperties bool
	// patterns is a cache that is set only during compilation, when the library asks for each pattern twice.
	patterns map[string]*expression.Pattern

	// lock is full during a validation. It protects the fields below and the guards' state.
	lock   chan struct{}
	budget *expression.Budget
	// path is the subschemas that are being applied, from the root down.
	path path
}

// Compile refuses a schema that is not valid or loads anything. The memory of the result stays held in budget.
func Compile(text []byte, budget *expression.Budget) (*Schema, error) {
	s := &Schema{lock: make(chan struct{}, 1), budget: budget, patterns: map[string]*expression.Pattern{}}
	err := budget.Run(func() error {
		if err := s.compile(text); err != nil {
			return refusal.Invalid("", "%.2000v", err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	s.patterns = nil
	return s, nil
}

func (s *Schema) compile(text []byte) error {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return err
	}
	dynamicAnchors := payToCompile(document, s.budget)
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft2020)
	compiler.UseLoader(noLoader{})
	compiler.UseRegexpEngine(s.compilePattern)
	compiler.AssertFormat()
	if err := compiler.AddResource(rootURL, document); err != nil {
		return err
	}
	if s.root, err = compiler.Compile(rootURL); err != nil {
		return err
	}
	if err := checkExpansion(s.root, s.budget); err != nil {
		return err
	}
	// A $dynamicRef can lead to a subschema that no keyword points at.
	entries := []*jsonschema.Schema{s.root}
	for _, pointer := range dynamicAnchors {
		// What fails to compile is not a subschema that the root can reach.
		if anchored, err := compiler.Compile(rootURL + "#" + pointer); err == nil {
			entries = append(entries, anchored)
		}
	}
	for _, entry := range entries {
		s.guardAll(entry)
	}
	return nil
}

type noLoader struct{}

func (noLoader) Load(string) (any, error) {
	return nil, errors.New("a contract can load nothing from outside; copy the schema under $defs")
}

// Failure is the first way in which a value breaks a Schema.
type Failure struct {
	// Keyword is a place in the schema, such as #/properties/content/pattern.
	Keyword string
	// Field and Detail may quote the value.
	Field, Detail string
}

// Validate returns nil if a document is valid, and an error if budget did not let it find out.
// The document is decoded JSON, with each number as a json.Number.
func (s *Schema) Validate(document any, budget *expression.Budget) (*Failure, error) {
	select {
	case s.lock <- struct{}{}:
		defer func() { <-s.lock }()
	case <-budget.Done():
		return nil, expression.ErrAbandoned
	}
	defer budget.ReleaseTo(budget.Held())
	s.budget = budget
	err := budget.Run(func() error { return s.root.Validate(document) })
	if invalid, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		return firstFailure(invalid), nil
	}
	return nil, err
}

var english = message.NewPrinter(language.English)

func firstFailure(failure *jsonschema.ValidationError) *Failure {
	for len(failure.Causes) > 0 {
		// The validator walks maps, so its own order differs from run to run.
		failure = slices.MinFunc(failure.Causes, func(a, b *jsonschema.ValidationError) int {
			byField := slices.Compare(a.InstanceLocation, b.InstanceLocation)
			return cmp.Or(byField, strings.Compare(a.SchemaURL, b.SchemaURL))
		})
	}
	_, location, _ := strings.Cut(failure.SchemaURL, "#")
	return &Failure{
		Keyword: "#" + strings.Join(append([]string{location}, failure.ErrorKind.KeywordPath()...), "/"),
		Field:   strings.Join(failure.InstanceLocation, "."),
		Detail:  failure.ErrorKind.LocalizedString(english),
	}
}

// pattern is a regular expression that pays from the budget of whichever validation runs it.
type pattern struct {
	source   string
	compiled *expression.Pattern
	schema   *Schema
}

// compilePattern serves the schema's own patterns, and values that have the format "regex".
func (s *Schema) compilePattern(source string) (jsonschema.Regexp, error) {
	compiled := s.patterns[source]
	if compiled == nil {
		var err error
		if compiled, err = expression.CompilePattern(source, s.budget); err != nil {
			return nil, err
		}
	}
	if s.patterns != nil {
		s.patterns[source] = compiled
	}
	return &pattern{source, compiled, s}, nil
}

func (p *pattern) String() string { return p.source }

func (p *pattern) MatchString(text string) bool { return p.compiled.Matches(text, p.schema.budget) }
