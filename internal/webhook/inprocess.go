package webhook

import (
	"context"
	"encoding/json"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// admitInProcess is the manager's writes.Admitter. It makes up the review that the API server would send for a patch
// of the manager's, so such a write passes every check that any other does, and waits its turn among them.
func (s *server) admitInProcess(
	ctx context.Context, ref storage.Ref, stored []byte, requests []v1alpha1.Request,
) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	encoded, err := json.Marshal(requests)
	if err != nil {
		return nil, err
	}
	r := &review{}
	r.Operation, r.UserInfo.Username = admissionv1.Update, s.Manager
	r.Kind.Kind, r.Resource.Resource, r.Namespace, r.Name = string(ref.Kind), ref.Kind.Resource(), ref.Namespace, ref.Name
	r.OldObject.Raw = stored
	r.Object.Raw = slices.Concat([]byte(`{"requests":`), encoded, []byte(","), stored[len("{"):])
	if err := s.decide(ctx, r.Resource.Resource, s.admitHead, r); err != nil {
		return nil, err
	}
	return r.patchedObject()
}
