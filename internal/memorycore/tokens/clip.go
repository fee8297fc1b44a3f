package tokens

import (
	"sort"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
)

// bytesPerToken is more than a token stands for in any but the most repetitive text.
const bytesPerToken = 8

// Clip returns a decoded message cut down to at most limit tokens, and whether it had to be cut.
// It keeps its media if there is room for them. A message with many calls or results may stay above the limit.
func Clip(m v1alpha1.Message, limit int) (v1alpha1.Message, bool) {
	fits := func(m v1alpha1.Message) bool { return MessageUpTo(m, limit) <= limit }
	if fits(m) {
		return m, false
	}
	// Each try reads all of a message, so they start from one that is cut to the most that could fit.
	most := min(len(m.Content)+len(m.JSON), bytesPerToken*limit)
	longest := transcript.Shortener{Bytes: most}.Message(m)
	for _, dropMedia := range []bool{false, true} {
		cutTo := func(bytes int) v1alpha1.Message {
			return transcript.Shortener{Bytes: bytes, DropMedia: dropMedia}.Message(longest)
		}
		if !fits(cutTo(0)) {
			continue
		}
		// The search is coarse, to take few tries. Its answer is a step that it tried.
		const steps = 128
		step := sort.Search(steps, func(i int) bool { return !fits(cutTo((i + 1) * most / steps)) })
		return cutTo(step * most / steps), true
	}
	return transcript.Skeleton(m), true
}
