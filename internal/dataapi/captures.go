package dataapi

import (
	"cmp"
	"encoding/json"

	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/hosted"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
	"github.com/mnemo-operator/mnemo/internal/plugin/display"
	"github.com/mnemo-operator/mnemo/internal/shape"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

type captureQuery struct {
	Format       v1alpha1.Format `query:"format" description:"Add the entries as a request to this provider."`
	KeepThinking bool            `query:"keepThinking" description:"For anthropic, keep signed thinking in any case."`
}

type captureAnswer struct {
	shape.Capture
	// Request holds the fields of a provider's request, and Repairs where that differs from the entries.
	Request json.RawMessage `json:"request,omitempty"`
	Repairs []client.Repair `json:"repairs,omitempty"`
}

func captureSpec(c *call, query captureQuery, body shape.CaptureRequest) (captureAnswer, error) {
	if body.Format != "" && query.Format != "" && body.Format != query.Format {
		return captureAnswer{}, refusal.Invalid("format", "differs between the body and the query; give it once")
	}
	query.Format, query.KeepThinking = cmp.Or(body.Format, query.Format), body.KeepThinking || query.KeepThinking
	inline := &v1alpha1.View{Spec: body.Spec, Expected: body.Expected}
	inline.Namespace = c.ref.Namespace
	return c.capture(inline, query)
}

func captureView(c *call, query captureQuery) (captureAnswer, error) {
	if err := c.awaitTurn(); err != nil {
		return captureAnswer{}, err
	}
	var stored v1alpha1.View
	key := ctrlclient.ObjectKey{Namespace: c.ref.Namespace, Name: c.ref.Name}
	if err := c.live.Get(c.ctx, key, &stored); err != nil {
		return captureAnswer{}, err
	}
	return c.capture(&stored, query)
}

// capture reads a View's entries from its sources. It checks the very spec that it reads.
func (c *call) capture(v *v1alpha1.View, query captureQuery) (captureAnswer, error) {
	if query.Format != "" {
		if err := transcript.CheckProviderFormat(query.Format); err != nil {
			return captureAnswer{}, err
		}
	}
	if err := c.awaitTurn(); err != nil {
		return captureAnswer{}, err
	}
	if err := view.Validate(v.Spec); err != nil {
		return captureAnswer{}, err
	}
	if err := c.allowSources(v.Spec); err != nil {
		return captureAnswer{}, err
	}
	captured, err := c.Capturer.Capture(c.ctx, v, view.Options{MaxBytes: hosted.MaxBytes, Expected: v.Expected})
	if err == nil {
		err = c.place.Hold(hosted.Copies * view.Size(captured))
	}
	if err != nil {
		return captureAnswer{}, err
	}
	decoded, err := client.DecodeCapture(captured)
	if err != nil {
		return captureAnswer{}, err
	}
	var answer captureAnswer
	answer.Capture, err = display.CaptureOf(decoded, func() error { return c.turn.Pace(c.ctx) })
	if err != nil || query.Format == "" {
		return answer, err
	}
	prompt, err := decoded.PromptWith(query.Format, client.PromptOptions{KeepThinking: query.KeepThinking})
	answer.Request, answer.Repairs = prompt.Request(query.Format), prompt.Repairs
	return answer, err
}

// allowSources requires the right to read all of each source, since a spec can select any part of it.
func (c *call) allowSources(spec v1alpha1.ViewSpec) error {
	for i, source := range spec.Sources {
		var err error
		switch target := view.TargetOf(source); target.Kind {
		case view.Memories:
			err = c.allow("get", GroupVersion.Group, "memories/items", target.Name)
		case view.Transcript:
			err = c.allow("get", GroupVersion.Group, "transcripts/messages", target.Name)
		case view.ConfigMap:
			err = c.allow("get", "", "configmaps", target.Name)
		default:
			err = refusal.Invalid("external", "only the Go program that supplies it can capture this source")
		}
		if err != nil {
			return refusal.At("spec.sources", i, err)
		}
	}
	return nil
}
