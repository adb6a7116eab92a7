package workload

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"example.com/garnish/bench/internal/contest"
	"example.com/garnish/bench/internal/dataset"
	"example.com/garnish/bench/internal/process"
)

const w5MemoryMiB = 512

// w5 joins events to a table that is several times larger than memory.
var w5 = Workload{
	OnDisk: true,
	Data:   dataset.Spec{Events: 5_000_000, Users: 20_000_000, Products: 100_000, UnknownPercent: 1, UsersOnly: true},
	Entries: func(_ context.Context, s Setup) ([]contest.Contestant, []contest.Probe) {
		return []contest.Contestant{
			{Name: "garnish", Run: s.w5Garnish, Sequel: s.w5Restart},
			s.keyedFlink("rows-first"),
		}, nil
	},
}

func (s Setup) w5Command(t *contest.Turn) (*exec.Cmd, error) {
	pipeline := fmt.Sprintf(`reasons: false
inputs:
  events: {file: %q, follow: true}
tables:
  users: {file: %q, key: id}
steps:
  - join: {table: users, key: %s, into: %s}
outputs:
  enriched: {file: %q}
`, s.events(), s.file(s.users()), s.users().KeyPath, s.users().Into, t.OutputFile())
	return s.garnish(t, pipeline, s.limited(t, w5MemoryMiB, "--until-end")...)
}

func (s Setup) w5Garnish(t *contest.Turn) error {
	cmd, err := s.w5Command(t)
	if err != nil {
		return err
	}
	if err := t.Time(cmd); err != nil {
		return err
	}
	return addWork(t)
}

// w5Restart times the same command with one more event, which it then takes back.
func (s Setup) w5Restart(t *contest.Turn) (err error) {
	cmd, err := s.w5Command(t)
	if err != nil {
		return err
	}
	original, err := os.Stat(s.events())
	if err != nil {
		return err
	}
	events, err := openToAppend(s.events())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, events.Truncate(original.Size()), events.Close()) }()
	if _, err := events.Write(s.Data.Event(s.Data.Events)); err != nil {
		return err
	}
	usage, err := process.Measure(cmd)
	if err != nil {
		return err
	}
	t.Note("a restart with one more event took %.2f s", usage.Wall.Seconds())
	t.Note("peak %.0f MiB", usage.PeakMiB)
	return t.ExpectLines(s.Data.Events + 1)
}
