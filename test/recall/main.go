// Command recall measures how much of LoCoMo's evidence Mnemo's search finds, on a local control plane, and prints
// a Markdown table. With an embedder, it also measures hybrid search, and the same model without Mnemo.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/manager"
	"github.com/mnemo-operator/mnemo/internal/query/embedder"
	"github.com/mnemo-operator/mnemo/internal/testing/corpus"
)

// hits is how many of a search's hits count.
const hits = 10

type options struct {
	data, mem0 string
	embedder   embedder.Options
}

// A subject is what is stored of each conversation.
type subject struct {
	name     string
	kind     v1alpha1.EntityKind
	passages func(corpus.Dialogue) []corpus.Passage
}

var subjects = []subject{
	{"Transcripts", v1alpha1.KindTranscript, func(d corpus.Dialogue) []corpus.Passage { return d.Turns }},
	{"Observations", v1alpha1.KindMemories, func(d corpus.Dialogue) []corpus.Passage { return d.Observations }},
}

// A method is a row of the table.
type method struct {
	name string
	// search stores some passages, and returns for each question the positions of its first hits.
	search func(context.Context, v1alpha1.EntityKind, []corpus.Passage, []corpus.Question) ([][]int, error)
}

func main() {
	// The manager runs in this process, and its libraries' logs would run into the table.
	log.SetOutput(io.Discard)
	ctrl.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	log := log.New(os.Stderr, "recall: ", 0)
	o := options{embedder: embedder.DefaultOptions()}
	pflag.StringVar(&o.data, "data", "", "LoCoMo's locomo10.json, or a `file` with some of its conversations")
	pflag.StringVar(&o.mem0, "mem0", "", "a `python` that has mem0ai, to measure that too")
	manager.AddEmbedderFlags(pflag.CommandLine, &o.embedder)
	pflag.Parse()
	if pflag.NArg() > 0 || o.data == "" || o.mem0 != "" && o.embedder.URL == "" {
		log.Fatal("give only flags: --data, which make takes as LOCOMO, and with --mem0 an --embedder-url")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, o options) (err error) {
	data, err := os.ReadFile(o.data)
	if err = errors.Join(err, o.embedder.Validate()); err != nil {
		return err
	}
	dialogues, err := corpus.ParseDialogues(data)
	if err != nil {
		return fmt.Errorf("%s is not in LoCoMo's format: %w", o.data, err)
	}
	var c cluster
	defer func() { err = errors.Join(err, c.sandbox.Stop()) }()
	if err := c.start(ctx, o.embedder); err != nil {
		return err
	}
	methods := []method{c.method("No model", false, false), c.method("No model, with `at`", false, true)}
	if o.embedder.URL == "" {
		return printTable(ctx, dialogues, methods)
	}
	model := newCosine(o.embedder)
	if _, err := model.embed(ctx, model.texts, []string{"hello"}); err != nil {
		return err
	}
	methods = append(methods, c.method("Hybrid", true, false), c.method("Hybrid, with `at`", true, true),
		method{"The model's cosine alone", model.search})
	if o.mem0 != "" {
		methods = append(methods, method{"mem0 with the model", mem0{o.mem0, o.embedder}.search})
	}
	if err := printTable(ctx, dialogues, methods); err != nil {
		return err
	}
	return model.printSimilarities(ctx)
}

func printTable(ctx context.Context, dialogues []corpus.Dialogue, methods []method) error {
	questions := 0
	for _, d := range dialogues {
		questions += len(d.Questions)
	}
	if questions == 0 {
		return errors.New("the data has no question with evidence")
	}
	fmt.Printf("| Recall@%d over %d questions | %s | %s |\n|---|---|---|\n",
		hits, questions, subjects[0].name, subjects[1].name)
	for _, m := range methods {
		cells := []string{m.name}
		for _, s := range subjects {
			var recall float64
			for _, d := range dialogues {
				found, err := m.search(ctx, s.kind, s.passages(d), d.Questions)
				if err != nil {
					return fmt.Errorf("%s, %s: %w", m.name, s.name, err)
				}
				for i, q := range d.Questions {
					recall += q.Recall(s.passages(d), found[i])
				}
			}
			cells = append(cells, fmt.Sprintf("%.3f", recall/float64(questions)))
		}
		fmt.Printf("| %s |\n", strings.Join(cells, " | "))
	}
	return nil
}

func textsOf(passages []corpus.Passage, questions []corpus.Question) (texts, queries []string) {
	for _, p := range passages {
		texts = append(texts, p.Text)
	}
	for _, q := range questions {
		queries = append(queries, q.Text)
	}
	return texts, queries
}
