package workload

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"example.com/garnish/bench/internal/checksum"
	"example.com/garnish/bench/internal/contest"
	"example.com/garnish/bench/internal/dataset"
)

// w11 keeps every event, and then changes a few of the rows that they were joined to.
var w11 = Workload{
	OnDisk: true,
	Data:   dataset.Spec{Events: 5_000_000, Users: 1_000_000, Products: 100_000, UsersOnly: true},
	Entries: func(ctx context.Context, s Setup) ([]contest.Contestant, []contest.Probe) {
		c := newCorrections(s)
		return []contest.Contestant{
			{Name: "garnish", Run: func(t *contest.Turn) error { return c.garnish(ctx, t) }},
			{Name: "flink", Role: contest.Peer, Run: func(t *contest.Turn) error { return c.flink(ctx, t) }},
		}, nil
	},
}

// corrections is W11's data, and the changes that follow it.
type corrections struct {
	Setup
	changed  []int // the ids of users
	affected int   // their events
}

// newCorrections picks one user in a thousand, of those that have the mean number of events.
func newCorrections(s Setup) corrections {
	const usersPerChange = 1000
	events := make([]int, s.Data.Users)
	for n := range s.Data.Events {
		events[s.Data.UserOf(n)]++
	}
	c := corrections{Setup: s}
	for id, count := range events {
		if count == s.Data.Events/s.Data.Users && len(c.changed) < max(1, s.Data.Users/usersPerChange) {
			c.changed = append(c.changed, id)
			c.affected += count
		}
	}
	return c
}

var tier = regexp.MustCompile(`"(basic|silver|gold)"`)

func (c corrections) changedUser(id int) []byte {
	return tier.ReplaceAll(c.Data.User(id), []byte(`"platinum"`))
}

func (c corrections) garnish(ctx context.Context, t *contest.Turn) error {
	if c.affected == 0 {
		return errors.New("no user has the mean number of events; raise -scale")
	}
	table := filepath.Join(t.Dir, "users.jsonl")
	if err := appendFile(table, c.file(c.users())); err != nil {
		return err
	}
	cmd, err := c.Setup.garnish(t, fmt.Sprintf(`inputs:
  events: {file: %q, follow: true, time: ts, correct: {id: id, for: 7d}}
tables:
  users: {file: %q, follow: true, key: id}
steps:
  - join: {table: users, key: %s, into: %s}
outputs:
  enriched: {file: %q}
`, c.events(), table, c.users().KeyPath, c.users().Into, t.OutputFile()), "--state", stateDir(t))
	if err != nil {
		return err
	}
	if err := t.TimeUntil(ctx, cmd, func(ctx context.Context) error { return c.changeRows(ctx, t, table) }); err != nil {
		return err
	}
	if err := addWork(t); err != nil {
		return err
	}
	if err := t.ExpectLines(c.Data.Events + c.affected); err != nil {
		return err
	}
	return deliverLastRevisions(t, c.Data.Events)
}

// changeRows waits for the last event, appends the changes to the table, and waits for their corrections.
func (c corrections) changeRows(ctx context.Context, t *contest.Turn, table string) error {
	var changes []byte
	for _, id := range c.changed {
		changes = append(changes, c.changedUser(id)...)
	}
	began := time.Now()
	output, err := openAfterEvent(ctx, t.OutputFile(), c.Data.Events-1)
	if err != nil {
		return err
	}
	defer output.Close()
	t.Note("keeping took %.2f s", time.Since(began).Seconds())
	rows, err := openToAppend(table)
	if err != nil {
		return err
	}
	defer rows.Close()
	began = time.Now()
	if _, err := rows.Write(changes); err != nil {
		return err
	}
	first, err := awaitGrowth(ctx, output)
	if err != nil {
		return err
	}
	t.Note("first correction after %.1f ms", first.Sub(began).Seconds()*1000)
	err = awaitLines(output, c.affected, ctx.Done())
	t.Note("the last after %.1f ms", time.Since(began).Seconds()*1000)
	return err
}

// revision is what identifies a line of Garnish's output.
type revision struct {
	ID       int `json:"id"`
	Revision int `json:"_revision"`
}

// openAfterEvent returns an output, at its end, once that is the line of an event. It reads only
// the tail, so as to take no time from the engine.
func openAfterEvent(ctx context.Context, path string, id int) (*os.File, error) {
	const tailBytes = 4 << 10
	tail := make([]byte, tailBytes)
	for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
		output, err := os.Open(path)
		if err != nil {
			continue // the engine has yet to create it
		}
		size, _ := output.Seek(0, io.SeekEnd) // a failure leaves no line to find
		n, _ := output.ReadAt(tail, max(size-tailBytes, 0))
		lines, whole := bytes.CutSuffix(tail[:min(int64(n), size)], []byte("\n"))
		var last revision
		if whole && json.Unmarshal(lines[bytes.LastIndexByte(lines, '\n')+1:], &last) == nil && last.ID == id {
			return output, nil
		}
		_ = output.Close() // it was only read
	}
	return nil, ctx.Err()
}

// awaitGrowth returns when a file is first seen to go on beyond where it has been read.
func awaitGrowth(ctx context.Context, file *os.File) (time.Time, error) {
	read, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return time.Time{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, releaseTimeout)
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(500 * time.Microsecond) {
		if info, err := file.Stat(); err != nil || info.Size() > read {
			return time.Now(), err
		}
	}
	return time.Time{}, fmt.Errorf("no correction came: %w", ctx.Err())
}

// deliverLastRevisions sums the last line of each id, without its _revision.
func deliverLastRevisions(t *contest.Turn, events int) error {
	if !t.First {
		t.Deliver(checksum.Sum{Lines: events})
		return nil
	}
	sums := make([]checksum.Sum, events)
	err := eachLine([]string{t.OutputFile()}, func(line []byte) (err error) {
		var r revision
		if err := json.Unmarshal(line, &r); err != nil || r.ID < 0 || r.ID >= events {
			return fmt.Errorf("this is no event's line: %s", line)
		}
		if r.Revision > 0 {
			line = bytes.Replace(line, fmt.Appendf(nil, `,"_revision":%d`, r.Revision), nil, 1)
		}
		sums[r.ID], err = sumOf(line)
		return err
	})
	var total checksum.Sum
	for _, sum := range sums {
		total.Add(sum)
	}
	t.Deliver(total)
	return err
}

func sumOf(value []byte) (checksum.Sum, error) {
	return checksum.Values(slices.Values([][]byte{value}))
}

// eachLine visits the lines of some files. Each is valid until the next.
func eachLine(paths []string, visit func(line []byte) error) error {
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		lines := bufio.NewScanner(file)
		for err == nil && lines.Scan() {
			err = visit(lines.Bytes())
		}
		if err := errors.Join(err, lines.Err(), file.Close()); err != nil {
			return err
		}
	}
	return nil
}
