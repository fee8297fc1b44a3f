package source

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/jsontree"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// readProviders reads messages in a provider's own format, bare or in requests, and stores them as they are.
func readProviders(f *File, entries []node) error {
	requests, err := f.requests(entries)
	if err != nil {
		return err
	}
	if f.Format == "" {
		if err := f.chooseFormat(requests); err != nil {
			return err
		}
	}
	return f.readEach(requests, func(c *Conversation, o object) error {
		switch {
		case f.lenient && f.Format != formatPlain && o.hasAny("role", "type", "parts"):
			return f.addStored(c, o, f.Format, time.Time{}, nil)
		case isLogged(o) && !f.lenient:
			return f.addLogged(c, o)
		}
		if err := f.checkShape(o); err != nil {
			return err
		}
		return f.addStored(c, o, f.Format, time.Time{}, nil)
	})
}

// chooseFormat takes the first format that suits every message which any format knows.
func (f *File) chooseFormat(requests []request) error {
	// ruledOut holds the first thing in the file that does not suit a format.
	suited, ruledOut := MessageFormats(), map[Format]node{}
	narrow := func(at node, formats []Format) error {
		left := slices.DeleteFunc(slices.Clone(suited), func(format Format) bool {
			if !slices.Contains(formats, format) {
				ruledOut[format] = at
			}
			return !slices.Contains(formats, format)
		})
		if len(left) == 0 {
			return at.errorf("this looks like %s, but %s like %s; split the file",
				formats[0], f.Position(ruledOut[formats[0]].offset), suited[0])
		}
		suited = left
		return nil
	}
	for _, r := range requests {
		if format := formatOfRequest(r.object); format != "" {
			if err := narrow(r.node, []Format{format}); err != nil {
				return err
			}
		}
		for _, n := range r.messages {
			// A message that no format knows is refused when it is read.
			if formats := formatsOf(bare(n.object())); len(formats) > 0 {
				if err := narrow(n, formats); err != nil {
					return err
				}
			}
		}
	}
	if f.Format = suited[0]; f.Format == formatChat && slices.Contains(suited, formatAnthropic) {
		if strings.Contains(requests[0].text("model"), "claude") {
			f.Format = formatAnthropic
		} else {
			f.warn("Nothing in the file shows its provider, so it is read as %s; --format chooses another.", f.Format)
		}
	}
	return nil
}

func formatOfRequest(request object) Format {
	switch {
	case request.has("input"):
		return formatResponses
	case request.has("contents"):
		return formatGemini
	case request.members["system"].isSet(), request.has("anthropic_version"):
		return formatAnthropic
	}
	return ""
}

// formatsOf lists the formats that know a message. A tool's result keeps its provider's, where it can find its call.
func formatsOf(o object) []Format {
	return slices.DeleteFunc(MessageFormats(), func(format Format) bool {
		return shapes[format](o) != nil || format == formatPlain && roleOf(o) == v1alpha1.RoleTool
	})
}

// checkShape says why a message is not in the file's format, in the words of the format that it comes closest to.
func (f *File) checkShape(o object) error {
	err := shapes[f.Format](o)
	switch {
	case err == nil:
		return nil
	case f.options.Format != "" || f.lenient:
		return o.errorf("as %s: %w", f.Format, err)
	case !o.has("role") && o.has("content") && !o.has("type"):
		return o.errorf("%w. If these are memories, import them into memories/NAME", checkRole(o))
	case o.has("parts") && !o.has("content"):
		err = checkGemini(o)
	case !o.has("role"):
		err = checkResponses(o)
	case f.Format == formatPlain:
		err = checkChat(o)
	}
	return o.errorf("%w", err)
}

// providerMembers are those that a message which has a role can have in a request.
var providerMembers = slices.Concat(chatMembers, foreignMembers, []string{
	"role", "content", "name", "reasoning_content", "thinking", "stop_reason", "phase",
})

// isLogged reports whether an entry is a message with a time, and so comes from someone's log and not from a request.
func isLogged(o object) bool { return o.firstSet(timeMembers...) != "" }

// bare returns a message without what its log has added to it.
func bare(o object) object {
	if !isLogged(o) {
		return o
	}
	kept := jsontree.ParseObject(o.raw).Without(timeMembers...)
	if o.has("role") && (o.text("type") != "message" || o.members["content"].kind() == '"') {
		kept = kept.Only(providerMembers...)
	}
	o.raw = []byte(kept.Encode())
	return o.node.object()
}

// addLogged stores the time of a log's entry as at, and its other additions as metadata, so that no provider sees them.
func (f *File) addLogged(c *Conversation, o object) error {
	message, at := bare(o), f.originalTime(o)
	if err := f.checkShape(message); err != nil {
		return err
	}
	extras := o.without(message.without().names()...)
	if !at.IsZero() {
		delete(extras, o.firstSet(timeMembers...))
	}
	var metadata []byte
	if len(extras) == 1 && o.has("metadata") {
		metadata = extras["metadata"]
	} else if len(extras) > 0 {
		metadata = extras.json()
	}
	if err := f.addStored(c, message, f.Format, at, metadata); err != nil {
		return err
	}
	c.identify(o)
	return nil
}

// addStored adds a message as the file has it, except for a role that is spelled in another way.
func (f *File) addStored(c *Conversation, o object, format Format, at time.Time, metadata []byte) error {
	m := v1alpha1.Message{At: value.Timestamp(at), Metadata: v1alpha1.JSONText(metadata)}
	if format == formatPlain {
		m.Role, m.Content = roleOf(o), o.text("content")
	} else {
		m.Format, m.JSON = v1alpha1.Format(format), o.compact()
		if format == formatGemini {
			m.JSON = withTextParts(m.JSON)
		}
		if role := spelledRole(format, o); role != o.text("role") && !f.lenient {
			m.JSON = jsontree.ParseObject([]byte(m.JSON)).WithText("role", role).Encode()
		}
	}
	if err := f.addMessage(c, o.offset, m); err != nil {
		return err
	}
	if o.text("role") != spelledRole(format, o) {
		c.identify(o)
	}
	return nil
}

// identify makes the last message known by its entry, for one that is stored otherwise than the file has it.
// An earlier release stored the entry itself, and so its imports are still recognised.
func (c *Conversation) identify(entry object) {
	c.Messages[len(c.Messages)-1].Identity = MessageDigest(v1alpha1.Message{Format: "any", JSON: string(entry.raw)})
}

// spelledRole is a message's role as its format spells it.
func spelledRole(format Format, o object) string {
	switch role := roleOf(o); {
	case strings.EqualFold(o.text("role"), "function"):
		return "function"
	case format == formatGemini && role == v1alpha1.RoleAssistant:
		return "model"
	default:
		return string(role)
	}
}

// withTextParts spells out the parts of a content that are bare strings, which only Google's SDKs allow.
func withTextParts(content string) string {
	o := jsontree.ParseObject([]byte(content))
	var parts []string
	changed := false
	for _, part := range jsontree.ParseArray(o.Get("parts")) {
		if part.Kind() == '"' {
			part, changed = fmt.Appendf(nil, `{"text":%s}`, part), true
		}
		parts = append(parts, string(part))
	}
	if !changed {
		return content
	}
	return o.With("parts", jsontree.EncodeArray(parts)).Encode()
}
