package workload

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"example.com/garnish/bench/internal/checksum"
	"example.com/garnish/bench/internal/contest"
	"example.com/garnish/bench/internal/dataset"
	"example.com/garnish/bench/internal/process"
)

const (
	growthFactor    = 10
	growthMemoryMiB = 128
)

var (
	growthSmall = &contest.Figure{Heading: "CPU s", Format: "%.2f"}
	growthLarge = &contest.Figure{Heading: "Ten times: CPU s", Format: "%.2f"}
	growthRatio = &contest.Figure{Heading: "Grows", Format: "%.1fx", Range: true}
	growthPeak  = &contest.Figure{Heading: "Peak MiB", Format: "%.0f"}
)

// growth runs each keyed step on a tenth of the data and on all of it, with the default memory limit and with
// a small one. Both sizes span the same time, so the larger has ten times the keys at every moment.
var growth = Workload{
	OnDisk:  true,
	Data:    dataset.Spec{Kind: dataset.Clicks, Events: 4_000_000, Users: 1_000_000, Span: 2 * time.Hour, Replies: true},
	Results: func(dataset.Spec) int { return contest.Unchecked },
	Figures: []*contest.Figure{growthSmall, growthLarge, growthRatio, growthPeak},
	Entries: func(_ context.Context, s Setup) ([]contest.Contestant, []contest.Probe) {
		var contestants []contest.Contestant
		for _, step := range keyedSteps(s.Data) {
			trial := &growthTrial{Setup: s, step: step}
			contestants = append(contestants,
				contest.Contestant{Name: step.name, Run: func(t *contest.Turn) error {
					return trial.run(t, "--state", stateDir(t))
				}},
				contest.Contestant{Name: step.name + "-limited", Run: func(t *contest.Turn) error {
					return trial.run(t, s.limited(t, growthMemoryMiB)...)
				}})
		}
		return contestants, nil
	},
}

type keyedStep struct {
	name, settings string
	readsReplies   bool
}

func keyedSteps(data dataset.Spec) []keyedStep {
	const features = "compute: {n: {fn: count, over: 1h}, total: {fn: sum, of: amount, over: 1h}}"
	user := data.UserPath()
	return []keyedStep{
		{name: "features", settings: fmt.Sprintf("features: {key: %s, %s}", user, features)},
		{name: "tumbling", settings: fmt.Sprintf("window: {key: %s, tumble: 1h, %s}", user, countAndSum)},
		{name: "sliding", settings: slidingStep(data)},
		{name: "sessions", settings: sessionsStep(data)},
		{name: "count", settings: fmt.Sprintf("window: {key: %s, count: 3, %s}", user, countAndSum)},
		{name: "dedupe", settings: dedupeStep(data)},
		{name: "pair", readsReplies: true, settings: fmt.Sprintf(
			"pair: {left: {input: events, key: %[1]s}, right: {input: replies, key: %[1]s}, within: 15m}", data.IDPath())},
	}
}

// growthTrial is one step under either limit.
type growthTrial struct {
	Setup
	step keyedStep
	want checksum.Sum // of the first output at the larger size
}

// run records the commits, the serial share and the peak of the larger size.
func (g *growthTrial) run(t *contest.Turn, flags ...string) error {
	tenth := filepath.Join(filepath.Dir(g.DataDir), "tenth")
	if err := g.Data.Scaled(1.0 / growthFactor).Ensure(tenth); err != nil {
		return err
	}
	small, err := g.measure(t, tenth, flags)
	if err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll(stateDir(t)), os.Remove(t.OutputFile())); err != nil {
		return err
	}
	large, err := g.measure(t, g.DataDir, flags)
	if err != nil {
		return err
	}
	t.Record(growthSmall, small.CPU.Seconds())
	t.Record(growthLarge, large.CPU.Seconds())
	t.Record(growthRatio, large.CPU.Seconds()/small.CPU.Seconds())
	t.Record(growthPeak, large.PeakMiB)
	return errors.Join(addWork(t), g.check(t))
}

func (g *growthTrial) measure(t *contest.Turn, dataDir string, flags []string) (process.Usage, error) {
	inputs := []string{timedInput("events", filepath.Join(dataDir, dataset.EventsFile))}
	if g.step.readsReplies {
		inputs = append(inputs, timedInput("replies", filepath.Join(dataDir, dataset.RepliesFile)))
	}
	return g.measureGarnish(t, keyedPipeline(t, g.step.settings, inputs...), flags...)
}

// check holds the step to the same output under both limits.
func (g *growthTrial) check(t *contest.Turn) error {
	if !t.First {
		return t.ExpectLines(g.want.Lines)
	}
	sum, err := checksum.Files([]string{t.OutputFile()})
	switch {
	case err != nil:
		return err
	case sum.Lines == 0:
		return errors.New("its output is empty")
	case g.want.Lines > 0 && sum != g.want:
		return errors.New("its output differs from that under the other memory limit")
	}
	g.want = sum
	return nil
}
