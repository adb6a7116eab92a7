package workload

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"example.com/garnish/bench/internal/contest"
	"example.com/garnish/bench/internal/dataset"
)

const w4MemoryMiB = 256

// w4 has every event arrive before its row.
var w4 = Workload{
	OnDisk: true,
	Data:   dataset.Spec{Events: 10_000_000, Users: 1_000_000, Products: 100_000, UsersOnly: true},
	Entries: func(_ context.Context, s Setup) ([]contest.Contestant, []contest.Probe) {
		contestants := []contest.Contestant{
			{Name: "garnish", Run: s.w4Garnish},
			s.keyedFlink("events-first"),
		}
		return contestants, []contest.Probe{{Name: "latency", Run: s.w4Latency}}
	},
}

// w4Table is the followed table, which is empty when a turn starts.
func w4Table(t *contest.Turn) string { return filepath.Join(t.Dir, "users.jsonl") }

func w4Pipeline(s Setup, t *contest.Turn) string {
	return fmt.Sprintf(`reasons: false
inputs:
  events: {file: %q, follow: true}
tables:
  users: {file: %q, follow: true, key: id}
steps:
  - join: {table: users, key: %s, into: %s, wait: {for: 1h, max_bytes: 64GiB}}
outputs:
  enriched: {file: %q}
`, s.events(), w4Table(t), s.users().KeyPath, s.users().Into, t.OutputFile())
}

func (s Setup) w4Garnish(t *contest.Turn) error {
	if err := s.w4Park(t); err != nil {
		return err
	}
	if err := appendFile(w4Table(t), s.file(s.users())); err != nil {
		return err
	}
	return s.w4Phase(t, "releasing")
}

func (s Setup) w4Park(t *contest.Turn) error {
	if err := os.WriteFile(w4Table(t), nil, 0o644); err != nil {
		return err
	}
	if err := s.w4Phase(t, "parking"); err != nil {
		return err
	}
	return t.ExpectLines(0)
}

func (s Setup) w4Phase(t *contest.Turn, name string) error {
	before := t.Wall()
	err := s.timeGarnish(t, w4Pipeline(s, t), s.limited(t, w4MemoryMiB, "--until-end")...)
	t.Note(name+" took %.2f s", (t.Wall() - before).Seconds())
	return err
}

func appendFile(path, sourcePath string) error {
	source, err := os.Open(sourcePath)
	if err != nil {
		return err
	}
	defer source.Close()
	file, err := openToAppend(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, source)
	return errors.Join(err, file.Sync(), file.Close())
}
