package webhook

import (
	"cmp"
	"context"
	"encoding/json"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/commands"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// rawSpec keeps a spec as text, for the strict decoding that the rest of an object must not get.
type rawSpec struct {
	Spec json.RawMessage `json:"spec"`
}

// admitCommand admits the kind of command T, whose spec is S.
func admitCommand[T, S any, C interface {
	*T
	v1alpha1.Command
}](s *server) admitFunc {
	return func(ctx context.Context, request admission.Request, v *verdict) error {
		var raw rawSpec
		command, old, err := objects[T](request)
		if err := cmp.Or(err, json.Unmarshal(request.Object.Raw, &raw), decodeStrictly("spec", raw.Spec, new(S))); err != nil {
			return err
		}
		if old == nil {
			return s.admitNewCommand(ctx, request, C(command), v)
		}
		kept, err := commands.Readmit(C(old), C(command))
		v.set("/admission", kept)
		setOriginal(C(command), commands.OriginalUID(C(old)), v)
		return err
	}
}

// setOriginal gives the label that names a command's original this value, or removes it if that is empty.
func setOriginal(command v1alpha1.Command, uid string, v *verdict) {
	switch submitted, labelled := command.GetLabels()[commands.LabelOriginal]; {
	case uid == "" && labelled:
		v.remove("/metadata/labels/" + pointerToken(commands.LabelOriginal))
	case uid != submitted:
		v.set("/metadata/labels", labels.Merge(command.GetLabels(), labels.Set{commands.LabelOriginal: uid}))
	}
}

func (s *server) admitNewCommand(ctx context.Context, request admission.Request, command v1alpha1.Command, v *verdict) error {
	noted, err := commands.Admit(command, request.UserInfo.Username, newID())
	if err != nil {
		return err
	}
	v.set("/admission", noted)
	setOriginal(command, "", v)
	kind, target := command.Target()
	if noted.Copy {
		v.warnings = append(v.warnings, "with an admission this is a copy, which looks up its receipt and never runs; to run it, leave admission out")
		if err := s.authorizeRestore(ctx, request, "admission", kind, target); !refusal.Is(err, v1alpha1.ReasonForbidden) {
			return err
		}
	}
	return s.authorize(ctx, request, "", v1alpha1.VerbApply, resourceOf(kind), target)
}
