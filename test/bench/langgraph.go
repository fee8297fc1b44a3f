package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

const postgresStore = "langgraph-checkpoint-postgres==3.3.1"

// langGraph compares the Python package's store with LangGraph's own on PostgreSQL.
func (b *bench) langGraph(ctx context.Context) error {
	if _, err := exec.LookPath("initdb"); err != nil {
		printUnmeasured("LangGraph's store", "the baseline needs PostgreSQL's initdb and pg_ctl")
		return nil
	}
	venv := filepath.Join(b.dir, "venv")
	const script = `python3 -m venv "$1" && "$1/bin/pip" install ./integrations/python "$2" 'psycopg[binary]'`
	install := exec.CommandContext(ctx, "sh", "-c", script, "sh", venv, postgresStore)
	if said, err := install.CombinedOutput(); err != nil {
		return fmt.Errorf("installing %s: %w: %s", postgresStore, err, said)
	}
	texts := make([]string, max(b.items/100, 10))
	for i := range texts {
		texts[i] = b.text.content()
	}
	job := map[string]any{"Texts": texts, "Rounds": b.rounds, "Block": b.block, "Rest": 1}
	python := exec.CommandContext(ctx, filepath.Join(venv, "bin/python"), "test/bench/with_langgraph.py")
	python.Env = append(os.Environ(), "KUBECONFIG="+b.kubeconfig())
	python.Stdin, python.Stderr = bytes.NewBufferString(value.Marshal(job)), os.Stderr
	output, err := python.Output()
	if err != nil {
		return err
	}
	var seconds map[string][2][]float64
	if err := json.Unmarshal(output, &seconds); err != nil {
		return err
	}
	for _, row := range [][2]string{
		{"put", "a put"}, {"get", "a get"}, {"search", "a search by filter"}, {"writers", "160 puts from 16 threads"},
	} {
		measure := fmt.Sprintf("LangGraph's store at %s items, against PostgresStore: %s", commas(len(texts)), row[1])
		printTimes(measure, samplesOf(seconds[row[0]][0]), samplesOf(seconds[row[0]][1]), anyRatio)
	}
	return nil
}

func samplesOf(seconds []float64) (taken samples) {
	for _, s := range seconds {
		taken = append(taken, time.Duration(s*float64(time.Second)))
	}
	return taken
}
