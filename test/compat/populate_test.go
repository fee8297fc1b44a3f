package compat

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/storage/archive"
	"github.com/mnemo-operator/mnemo/internal/storage/writes"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

const manifests = `
apiVersion: mnemo.dev/v1alpha1
kind: ContentContract
metadata: {name: notes-v1}
spec:
  key: notes
  version: 1
  schema: {properties: {metadata: {type: object}}}
  rules: [{rule: "size(self.content) <= 500", message: keep it short}]
---
apiVersion: mnemo.dev/v1alpha1
kind: Memories
metadata: {name: alice}
spec:
  contentContract: {key: notes, version: 1}
  history: {metadataFields: [topic]}
  items: [{key: style, content: Prefers short answers., metadata: {topic: style}}]
---
apiVersion: mnemo.dev/v1alpha1
kind: Transcript
metadata: {name: support}
spec:
  messages: [{role: user, content: "Where is my order?"}]
`

// laterManifests leave commits in the journals.
const laterManifests = `
apiVersion: mnemo.dev/v1alpha1
kind: MemoryApply
metadata: {name: remember}
spec:
  memories: alice
  changes: [{action: update, key: note-3, value: {content: Lives in Lyon., metadata: {topic: home}}, reason: said so}]
---
apiVersion: mnemo.dev/v1alpha1
kind: TranscriptAppend
metadata: {name: answer}
spec: {transcript: support, messages: [{role: assistant, content: It ships today.}]}
---
apiVersion: mnemo.dev/v1alpha1
kind: Record
metadata: {name: run-1}
spec: {type: Custom, custom: {title: First run}}
---
apiVersion: mnemo.dev/v1alpha1
kind: View
metadata: {name: next-turn}
spec:
  sources:
  - {name: facts, memories: {name: alice}, select: {where: "self.metadata.topic == 'home'"}}
  - {name: chat, transcript: {name: support}, select: {last: 2}}
`

type change = client.Change[json.RawMessage]

// Kept data has the receipts of these two requests, so they must never change.
var (
	keptOperation = client.Operation{ContextID: "run-1", Position: "first"}
	keptChanges   = []change{{Action: client.Create, Reason: "exact", Value: client.Value[json.RawMessage]{
		Content: "仓库 <b> \x7f", Metadata: json.RawMessage(`{"gone":null,"ref":12345678901234567890,"zero":-0}`),
	}}}
	keptMessages = []client.Message{
		{Format: v1alpha1.FormatOpenAIChat, JSON: `{"role":"assistant","content":null,"tool_calls":[{"id":"q","type":"function","function":{"name":"track","arguments":"{}"}}]}`},
		{Format: v1alpha1.FormatOpenAIChat, JSON: `{"role": "tool", "tool_call_id": "q", "content": "packed"}`},
		{Role: v1alpha1.RoleUser, Content: "next\u0085line"},
	}
)

// populate fills a namespace with every kind, and with entities that have every feature of the stored layout.
func (s site) populate() {
	t, ctx := s.t, s.t.Context()
	s.Apply(manifests)
	m, chat := s.open("alice", "support")
	check(t, errorOf(m.ApplyFixed(ctx, keptOperation, keptChanges)))
	check(t, errorOf(chat.AppendFixed(ctx, keptOperation, keptMessages)))
	for batch := range 2 {
		var changes []change
		var messages []client.Message
		for i := batch * 6; i < batch*6+6; i++ {
			changes = append(changes, change{Action: client.Create, Key: "note-" + strconv.Itoa(i), Value: client.Value[json.RawMessage]{Content: fmt.Sprint("Note ", i)}})
			messages = append(messages, client.Message{Role: v1alpha1.RoleUser, Content: fmt.Sprint("Message ", i)})
		}
		check(t, errorOf(m.Apply(ctx, changes)))
		check(t, errorOf(chat.Append(ctx, messages)))
		check(t, errorOf(chat.StartSegment(ctx, int64(4+batch))))
	}
	s.foldSmall(v1alpha1.KindMemories, "alice")
	s.foldSmall(v1alpha1.KindTranscript, "support")
	check(t, errorOf(m.Apply(ctx, []change{{Action: client.Delete, Key: "note-0"}})))
	s.env.Fold(t, v1alpha1.KindMemories, s.namespace, "alice")
	// These stay in the roots' buffers, above older entries.
	check(t, errorOf(m.Apply(ctx, []change{{Action: client.Update, Key: "note-1", Value: client.Value[json.RawMessage]{Content: "Note 1, revised"}}})))
	check(t, errorOf(chat.AppendFixed(ctx, client.Operation{ContextID: "run-1", Position: "empty"}, nil)))
	s.env.Fold(t, v1alpha1.KindMemories, s.namespace, "alice")
	s.env.Fold(t, v1alpha1.KindTranscript, s.namespace, "support")

	s.Apply(laterManifests)
	testenv.Eventually(t, func() error {
		if records := s.Run("get", "records", "-o", "json"); strings.Count(records, `"erased": true`) != 2 || strings.Count(records, `"kind": "Record"`) != 15 {
			return fmt.Errorf("the Records are not all written and erased: %s", records)
		}
		return nil
	})
	s.awaitReady()
}

// foldSmall makes a first fold into Pages so small that a few entries take several levels. Readers do not depend on their size.
func (s site) foldSmall(kind v1alpha1.EntityKind, name string) {
	t, ctx := s.t, s.t.Context()
	manager := storage.New(testenv.API(t, s.env.Manager.Config), 1<<20)
	head, err := manager.Head(ctx, storage.Ref{Kind: kind, Namespace: s.namespace, Name: name})
	check(t, err)
	commits := head.GetState().Journal
	testenv.Eventually(t, func() error {
		for _, commit := range commits {
			if _, _, err := s.Try("", "get", "record", naming.RecordName(naming.Subject(head), commit.Sequence)); err != nil {
				return err
			}
		}
		return nil
	})
	items, err := memories.Entries(commits)
	check(t, err)
	messages, err := transcript.Entries(commits)
	check(t, err)
	fold := v1alpha1.Fold{Commits: int32(len(commits))}
	check(t, manager.SavePages(ctx, storage.PlaceOf(head), func(w archive.Writer) (err error) {
		w.Shape = archive.Shape{LeafBytes: 600, Fanout: 3}
		fold.Root, err = w.Fold(ctx, archive.Tree{}, slices.Concat(items, messages, journal.ReceiptEntries(commits)))
		return err
	}))
	check(t, errorOf(writes.NewQueue(manager).Ask(ctx, head, v1alpha1.ManagerRequest{Fold: &fold})))
}
