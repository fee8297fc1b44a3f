package archive

import (
	"bytes"
	"compress/flate"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// A Page's lines are JSON, and etcd holds them inside a JSON string, which escapes them once more.
// A Page can therefore be larger than the head that it was folded from: one U+007F in a provider's
// message takes 1 byte in the request, 7 in the head and 9 in the Page.
//
// Such a Page is compressed, and no other, so that Pages stay readable with jq and by every version.
// Compression always makes enough room for an entry that a write stored, because the entry spells out
// at most journal.MaxRequestBytes of text, and the rest is the same few escapes over and over.

const (
	// maxDataBytes bounds a Page's data as the API server encodes it.
	// It leaves room for the Page's metadata below etcd's limit of 1.5 MiB.
	maxDataBytes = (1536 - 16) << 10
	// maxLinesBytes bounds what a compressed Page may expand to: the largest entry, and a header.
	maxLinesBytes = journal.MaxHeadBytes + 1<<10

	// compressedHeader is the first line of a compressed Page. The second is its lines, in that encoding.
	compressedHeader = `{"format":2,"encoding":"deflate+base64"}` + "\n"
)

// dataOf returns the data of the Page that holds these lines.
func dataOf(lines string) (string, error) {
	if fits(lines) {
		return lines, nil
	}
	tooLarge := refusal.TooLarge("",
		"an entry of about %d bytes is more than a Page in etcd can hold; shorten it, or %s",
		len(lines), journal.UseBucket)
	if len(lines) > maxLinesBytes {
		return "", tooLarge
	}
	data, err := compress(lines)
	if err == nil && !fits(data) {
		err = tooLarge
	}
	return data, err
}

func fits(data string) bool {
	const longestEscape = len(`\u003c`)
	if len(data)*longestEscape < maxDataBytes || len(data) > maxDataBytes {
		return len(data) <= maxDataBytes
	}
	encoded, err := json.Marshal(data)
	return err == nil && len(encoded) <= maxDataBytes
}

func compress(lines string) (string, error) {
	var compressed bytes.Buffer
	writer, err := flate.NewWriter(&compressed, flate.DefaultCompression)
	if err != nil {
		return "", err
	}
	if _, err := io.WriteString(writer, lines); err != nil {
		return "", err
	}
	if err := writer.Close(); err != nil {
		return "", err
	}
	return compressedHeader + base64.StdEncoding.EncodeToString(compressed.Bytes()) + "\n", nil
}

// linesOf is the inverse of dataOf.
func linesOf(data string) (string, error) {
	encoded, isCompressed := strings.CutPrefix(data, compressedHeader)
	if !isCompressed {
		return data, nil
	}
	reader := flate.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(encoded)))
	lines, err := io.ReadAll(io.LimitReader(reader, maxLinesBytes+1))
	if err != nil {
		return "", err
	}
	if len(lines) > maxLinesBytes {
		return "", errors.New("it expands to more than any Page holds")
	}
	return string(lines), nil
}
