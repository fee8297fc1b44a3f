package mnemotest_test

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/pkg/client"
	"github.com/mnemo-operator/mnemo/pkg/mnemotest"
)

var env *mnemotest.Env

func TestMain(m *testing.M) {
	var err error
	if env, err = mnemotest.New(context.Background()); err != nil {
		log.Fatal(err)
	}
	m.Run()
	if err := env.Stop(); err != nil {
		log.Fatal(err)
	}
}

func TestMnemoStartsForOneTest(t *testing.T) {
	t.Parallel()
	env := mnemotest.Start(t)
	c, err := client.New(env.Config())
	must(t, err)
	ref := client.Ref{Namespace: env.Namespace(t), Name: "support"}
	_, err = client.EnsureTranscript(t.Context(), c, ref, v1alpha1.TranscriptSpec{})
	must(t, err)
}

func TestAFixedWriteSurvivesALostResponseAndAFold(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	config, loseNextResponse := mnemotest.Lossy(env.Config())
	c, err := client.New(config)
	must(t, err)
	ref := client.Ref{Namespace: env.Namespace(t), Name: "alice"}
	alice, err := client.EnsureMemories[json.RawMessage](ctx, c, ref, v1alpha1.MemoriesSpec{})
	must(t, err)

	step := client.Operation{ContextID: "turn-1", Position: "remember"}
	changes := []client.Change[json.RawMessage]{
		{Action: v1alpha1.ActionCreate, Value: client.Value[json.RawMessage]{Content: "Likes tea."}},
	}
	loseNextResponse()
	if _, err := alice.ApplyFixed(ctx, step, changes); !errors.Is(err, client.ErrUncertain) {
		t.Fatalf("got %v, want ErrUncertain", err)
	}

	must(t, env.Fold(ctx, v1alpha1.KindMemories, ref.Namespace, ref.Name))
	_, err = alice.Reload(ctx)
	must(t, err)
	receipt, err := alice.ApplyFixed(ctx, step, changes)
	must(t, err)
	if receipt.Sequence != 1 {
		t.Errorf("sequence %d: the write was stored twice", receipt.Sequence)
	}
}

func ExampleInstall() {
	ctx := context.Background()
	binaries, err := mnemotest.Binaries(ctx)
	if err != nil {
		log.Panic(err)
	}
	environment := &envtest.Environment{
		BinaryAssetsDirectory: binaries,
		CRDDirectoryPaths:     []string{"config/crd"}, // Your own.
	}
	if _, err := environment.Start(); err != nil {
		log.Panic(err)
	}
	defer func() { _ = environment.Stop() }()

	mnemo, err := mnemotest.Install(ctx, environment)
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = mnemo.Stop() }()
}
