package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/localcluster"
	"github.com/mnemo-operator/mnemo/internal/localcluster/controlplane"
	"github.com/mnemo-operator/mnemo/internal/manager"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/query/embedder"
	"github.com/mnemo-operator/mnemo/internal/testing/corpus"
	mnemo "github.com/mnemo-operator/mnemo/pkg/client"
)

// cluster is Mnemo as a user of the data API has it.
type cluster struct {
	sandbox  localcluster.Sandbox
	client   *mnemo.Client
	entities int
}

func (c *cluster) start(ctx context.Context, model embedder.Options) error {
	plane, err := c.sandbox.Start(ctx, controlplane.Options{NoFsync: true})
	if err != nil {
		return err
	}
	o := manager.DefaultOptions()
	o.Embedder, o.Logger = model, logr.Discard()
	installed, err := c.sandbox.Install(ctx, o)
	if err != nil {
		return err
	}
	if c.client, err = mnemo.New(plane.Config(), mnemo.WithDataAPI()); err != nil {
		return err
	}
	return installed.Start(ctx)
}

func (c *cluster) method(name string, semantic, withAt bool) method {
	return method{name, func(
		ctx context.Context, kind v1alpha1.EntityKind, passages []corpus.Passage, questions []corpus.Question,
	) ([][]int, error) {
		c.entities++
		ref := mnemo.Ref{Namespace: metav1.NamespaceDefault, Name: fmt.Sprint("recall-", c.entities)}
		passages = slices.Clone(passages)
		for i := 0; i < len(passages) && !withAt; i++ {
			passages[i].At = time.Time{}
		}
		store := c.storeMemories
		if kind == v1alpha1.KindTranscript {
			store = c.storeTranscript
		}
		settings := v1alpha1.Settings{Search: &v1alpha1.SearchSettings{Semantic: semantic}}
		err := store(ctx, ref, settings, passages)
		found := make([][]int, len(questions))
		for i := 0; i < len(questions) && err == nil; i++ {
			found[i], err = c.search(ctx, kind, ref, questions[i].Text)
		}
		return found, err
	}}
}

// passagesPerWrite keeps a request far below its limits.
const passagesPerWrite = 500

func (c *cluster) storeTranscript(
	ctx context.Context, ref mnemo.Ref, settings v1alpha1.Settings, passages []corpus.Passage,
) error {
	var messages []mnemo.Message
	for _, p := range passages {
		messages = append(messages, mnemo.Message{Role: v1alpha1.RoleUser, Content: p.Text, At: value.Timestamp(p.At)})
	}
	t, err := mnemo.EnsureTranscript(ctx, c.client, ref, v1alpha1.TranscriptSpec{Settings: settings})
	for batch := range slices.Chunk(messages, passagesPerWrite) {
		if err == nil {
			_, err = t.Append(ctx, batch)
		}
	}
	return err
}

// storeMemories gives each item its position as its key, which a message has by itself.
func (c *cluster) storeMemories(
	ctx context.Context, ref mnemo.Ref, settings v1alpha1.Settings, passages []corpus.Passage,
) error {
	var changes []mnemo.Change[any]
	for i, p := range passages {
		changes = append(changes, mnemo.Change[any]{
			Action: mnemo.Create, Key: strconv.Itoa(i), Value: mnemo.Value[any]{Content: p.Text}, At: p.At,
		})
	}
	m, err := mnemo.EnsureMemories[any](ctx, c.client, ref, v1alpha1.MemoriesSpec{Settings: settings})
	for batch := range slices.Chunk(changes, passagesPerWrite) {
		if err == nil {
			_, err = m.Apply(ctx, batch)
		}
	}
	return err
}

// search asks again for as long as the answer is by words only, so that no such answer counts as a hybrid one.
func (c *cluster) search(ctx context.Context, kind v1alpha1.EntityKind, ref mnemo.Ref, text string) ([]int, error) {
	var found mnemo.Capture
	isWhole := func(ctx context.Context) (_ bool, err error) {
		found, err = c.client.Search(ctx, kind, ref, mnemo.Query{Text: text, Limit: hits})
		return len(found.WordsOnly) == 0, err
	}
	if err := wait.PollUntilContextTimeout(ctx, time.Second, 15*time.Minute, true, isWhole); err != nil {
		for _, note := range found.WordsOnly {
			err = errors.Join(err, errors.New(note.Message))
		}
		return nil, err
	}
	positions := make([]int, len(found.Entries))
	for i, entry := range found.Entries {
		positions[i], _ = strconv.Atoi(entry.Key)
	}
	return positions, nil
}
