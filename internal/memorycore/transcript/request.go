package transcript

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// Normalize checks the parts of a request that are particular to a Transcript,
// and puts its messages in their stored form.
func Normalize(request v1alpha1.Request) (v1alpha1.Request, error) {
	return normalize(request, decodeSubmitted)
}

// NormalizeUnsent is Normalize for a request that has not passed the API server yet, so that its numbers are exact.
func NormalizeUnsent(request v1alpha1.Request) (v1alpha1.Request, error) {
	return normalize(request, Decode)
}

type decoder func(v1alpha1.Message) (v1alpha1.Message, error)

func normalize(request v1alpha1.Request, decode decoder) (_ v1alpha1.Request, err error) {
	asks := map[string]bool{
		"messages": len(request.Messages) > 0, "startSegment": request.StartSegment != nil,
		"redact": len(request.Redact) > 0, "retract": request.Retract != nil,
	}
	maps.DeleteFunc(asks, func(_ string, asked bool) bool { return !asked })
	switch retract := request.Retract; {
	case len(request.Changes) > 0 || request.ContentContract != nil:
		return request, refusal.Invalid("",
			"a Transcript takes messages, startSegment, redact or retract, not changes or contentContract")
	case len(asks) > 1:
		names := slices.Sorted(maps.Keys(asks))
		return request, refusal.Invalid("",
			"give %s and %s in two requests", names[0], names[1])
	case retract != nil && (retract.From == nil || *retract.From < 0):
		return request, refusal.Invalid("retract.from", "must be the first index to erase; 0 erases every message")
	}
	if request.Messages, err = encodeAll(request.Messages, decode); err != nil {
		return request, err
	}
	request.Redact, err = encodeRedactions(request.Redact, decode)
	return request, err
}

func encodeAll(messages []v1alpha1.Message, decode decoder) ([]v1alpha1.Message, error) {
	if err := journal.CheckBatch("messages", len(messages)); err != nil {
		return nil, err
	}
	var encoded []v1alpha1.Message
	for i, m := range messages {
		m, err := reencode(m, decode)
		if err != nil {
			return nil, refusal.At("messages", i, err)
		}
		encoded = append(encoded, m)
	}
	return encoded, nil
}

func reencode(m v1alpha1.Message, decode decoder) (v1alpha1.Message, error) {
	m, err := decode(m)
	if err == nil {
		err = journal.CheckValueBytes(len(m.Content) + len(m.JSON) + len(m.Metadata))
	}
	if err != nil {
		return m, err
	}
	return Encode(m), nil
}

func encodeRedactions(redactions []v1alpha1.Redaction, decode decoder) ([]v1alpha1.Redaction, error) {
	if err := journal.CheckBatch("redact", len(redactions)); err != nil {
		return nil, err
	}
	var encoded []v1alpha1.Redaction
	seen := sets.New[int64]()
	for i, r := range redactions {
		err := journal.CheckETag(r.IfMatch)
		switch {
		case err != nil:
		case r.Index == nil || *r.Index < 0:
			err = refusal.Invalid("index", "must be the index of a message")
		case seen.Has(*r.Index):
			err = refusal.Invalid("index", "%d is given twice; redact each message once", *r.Index)
		case r.Message != nil:
			var replacement v1alpha1.Message
			replacement, err = reencode(*r.Message, decode)
			r.Message, err = &replacement, refusal.Under("message", err)
		}
		if err != nil {
			return nil, refusal.At("redact", i, err)
		}
		seen.Insert(*r.Index)
		encoded = append(encoded, r)
	}
	return encoded, nil
}

// CheckDeclared refuses a request that stays in a manifest, if kubectl could alter one of its messages there.
func CheckDeclared(request v1alpha1.Request) error {
	if _, err := encodeAll(request.Messages, DecodeDeclared); err != nil {
		return err
	}
	_, err := encodeRedactions(request.Redact, DecodeDeclared)
	return err
}
