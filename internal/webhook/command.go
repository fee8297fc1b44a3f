package webhook

import (
	"context"
	"encoding/json"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/commands"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// admitCommand admits the kind of command T, whose spec is S.
func admitCommand[T, S any, C interface {
	*T
	v1alpha1.Command
}](s *server) admitFunc {
	return func(ctx context.Context, r *review) error {
		command, old, err := objects[T](r)
		if err != nil {
			return err
		}
		var raw rawObject
		if err := json.Unmarshal(r.Object.Raw, &raw); err != nil {
			return err
		}
		if err := decodeStrictly("spec", raw.Spec, new(S)); err != nil {
			return err
		}
		if old == nil {
			return s.admitNewCommand(ctx, r, C(command))
		}
		kept, err := commands.Readmit(C(old), C(command))
		r.set("/admission", kept)
		r.setOriginal(C(command), commands.OriginalUID(C(old)))
		return err
	}
}

// setOriginal sets the label with the UID of the object that was admitted to run. An empty uid removes it.
func (r *review) setOriginal(command v1alpha1.Command, uid string) {
	switch submitted, labelled := command.GetLabels()[commands.LabelOriginal]; {
	case uid == "" && labelled:
		r.remove(metadataPath("labels", commands.LabelOriginal))
	case uid != submitted:
		r.set("/metadata/labels", labels.Merge(command.GetLabels(), labels.Set{commands.LabelOriginal: uid}))
	}
}

func (s *server) admitNewCommand(ctx context.Context, r *review, command v1alpha1.Command) error {
	noted, err := commands.Admit(command, r.UserInfo.Username, newID())
	if err != nil {
		return err
	}
	r.set("/admission", noted)
	r.setOriginal(command, "")
	kind, name := command.Target()
	target := mnemoObject(kind.Resource(), name)
	if noted.Copy {
		r.warn("with an admission this is a copy, which looks up its receipt and never runs; " +
			"to run it, leave admission out")
		if err := s.authorizeRestore(ctx, r, "admission", target); !refusal.Is(err, v1alpha1.ReasonForbidden) {
			return err
		}
	}
	return s.authorize(ctx, r, "", v1alpha1.VerbApply, target)
}
