package client_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/manager"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

func TestExportRestoreExportGivesTheSameBytesAndReplaysReceipts(t *testing.T) {
	t.Parallel()
	source, target := newSite(t), newSite(t)
	source.contract("size(self.content) < 5000")
	target.contract("size(self.content) < 5000")
	m := source.memories("alice", v1alpha1.MemoriesSpec{
		ContentContract: &v1alpha1.ContractReference{Key: "notes", Version: 1},
		Items:           []v1alpha1.DeclaredItem{{Key: "style", Value: v1alpha1.Value{Content: "Short answers."}}},
	})
	batch := bulkNotes(100)
	receipt := try(m.ApplyFixed(t.Context(), firstStep, batch)).must(t)
	source.ok(m.Apply(t.Context(), []rawChange{{Action: client.Delete, ID: receipt.Changes[3].MemoryID}}))
	env.Fold(t, v1alpha1.KindMemories, source.namespace, "alice")
	source.ok(m.Apply(t.Context(), []rawChange{rawNote("in the journal\x7f", `{"gone":null,"ref":1234567890123456789,"z":-0}`)}))
	first := source.export(m)

	restored, err := target.Restore(t.Context(), target.ref("copy"), strings.NewReader(first))
	if err != nil || restored.Count != 101 || restored.Receipts != 1 || restored.Basis.Sequence != 103 || restored.Basis.ID != m.Ref().ID {
		t.Fatalf("restored %+v, %v", restored, err)
	}
	again := target.memories("copy", v1alpha1.MemoriesSpec{})
	if diff := cmp.Diff(first, target.export(again)); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(receipt, try(again.ApplyFixed(t.Context(), firstStep, batch)).must(t)); diff != "" {
		t.Errorf("the replay's receipt: %s", diff)
	}
	if _, err := again.ApplyFixed(t.Context(), firstStep, batch[1:]); !errors.Is(err, client.ErrOperationConflict) {
		t.Errorf("another request under the operation: %v", err)
	}
	if _, err := again.Apply(t.Context(), []rawChange{rawNote(strings.Repeat("x", 5000), "")}); !errors.Is(err, client.ErrContractViolation) {
		t.Errorf("a value that breaks the restored contract: %v", err)
	}
	target.ok(again.Apply(t.Context(), bulkNotes(1)))
	env.Fold(t, v1alpha1.KindMemories, target.namespace, "copy")
	if verified, err := again.Verify(t.Context()); err != nil || verified.Count != 102 {
		t.Errorf("verified %+v, %v", verified, err)
	}
	testenv.Eventually(t, func() error {
		if records := target.names("Record"); len(records) != 1 || !strings.HasSuffix(records[0], "-000104") {
			return fmt.Errorf("want only the Record of the write after the restore, got %q", records)
		}
		return nil
	})
}

func TestARestoredTranscriptKeepsItsSegmentsAndDoesNotRepeatItsManifest(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	spec := v1alpha1.TranscriptSpec{Messages: userSays("declared")}
	original := s.transcript("chat", spec)
	turn := []client.Message{{Format: v1alpha1.FormatOpenAIChat, JSON: `{"role": "assistant", "content": null}`}, userSays("next\u0085")[0]}
	receipt := try(original.AppendFixed(t.Context(), firstStep, turn)).must(t)
	s.ok(original.StartSegment(t.Context(), 2))
	first := s.export(original)

	s.ok(s.Restore(t.Context(), s.ref("copy"), strings.NewReader(first)))
	env.Kubectl(t, s.namespace).Apply(`{apiVersion: mnemo.dev/v1alpha1, kind: Transcript, metadata: {name: copy}, spec: {messages: [{role: user, content: declared}]}}`)
	restored := s.transcript("copy", spec)
	if diff := cmp.Diff(receipt, try(restored.AppendFixed(t.Context(), firstStep, turn)).must(t)); diff != "" {
		t.Errorf("the replay's receipt: %s", diff)
	}
	if diff := cmp.Diff(first, s.export(restored)); diff != "" {
		t.Error(diff)
	}
	if active, err := restored.ActiveSegment(t.Context()); err != nil || active.Ref().Start != 2 {
		t.Errorf("the active segment: %+v, %v", active, err)
	}
}

func TestEmptyEntitiesRestore(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for _, e := range []exporter{s.memories("a", v1alpha1.MemoriesSpec{}), s.transcript("a", v1alpha1.TranscriptSpec{})} {
		s.ok(s.Restore(t.Context(), s.ref("b"), strings.NewReader(s.export(e))))
	}
	if s.export(s.memories("a", v1alpha1.MemoriesSpec{})) != s.export(s.memories("b", v1alpha1.MemoriesSpec{})) {
		t.Error("the copy differs")
	}
}

