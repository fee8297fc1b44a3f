package main

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
)

// samples are the times of single calls.
type samples []time.Duration

// quantile is by nearest rank, so with under 100 samples p99 is the slowest.
func (s samples) quantile(q float64) time.Duration {
	return slices.Sorted(slices.Values(s))[int(math.Ceil(q*float64(len(s))))-1]
}

func (s samples) median() float64 { return s.quantile(0.5).Seconds() }

// rate is how many calls a second one caller makes.
func (s samples) rate() float64 {
	var total time.Duration
	for _, d := range s {
		total += d
	}
	return float64(len(s)) / total.Seconds()
}

func (s samples) String() string {
	return fmt.Sprintf("%.2f ms (%.2f)", 1000*s.median(), 1000*s.quantile(0.99).Seconds())
}

// A target bounds a result. With only a unit, it is for a figure that has no target.
type target struct {
	unit        string
	least, most float64
}

func atMost(ratio float64) target  { return target{unit: "×", most: ratio} }
func atLeast(ratio float64) target { return target{unit: "×", least: ratio} }

var anyRatio = target{unit: "×"}

func (t target) judge(result float64) (wanted, met string) {
	switch {
	case t.most > 0:
		wanted = fmt.Sprintf("at most %g %s", t.most, t.unit)
	case t.least > 0:
		wanted = fmt.Sprintf("at least %g %s", t.least, t.unit)
	default:
		return "", ""
	}
	if result < t.least || t.most > 0 && result > t.most {
		return wanted, "no"
	}
	return wanted, "yes"
}

func printHeader() {
	fmt.Println("| Measure | Mnemo: median (p99) | Baseline: median (p99) | Result | Target | Met |")
	fmt.Println("|---|---|---|---|---|---|")
}

func printLine(measure, mnemo, baseline string, result float64, t target) {
	wanted, met := t.judge(result)
	fmt.Printf("| %s | %s | %s | %.2f %s | %s | %s |\n", measure, mnemo, baseline, result, t.unit, wanted, met)
}

// printTimes compares medians.
func printTimes(measure string, mnemo, baseline samples, t target) {
	printLine(measure, mnemo.String(), baseline.String(), mnemo.median()/baseline.median(), t)
}

func printUnmeasured(measure, why string) {
	fmt.Printf("| %s | not measured: %s | | | | |\n", measure, why)
}

func commas(n int) string { return humanize.Comma(int64(n)) }

func perSecond(rate float64) string { return commas(int(math.Round(rate))) + "/s" }
