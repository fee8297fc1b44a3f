package compat

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

var keep = flag.String("keep", "", "keep what this version stores in a new folder of testdata/stored with this `name`")

var env testenv.Env

func TestMain(m *testing.M) { env.Main(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func errorOf[T any](_ T, err error) error { return err }

// The files of a backup.
const (
	dumpFile       = "dump.json"
	memoriesFile   = "memories.json"
	transcriptFile = "transcript.json"
)

// A site is a namespace of a cluster.
type site struct {
	*testenv.Kubectl
	t         *testing.T
	env       *testenv.Env
	namespace string
	client    *client.Client
}

func newSite(t *testing.T, env *testenv.Env) site { return siteIn(t, env, env.Namespace(t)) }

func siteIn(t *testing.T, env *testenv.Env, namespace string) site {
	c, err := client.New(env.Config())
	check(t, err)
	return site{env.Kubectl(t, namespace), t, env, namespace, c}
}

func (s site) ref(name string) client.Ref { return client.Ref{Namespace: s.namespace, Name: name} }

func (s site) open(memories, transcript string) (*client.Memories[json.RawMessage], *client.Transcript) {
	m, err := client.OpenMemories[json.RawMessage](s.t.Context(), s.client, s.ref(memories))
	check(s.t, err)
	chat, err := client.OpenTranscript(s.t.Context(), s.client, s.ref(transcript))
	check(s.t, err)
	return m, chat
}

func (s site) export(export func(context.Context, io.Writer) (client.Inventory, error)) string {
	var out strings.Builder
	check(s.t, errorOf(export(s.t.Context(), &out)))
	return out.String()
}

func (s site) awaitReady() {
	s.Run("wait", "--for=condition=Ready", "--timeout=90s", "--all", "memories,transcripts,memoryapplies,transcriptappends")
	testenv.Eventually(s.t, func() error {
		if got := s.Run("get", "view", "next-turn", "-o", "jsonpath={.status.entries[*].content}"); got != "Lives in Lyon. Message 11 It ships today." {
			return fmt.Errorf("the View has %q", got)
		}
		return nil
	})
}

// wantAllOf fails unless a new export has every member of an old one, byte for byte. It may have more.
func wantAllOf(t *testing.T, old, now string) {
	t.Helper()
	var before, after map[string]json.RawMessage
	check(t, json.Unmarshal([]byte(old), &before))
	check(t, json.Unmarshal([]byte(now), &after))
	for member, want := range before {
		if diff := cmp.Diff(string(want), string(after[member])); diff != "" {
			t.Errorf("the export of %s differs in %s: %.2000s", before["id"], member, diff)
		}
	}
}

func (s site) dump() string {
	return s.Run("get", "-o", "json", "records,memories,transcripts,pages,contentcontracts,views,memoryapplies,transcriptappends")
}

func (s site) backUp() map[string]string {
	m, chat := s.open("alice", "support")
	return map[string]string{dumpFile: s.dump(), memoriesFile: s.export(m.Export), transcriptFile: s.export(chat.Export)}
}

func parseDump(t *testing.T, dump string) (list unstructured.UnstructuredList) {
	check(t, list.UnmarshalJSON([]byte(dump)))
	return list
}

// essence is what a restore must keep of each object but a head's state. Pages that no head uses may be swept at any time.
func essence(t *testing.T, dump string) map[string]any {
	kept := map[string]any{}
	for _, object := range parseDump(t, dump).Items {
		receipt, _, _ := unstructured.NestedMap(object.Object, "status", "receipt")
		if object.GetKind() != "Page" {
			kept[object.GetKind()+"/"+object.GetName()] = []any{object.Object["spec"], receipt}
		}
	}
	return kept
}

// create creates the objects of a dump in a shuffled order.
func (s site) create(dump string, seed uint64) {
	list := parseDump(s.t, dump)
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(list.Items), func(i, j int) { list.Items[i], list.Items[j] = list.Items[j], list.Items[i] })
	for _, object := range list.Items {
		object.SetNamespace(s.namespace)
	}
	shuffled, err := list.MarshalJSON()
	check(s.t, err)
	s.Pipe(string(shuffled), "create", "-f", "-")
}

// recreate creates the objects of a backup's dump, and checks that nothing is lost, repeated or changed.
func (s site) recreate(backup map[string]string, seed uint64) {
	t, ctx := s.t, s.t.Context()
	s.create(backup[dumpFile], seed)
	s.awaitReady()

	// Each write also compares spec with the digests of what it has declared.
	m, chat := s.open("alice", "support")
	check(t, errorOf(m.ApplyFixed(ctx, keptOperation, keptChanges)))
	check(t, errorOf(chat.AppendFixed(ctx, keptOperation, keptMessages)))
	now := s.backUp()
	if diff := cmp.Diff(essence(t, backup[dumpFile]), essence(t, now[dumpFile])); diff != "" {
		t.Errorf("the objects differ: %s", diff)
	}
	for _, file := range []string{memoriesFile, transcriptFile} {
		wantAllOf(t, backup[file], now[file])
	}

	check(t, errorOf(m.Apply(ctx, []change{{Action: client.Delete, Key: "note-2"}})))
	s.env.Fold(t, v1alpha1.KindMemories, s.namespace, "alice")
	s.env.Fold(t, v1alpha1.KindTranscript, s.namespace, "support")
	check(t, errorOf(m.Verify(ctx)))
	check(t, errorOf(chat.Verify(ctx)))
}

func TestADumpCreatedInANewClusterInAnyOrderGivesTheSameContent(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	source := newSite(t, testenv.Start(t))
	source.populate()
	backup := source.backUp()
	kinds := sets.New[string]()
	for _, object := range parseDump(t, backup[dumpFile]).Items {
		kinds.Insert(object.GetKind())
	}
	if crds, _ := filepath.Glob("../../config/crd/mnemo.dev_*.yaml"); kinds.Len() != len(crds) || !strings.Contains(backup[dumpFile], `\"height\":2`) {
		t.Fatalf("the dump should have all %d kinds and three levels of Pages; it has %q", len(crds), sets.List(kinds))
	}
	for seed := range uint64(2) {
		newSite(t, &env).recreate(backup, seed)
	}
	if *keep != "" && !t.Failed() {
		folder := filepath.Join("testdata", "stored", *keep)
		check(t, os.Mkdir(folder, 0o755))
		for file, content := range backup {
			check(t, os.WriteFile(filepath.Join(folder, file), []byte(content), 0o644))
		}
	}
}

func TestWhatEarlierVersionsStoredAndExportedOpensWhole(t *testing.T) {
	t.Parallel()
	versions, _ := filepath.Glob("testdata/stored/*")
	if len(versions) == 0 {
		t.Fatal("testdata/stored is empty")
	}
	for _, folder := range versions {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			backup := map[string]string{}
			for _, file := range []string{dumpFile, memoriesFile, transcriptFile} {
				content, err := os.ReadFile(filepath.Join(folder, file))
				check(t, err)
				backup[file] = string(content)
			}
			s := newSite(t, &env)
			s.recreate(backup, 7)
			for _, file := range []string{memoriesFile, transcriptFile} {
				check(t, errorOf(s.client.Restore(t.Context(), s.ref("copy"), strings.NewReader(backup[file]))))
			}
			m, chat := s.open("copy", "copy")
			wantAllOf(t, backup[memoriesFile], s.export(m.Export))
			wantAllOf(t, backup[transcriptFile], s.export(chat.Export))
		})
	}
}
