// Command bench measures Mnemo beside its baselines on one local control plane, and prints a Markdown table.
// etcd syncs to disk, the manager is a process of its own, Records are on and every item passes a contract.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	ctrl "sigs.k8s.io/controller-runtime"
)

// A row measures one subject, and prints a line or several.
type row struct {
	name string
	run  func(*bench, context.Context) error
}

// rows run in this order. The last three delete what the others made.
var rows = []row{
	{"write", (*bench).write},
	{"scale", (*bench).scale},
	{"read", (*bench).read},
	{"restart", (*bench).restart},
	{"shared", (*bench).sharedWriters},
	{"independent", (*bench).independentWriters},
	{"spread", (*bench).spreadWriters},
	{"import", (*bench).bulkImport},
	{"restore", (*bench).bulkRestore},
	{"etcd", (*bench).etcdBytes},
	{"pages", (*bench).pageBytes},
	{"capture", (*bench).capture},
	{"search", (*bench).search},
	{"across", (*bench).searchAcross},
	{"hybrid", (*bench).hybrid},
	{"mcp", (*bench).mcp},
	{"langgraph", (*bench).langGraph},
	{"bucket-write", onS3((*bench).bucketWrite)},
	{"bucket-scale", onS3((*bench).bucketScale)},
	{"bucket-etcd", onS3((*bench).bucketEtcdBytes)},
	{"bucket-bulk", onS3((*bench).bucketBulk)},
	{"memory", (*bench).memory},
	{"bucket-large", onS3((*bench).bucketLarge)},
	{"bucket-many", onS3((*bench).bucketMany)},
}

// smallItems is the size of a small entity.
const smallItems = 100

type options struct {
	// items is the size of a large entity. The rows of the bucket have ten times the items, or the entities.
	items int
	// entities is how many the rows across and memory make. Those of the second have a hundredth of items each.
	entities int
	// Every timed call runs in rounds blocks of block calls.
	rounds, block int
	rows          []string
	bin, profiles string
}

func main() {
	log.SetFlags(log.Ltime)
	ctrl.SetLogger(logr.Discard())
	var names []string
	for _, r := range rows {
		names = append(names, r.name)
	}
	var o options
	pflag.StringSliceVar(&o.rows, "rows", names, "the rows to measure")
	pflag.IntVar(&o.items, "items", 100_000, "the size of a large entity")
	pflag.IntVar(&o.entities, "entities", 1000, "entities in the rows across and memory")
	pflag.IntVar(&o.rounds, "rounds", 5, "how often a measure and its baseline take turns")
	pflag.IntVar(&o.block, "block", 40, "calls in one turn")
	pflag.StringVar(&o.bin, "bin", "bin", "the folder with manager and kubectl-mnemo")
	pflag.StringVar(&o.profiles, "profiles", "", "a folder for the CPU and heap profiles of each row, "+
		"the manager's and the client's")
	tiny := pflag.Bool("tiny", false, "only check that every row runs; the figures mean nothing")
	pflag.Parse()
	if *tiny {
		o.items, o.entities, o.rounds, o.block = 300, 10, 1, 3
	}
	for _, name := range o.rows {
		if !slices.Contains(names, name) {
			log.Fatalf("--rows: there is no row %q; choose from %s", name, strings.Join(names, ","))
		}
	}
	if pflag.NArg() > 0 || o.items < smallItems || o.entities < 10 || o.rounds < 1 || o.block < 1 {
		log.Fatalf("give only flags: at least %d --items, 10 --entities, 1 --rounds and 1 --block", smallItems)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, o options) (err error) {
	b := &bench{options: o, text: newText()}
	defer func() { err = errors.Join(err, b.close()) }()
	if err := b.start(ctx); err != nil {
		return err
	}
	fmt.Printf("%s/%s, %d cores, %s\n\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
	printHeader()
	for _, r := range rows {
		if !slices.Contains(o.rows, r.name) {
			continue
		}
		began := time.Now()
		if err := b.profiled(ctx, r); err != nil {
			return fmt.Errorf("row %s: %w", r.name, err)
		}
		log.Printf("%s took %s", r.name, time.Since(began).Round(time.Second))
	}
	return nil
}
