package e2e_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/testing/corpus"
)

func readData(t *testing.T, path ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(corpus.Path(t, path...))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func (w *world) wantSmallHead(ref storage.Ref) {
	w.t.Helper()
	w.settle(ref)
	head := w.Run("get", "--raw", "/apis/mnemo.dev/v1alpha1/namespaces/"+ref.Namespace+"/"+ref.Kind.Resource()+"/"+ref.Name)
	if w.t.Logf("the head is %d bytes", len(head)); len(head) >= 16<<10 {
		w.t.Error("that is not under 16 KiB")
	}
}

func TestRealConversationsLargerThanAnObjectComeBackExactly(t *testing.T) {
	data := readData(t, "chat", "openai-chat.tau-airline.jsonl")
	w := newWorld(t)
	w.Apply(chatWith(""))
	var want []v1alpha1.Message
	for line := range bytes.Lines(data) {
		var conversation struct{ Messages []json.RawMessage }
		if err := json.Unmarshal(line, &conversation); err != nil {
			t.Fatal(err)
		}
		for _, m := range conversation.Messages {
			want = append(want, v1alpha1.Message{Format: v1alpha1.FormatOpenAIChat, JSON: string(m)})
		}
	}
	for batch := range slices.Chunk(want, 130) {
		w.write(w.chat, v1alpha1.Request{Messages: batch})
	}
	w.wantSmallHead(w.chat)
	if got := w.messages(); len(got) != 2658 || !slices.Equal(got, want) {
		t.Errorf("%d messages came back, or not as they were sent", len(got))
	}
}

func TestRealObservationsFitOneCollection(t *testing.T) {
	var samples []struct {
		Observation map[string]map[string][][]json.RawMessage
	}
	if err := json.Unmarshal(readData(t, "locomo", "locomo5.json"), &samples); err != nil {
		t.Fatal(err)
	}
	var want []string
	for _, sample := range samples {
		for _, bySpeaker := range sample.Observation {
			for _, observation := range slices.Concat(slices.Collect(maps.Values(bySpeaker))...) {
				want = append(want, "")
				if err := json.Unmarshal(observation[0], &want[len(want)-1]); err != nil {
					t.Fatal(err)
				}
			}
		}
	}
	if len(want) != 1210 {
		t.Fatalf("the file has %d observations", len(want))
	}
	w := newWorld(t)
	w.Apply(aliceWith(""))
	for batch := range slices.Chunk(want, 100) {
		w.write(w.alice, creating(batch...))
	}
	w.wantSmallHead(w.alice)
	w.wantContents(want...)
}
