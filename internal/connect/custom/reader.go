package custom

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"example.com/garnish/connector"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/eventtime"
	"example.com/garnish/internal/data/source"
)

// maxLinger is how long records wait for a slow source to fill their chunk.
const maxLinger = 10 * time.Millisecond

// reader merges the partitions of a table or a history, or reads one of an input. It
// numbers their records from 1, and the number is a record's End. Its Line leaves out those
// that only move the position, since a second reading need not have the same of them.
type reader struct {
	*Source
	partitions []*partition
	positions  url.Values // at Open, by partition; also of those that are not listed now
	count      int64      // of the records that have been delivered, in all runs
	line       int64      // of the last of them

	timePath *event.Path // nil if partitions take turns
	times    *eventtime.Parser

	relisted  bool // its lister has looked for successors since it ended
	succeeded bool // and those have been taken

	mustList  bool
	listed    time.Time
	failure   error                  // met while records before it were still to be delivered
	committed atomic.Pointer[string] // a cursor that the partitions have yet to be given
}

// Read implements source.Reader.
func (r *reader) Read(ctx context.Context, c *source.Chunk) error {
	c.Reset()
	err := r.persist(ctx, func() error {
		if err := r.failure; err != nil {
			r.failure = nil
			return err
		}
		if err := r.acknowledge(ctx); err != nil {
			return err
		}
		if slices.ContainsFunc(r.partitions, (*partition).isBehind) {
			r.poll(r.pollInterval()) // so that one partition's backlog starves no other
		}
		return r.fill(ctx, c, r.refill)
	})
	if errors.Is(err, io.EOF) && r.isBranch() && r.partitions[0].isExhausted() {
		return r.handOver(ctx)
	}
	if r.isInput && errors.Is(err, source.ErrReplaced) {
		return fmt.Errorf("%w (--reset %s reads this input from its start)", err, r.name)
	}
	return err
}

// fill merges records into c. It calls refill whenever a partition may have none at hand.
func (r *reader) fill(ctx context.Context, c *source.Chunk, refill func(context.Context) error) error {
	if err := refill(ctx); err != nil {
		return err
	}
	p := r.next()
	if p == nil {
		return io.EOF
	}
	began := time.Now()
	trail := r.newTrail()
	cursorAt := trail.cursorAt
	c.Start = source.Position{Origin: r.origin, Offset: r.count, Line: r.line, Mark: r.connector.Name, Cursor: cursorAt(r.count)}
	for size := 0; p != nil; p = r.next() {
		taken := p.take()
		trail.add(p.name, taken.Position)
		r.count++
		record := convert(taken, &c.Arena)
		if !taken.Time.IsZero() && r.settings.Time == "" && !config.IsTable(r.settings) {
			record.Time = event.TimeOf(taken.Time)
		}
		if !record.Filler {
			r.line++
		}
		record.Line = r.line
		record.EndLine = r.line
		record.End = r.count
		record.CursorAt = cursorAt
		c.Records = append(c.Records, record)

		size += len(taken.JSON) + len(taken.Position) + 1
		if size >= c.Size {
			break
		}
		if len(p.records) > 0 {
			continue
		}
		if time.Since(began) > maxLinger {
			break
		}
		r.failure = refill(ctx)
		if r.failure != nil {
			break
		}
	}
	return nil
}

// refill reads until each partition has a record at hand, has caught up or has ended.
func (r *reader) refill(ctx context.Context) error {
	for {
		if err := r.list(ctx); err != nil {
			return err
		}
		for _, p := range r.partitions {
			if p.awaitsParents() {
				continue
			}
			wasBehind := p.isBehind()
			if err := p.refill(ctx); err != nil {
				return err
			}
			if wasBehind && p.state == ended && (r.isLive() || r.isBranching()) {
				r.mustList = true // others may follow it, as the children of a shard do
			}
		}
		if !r.mustList {
			return nil
		}
	}
}

// next returns the partition whose record comes next, or nil if none has one at hand.
// Among equal times they take turns, in a way that a restart does not change.
func (r *reader) next() (first *partition) {
	total := int64(len(r.partitions))
	for turn := range total {
		p := r.partitions[(r.count+turn)%total]
		if len(p.records) == 0 {
			continue
		}
		if first == nil || r.timeOf(p) < r.timeOf(first) {
			first = p
		}
	}
	return first
}

// timeOf returns the time of a partition's next record. One that has none comes first.
func (r *reader) timeOf(p *partition) event.Time {
	if r.timePath == nil {
		return event.NoTime
	}
	if !p.timed {
		p.time = r.readTime(p.records[0].JSON)
		p.timed = true
	}
	return p.time
}

func (r *reader) readTime(text []byte) event.Time {
	if event.Validate(text) != nil {
		return event.NoTime
	}
	at, err := r.times.Parse(r.timePath.In(bytes.TrimSpace(text)))
	if err != nil {
		return event.NoTime
	}
	return at
}

// list adds the partitions that are new, if it is time to ask for them.
func (r *reader) list(ctx context.Context) error {
	if !r.mustList {
		return nil
	}
	names, err := r.partitionNames(ctx)
	if err != nil {
		return err
	}
	var added []*partition
	for _, name := range names {
		at, known := slices.BinarySearchFunc(r.partitions, name, (*partition).compareName)
		if !known {
			r.partitions = slices.Insert(r.partitions, at, &partition{of: r.Source, name: name, position: []byte(r.positions.Get(name))})
			added = append(added, r.partitions[at])
		}
	}
	for _, p := range added {
		if err := r.findParents(p, names); err != nil {
			return err
		}
	}
	r.mustList = false
	r.listed = time.Now()
	return nil
}

func (r *reader) openAll(ctx context.Context) error {
	if err := r.list(ctx); err != nil {
		return err
	}
	for _, p := range r.partitions {
		if p.awaitsParents() {
			continue
		}
		if err := p.open(ctx); err != nil {
			return err
		}
	}
	return nil
}

// poll has the partitions that caught up at least so long ago read again.
func (r *reader) poll(interval time.Duration) {
	if !r.isLive() {
		return
	}
	due := time.Now().Add(-interval)
	r.mustList = r.mustList || !r.listed.After(due)
	for _, p := range r.partitions {
		if p.state == caughtUp && !p.caughtUp.After(due) {
			p.state = behind
		}
	}
}

// Close gives the partitions the last commit, and closes them.
func (r *reader) Close() error {
	failures := []error{r.acknowledgeLast()}
	for _, p := range r.partitions {
		failures = append(failures, p.close())
	}
	return errors.Join(failures...)
}

// convert copies a record into an arena, on one line.
func convert(record connector.Record, arena *event.Arena) source.Record {
	if record.JSON == nil && record.Err == nil {
		return source.Record{Tombstone: true, Filler: true}
	}
	text := arena.Copy(record.JSON)
	if record.Err != nil {
		return source.Record{Raw: text, Err: record.Err}
	}
	if bytes.IndexByte(text, '\n') < 0 && bytes.IndexByte(text, '\r') < 0 {
		return source.Record{JSON: text, Raw: text}
	}
	line := bytes.NewBuffer(arena.Tail())
	if err := json.Compact(line, text); err != nil {
		return source.Record{Raw: text, Err: err}
	}
	return source.Record{JSON: arena.Keep(line.Bytes()), Raw: text}
}
