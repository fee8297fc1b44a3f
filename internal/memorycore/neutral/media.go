package neutral

import (
	"slices"
	"strings"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
)

const pdf = "application/pdf"

// inlineTypes lists the media that each format takes from another, as data.
var inlineTypes = map[v1alpha1.Format][]string{
	chat:      {"image/png", "image/jpeg", "image/webp", "image/gif", pdf},
	responses: {"image/png", "image/jpeg", "image/webp", "image/gif", pdf},
	anthropic: {"image/png", "image/jpeg", "image/webp", "image/gif", pdf},
	gemini:    {"image/png", "image/jpeg", "image/webp", pdf},
}

func carriesMedia(format v1alpha1.Format, role v1alpha1.Role, p Part) bool {
	mediaType, data := p.inline()
	switch {
	case p.storedAs(format) != nil && format == gemini:
		return true // its models also answer with images
	case p.storedAs(format) != nil && !p.isImage():
		return role != v1alpha1.RoleAssistant
	case p.storedAs(format) != nil:
		// An SVG, or an address that no provider can fetch, as in ChatGPT's export, would fail the whole request.
		usable := p.URL == "" || strings.HasPrefix(p.URL, "http") || slices.Contains(inlineTypes[format], mediaType)
		return usable && (role == v1alpha1.RoleUser || format == responses && role != v1alpha1.RoleAssistant)
	case role != v1alpha1.RoleUser:
		return false
	case data != "":
		return slices.Contains(inlineTypes[format], mediaType)
	}
	// Google's own file addresses need its credentials.
	public := strings.HasPrefix(p.URL, "https://") && !strings.HasPrefix(p.URL, "https://generativelanguage.")
	return public && p.isImage()
}

// isImage tells an image from a document.
func (p Part) isImage() bool { return strings.Contains(p.Type, "image") }

// DataURL returns the URL of base64 data.
func DataURL(mediaType, data string) string {
	// Google's SDK writes the alphabet for URLs, which the other providers refuse.
	return "data:" + mediaType + ";base64," + strings.NewReplacer("-", "+", "_", "/").Replace(data)
}

// imageStarts holds how the base64 of each type of image begins.
var imageStarts = map[string]string{
	"iVBORw0KGg": "image/png", "/9j/": "image/jpeg", "R0lGOD": "image/gif", "UklGR": "image/webp",
}

// inline takes a data URL apart. It trusts an image's bytes over its label, since Anthropic refuses a wrong one.
func (p Part) inline() (mediaType, data string) {
	rest, isData := strings.CutPrefix(p.URL, "data:")
	if mediaType, data, _ = strings.Cut(rest, ";base64,"); !isData {
		return "", ""
	}
	for start, actual := range imageStarts {
		if p.isImage() && strings.HasPrefix(data, start) {
			mediaType = actual
		}
	}
	return mediaType, data
}
