// Package tokens counts what text and messages cost a model, in OpenAI's o200k_base encoding.
// For a model with another tokenizer the count is an estimate.
package tokens

import (
	"math"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/tiktoken-go/tokenizer/codec"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
)

const (
	// perMessage is what a message costs besides its content: its role and the marks around it.
	perMessage = 4
	// PerMedia is what an image, a sound or a file counts as. The real cost depends on the model
	// and on the decoded data, and has nothing to do with the length of its base64.
	PerMedia = 1000
)

// chunkBytes bounds what the tokenizer sees at once, since its time and memory grow faster than an unbroken run.
const chunkBytes = 4096

// The codec package, unlike its parent, links only the vocabulary that is named.
var encoding = sync.OnceValue(codec.NewO200kBase)

// countText counts the tokens of s. It is exact, but for a token or so in each 4 KiB that has no space between words.
// It stops once the count is above limit, so that a long text costs little to rule out.
func countText(s string, limit int) int {
	total := 0
	for s != "" && total <= limit {
		end := chunkEnd(s)
		count, err := encoding().Count(s[:end])
		if err != nil {
			count = end // no token is shorter than a byte, so a budget still holds
		}
		total, s = total+count, s[end:]
	}
	return total
}

// chunkEnd prefers a place where the tokenizer would split anyway: after a letter or digit, before a space or a comma.
func chunkEnd(s string) int {
	if len(s) <= chunkBytes {
		return len(s)
	}
	for end := chunkBytes; end > 0; end-- {
		if s[end] == ' ' || s[end] == ',' || s[end] == '\n' {
			if r, _ := utf8.DecodeLastRuneInString(s[:end]); unicode.IsLetter(r) || unicode.IsDigit(r) {
				return end
			}
		}
	}
	end := chunkBytes
	for end > chunkBytes-utf8.UTFMax && !utf8.RuneStart(s[end]) {
		end--
	}
	return end
}

// Message counts a decoded message: its derived text, PerMedia for each image, sound or file, and perMessage.
func Message(m v1alpha1.Message) int { return MessageUpTo(m, math.MaxInt) }

// MessageUpTo is Message that may stop once the count is above limit.
func MessageUpTo(m v1alpha1.Message, limit int) int {
	content := transcript.Derive(m)
	total := perMessage + countText(content.Text(), limit)
	for _, part := range content.Parts {
		if part.Kind.IsMedia() {
			total += PerMedia
		}
	}
	return total
}
