package mcp

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/plugin/display"
	"github.com/mnemo-operator/mnemo/internal/shape"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

const (
	// pageBytes keeps a result from filling a model's context. A page always has one entry, however long.
	pageBytes = 64 << 10
	maxLimit  = 1000
)

// bounded checks an optional number, for which 0 means its default.
func bounded(field string, given, fallback, most int) (int, error) {
	if given < 0 || given > most {
		return 0, refusal.Invalid(field, "must be from 1 to %d", most)
	}
	return cmp.Or(given, fallback), nil
}

//nolint:lll // A struct tag cannot be split.
type recallInput struct {
	Query    string `json:"query" jsonschema:"Plain words, with no operators."`
	Limit    int32  `json:"limit,omitempty" jsonschema:"The greatest number of hits: 10 by default."`
	Where    string `json:"where,omitempty" jsonschema:"A CEL filter, such as self.metadata.topic == 'food'."`
	Source   string `json:"source,omitempty" jsonschema:"memories (the default), or transcript to search what was said."`
	HalfLife string `json:"halfLife,omitempty" jsonschema:"Favour recent hits: a score halves for each such span, like 30d."`
}

func (s *server) recall(ctx context.Context, in recallInput) (shape.Hits, error) {
	kind, name := v1alpha1.KindMemories, s.Memories
	switch {
	case in.Source == "transcript" && s.Transcript != "":
		if err := s.require(ctx, searchMessages); err != nil {
			return shape.Hits{}, err
		}
		kind, name = v1alpha1.KindTranscript, s.Transcript
	case in.Source != "" && in.Source != "memories":
		return shape.Hits{}, refusal.Invalid("source",
			"must be memories, or transcript if this server was started with one")
	}
	query := client.Query{Text: in.Query, Limit: in.Limit, Where: in.Where, HalfLife: in.HalfLife}
	return display.HitsOf(s.client.Search(ctx, kind, s.ref(name), query))
}

type readOutput struct {
	shape.Item
	Basis itemBasis `json:"basis" jsonschema:"The versions of the collection and the memory at this read."`
}

func (s *server) read(ctx context.Context, in naming) (readOutput, error) {
	m, target, err := s.open(ctx, in)
	if err != nil {
		return readOutput{}, err
	}
	item, err := target.Read(ctx, m)
	return readOutput{display.ItemsOf(item)[0], itemBasis{display.BasisOf(item.Basis), item.ETag}}, err
}

type listInput struct {
	Cursor string `json:"cursor,omitempty" jsonschema:"The nextCursor of the page before."`
	Limit  int    `json:"limit,omitempty" jsonschema:"The greatest number of memories on the page: 50 by default."`
}

type listOutput struct {
	Basis      shape.Basis  `json:"basis"`
	Total      int          `json:"total" jsonschema:"The number of memories in the collection."`
	Items      []shape.Item `json:"items"`
	NextCursor string       `json:"nextCursor,omitempty"`
}

// list pages by creation sequence, so that writes between two pages cause neither a gap nor a repeat.
func (s *server) list(ctx context.Context, in listInput) (listOutput, error) {
	limit, err := bounded("limit", in.Limit, 50, maxLimit)
	if err != nil {
		return listOutput{}, err
	}
	from, err := strconv.ParseInt(cmp.Or(in.Cursor, "0"), 10, 64)
	if err != nil || from < 0 {
		return listOutput{}, refusal.Invalid("cursor",
			"must be the nextCursor of an earlier page; leave it out to start again")
	}
	m, err := s.memories(ctx)
	if err != nil {
		return listOutput{}, err
	}
	part, err := m.List(ctx, from, int32(limit))
	for i, size := 0, 0; i < len(part.Items); i++ {
		if size >= pageBytes {
			part.Items, part.Next = part.Items[:i], part.Items[i].CreatedSequence
			break
		}
		size += len(part.Items[i].Content) + len(part.Items[i].Metadata)
	}
	page := listOutput{Basis: display.BasisOf(part.Basis), Total: int(part.Total)}
	page.Items = display.ItemsOf(part.Items...)
	if part.Next != 0 {
		page.NextCursor = strconv.FormatInt(part.Next, 10)
	}
	return page, err
}

type historyInput struct {
	naming
	Limit int `json:"limit,omitempty" jsonschema:"The greatest number of changes: 20 by default."`
}

type historyOutput struct {
	display.History
	Omitted int `json:"omitted" jsonschema:"The number of earlier changes that were left out."`
}

func (s *server) history(ctx context.Context, in historyInput) (historyOutput, error) {
	limit, err := bounded("limit", in.Limit, 20, maxLimit)
	if err != nil {
		return historyOutput{}, err
	}
	records, err := s.records(ctx, in.naming)
	if err != nil {
		return historyOutput{}, err
	}
	history, err := display.HistoryOf(records)
	// The limit counts changes, since one Record of an import has thousands. The newest changes are kept.
	omitted := 0
	for i, record := range slices.Backward(history.Records) {
		kept := min(len(record.Changes), limit)
		history.Records[i].Changes = record.Changes[len(record.Changes)-kept:]
		limit -= kept
		omitted += len(record.Changes) - kept
	}
	history.Records = slices.DeleteFunc(history.Records, func(r display.Record) bool { return len(r.Changes) == 0 })
	return historyOutput{history, omitted}, err
}

// records reads the Records of one memory, or those of the whole collection if the arguments name none.
func (s *server) records(ctx context.Context, n naming) ([]v1alpha1.Record, error) {
	if n == (naming{}) {
		m, err := s.memories(ctx)
		if err != nil {
			return nil, err
		}
		return m.History(ctx)
	}
	m, target, err := s.open(ctx, n)
	if err != nil {
		return nil, err
	}
	return target.History(ctx, m)
}
