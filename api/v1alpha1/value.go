package v1alpha1

import (
	"bytes"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// JSON is any JSON value, as text. Empty means absent, which differs from null.
type JSON []byte

// MarshalJSON returns the text as it is.
func (j JSON) MarshalJSON() ([]byte, error) {
	if len(j) == 0 {
		return []byte("null"), nil
	}
	return j, nil
}

// UnmarshalJSON keeps a copy of the text, null included.
func (j *JSON) UnmarshalJSON(text []byte) error {
	*j = bytes.Clone(text)
	return nil
}

// JSONText is JSON in a string, so that a struct which holds it can be compared with ==.
type JSONText string

// MarshalJSON returns the text as it is.
func (j JSONText) MarshalJSON() ([]byte, error) { return JSON(j).MarshalJSON() }

// UnmarshalJSON keeps the text, null included.
func (j *JSONText) UnmarshalJSON(text []byte) error {
	*j = JSONText(text)
	return nil
}

// The json fields below may be as long as a whole head, because the webhook's escapes can make a stored
// value several times as long as the request that brought it.

// Value is what a memory holds: either content with optional metadata, or both as exact JSON text.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Value struct {
	// content is the memory's text. It must not be blank, and is never trimmed or rewritten.
	// +optional
	// +kubebuilder:validation:MaxLength=524288
	Content string `json:"content,omitempty"`

	// metadata is any JSON value. It grants nothing.
	// +optional
	// +nullable
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Metadata JSON `json:"metadata,omitempty"`

	// json replaces content and metadata with the text of an object that holds them. It carries
	// what Kubernetes tools would alter: nulls, long numbers, -0 and control characters.
	// +optional
	// +kubebuilder:validation:MaxLength=1310720
	JSON string `json:"json,omitempty"`
}

// Role is the speaker of a message.
//
// +kubebuilder:validation:Enum=user;assistant;system;developer;tool
type Role string

// The roles of messages.
const (
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleSystem    Role = "system"
	RoleDeveloper Role = "developer"
	RoleTool      Role = "tool"
)

// Format names the provider API that a message is written for. A plain message has none.
//
// +kubebuilder:validation:Enum=openai-chat;openai-responses;anthropic;gemini
type Format string

// The formats of providers' messages.
const (
	FormatOpenAIChat      Format = "openai-chat"
	FormatOpenAIResponses Format = "openai-responses"
	FormatAnthropic       Format = "anthropic"
	FormatGemini          Format = "gemini"
)

// Message is one entry of a transcript: role and content, or a provider's format and json.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Message struct {
	// role is the speaker of a plain message.
	// +optional
	Role Role `json:"role,omitempty"`

	// content is the text of a plain message. It must not be blank.
	// +optional
	// +kubebuilder:validation:MaxLength=524288
	Content string `json:"content,omitempty"`

	// format is the provider API that json is written for.
	// +optional
	Format Format `json:"format,omitempty"`

	// json is the provider's message as exact JSON text. Without a format it holds the role and
	// content of a plain message whose control characters Kubernetes tools would alter.
	// +optional
	// +kubebuilder:validation:MaxLength=1310720
	JSON string `json:"json,omitempty"`

	// at is when it was said, to the second. By default it is the commit's time.
	// +optional
	At *metav1.Time `json:"at,omitempty"`

	// metadata is any JSON value. No provider sees it.
	// +optional
	// +nullable
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Metadata JSONText `json:"metadata,omitzero"`

	// metadataJSON replaces metadata with its text. It carries what Kubernetes tools would alter:
	// nulls, long numbers, -0 and control characters.
	// +optional
	// +kubebuilder:validation:MaxLength=1310720
	MetadataJSON string `json:"metadataJSON,omitempty"`

	// redacted marks what a redaction has left. A copy of such a message may keep the mark.
	// +optional
	Redacted bool `json:"redacted,omitempty"`
}
