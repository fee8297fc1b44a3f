package transcript_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

func TestAStagedCommitHasNoTextAndWithItsRequestIsTheOrdinaryOne(t *testing.T) {
	said := func(text string) v1alpha1.Message {
		return v1alpha1.Message{Role: v1alpha1.RoleUser, Content: text, Metadata: `{"secret":null}`}
	}
	earlier := map[int64]transcript.Message{}
	for i := range int64(3) {
		earlier[i] = transcript.Message{Index: i, Message: v1alpha1.Message{Role: v1alpha1.RoleUser, Content: "old", At: &metav1.Time{Time: time.Unix(i+1, 0).UTC()}}}
	}
	for name, request := range map[string]v1alpha1.Request{
		"append": {Messages: []v1alpha1.Message{said("secret"), said("secret \x7f")}},
		"redact": {Redact: []v1alpha1.Redaction{{Index: new(int64(2)), Message: new(said("secret \x7f"))}, {Index: new(int64(0))}}},
	} {
		request, err := transcript.NormalizeUnsent(request)
		if err != nil {
			t.Fatal(err)
		}
		write := func(staged string) *v1alpha1.State {
			request.Manager = &v1alpha1.ManagerRequest{Staged: staged}
			in := journal.Input{State: &v1alpha1.State{Format: 1, Count: 3}, Requests: []v1alpha1.Request{request}, MaxEntityBytes: 1 << 20}
			state, _, err := transcript.Write(transcript.Input{Input: in, Messages: earlier})
			if err != nil {
				t.Fatal(err)
			}
			return state
		}
		ordinary, staged := write(""), write(naming.StagedPageName(v1alpha1.Subject{}, 1, ""))
		if text := value.Marshal(staged); strings.Contains(text, "secret") || staged.Staged != 1 || !journal.NeedsFold(staged, 0) {
			t.Errorf("%s: the state is %s", name, text)
		}
		staged.Staged = 0
		staged.Journal[0], err = journal.Unstaged(staged.Journal[0], request)
		if diff := cmp.Diff(ordinary, staged); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}