// largeExport is of a collection that fills several Pages and has a receipt.
func largeExport(t *testing.T) string {
	s := newSite(t)
	m := s.memories("alice", v1alpha1.MemoriesSpec{Settings: noRecords})
	s.ok(m.ApplyFixed(t.Context(), firstStep, bulkNotes(150)))
	return s.export(m)
}

func TestARefusedRestoreSaysWhyAndLeavesNothing(t *testing.T) {
	t.Parallel()
	good, s := largeExport(t), newSite(t)
	s.contract("true")
	lastItem := regexp.MustCompile(`\n(.*)\n\],\n"receipts"`)
	for name, c := range map[string]struct {
		text, says string
		want       error
	}{
		"old":                {strings.Replace(good, `"version":2`, `"version":1`, 1), "version", client.ErrInvalid},
		"unversioned":        {strings.Replace(good, `"version":2,`, "", 1), "version: is missing", client.ErrInvalid},
		"truncated":          {good[:len(good)-30], "truncated", client.ErrInvalid},
		"duplicate id":       {lastItem.ReplaceAllString(good, "\n$1,$0"), "items[150].id", client.ErrInvalid},
		"impossible receipt": {strings.Replace(good, `"startSequence":0`, `"startSequence":1`, 1), "receipts[0]", client.ErrInvalid},
		"missing contract":   {strings.Replace(good, "memory.content", "other", 1), `"other-v1" is missing`, client.ErrTargetNotFound},
		"another contract":   {strings.Replace(good, `"memory.content"`, `"notes","digest":"00"`, 1), "other checks", client.ErrContractViolation},
	} {
		_, err := s.Restore(t.Context(), s.ref("alice"), strings.NewReader(c.text))
		if !errors.Is(err, c.want) || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s: got %v, want %v with %q", name, err, c.want, c.says)
		}
		s.holdsNothing(name)
	}
}

// readThen calls a function once its reader has been read to the end.
type readThen struct {
	io.Reader
	then func()
}

func (r readThen) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if errors.Is(err, io.EOF) {
		r.then()
	}
	return n, err
}

