package client

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/hosted"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
)

// A Member names one entry of one of a View's sources.
type Member = v1alpha1.Member

// A ViewBasis is the state of a View and all its sources that a read saw. It is a plain value that can be stored.
type ViewBasis = v1alpha1.ViewBasis

// A WordsOnly says that some or all of a source with spec.search.semantic was searched by its words alone, and why.
type WordsOnly = v1alpha1.WordsOnly

// A Capture is the values of a View's entries at one basis.
type Capture struct {
	Basis ViewBasis `json:"basis"`
	// Entries are the members, then each source's selection.
	Entries []Entry `json:"entries"`
	// Tokens is what the entries count against the budget, and 0 without one.
	Tokens int64 `json:"tokens,omitempty"`
	// Dropped is the number of selected entries that the budget left out.
	Dropped int64 `json:"dropped,omitempty"`
	// WordsOnly is empty if every search that should have gone by meaning did so, for every text.
	WordsOnly []WordsOnly `json:"wordsOnly,omitempty"`
}

// An Entry is one memory, message or other value of a [Capture].
type Entry struct {
	Member
	// MemoryID is a memory's id. Its Key is the item's key if it has one, and otherwise this id.
	MemoryID string `json:"memoryId,omitempty"`
	// Content is the exact text. For a provider's message it is the text of its parts, one a line.
	Content  string          `json:"content"`
	Metadata json.RawMessage `json:"metadata,omitempty"`
	// At is when a memory or a message happened. ExpiresAt and ETag are a memory's, as in an [Item].
	At        time.Time `json:"at,omitzero"`
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
	ETag      string    `json:"etag,omitempty"`
	// Message is set for a message, and is what was appended, without its At.
	Message *Message `json:"message,omitempty"`
	// Ref names a message, as for [Usage].
	Ref MessageRef `json:"ref,omitzero"`
	// Role is a message's speaker, in any format.
	Role Role `json:"role,omitempty"`
	// Score is above zero for a search hit. It compares only with the scores of the same search.
	Score float64 `json:"score,omitempty"`
	// WordScore and MeaningScore are the parts of Score, in a search that went by both.
	WordScore    float64 `json:"wordScore,omitempty"`
	MeaningScore float64 `json:"meaningScore,omitempty"`
	// Clipped marks an entry that the budget's MaxEntryTokens has cut down.
	Clipped bool `json:"clipped,omitempty"`
	// Erased marks an entry that was deleted, redacted or retracted after a Once View captured it.
	// It has no value, and is rendered as "[erased]".
	Erased bool `json:"erased,omitempty"`
}

// Capture reads what a View with this spec would show now, and stores nothing. It sees every write that has
// returned, and has no size limit. Without [WithDataAPI], the caller needs get on the sources and on Pages.
func (c *Client) Capture(ctx context.Context, namespace string, spec v1alpha1.ViewSpec) (Capture, error) {
	return c.capture(ctx, inlineView(namespace, spec), view.Options{})
}

func inlineView(namespace string, spec v1alpha1.ViewSpec) *v1alpha1.View {
	return &v1alpha1.View{ObjectMeta: metav1.ObjectMeta{Namespace: namespace}, Spec: spec}
}

func (c *Client) capture(ctx context.Context, v *v1alpha1.View, options view.Options) (Capture, error) {
	if err := c.checkCapture(v); err != nil {
		return Capture{}, err
	}
	here := func(c *Client) (Capture, error) { return c.captureHere(ctx, v, options) }
	switch {
	case needsOwnSources(v.Spec):
		return here(c)
	case options.Expected == nil:
		return c.preferManager(func() (Capture, error) { return c.captureInManager(ctx, v) }, here)
	}
	return c.preferHere(func() (Capture, error) {
		captured, err := c.captureInManager(ctx, v)
		if err == nil {
			err = public(view.CheckBasis(*options.Expected, captured.Basis))
		}
		if err != nil {
			return Capture{}, err
		}
		return captured, nil
	}, here)
}

func (c *Client) checkCapture(v *v1alpha1.View) error {
	switch err := c.checkOpen(); {
	case err != nil:
		return err
	case v.Namespace == "":
		return invalid("namespace", "must not be empty")
	case c.dataAPI: // Encoding would replace invalid UTF-8 before the manager could refuse it.
		return public(view.Validate(v.Spec))
	}
	return nil
}

func (c *Client) captureHere(ctx context.Context, v *v1alpha1.View, options view.Options) (Capture, error) {
	if c.host != nil {
		options.MaxBytes = hosted.MaxBytes
	}
	captured, err := c.capturer.Capture(ctx, v, options)
	if err == nil && c.host != nil {
		err = c.host.Hold(hosted.Copies * view.Size(captured))
	}
	if err != nil {
		return Capture{}, public(err)
	}
	return DecodeCapture(captured)
}

// DecodeCapture converts a View's status or the answer to an Inline View.
// One that has no basis gives [ErrTargetNotFound]. An entry that a Once View has lost is marked as Erased.
func DecodeCapture(captured v1alpha1.Capture) (Capture, error) {
	if captured.Basis == nil {
		return Capture{}, refuse(v1alpha1.ReasonTargetNotFound, "",
			"the View has no capture; its Ready condition says why")
	}
	decoded := Capture{Basis: *captured.Basis.DeepCopy(), Tokens: captured.Tokens, Dropped: captured.Dropped}
	decoded.Entries, decoded.WordsOnly = make([]Entry, len(captured.Entries)), slices.Clone(captured.WordsOnly)
	for i, entry := range captured.Entries {
		var err error
		if decoded.Entries[i], err = decodeEntry(entry, decoded.Basis); err != nil {
			return Capture{}, public(fmt.Errorf("entries[%d]: %w", i, err))
		}
	}
	return decoded, nil
}

func decodeEntry(stored v1alpha1.Entry, basis ViewBasis) (Entry, error) {
	item, err := view.ItemOf(stored)
	entry := Entry{
		Member: Member{Source: stored.Source, Key: stored.Key}, MemoryID: stored.MemoryID,
		Content: item.Value.Content, Metadata: bytes.Clone(item.Value.Metadata), Erased: stored.Erased,
		At: item.At, ExpiresAt: item.ExpiresAt, ETag: stored.ETag, Clipped: stored.Clipped,
	}
	if m := item.Message; m != nil {
		source, _ := view.SourceBasis(basis, stored.Source)
		derived := transcript.Derive(m.Message)
		entry.Message, entry.Ref = &m.Message, MessageRef{ID: source.ID, Index: m.Index}
		entry.Role, entry.Content = derived.Role, derived.Text()
		if m.Metadata != "" {
			entry.Metadata = json.RawMessage(m.Metadata)
		}
	}
	parse := func(text string) (score float64) {
		if err == nil && text != "" {
			score, err = strconv.ParseFloat(text, 64)
		}
		return score
	}
	entry.Score = parse(stored.Score)
	entry.WordScore, entry.MeaningScore = parse(stored.WordScore), parse(stored.MeaningScore)
	return entry, err
}
