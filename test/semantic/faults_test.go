package semantic_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/manager"
	"github.com/mnemo-operator/mnemo/internal/testing/embedmock"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

func TestNoWriteOrFoldWaitsForAnEmbedderThatHangs(t *testing.T) {
	testenv.Slow(t)
	s, hold := newSite(t, v1alpha1.KindMemories, semantic()), make(chan struct{})
	mock.Behave(embedmock.Behaviour{Hold: hold})
	s.write(allergy)
	s.awaitCall(allergy)
	s.awaitReason(v1alpha1.ReasonBacklog, ": 1")

	// These fill the journal several times over, so they need folds. The call above times out only after 30 seconds.
	started := time.Now()
	for range 12 {
		s.write(strings.Repeat("filler ", 9000))
	}
	if took := time.Since(started); took > 20*time.Second || s.head().GetState().Root == "" || len(s.embedded()) > 0 {
		t.Errorf("the writes took %s, and the root is %q", took, s.head().GetState().Root)
	}
	s.wantFound("peanuts", allergy+" (EmbedderUnavailable 0)")
	if out := s.plugin("search", "memories/zoe", "peanuts"); !strings.Contains(out, "by words alone, since the embedder did not answer") {
		t.Errorf("the plugin printed %s", out)
	}
	close(hold)
	s.awaitVectors()
	s.awaitFound(snacks, allergy)
}

func TestAnOutageIsReportedAndTheBacklogIsWorkedOffAfterIt(t *testing.T) {
	s := newSite(t, v1alpha1.KindMemories, semantic())
	s.write(allergy)
	s.awaitVectors()
	mock.Behave(embedmock.Behaviour{Status: func([]string) int { return http.StatusServiceUnavailable }})
	s.write("Pedals to work.", "Has a secret.")
	s.awaitReason(v1alpha1.ReasonEmbedderUnavailable, ": 2;", "503")
	live := must(client.EnsureView(t.Context(), s.client, client.Ref{Namespace: s.ref.Namespace, Name: "live"}, s.viewSpec("any snacks")))
	s.awaitPublished(live, "(EmbedderUnavailable 0)")
	if status := fmt.Sprint(s.head().GetStatus()); strings.Contains(status+env.ManagerLog(t), "Pedals") || strings.Contains(status, "127.0.0.1") {
		t.Errorf("the status or the log has a text or the address: %s", status)
	}
	mock.Behave(embedmock.Behaviour{})
	s.awaitVectors()
	s.awaitFound("bicycle", "Pedals to work.")
	s.awaitPublished(live, allergy)
}

func TestOneBadTextBlocksNoOtherWhateverElseTheServerDoes(t *testing.T) {
	s := newSite(t, v1alpha1.KindMemories, semantic())
	var calls atomic.Int64
	mock.Behave(embedmock.Behaviour{Reversed: true, Status: func(inputs []string) int {
		switch {
		case calls.Add(1)%7 == 0:
			return http.StatusTooManyRequests
		case slices.Contains(inputs, "poison "+strings.Repeat("!", 85)):
			return http.StatusInternalServerError
		case slices.ContainsFunc(inputs, func(input string) bool { return len(input) > 400 }):
			return http.StatusBadRequest
		}
		return 0
	}})
	long := strings.Repeat("Nothing much happened. ", 100) + "Then the doctor came, and the doctor left."
	s.write(append(others(100), allergy, "poison "+strings.Repeat("!", 85), long)...)
	s.awaitReason(v1alpha1.ReasonTextsRefused, ": 1;", "500")
	s.wantOwnVectors("first", 0)
	s.awaitFound(snacks, allergy+" (Backlog 1)")
	s.awaitFound("physician", long+" (Backlog 1)")
	if hits := s.search("poison").Entries; len(hits) != 1 {
		t.Errorf("by its words, the refused text gives %v", hits)
	}
	s.write("Pedals to work.")
	s.awaitFound("bicycle", "Pedals to work. (Backlog 1)")
	s.change(client.Delete, "101", "")
	s.awaitVectors()
}

func TestAnotherModelOrLengthEmbedsAllAgainAndIsNeverMixedIn(t *testing.T) {
	testenv.Slow(t)
	s := newSite(t, v1alpha1.KindMemories, semantic())
	s.write(append(others(40), allergy)...)
	s.awaitVectors()
	// Only queries get through at first, so that the old vectors are all there is.
	onlyQueries := func(inputs []string) int {
		if len(inputs) == 1 && strings.Contains(inputs[0], "snacks") {
			return 0
		}
		return http.StatusServiceUnavailable
	}
	mock.Behave(embedmock.Behaviour{Dimensions: 256, Status: onlyQueries})
	s.awaitFound("more snacks", "(Backlog 41)")
	s.awaitReason(v1alpha1.ReasonEmbedderUnavailable, ": 41;")
	mock.Behave(embedmock.Behaviour{Dimensions: 256})
	s.awaitFound(snacks, allergy)
	s.wantOwnVectors("first", 256)

	mock.Behave(embedmock.Behaviour{Dimensions: 256, Status: onlyQueries})
	env.Reconfigure(t, func(o *manager.Options) { o.Embedder.Model = "second" })
	s.awaitFound(snacks, "(Backlog 41)")
	mock.Behave(embedmock.Behaviour{Dimensions: 256})
	s.awaitFound(snacks, allergy)
	s.wantOwnVectors("second", 256)

	env.Reconfigure(t, func(o *manager.Options) { o.Embedder = manager.DefaultOptions().Embedder })
	s.awaitReason(v1alpha1.ReasonNoEmbedder)
	s.wantFound("peanuts", allergy+" (NoEmbedder 0)")
	s.change(client.Delete, "40", "")
	s.awaitNoVectorOf(allergy)
}
