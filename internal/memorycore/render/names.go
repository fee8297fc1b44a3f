package render

import (
	"fmt"
	"regexp"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/neutral"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

var notInName = regexp.MustCompile(`[^a-zA-Z0-9_-]`)

// The lengths that every provider allows.
const maxIDBytes, maxNameBytes = 40, 64

// callNamer gives calls the ids and names that a provider allows.
type callNamer struct {
	*request
	// taken holds the ids so far, and ofAnswer those of the current answer.
	taken, ofAnswer sets.Set[string]
	// made counts the ids that were made.
	made int
}

// name changes the id and the name of a call if it must. What a call gets depends only on the calls before it,
// so it stays the same as the conversation grows, and the provider's cache keeps working.
func (n *callNamer) name(entry int, call *neutral.Part) {
	own := call.Format == n.format
	if own && n.format == v1alpha1.FormatGemini || own && call.Type == neutral.LegacyCall {
		return // these go by the tool's name
	}
	if name := notInName.ReplaceAllString(call.Name, "_"); name != call.Name || len(name) > maxNameBytes && !own {
		call.Name = name[:min(len(name), maxNameBytes)]
		n.note(entry, Changed, "the name of a tool, to %s", call.Name)
	}
	// OpenAI takes its own ids as they are, even if an earlier answer had them too.
	fits := !n.taken.Has(call.ID) && !notInName.MatchString(call.ID) && (own || len(call.ID) <= maxIDBytes)
	if own && n.format != v1alpha1.FormatAnthropic {
		fits = transcript.HasOwnID(call.ID) && !n.ofAnswer.Has(call.ID)
	}
	if !fits {
		id := n.newID(call.ID)
		if own || transcript.HasOwnID(call.ID) {
			n.note(entry, Changed, "the id of a call, which was missing, repeated or not allowed, to %s", id)
		}
		call.ID = id
	}
	n.taken.Insert(call.ID)
	n.ofAnswer.Insert(call.ID)
}

func (n *callNamer) newID(old string) string {
	for {
		n.made++
		if id := "call_" + value.Digest(fmt.Sprint(old, " ", n.made))[:24]; !n.taken.Has(id) {
			return id
		}
	}
}
