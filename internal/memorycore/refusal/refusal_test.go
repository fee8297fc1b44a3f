package refusal_test

import (
	"reflect"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

func TestARefusalSurvivesTheWire(t *testing.T) {
	sent := &refusal.Error{Reason: v1alpha1.ReasonOperationConflict, Field: "requests[2].operation", Message: "used", Receipt: &v1alpha1.Receipt{ID: "id", Sequence: 3}}
	if got, ok := refusal.FromStatus(sent.Status()); !ok || !reflect.DeepEqual(got, sent) || sent.Status().Code != 409 {
		t.Errorf("got %+v from %+v", got, sent.Status())
	}
	if got, ok := refusal.FromStatus(apierrors.NewInternalError(sent).Status()); ok {
		t.Errorf("the API server's own error was taken for %+v", got)
	}
}

func TestARefusedManifestGivesNoToolAReasonToRecreateTheObject(t *testing.T) {
	refused := &refusal.Error{Reason: v1alpha1.ReasonInvalid, Field: "spec.items[0]", Message: "topic is immutable"}
	err := &apierrors.StatusError{ErrStatus: refused.Status()}
	if apierrors.IsInvalid(err) || apierrors.IsConflict(err) || strings.Contains(err.Error(), "immutable") {
		t.Errorf("the status is %+v", err.ErrStatus)
	}
}

func TestTheDamagedPageSurvivesTheWire(t *testing.T) {
	sent := &refusal.Error{Reason: v1alpha1.ReasonCorrupt, Message: "is missing", Page: "a-page"}
	if got, ok := refusal.FromStatus(sent.Status()); !ok || !reflect.DeepEqual(got, sent) {
		t.Errorf("got %+v from %+v", got, sent.Status())
	}
}

func TestARefusalBlamesTheRequestThatItsFieldNames(t *testing.T) {
	for _, c := range []struct {
		field string
		index int
		own   string
	}{
		{"requests[12].changes[0].value", 12, "changes[0].value"},
		{"requests[0]", 0, ""},
		{"requests", -1, "requests"},
		{"spec.items[3]", -1, "spec.items[3]"},
		{"", -1, ""},
	} {
		refused := &refusal.Error{Field: c.field}
		if index, own := refused.Blame(); index != c.index || own.Field != c.own || refused.Field != c.field {
			t.Errorf("%q blames request %d, at %q", c.field, index, own.Field)
		}
	}
}
