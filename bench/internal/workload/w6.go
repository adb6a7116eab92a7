package workload

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"example.com/garnish/bench/internal/contest"
	"example.com/garnish/bench/internal/dataset"
)

const (
	w6Rules = 1000
	// w6Share is the part of the events that the peer is given, which is all that there is time for.
	w6Share = 25
)

var (
	w6Rate    = &contest.Figure{Heading: "Events a second", Format: "%.0f", Range: true, Better: contest.Higher}
	w6CPURate = &contest.Figure{Heading: "Events per CPU second", Format: "%.0f", Better: contest.Higher}
	w6Memory  = &contest.Figure{Heading: "Peak MiB", Format: "%.0f"}
)

// w6 applies rules to W1's events. Outputs are compared on a sample, and speeds by rate.
var w6 = Workload{
	Data:    dataset.Spec{Events: 5_000_000, Users: 1_000_000, Products: 100_000, UnknownPercent: 1, UsersOnly: true},
	Sample:  w6Sample,
	Figures: []*contest.Figure{w6Rate, w6CPURate, w6Memory},
	Entries: func(ctx context.Context, s Setup) ([]contest.Contestant, []contest.Probe) {
		contestants := []contest.Contestant{{Name: "garnish", Run: s.w6Garnish}, {Name: "expr", Role: contest.Peer, Run: s.w6Expr}}
		return contestants, []contest.Probe{
			{Name: "changes", Run: func(t *contest.Turn) error { return s.w6Changes(ctx, t) }},
			{Name: "words", Run: s.w6Words},
			s.tenfold(func(t *contest.Turn, events string) (string, error) {
				return w6Pipeline(events, "", "-"), s.w6Prepare(t)
			}),
		}
	},
}

func w6Sample(data dataset.Spec) int { return max(data.Events/w6Share, 1) }

func w6RulesFile(t *contest.Turn) string  { return filepath.Join(t.Dir, "rules.jsonl") }
func w6SampleFile(t *contest.Turn) string { return filepath.Join(t.Dir, "sample.jsonl") }

// w6Prepare writes the rules and the sample. Each rule's equality comes first, which suits the peer.
func (s Setup) w6Prepare(t *contest.Turn) error {
	second := "qty"
	if s.Data.Form == dataset.Rough {
		second = "order.qty"
	}
	return errors.Join(
		writeLines(w6SampleFile(t), w6Sample(s.Data), s.Data.Event),
		writeLines(w6RulesFile(t), w6Rules, func(n int) []byte {
			return fmt.Appendf(nil, `{"id":"r%04d","when":"merchant_id == %[1]d and amount > %d and %s <= %d","set":{"risk":"%d"}}`+"\n",
				n, n*37%1000, second, 1+n%9, n%100)
		}))
}

func writeLines(path string, count int, line func(n int) []byte) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(file)
	for n := range count {
		_, _ = buffered.Write(line(n)) // Flush reports it
	}
	return errors.Join(buffered.Flush(), file.Close())
}

func w6Pipeline(events, table, output string) string {
	return fmt.Sprintf(`inputs:
  events: {file: %q}
tables:
  rules: {file: rules.jsonl, key: id, %s}
steps:
  - rules: {table: rules}
outputs:
  enriched: {file: %q}
`, events, table, output)
}

func (s Setup) w6Garnish(t *contest.Turn) error {
	if err := s.w6Prepare(t); err != nil {
		return err
	}
	if _, err := s.measureGarnish(t, w6Pipeline(w6SampleFile(t), "", t.OutputFile())); err != nil {
		return err
	}
	if err := s.timeGarnish(t, w6Pipeline(s.events(), "", filepath.Join(t.Dir, "all.jsonl")), "--state", stateDir(t)); err != nil {
		return err
	}
	recordRates(t, s.Data.Events)
	return nil
}

func (s Setup) w6Expr(t *contest.Turn) error {
	cmd, err := s.Engines.Expr(w6RulesFile(t), w6SampleFile(t), t.OutputDir())
	if err := errors.Join(err, s.w6Prepare(t)); err != nil {
		return err
	}
	if err := t.Time(cmd); err != nil {
		return err
	}
	recordRates(t, w6Sample(s.Data))
	return nil
}

func recordRates(t *contest.Turn, events int) {
	usage := t.Usage()
	t.Record(w6Rate, float64(events)/usage.Wall.Seconds())
	t.Record(w6CPURate, float64(events)/usage.CPU.Seconds())
	t.Record(w6Memory, usage.PeakMiB)
	t.Note("timed on %.0f events", float64(events))
}
