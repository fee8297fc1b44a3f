package main

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/backup"
	"github.com/mnemo-operator/mnemo/internal/memorycore/contract"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	mnemo "github.com/mnemo-operator/mnemo/pkg/client"
)

// An item is 200 bytes with its metadata, and so is a message.
const (
	itemBytes = 200
	metadata  = `{"topic":"home"}`
)

type facts struct {
	Topic string `json:"topic"`
}

func contentContract() *v1alpha1.ContentContract {
	return &v1alpha1.ContentContract{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "facts-v1"},
		Spec: v1alpha1.ContentContractSpec{
			Key: "facts", Version: 1,
			Schema: v1alpha1.JSON(`{"required":["metadata"],"properties":{"metadata":` +
				`{"type":"object","required":["topic"],"properties":{"topic":{"enum":["home","work","food"]}}}}}`),
			Rules: []v1alpha1.ContractRule{{Rule: "size(self.content) <= 500", Message: "keep it short"}},
		},
	}
}

// text makes up prose from 30,000 words, of which a few are in many texts and most in few, as in a language.
// It is safe for concurrent use.
type text struct {
	mu     sync.Mutex
	random *rand.Rand
	zipf   *rand.Zipf
	words  []string
}

func newText() *text {
	t := &text{random: rand.New(rand.NewPCG(1, 1)), words: make([]string, 30_000)}
	t.zipf = rand.NewZipf(t.random, 1.1, 10, uint64(len(t.words)-1))
	for i := range t.words {
		var word []byte
		for range 2 + t.random.IntN(3) {
			word = append(word, "bdfgklmnprstvz"[t.random.IntN(14)], "aeiou"[t.random.IntN(5)])
		}
		t.words[i] = string(word)
	}
	return t
}

func (t *text) pick(n int) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.random.IntN(n)
}

func (t *text) word() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.words[t.zipf.Uint64()]
}

func (t *text) prose(bytes int) string {
	var prose strings.Builder
	for prose.Len() < bytes {
		prose.WriteString(t.word() + " ")
	}
	return prose.String()[:bytes-1] + "."
}

func (t *text) query() string { return t.word() + " " + t.word() + " " + t.word() }

func (t *text) content() string { return t.prose(itemBytes - len(metadata)) }

func (t *text) value() mnemo.Value[facts] {
	return mnemo.Value[facts]{Content: t.content(), Metadata: facts{Topic: "home"}}
}

func (t *text) message(size int) mnemo.Message {
	return mnemo.Message{Role: v1alpha1.RoleUser, Content: t.prose(size)}
}

// memoriesExport is the export of items that were created one at a time. With receipts, that was by fixed requests.
func (t *text) memoriesExport(items int, receipts bool) (export *bytes.Buffer, ids []string, err error) {
	compiled, err := contract.Compile(contentContract().Spec)
	if err != nil {
		return nil, nil, err
	}
	export = new(bytes.Buffer)
	header := backup.Header{Version: 2, Kind: v1alpha1.KindMemories, ID: uuid.NewString(), Sequence: int64(items)}
	header.Contract = new(compiled.Pin())
	w := backup.NewWriter(export, header)
	now := time.Now().Truncate(time.Second)
	for i := range int64(items) {
		id := uuid.Must(uuid.NewV7()).String()
		ids = append(ids, id)
		v := value.Value{Content: t.content(), Metadata: []byte(metadata)}
		if err := w.Item(memories.Item{ID: id, Value: v, CreatedSequence: i + 1, CreatedAt: now}); err != nil {
			return nil, nil, err
		}
	}
	if receipts {
		if err := writeReceipts(w, ids); err != nil {
			return nil, nil, err
		}
	}
	_, err = w.Close()
	return export, ids, err
}

func writeReceipts(w *backup.Writer, ids []string) error {
	byKey := map[string]journal.StoredReceipt{}
	for i, id := range ids {
		op := v1alpha1.Operation{ContextID: "earlier", Position: strconv.Itoa(i)}
		changes := []v1alpha1.ReceiptChange{{MemoryID: id}}
		receipt := v1alpha1.Receipt{StartSequence: int64(i), Sequence: int64(i) + 1, Changes: changes}
		byKey[journal.ReceiptKey(op)] = journal.StoredReceipt{Operation: op, Digest: value.Digest(id), Receipt: receipt}
	}
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		if err := w.Receipt(byKey[key]); err != nil {
			return err
		}
	}
	return nil
}

func (t *text) transcriptExport(messages, size int, settings v1alpha1.Settings) (*bytes.Buffer, error) {
	export := new(bytes.Buffer)
	header := backup.Header{Version: 2, Kind: v1alpha1.KindTranscript, ID: uuid.NewString(), Sequence: int64(messages)}
	header.Settings = settings
	w := backup.NewWriter(export, header)
	now := time.Now().Truncate(time.Second)
	for i := range int64(messages) {
		if err := w.Message(transcript.Message{Index: i, Message: t.message(size), Time: now}); err != nil {
			return nil, err
		}
	}
	_, err := w.Close()
	return export, err
}
