package semantic_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/manager"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/testing/embedmock"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

func TestATextIsEmbeddedOnceThroughUpdatesRestartsAndMoves(t *testing.T) {
	testenv.Slow(t)
	s := newSite(t, v1alpha1.KindMemories, semantic())
	texts := append(others(1200), allergy)
	s.write(texts...)
	s.awaitVectors()
	withMetadata := client.Value[any]{Content: allergy, Metadata: map[string]any{"severe": true}}
	must(s.memories.Apply(t.Context(), []client.Change[any]{{Action: client.Update, Key: "1200", Value: withMetadata}}))
	s.awaitVectors()
	want := s.search("valve s3 snacks")

	// This cache has no room for the index, which must not change the answer.
	env.Reconfigure(t, func(o *manager.Options) { o.CacheBytes = 100 << 10 })
	if got := s.search("valve s3 snacks"); fmt.Sprint(got) != fmt.Sprint(want) || len(got.Entries) != 10 {
		t.Errorf("after a restart: got %v, want %v", got, want)
	}
	s.patchSpec(`{"storage":"Bucket"}`)
	testenv.Eventually(t, func() error {
		if state := s.head().GetState(); state.Bucket == "" || state.Moving {
			return fmt.Errorf("still moving to %q", state.Bucket)
		}
		return nil
	})
	s.write("Pedals to work.", "Pedals to work.")
	s.awaitVectors()
	s.wantOwnVectors("first", 0)
	counts := s.embedded()
	for _, text := range append(texts, "Pedals to work.") {
		if counts[text] != 1 {
			t.Fatalf("%q was embedded %d times", text, counts[text])
		}
	}
}

func TestAnExportHasNoVectorsAndItsRestoreGetsItsOwn(t *testing.T) {
	s := newSite(t, v1alpha1.KindTranscript, semantic())
	s.write(allergy)
	s.awaitVectors()
	must(s.transcript.Verify(t.Context()))
	var export bytes.Buffer
	must(s.transcript.Export(t.Context(), &export))
	if err := s.client.Delete(t.Context(), s.ref.Kind, s.entity()); err != nil || strings.Contains(export.String(), "parts") {
		t.Fatalf("%v; the export is %s", err, &export)
	}
	s.ref.Name = "restored"
	must(s.client.Restore(t.Context(), s.entity(), &export))
	s.awaitFound(snacks, allergy)
}

func TestErasureReachesVectors(t *testing.T) {
	for _, storage := range []v1alpha1.Storage{v1alpha1.StorageCluster, v1alpha1.StorageBucket} {
		t.Run(string(storage), func(t *testing.T) {
			settings := semantic()
			settings.Storage = storage
			m, c := newSite(t, v1alpha1.KindMemories, settings), newSite(t, v1alpha1.KindTranscript, settings)
			texts := append(others(300), allergy, "Pedals to work.", "Saw the doctor.")
			for _, s := range []*site{m, c} {
				s.write(texts...)
				if s.awaitVectors(); !s.holdsVectorOf(allergy) {
					t.Fatal("no Page holds the vector")
				}
			}
			m.change(client.Delete, "300", "")
			must(c.transcript.Redact(t.Context(), []client.Redaction{{Index: 300}}))
			must(c.transcript.Retract(t.Context(), 302))
			for _, s := range []*site{m, c} {
				if found := s.search(snacks); len(found.Entries) > 0 {
					t.Errorf("right after the erasure: got %s", describe(found))
				}
				s.awaitNoVectorOf(allergy)
			}
			c.awaitNoVectorOf("Saw the doctor.")
			if must(c.transcript.Verify(t.Context())); !c.holdsVectorOf("Pedals to work.") {
				t.Error("the vector of a message that stays has gone")
			}

			m.patchSpec(`{"search":null}`)
			m.awaitNoVectorOf(texts[0], texts[150], "Pedals to work.")
			m.awaitReason("")
			m.wantFound("bicycle", "")
			must(m.memories.Verify(t.Context()))
		})
	}
}

func TestAVectorOfATextThatWasErasedWhileItWasMadeIsNotStored(t *testing.T) {
	s, hold := newSite(t, v1alpha1.KindMemories, semantic()), make(chan struct{})
	mock.Behave(embedmock.Behaviour{Hold: hold})
	s.write(allergy, "Pedals to work.", "Saw the doctor.")
	s.awaitCall(allergy)
	s.change(client.Delete, "0", "")
	s.change(client.Update, "1", "Walks to work.")
	env.Fold(t, s.ref.Kind, s.ref.Namespace, s.ref.Name)
	close(hold)
	s.awaitVectors()
	s.wantOwnVectors("first", 0)
	if s.holdsVectorOf(allergy) || s.embedded()["Saw the doctor."] != 1 {
		t.Errorf("the vector of the deleted text is stored, or another was lost: %v", s.embedded())
	}
}

func TestVectorsFollowRandomWritesToFewKeys(t *testing.T) {
	testenv.Slow(t)
	s, random := newSite(t, v1alpha1.KindMemories, semantic()), rand.New(rand.NewPCG(1, 6))
	mock.Behave(embedmock.Behaviour{Delay: 100 * time.Millisecond, Reversed: true})
	// A key often gets back a text that it had, which is when a vector that is on its way could pass for a present one.
	held, all := map[string]string{}, []string(nil)
	for range 150 {
		key := fmt.Sprint(random.IntN(12))
		text := fmt.Sprintf("k%s says w%d", key, random.IntN(2))
		switch _, exists := held[key]; {
		case !exists:
			s.change(client.Create, key, text)
		case random.IntN(2) == 0:
			s.change(client.Update, key, text)
		default:
			s.change(client.Delete, key, "")
			delete(held, key)
			continue
		}
		held[key], all = text, append(all, text)
		time.Sleep(20 * time.Millisecond)
	}
	s.awaitVectors()
	env.Fold(t, s.ref.Kind, s.ref.Namespace, s.ref.Name)
	s.wantOwnVectors("first", 0)
	s.awaitNoVectorOf(slices.DeleteFunc(all, func(text string) bool { return held[strings.Fields(text)[0][1:]] != "" })...)
}

func TestVectorsGiveWayToWritersWhenEtcdHasLittleRoom(t *testing.T) {
	s := newSite(t, v1alpha1.KindMemories, semantic())
	mock.Behave(embedmock.Behaviour{Dimensions: 4096})
	env.Reconfigure(t, func(o *manager.Options) { o.Etcd.Stored = 4 << 20 })
	s.write(others(1000)...)
	s.awaitReason("VectorsNotStored", "share of etcd")
	s.write(allergy)
	if !journal.AwaitsVectors(s.head().GetState()) || len(s.search("peanuts").Entries) != 1 {
		t.Error("all vectors were stored, or the last write is not found")
	}
}

func TestAMoveToTheClusterNeedsRoomForTheVectorsToo(t *testing.T) {
	settings := semantic()
	settings.Storage = v1alpha1.StorageBucket
	env.Reconfigure(t, func(o *manager.Options) { o.Etcd.Stored = 4 << 20 })
	s := newSite(t, v1alpha1.KindMemories, settings)
	mock.Behave(embedmock.Behaviour{Dimensions: 4096})
	s.write(others(800)...)
	s.awaitVectors()
	_, stderr, err := env.Kubectl(t, s.ref.Namespace).Try("", "patch", "memories", "zoe", "--type=merge", "-p", `{"spec":{"storage":"Cluster"}}`)
	if err == nil || !strings.Contains(stderr, "share of etcd") {
		t.Errorf("got %s", stderr)
	}
}