func TestACancelledRestoreLeavesNothing(t *testing.T) {
	t.Parallel()
	good, s := largeExport(t), newSite(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := s.Restore(ctx, s.ref("alice"), readThen{strings.NewReader(good), cancel}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	s.holdsNothing("cancelled")
}

func TestARestoreThatCannotBeVerifiedIsTakenBack(t *testing.T) {
	t.Parallel()
	good, s := largeExport(t), newSite(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	// A Page goes missing just before the head is created, and then the caller gives up.
	c := s.intercepted(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if isHeadCreate(r) {
			env.Kubectl(t, s.namespace).Run("delete", "page", s.names("Page")[0])
			defer cancel()
		}
		return next.RoundTrip(r)
	})
	if _, err := c.Restore(ctx, s.ref("alice"), strings.NewReader(good)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	s.holdsNothing("unverified")
}

func isHeadCreate(r *http.Request) bool {
	return r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/memories") && !r.URL.Query().Has("dryRun")
}

func TestARestoreWhoseResponseIsLostIsWholeOrAbsent(t *testing.T) {
	t.Parallel()
	good, s := largeExport(t), newSite(t)
	c := s.intercepted(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		response, err := next.RoundTrip(r)
		if err == nil && isHeadCreate(r) {
			return nil, errors.Join(io.ErrUnexpectedEOF, response.Body.Close())
		}
		return response, err
	})
	if _, err := c.Restore(t.Context(), s.ref("alice"), strings.NewReader(good)); err != nil {
		s.holdsNothing(err.Error())
	} else if s.export(s.memories("alice", v1alpha1.MemoriesSpec{})) != good {
		t.Error("the restored entity differs")
	}
}

func TestOfConcurrentRestoresOneWinsAndStaysWhole(t *testing.T) {
	t.Parallel()
	good, s := largeExport(t), newSite(t)
	var reading, all sync.WaitGroup
	var won atomic.Int32
	reading.Add(3)
	for range 3 {
		all.Go(func() {
			together := sync.OnceFunc(func() { reading.Done(); reading.Wait() })
			defer together()
			if _, err := s.Restore(t.Context(), s.ref("alice"), readThen{strings.NewReader(good), together}); err == nil {
				won.Add(1)
			} else if !errors.Is(err, client.ErrExists) {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if won.Load() != 1 {
		t.Errorf("%d restores succeeded", won.Load())
	}
	s.ok(s.memories("alice", v1alpha1.MemoriesSpec{}).Verify(t.Context()))
}

func TestARestoreNeverReplacesAnEntity(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	m := s.memories("alice", v1alpha1.MemoriesSpec{})
	empty := s.export(m)
	s.ok(m.Apply(t.Context(), []rawChange{rawNote("newer", "")}))
	if _, err := s.Restore(t.Context(), s.ref("alice"), strings.NewReader(empty)); !errors.Is(err, client.ErrExists) {
		t.Errorf("got %v", err)
	}
	if !strings.Contains(s.export(m), "newer") {
		t.Error("the entity lost its item")
	}
}

func TestTheRestorerRoleSufficesAndTheEditorRoleDoesNot(t *testing.T) {
	t.Parallel()
	good, s := largeExport(t), newSite(t)
	as := func(role string) *client.Client {
		config := env.User(t, s.namespace, role)
		env.Bind(t, s.namespace, role, role)
		return try(client.New(config)).must(t)
	}
	if _, err := as("mnemo-editor").Restore(t.Context(), s.ref("alice"), strings.NewReader(good)); !errors.Is(err, client.ErrForbidden) {
		t.Errorf("an editor: %v", err)
	}
	restorer := as("mnemo-restorer")
	if _, err := restorer.Restore(t.Context(), s.ref("alice"), strings.NewReader(good[:len(good)-30])); !errors.Is(err, client.ErrInvalid) {
		t.Errorf("a restorer, with a truncated export: %v", err)
	}
	s.holdsNothing("a restorer's failure")
	s.ok(restorer.Restore(t.Context(), s.ref("alice"), strings.NewReader(good)))
}

func TestARestorePastTheEntityLimitIsRefused(t *testing.T) {
	testenv.Slow(t)
	good, s := largeExport(t), newSite(t)
	env.Reconfigure(t, func(o *manager.Options) { o.MaxEntityBytes = 100_000 })
	if _, err := s.Restore(t.Context(), s.ref("alice"), strings.NewReader(good)); !errors.Is(err, client.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
	s.holdsNothing("too large")

	endless, feed := io.Pipe()
	defer endless.Close()
	go func() {
		_, err := io.WriteString(feed, `{"version":2,"kind":"Transcript","id":"0193a000-0000-7000-8000-000000000000","sequence":1,"messages":[`)
		for i := 0; err == nil; i++ {
			_, err = fmt.Fprintf(feed, `{"index":%d,"role":"user","content":%q,"time":"2026-01-31T09:00:00Z"},`, i, strings.Repeat("a", 400_000))
		}
	}()
	if _, err := s.Restore(t.Context(), s.ref("chat"), endless); !errors.Is(err, client.ErrTooLarge) {
		t.Errorf("an endless export: %v", err)
	}
	s.holdsNothing("endless")
}

// writeThen calls a function before its first write.
type writeThen struct {
	bytes.Buffer
	then func()
}

func (w *writeThen) Write(p []byte) (int, error) {
	if w.Len() == 0 {
		w.then()
	}
	return w.Buffer.Write(p)
}

func TestAnExportOutlastsTheSweepAfterADelete(t *testing.T) {
	t.Parallel()
	good, s := largeExport(t), newSite(t)
	s.ok(s.Restore(t.Context(), s.ref("alice"), strings.NewReader(good)))
	m, before := s.memories("alice", v1alpha1.MemoriesSpec{}), s.names("Page")
	out := &writeThen{then: func() {
		var deletes []rawChange
		for _, item := range try(m.Snapshot(t.Context())).must(t).Items {
			deletes = append(deletes, rawChange{Action: client.Delete, ID: item.ID})
		}
		s.ok(m.Apply(t.Context(), deletes))
		testenv.Eventually(t, func() error {
			if left := s.names("Page"); len(left) >= len(before) {
				return fmt.Errorf("the Pages %q are not swept", left)
			}
			return nil
		})
	}}
	cold := try(client.OpenMemories[json.RawMessage](t.Context(), s.intercepted(nil), s.ref("alice"))).must(t)
	if s.ok(cold.Export(t.Context(), out)); out.String() != good {
		t.Error("the export is not the collection as it was when the export began")
	}
}

func TestVerifyNamesAMissingPageThatTheCacheStillHolds(t *testing.T) {
	t.Parallel()
	good, s := largeExport(t), newSite(t)
	s.ok(s.Restore(t.Context(), s.ref("alice"), strings.NewReader(good)))
	m, page := s.memories("alice", v1alpha1.MemoriesSpec{}), s.names("Page")[0]
	env.KubectlFor(t, s.namespace, env.Manager.Config).Run("delete", "page", page, "--wait=false")
	if _, err := m.Verify(t.Context()); !errors.Is(err, client.ErrCorrupt) || !strings.Contains(err.Error(), page) {
		t.Errorf("Verify: %v", err)
	}
	cold := try(client.OpenMemories[json.RawMessage](t.Context(), s.intercepted(nil), s.ref("alice"))).must(t)
	if _, err := cold.Export(t.Context(), io.Discard); !errors.Is(err, client.ErrCorrupt) {
		t.Errorf("Export: %v", err)
	}
}

func TestAnExportReportsItsWritersFailure(t *testing.T) {
	t.Parallel()
	reader, writer := io.Pipe()
	_ = reader.Close()
	if _, err := newSite(t).memories("alice", v1alpha1.MemoriesSpec{}).Export(t.Context(), writer); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}
