package webhook

import (
	"context"
	"encoding/json"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/commands"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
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
		r.setEntry("labels", C(command).GetLabels(), commands.LabelOriginal, commands.OriginalUID(C(old)))
		return err
	}
}

func (s *server) admitNewCommand(ctx context.Context, r *review, command v1alpha1.Command) error {
	noted, err := commands.Admit(command, r.UserInfo.Username, newID())
	if err != nil {
		return err
	}
	r.set("/admission", noted)
	r.setEntry("labels", command.GetLabels(), commands.LabelOriginal, "")
	kind, name := command.Target()
	if noted.Copy {
		r.warn("with an admission this is a copy, which looks up its receipt and never runs; " +
			"to run it, leave admission out")
		err := s.authorizeRestore(ctx, r, "admission", v1alpha1.Subject{Kind: kind, Name: name})
		if !refusal.Is(err, v1alpha1.ReasonForbidden) {
			return err
		}
	}
	target := mnemoObject(kind.Resource(), name)
	if journal.ErasesMessages(command.GetRequest()) {
		if err := s.authorize(ctx, r, "", v1alpha1.VerbRedact, target); err != nil {
			return err
		}
	}
	return s.authorize(ctx, r, "", v1alpha1.VerbApply, target)
}
