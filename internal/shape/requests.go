package shape

import (
	"encoding/json"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// A Write is the body of one of the data API's writes. Each has only the fields of a request that its route allows.
type Write interface {
	Request() (v1alpha1.Request, error)
}

// Envelope is what every write may have.
type Envelope struct {
	// RequestID is taken so that any request fits, and is not used: the answer is the request's own.
	RequestID string              `json:"requestId,omitempty"`
	Expected  *v1alpha1.Expected  `json:"expected,omitempty"`
	Operation *v1alpha1.Operation `json:"operation,omitempty"`
	Origin    *v1alpha1.Origin    `json:"origin,omitempty"`
}

func (e Envelope) request() v1alpha1.Request {
	return v1alpha1.Request{Expected: e.Expected, Operation: e.Operation, Origin: e.Origin}
}

// ChangesRequest changes a Memories.
type ChangesRequest struct {
	Envelope
	Changes         []v1alpha1.Change           `json:"changes,omitempty"`
	ContentContract *v1alpha1.ContractReference `json:"contentContract,omitempty"`
}

// Request implements Write.
func (b ChangesRequest) Request() (v1alpha1.Request, error) {
	request := b.request()
	request.Changes, request.ContentContract = b.Changes, b.ContentContract
	return request, nil
}

// MessagesRequest appends to a Transcript, or starts a segment.
type MessagesRequest struct {
	Envelope
	Messages     []NewMessage           `json:"messages,omitempty"`
	StartSegment *v1alpha1.StartSegment `json:"startSegment,omitempty"`
}

// Request implements Write.
func (b MessagesRequest) Request() (v1alpha1.Request, error) {
	request := b.request()
	request.StartSegment = b.StartSegment
	for i, given := range b.Messages {
		m, err := given.Stored()
		if err != nil {
			return request, refusal.At("messages", i, err)
		}
		request.Messages = append(request.Messages, m)
	}
	return request, nil
}

// NewMessage is a message in any of its stored forms, or a provider's as plain JSON.
type NewMessage struct {
	v1alpha1.Message
	// Provided is the provider's message, which needs a format.
	Provided json.RawMessage `json:"message,omitempty"`
}

// Stored returns the message with a provider's as its JSON text.
func (m NewMessage) Stored() (v1alpha1.Message, error) {
	switch {
	case len(m.Provided) == 0 && m.Format != "" && m.JSON == "":
		return m.Message, refusal.Invalid("message", "is required with a format")
	case len(m.Provided) == 0:
		return m.Message, nil
	case m.Format == "" || m.Role != "" || m.Content != "" || m.JSON != "":
		return m.Message, refusal.Invalid("message", "needs a format, and takes the place of role, content and json")
	}
	var err error
	m.JSON, err = value.Minimal(m.Provided)
	return m.Message, refusal.Under("message", err)
}

// RedactionsRequest redacts messages of a Transcript, or retracts its end.
type RedactionsRequest struct {
	Envelope
	Redact  []NewRedaction       `json:"redact,omitempty"`
	Retract *v1alpha1.Retraction `json:"retract,omitempty"`
}

// NewRedaction is a v1alpha1.Redaction whose replacement is a NewMessage.
type NewRedaction struct {
	Index   *int64      `json:"index"`
	Message *NewMessage `json:"message,omitempty"`
	IfMatch string      `json:"ifMatch,omitempty"`
}

// Request implements Write.
func (b RedactionsRequest) Request() (v1alpha1.Request, error) {
	request := b.request()
	request.Retract = b.Retract
	for i, given := range b.Redact {
		redaction := v1alpha1.Redaction{Index: given.Index, IfMatch: given.IfMatch}
		if given.Message != nil {
			m, err := given.Message.Stored()
			if err != nil {
				return request, refusal.At("redact", i, refusal.Under("message", err))
			}
			redaction.Message = &m
		}
		request.Redact = append(request.Redact, redaction)
	}
	return request, nil
}

// Search is a search in one entity.
type Search struct {
	Query string `json:"query"`
	Limit int32  `json:"limit,omitempty"`
	Where string `json:"where,omitempty"`
	// HalfLife, such as 30d, takes the place of the entity's spec.search.halfLife.
	HalfLife string `json:"halfLife,omitempty"`
}

// SearchAcross is a search in the entities of a kind that match a label selector. An empty selector matches all.
type SearchAcross struct {
	Search
	Kind     v1alpha1.EntityKind `json:"kind"`
	Selector string              `json:"selector,omitempty"`
}

// CaptureRequest captures a spec that is not stored.
type CaptureRequest struct {
	Spec v1alpha1.ViewSpec `json:"spec"`
	// Expected, if set, must be the current basis.
	Expected *v1alpha1.ViewBasis `json:"expected,omitempty"`
	// Format asks for the entries as a provider's request too.
	Format       v1alpha1.Format `json:"format,omitempty"`
	KeepThinking bool            `json:"keepThinking,omitempty"`
}
