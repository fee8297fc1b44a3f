package value

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"math"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// MaxDepth is how deep JSON may nest.
const MaxDepth = 64

const (
	// A schema check does exact arithmetic, whose cost grows with a number's digits and exponent.
	maxNumberBytes = 1024
	maxExponent    = 999
	// YAML parsers, which kubectl also uses for JSON, give up on a key of 1,024 encoded bytes.
	maxPortableKeyBytes = 160
)

// traits is what a walk over JSON text finds out.
type traits struct {
	// fragile names the first thing that some Kubernetes tool would alter.
	fragile string
	// unprintable names the first thing that kubectl cannot show as YAML.
	unprintable string
	// huge is a number that the API server cannot pass on exactly.
	huge string
}

// Most texts are a few bytes of metadata, for which making a Decoder is more work than reading them.
var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

// inspect checks that text is one JSON value within the limits, and finds its traits.
func inspect(text []byte) (traits, error) {
	var found traits
	dec := decoders.Get().(*jsontext.Decoder)
	defer decoders.Put(dec)
	dec.Reset(bytes.NewBuffer(text))
	for {
		token, err := dec.ReadToken()
		if err != nil {
			return found, syntaxError(err)
		}
		if dec.StackDepth() > MaxDepth {
			return found, refusal.TooLarge("", "JSON nests deeper than %d levels; flatten it", MaxDepth)
		}
		within, position := dec.StackIndex(dec.StackDepth())
		isKey := within == '{' && position%2 == 1
		if err := found.note(token, isKey); err != nil {
			return found, err
		}
		if dec.StackDepth() == 0 {
			break
		}
	}
	if _, err := dec.ReadToken(); !errors.Is(err, io.EOF) {
		return found, refusal.Invalid("", "not valid JSON: more follows the first value")
	}
	return found, nil
}

func (t *traits) note(token jsontext.Token, isKey bool) error {
	var fragile string
	switch token.Kind() {
	case 'n':
		fragile = "a null"
	case '"':
		s := token.String()
		fragile = fragileIn(s)
		if isKey && (s == "<<" || len(s) > maxPortableKeyBytes) {
			fragile = "a key that YAML cannot hold"
		}
		t.unprintable = cmp.Or(t.unprintable, fragile)
	case '0':
		literal := token.String()
		if err := checkNumber(literal); err != nil {
			return err
		}
		f, _ := strconv.ParseFloat(literal, 64) // out of range gives ±Inf, which is huge
		viaFloat, _ := json.Marshal(f)
		if string(viaFloat) != literal || literal == "-0" || math.Abs(f) > 1<<53 {
			fragile = "the number " + literal
		}
		if _, err := strconv.ParseInt(literal, 10, 64); err != nil && math.Abs(f) >= 1<<63 {
			t.huge = literal
		}
	}
	t.fragile = cmp.Or(t.fragile, fragile)
	return nil
}

func checkNumber(literal string) error {
	tooLarge := len(literal) > maxNumberBytes
	if at := strings.IndexAny(literal, "eE"); at >= 0 {
		exponent, err := strconv.Atoi(literal[at+1:])
		tooLarge = tooLarge || err != nil || exponent > maxExponent || exponent < -maxExponent
	}
	if tooLarge {
		return refusal.TooLarge("", "a number has more than %d digits or an exponent past %d; store it as a string",
			maxNumberBytes, maxExponent)
	}
	return nil
}

func syntaxError(err error) error {
	if errors.Is(err, io.EOF) {
		return refusal.Invalid("", "not valid JSON: it is empty")
	}
	return refusal.Invalid("", "not valid JSON: %s", Cause(err))
}

// Check refuses text that is not one JSON value, or has invalid UTF-8, a repeated key or nesting past MaxDepth.
func Check(text []byte) error {
	_, err := inspect(text)
	return err
}

// Canonical checks JSON text and returns it with sorted keys, no spaces and the shortest escapes.
// Numbers keep their spelling.
func Canonical(text []byte) ([]byte, error) {
	if err := Check(text); err != nil {
		return nil, err
	}
	canonical, err := jsontext.AppendFormat(nil, text, jsontext.ReorderRawObjects(true))
	if err != nil {
		return nil, syntaxError(err)
	}
	return canonical, nil
}

// Marshal is v as one line of JSON without HTML escapes. It is for Mnemo's own structs, filled with
// checked input, which cannot fail to encode.
func Marshal[T any](v T) string {
	var line strings.Builder
	enc := json.NewEncoder(&line)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		panic(err)
	}
	return strings.TrimSuffix(line.String(), "\n")
}

// Minimal returns JSON without white space and needless escapes. Its keys keep their order, and its numbers their
// spelling. It is for JSON that came within other JSON, so that a retry through another encoder is the same request.
func Minimal(text []byte) (string, error) {
	minimal, err := jsontext.AppendFormat(nil, text)
	if err != nil {
		return "", refusal.Invalid("", "is not valid JSON: %s", Cause(err))
	}
	return string(minimal), nil
}

// Digest is the first 128 bits of the SHA-256 of text, in hex.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// IsPortableJSON reports whether checked JSON survives every Kubernetes tool as a plain field.
func IsPortableJSON(text []byte) bool {
	found, _ := inspect(text)
	return found.fragile == ""
}

// MayBeRounded returns a number of checked JSON that the API server cannot have passed on exactly, or "".
func MayBeRounded(text []byte) string {
	found, _ := inspect(text)
	return found.huge
}

// FieldAt spells a place within a field as a refusal does: spec and /items/2/key give spec.items[2].key.
func FieldAt(field string, place jsontext.Pointer) string {
	for token := range place.Tokens() {
		if _, err := strconv.Atoi(token); err == nil {
			field += "[" + token + "]"
		} else {
			field += "." + token
		}
	}
	return strings.TrimPrefix(field, ".")
}
