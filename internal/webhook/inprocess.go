package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	admissionv1 "k8s.io/api/admission/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// errContended sends a write the ordinary way, where it has a place in the contentionQueue.
var errContended = errors.New("another write to the head is on its way")

// admitInProcess is the manager's writes.Admitter. It makes up the review that the API server would send for a patch
// of the manager's, so such a write passes every check that any other does.
func (s *server) admitInProcess(
	ctx context.Context, ref storage.Ref, stored []byte, requests []v1alpha1.Request,
) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	encoded, err := json.Marshal(requests)
	if err != nil {
		return nil, err
	}
	r := &review{inProcess: true}
	r.Operation, r.UserInfo.Username = admissionv1.Update, s.Manager
	r.Kind.Kind, r.Resource.Resource = string(ref.Kind), ref.Kind.Resource()
	r.Namespace, r.Name = ref.Namespace, ref.Name
	r.OldObject.Raw = stored
	r.Object.Raw = slices.Concat([]byte(`{"requests":`), encoded, []byte(","), stored[len("{"):])
	if err := s.decide(ctx, r.Resource.Resource, s.admitHead, r); err != nil {
		return nil, err
	}
	return r.replacement()
}

// replacement is the head to store after a review that only changed its state. Applying the patch with a library
// would cost as much as the admission. It has no status, which the API server would decode and then ignore.
func (r *review) replacement() ([]byte, error) {
	var members map[string]jsontext.Value
	if err := jsonv2.Unmarshal(r.OldObject.Raw, &members); err != nil {
		return nil, err
	}
	delete(members, "status")
	for _, change := range r.patch {
		if state, isText := change.Value.(json.RawMessage); isText && change.Path == "/state" {
			members["state"] = jsontext.Value(state)
		} else if change.Path != "/requests" {
			return nil, fmt.Errorf("admission also changes %s", change.Path)
		}
	}
	return jsonv2.Marshal(members)
}
