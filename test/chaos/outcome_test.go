package chaos

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/anishathalye/porcupine"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

const notLinearizable = "is not linearizable"

// An outcome is the evidence of a run.
type outcome struct {
	history []operation
	// records and watched are by entity, in the order of their sequences.
	records [][]v1alpha1.RecordSpec
	watched [][]client.Event
}

// collect fails while a commit is without its Record, or the watcher is behind.
func (w *workload) collect(ctx context.Context) (outcome, error) {
	w.mu.Lock()
	result := outcome{history: slices.Clone(w.history), watched: slices.Clone(w.watched)}
	w.mu.Unlock()
	for entity, name := range entities {
		var list v1alpha1.RecordList
		if err := w.cluster.Client.List(ctx, &list, ctrlclient.InNamespace(w.namespace), ctrlclient.MatchingLabels{v1alpha1.LabelEntity: name}); err != nil {
			return result, err
		}
		slices.SortFunc(list.Items, func(a, b v1alpha1.Record) int { return cmp.Compare(a.Spec.Sequence, b.Spec.Sequence) })
		var specs []v1alpha1.RecordSpec
		var reached int64
		for _, record := range list.Items {
			if start := record.Spec.Sequence - int64(max(len(record.Spec.Changes), 1)); start != reached {
				return result, fmt.Errorf("the Records of %s reach sequence %d, and go on from %d", name, reached, start)
			}
			record.Spec.Origin = cmp.Or(record.Spec.Origin, &v1alpha1.Origin{}) // only an expiry has none
			specs, reached = append(specs, record.Spec), record.Spec.Sequence
		}
		basis, err := w.own.handles[entity].Reload(ctx)
		if err != nil {
			return result, err
		}
		if watched := result.watched[entity]; reached != basis.Sequence || len(watched) == 0 || watched[len(watched)-1].Basis.Sequence != reached {
			return result, fmt.Errorf("%s is at sequence %d, but its Records (at %d) or its watcher are not", name, basis.Sequence, reached)
		}
		result.records = append(result.records, specs)
	}
	return result, nil
}

// commits gives the sequences at which each write, by its ID, is recorded.
func (o outcome) commits() map[string][]int64 {
	commits := map[string][]int64{}
	for _, record := range slices.Concat(o.records...) {
		commits[record.Origin.ContextID] = append(commits[record.Origin.ContextID], record.Sequence)
	}
	return commits
}

// expiries gives, by entity, the manager's commits as operations that may have come at any time.
func (o outcome) expiries() [][]porcupine.Operation {
	histories := make([][]porcupine.Operation, len(entities))
	for entity, records := range o.records {
		for _, record := range records {
			if record.Origin.ContextID != "" {
				continue
			}
			c := call{Entity: entity, Verb: expire}
			for _, change := range record.Changes {
				key, _ := strconv.Atoi(change.Key)
				c.Keys = append(c.Keys, key)
			}
			histories[entity] = append(histories[entity], porcupine.Operation{Input: c, Output: answer{Status: done, Sequence: record.Sequence}, Return: math.MaxInt64})
		}
	}
	return histories
}

func (o outcome) violations() (found []string) {
	commits := o.commits()
	histories := o.expiries()
	for _, op := range o.history {
		c, at := op.Call, commits[op.Call.ID]
		switch {
		case op.Answer.Status == broken:
			found = append(found, fmt.Sprintf("%s %s failed with: %s", c.Verb, c.ID, op.Error))
		case c.writes() && len(at) > 1:
			found = append(found, fmt.Sprintf("%s has %d Records, at the sequences %v", c.ID, len(at), at))
		case c.writes() && op.Answer.Status == done && !slices.Contains(at, op.Answer.Sequence):
			found = append(found, fmt.Sprintf("%s was acknowledged, but has %d Records, and none at sequence %d", c.ID, len(at), op.Answer.Sequence))
		}
		// The Records say whether an uncertain write landed. If they were wrong, the last scan would disagree with the model.
		if op.Answer.Status == uncertain && len(at) > 0 {
			op.Answer, op.End = answer{Status: done, Sequence: at[0]}, math.MaxInt64
		}
		if op.answered() {
			histories[c.Entity] = append(histories[c.Entity], porcupine.Operation{Input: c, Output: op.Answer, Call: op.Start, Return: op.End})
		}
	}
	for entity, history := range histories {
		switch porcupine.CheckOperationsTimeout(model, history, time.Minute) {
		case porcupine.Illegal:
			found = append(found, fmt.Sprintf("the history of %s %s", entities[entity], notLinearizable))
		case porcupine.Unknown:
			found = append(found, fmt.Sprintf("Porcupine found no order for the history of %s in a minute", entities[entity]))
		case porcupine.Ok:
		}
		if err := checkWatched(o.watched[entity], o.records[entity]); err != nil {
			found = append(found, fmt.Sprintf("the watcher of %s %v", entities[entity], err))
		}
	}
	return found
}

func checkWatched(events []client.Event, records []v1alpha1.RecordSpec) error {
	var reached int64
	for i, event := range events {
		next := slices.IndexFunc(records, func(r v1alpha1.RecordSpec) bool { return r.Sequence > reached })
		switch sequence := event.Basis.Sequence; {
		case event.Baseline && (event.Gap != (i > 0) || sequence < reached):
			return fmt.Errorf("got a baseline at %d after %d, with gap %t", sequence, reached, event.Gap)
		case event.Baseline:
		case next < 0 || records[next].Sequence != sequence || *records[next].Origin != event.Origin:
			return fmt.Errorf("got %s at %d after %d, which the Records do not have", event.Origin.ContextID, sequence, reached)
		}
		reached = event.Basis.Sequence
	}
	return nil
}

// A tally says how much a run has tried.
type tally struct {
	Answered, Commits, Conflicts int
	// Landed counts those of the Uncertain plain writes that did commit.
	Uncertain, Landed int
	Failed, WatchGaps int
	// These count commits.
	Expiries, Redactions, Retractions int
}

func (t *tally) add(more tally) {
	*t = tally{
		t.Answered + more.Answered, t.Commits + more.Commits, t.Conflicts + more.Conflicts,
		t.Uncertain + more.Uncertain, t.Landed + more.Landed, t.Failed + more.Failed, t.WatchGaps + more.WatchGaps,
		t.Expiries + more.Expiries, t.Redactions + more.Redactions, t.Retractions + more.Retractions,
	}
}

func (o outcome) tally() (t tally) {
	commits := o.commits()
	t.Expiries = len(commits[""])
	for _, record := range slices.Concat(o.records...) {
		if t.Commits++; record.Type == v1alpha1.RecordMessagesRedacted {
			t.Redactions++
		} else if record.Type == v1alpha1.RecordMessagesRetracted {
			t.Retractions++
		}
	}
	for _, op := range o.history {
		switch op.Answer.Status {
		case uncertain:
			if t.Uncertain++; !op.Call.Fixed && len(commits[op.Call.ID]) > 0 {
				t.Landed++
			}
		case failed, broken:
			t.Failed++
		case conflict:
			t.Conflicts++
			fallthrough
		default:
			t.Answered++
		}
	}
	for _, event := range slices.Concat(o.watched...) {
		if event.Gap {
			t.WatchGaps++
		}
	}
	return t
}
