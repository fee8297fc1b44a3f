package chaos

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var (
	seeds      = flag.Int("seeds", 0, "number of seeds to run; with 0 the package is skipped")
	firstSeed  = flag.Int("first-seed", 1, "the seed to start from")
	operations = flag.Int("operations", 2500, "least number of answered operations for each seed")
)

// roleVariable makes this test binary one of the run's other processes.
const roleVariable = "MNEMO_CHAOS_ROLE"

type role struct {
	Manager *managerRole
	Client  *clientRole
}

func TestMain(m *testing.M) {
	text := os.Getenv(roleVariable)
	if text == "" {
		m.Run()
		return
	}
	var r role
	err := json.Unmarshal([]byte(text), &r)
	if r.Manager != nil {
		err = r.Manager.play()
	} else if r.Client != nil {
		err = r.Client.play()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func skipUnlessAsked(t *testing.T) {
	if *seeds == 0 {
		t.Skip("this takes minutes; run `make chaos`")
	}
}

func TestNothingIsLostOrRepeatedUnderFaults(t *testing.T) {
	skipUnlessAsked(t)
	var total tally
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run("seed-"+strconv.Itoa(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			w := startWorkload(t, startCluster(t), seed, "")
			progress := func() { w.awaitAnswers(t, *operations/(2*len(faults))) }
			for _, i := range random.Perm(len(faults)) {
				progress()
				t.Logf("after %d answers: %s", w.answered(), faults[i].name)
				faults[i].inject(disturbance{t, w.cluster, random, progress})
			}
			w.awaitAnswers(t, *operations-w.answered())
			result := w.finish(t)
			for _, violation := range result.violations() {
				t.Error(violation)
			}
			result.checkEveryWayCommitted(t)
			w.checkStored(t, result)
			w.cluster.checkLogs(t)
			t.Logf("%+v", result.tally())
			total.add(result.tally())
		})
	}
	t.Logf("in all, over %d seeds: %+v", *seeds, total)
}

func TestTheChecksCatchFaultsPutInOnPurpose(t *testing.T) {
	skipUnlessAsked(t)
	c := startCluster(t)
	for sabotage, want := range map[sabotage][]string{
		loseWrite:   {notLinearizable, "was acknowledged, but has 0 Records"},
		repeatWrite: {notLinearizable, "has 2 Records"},
		ignoreBasis: {notLinearizable},
	} {
		t.Run(string(sabotage), func(t *testing.T) {
			w := startWorkload(t, c, *firstSeed, sabotage)
			w.awaitAnswers(t, 400)
			found := w.finish(t).violations()
			for _, text := range want {
				if !slices.ContainsFunc(found, func(v string) bool { return strings.Contains(v, text) }) {
					t.Errorf("no violation says %q: %q", text, found)
				}
			}
		})
	}
}
