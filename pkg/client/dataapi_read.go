package client

import (
	"context"
	"errors"
	"slices"

	"k8s.io/client-go/rest"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
	"github.com/mnemo-operator/mnemo/internal/query"
	"github.com/mnemo-operator/mnemo/internal/shape"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// A localCapture makes a capture in this process, with the given Client's capturer.
type localCapture = func(*Client) (Capture, error)

// preferManager has the manager make a capture, if the Client works through the data API or the capture needs the
// embedder. The errors of both functions are public.
func (c *Client) preferManager(inManager func() (Capture, error), here localCapture) (Capture, error) {
	if c.dataAPI {
		return c.tryManager(inManager, here)
	}
	return c.preferHere(inManager, here)
}

// preferHere turns to the manager only for a search by meaning.
func (c *Client) preferHere(inManager func() (Capture, error), here localCapture) (Capture, error) {
	if c.host != nil {
		return here(c)
	}
	declining := *c
	declining.capturer = c.capturer.DecliningSemantic()
	if captured, err := here(&declining); !errors.Is(err, query.ErrSemantic) {
		return captured, err
	}
	return c.tryManager(inManager, here)
}

// tryManager makes the capture here if the manager does not serve it, is busy or finds it too large.
func (c *Client) tryManager(inManager func() (Capture, error), here localCapture) (Capture, error) {
	captured, err := inManager()
	unserved := storage.IsUnserved(err) || errors.Is(err, ErrForbidden)
	_, refused := errors.AsType[*RefusedError](err)
	if err == nil || errors.Is(err, ErrNotFound) && !unserved ||
		refused && !unserved && !errors.Is(err, ErrBusy) && !errors.Is(err, ErrTooLarge) {
		return captured, err
	}
	captured, own := here(c)
	if errors.Is(own, ErrForbidden) && !unserved {
		return Capture{}, err // The manager's answer says more than that the user may not do without it.
	}
	return captured, own
}

// ask sends a read to the data API. It does not wait out a 429, since the Client can do the work itself.
func ask[T any](ctx context.Context, request *rest.Request) (T, error) {
	return publicResult(decodeAnswer[T](request.SetHeader("Content-Type", "application/json").MaxRetries(0).Do(ctx)))
}

func (c *Client) postTo(namespace, route string, body any) *rest.Request {
	return c.api.Post().AbsPath(storage.DataAPI).Namespace(namespace).Resource(route).Body(jsonBody(body))
}

// needsOwnSources reports whether a spec names a source that only this program can read.
func needsOwnSources(spec v1alpha1.ViewSpec) bool {
	return slices.ContainsFunc(view.Targets(spec), func(t view.Target) bool { return t.Kind == view.External })
}

func (c *Client) captureInManager(ctx context.Context, v *v1alpha1.View) (Capture, error) {
	request := c.postTo(v.Namespace, "captures", shape.CaptureRequest{Spec: v.Spec})
	if v.UID != "" {
		request = c.api.Get().AbsPath(storage.DataAPI).Namespace(v.Namespace).Resource("views").Name(v.Name)
		request.SubResource("capture")
	}
	answer, err := ask[shape.Capture](ctx, request)
	if err != nil {
		return Capture{}, err
	}
	if answer.Basis.ViewUID != string(v.UID) {
		return Capture{}, refuse(v1alpha1.ReasonBasisConflict, "", "another View has taken the name %q", v.Name)
	}
	captured := captureOf(answer.Basis, answer.Entries, answer.WordsOnly)
	if v.Spec.Budget != nil {
		captured.Tokens, captured.Dropped = answer.Tokens, answer.Dropped
	}
	return captured, nil
}

func (c *Client) searchInManager(ctx context.Context, ref storage.Ref, id string, q Query) (Capture, error) {
	answer, err := ask[shape.Hits](ctx, ref.InDataAPI(c.api.Post(), "search").Body(jsonBody(q.shape())))
	if err != nil {
		return Capture{}, err
	}
	if id != "" && id != answer.Basis.ID {
		return Capture{}, public(errNamesake(ref, answer.Basis.ID, id))
	}
	for i := range answer.Hits {
		answer.Hits[i].Source = ref.Name
	}
	source := view.WholeSource(ref.Name, answer.Basis.ID, answer.Basis.Sequence)
	return captureOf(ViewBasis{Sources: []v1alpha1.SourceBasis{source}}, answer.Hits, answer.WordsOnly), nil
}

func (c *Client) searchAllInManager(ctx context.Context, namespace string, search shape.SearchAcross) (Capture, error) {
	answer, err := ask[shape.NamedHits](ctx, c.postTo(namespace, "searches", search))
	if err != nil {
		return Capture{}, err
	}
	var basis ViewBasis
	entries := make([]shape.Entry, len(answer.Hits))
	for i, hit := range answer.Hits {
		if _, listed := view.SourceBasis(basis, hit.Name); !listed {
			basis.Sources = append(basis.Sources, view.WholeSource(hit.Name, hit.Basis.ID, hit.Basis.Sequence))
		}
		entries[i], entries[i].Source = hit.Entry, hit.Name
	}
	return captureOf(basis, entries, answer.WordsOnly), nil
}

func (q Query) shape() shape.Search {
	return shape.Search{Query: q.Text, Limit: q.Limit, Where: q.Where, HalfLife: q.HalfLife}
}

// captureOf is DecodeCapture for the entries of the data API.
func captureOf(basis ViewBasis, entries []shape.Entry, wordsOnly []WordsOnly) Capture {
	captured := Capture{Basis: basis, Entries: make([]Entry, len(entries)), WordsOnly: wordsOnly}
	for i, e := range entries {
		entry := Entry{
			Member: Member{Source: e.Source, Key: e.Key}, MemoryID: e.ID, Content: e.Content, Role: Role(e.Role),
			At: e.At, ExpiresAt: e.ExpiresAt, ETag: e.ETag, Score: e.Score, Clipped: e.Clipped, Erased: e.Erased,
			WordScore: e.WordScore, MeaningScore: e.MeaningScore,
		}
		if len(e.Metadata) > 0 {
			entry.Metadata, _ = value.Canonical(e.Metadata) // It was stored, so it is valid.
		}
		if e.Role != "" || e.Format != "" {
			m := Message{Format: e.Format, JSON: string(e.Message)}
			if e.Format == "" {
				m = Message{Role: entry.Role, Content: e.Content}
			}
			m.Metadata, m.Redacted = v1alpha1.JSONText(entry.Metadata), e.Redacted
			source, _ := view.SourceBasis(basis, e.Source)
			index, _ := view.MessageIndex(e.Key)
			entry.Message, entry.Ref = &m, MessageRef{ID: source.ID, Index: index}
		}
		captured.Entries[i] = entry
	}
	return captured
}
