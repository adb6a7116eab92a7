package load

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/garnish/connector"
	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/intake"
	"example.com/garnish/internal/table"
)

const (
	syncPeriod = time.Second
	// moment is how long brokers are given to take the batches that a producer sent side by side.
	moment = 100 * time.Millisecond
)

// Rejecter takes the bad records of log tables to the on_error output.
type Rejecter interface {
	// Reject takes the numberth bad record of a log. After a restart it may be
	// given some again, and knows them by their numbers.
	Reject(log string, number int64, rejection intake.Rejection) error
	// Commit makes what Reject has taken durable.
	Commit() error
}

// logTable is a table that applies its source's records one after another.
type logTable struct {
	*stored
	rejecter Rejecter
	reader   source.Reader
	aliases  aliases
	stage    *stage // nil unless the rows are set aside, for a topic of snapshots
	// outdated says why the rows must be read afresh, or is nil.
	outdated error
	ready    bool
	serving  bool // events may have seen the table
	synced   time.Time
}

// NewLog returns the feed of a table that follows a log. rejecter may be nil.
func NewLog(cfg Config, rejecter Rejecter) (*Feed, error) {
	if cfg.Use.Spec.Snapshot != nil {
		return newRepublished(cfg, rejecter)
	}
	s, err := openStored(cfg)
	if err != nil {
		return nil, err
	}
	l := &logTable{stored: s, rejecter: rejecter}
	if err := l.migrate(); err != nil {
		return nil, errors.Join(err, l.close())
	}
	if l.outdated == nil {
		l.outdated = l.resume()
	}
	f := newFeed(cfg.Use, l, cfg.Cadence, cfg.Log)
	f.isLog = true
	return f, nil
}

func (l *logTable) refresh(ctx context.Context) error {
	if err := l.catchUp(ctx); err != nil {
		return err
	}
	if !l.saved.Ledger.isSettled() {
		if err := l.releaseWaiting(ctx); err != nil {
			return err
		}
	}
	return l.settle()
}

func (l *logTable) catchUp(ctx context.Context) error {
	if errors.Is(l.outdated, errTermsChanged) {
		if err := l.rewindIfTrimmed(ctx); err != nil {
			return err
		}
	}
	for l.outdated == nil {
		wasOpen := l.reader != nil
		err := l.probe(ctx)
		if err == nil {
			err = l.drain(ctx)
		}
		if !errors.Is(err, source.ErrReplaced) {
			return err
		}
		if !wasOpen {
			l.outdated = err
			break
		}
		// A reader has lost its place. The source may still know how to go on from there.
		_ = l.reader.Close() // it has nothing more to say
		l.reader = nil
	}
	return l.replace(ctx)
}

// rewindIfTrimmed has the log read again over the kept rows, and not in their place,
// if it no longer has them all.
func (l *logTable) rewindIfTrimmed(ctx context.Context) error {
	reader, err := l.Source.Open(ctx, l.saved.Position)
	if errors.Is(err, source.ErrReplaced) {
		l.outdated = err
		return nil
	} else if err != nil {
		return err
	}
	defer reader.Close()
	trimmer, ok := reader.(source.Trimmer)
	if !ok {
		return nil
	}
	trimmed, err := trimmer.HasTrimmed(ctx)
	if trimmed {
		l.Log.Warn(fmt.Sprintf("reading table %s again over its kept rows: %v", l.Use.Spec.Name, l.outdated))
		l.saved.Position, l.saved.Terms, l.outdated = source.Position{}, l.compilation.terms(), nil
	}
	return err
}

// replace reads the log afresh beside the present rows, which stand until it has ended.
func (l *logTable) replace(ctx context.Context) (err error) {
	if l.reader != nil {
		_ = l.reader.Close() // it has nothing more to say
	}
	l.reader, err = l.Source.Open(ctx, source.Position{})
	if err != nil {
		l.reader = nil
		return err
	}
	l.startSequence(source.Position{})
	l.Log.Warn(fmt.Sprintf("reading table %s afresh: %v", l.Use.Spec.Name, l.outdated))
	next := checkpoint{Format: checkpointFormat, Loaded: true, Rejected: l.saved.Rejected, Terms: l.compilation.terms()}
	var writer *table.Writer
	if l.keepsHistory() {
		next.Ledger = l.saved.Ledger
		writer = l.table.Update()
		l.ledger.beginResync(writer, &next.Ledger)
		defer l.ledger.abandonResync()
	} else {
		writer = l.table.Replace(table.ReplaceOptions{MaxShrink: 1, Always: true})
	}
	defer writer.Abort()
	turn := l.Turns.try(l.Workers)
	defer turn.end()
	err = l.readAll(ctx, l.reader, turn, func(job *rowJob) error { return l.write(job, writer, &next) })
	if err == nil && l.keepsHistory() {
		err = l.ledger.endResync(now())
	}
	if errors.Is(err, source.ErrReplaced) {
		return &connector.OutageError{Err: err} // once more, so the next probe starts over
	} else if err != nil {
		return err
	}
	if _, err := writer.Commit(next.encode()); err != nil {
		return err
	}
	l.saved, l.outdated, l.ready = next, nil, true
	l.reloads.Add(1)
	return l.sync()
}

// drain applies the records up to the reader's end.
func (l *logTable) drain(ctx context.Context) error {
	keys := new(keyCheck)
	turn := l.Turns.try(l.Workers)
	defer turn.end()
	err := l.readAll(ctx, l.reader, turn, func(job *rowJob) error {
		keys.add(job)
		return l.apply(job)
	})
	if err == nil {
		err = l.refuseBinaryKeys()
	}
	if err != nil {
		return err
	}
	if !l.ready {
		if err := l.finishLoading(keys); err != nil {
			return err
		}
	} else if keys.keyless > 0 {
		l.warnKeyless(keys.first)
	}
	if time.Since(l.synced) < syncPeriod {
		return nil
	}
	return l.sync()
}

// sync makes the rows durable, and tells a source that keeps its records until then.
func (l *logTable) sync() error {
	l.synced = time.Now()
	if err := l.table.Sync(); err != nil {
		return err
	}
	// While the rows are outdated, their position is not one of this reader's.
	if reader, ok := l.reader.(source.Acknowledger); ok && l.outdated == nil {
		reader.Acknowledge(l.saved.Position)
	}
	return nil
}

func (l *logTable) probe(ctx context.Context) (err error) {
	if l.reader == nil {
		l.startSequence(l.saved.Position)
		l.reader, err = l.Source.Open(ctx, l.saved.Position)
		return err
	}
	if log, ok := l.reader.(source.Log); ok {
		err = log.Probe(ctx)
		if errors.Is(err, source.ErrEnded) {
			return nil
		}
	}
	return err
}

func (l *logTable) finishLoading(keys *keyCheck) error {
	l.ready = true
	if l.saved.Loaded {
		return nil
	}
	if err := l.judge(keys); err != nil {
		return err
	}
	l.saved.Loaded = true
	_, err := l.table.Update().Commit(l.saved.encode())
	return err
}

func (l *logTable) apply(job *rowJob) error {
	if len(job.chunk.Records) == 0 {
		return nil
	}
	next, writer := l.saved, l.table.Update()
	defer writer.Abort()
	if err := l.write(job, writer, &next); err != nil {
		return err
	}
	return l.commit(writer, next)
}

func (l *logTable) commit(writer *table.Writer, next checkpoint) error {
	if _, err := writer.Commit(next.encode()); err != nil {
		return err
	}
	l.saved = next
	return nil
}

// write puts a job's rows into writer, and moves next past them.
func (l *logTable) write(job *rowJob, writer *table.Writer, next *checkpoint) error {
	if len(job.chunk.Records) == 0 {
		return nil
	}
	next.Position = job.chunk.After(len(job.chunk.Records) - 1)
	next.BinaryLead += job.binaryLead
	l.skipped.Add(int64(len(job.keyless)))
	writer.SetLagging(job.chunk.Partitions > 1 && job.chunk.Ahead > 0 || !next.Ledger.isSettled())
	var err error
	switch {
	case l.ledger != nil:
		err = l.writeChanges(job, writer, next)
	case l.stage != nil:
		l.stage.write(job, writer, &next.Editions, l.ready)
	default:
		err = l.writeRows(job, writer)
	}
	if err != nil {
		return err
	}
	return l.reject(job.bad, next)
}

func (l *logTable) writeRows(job *rowJob, writer *table.Writer) error {
	if at := l.arrival(); at != 0 {
		for i := range job.rows {
			job.rows[i].Time = at
		}
	}
	if err := l.aliases.resolve(job, writer); err != nil {
		return err
	}
	if l.Owns != nil {
		job.keep(l.Owns)
	}
	writer.Expect(job.chunk.Ahead * int64(len(job.rows)) / int64(len(job.chunk.Records)))
	return writer.Put(job.rows)
}

func (l *logTable) writeChanges(job *rowJob, writer *table.Writer, next *checkpoint) error {
	if next.Unadopted {
		first := slices.IndexFunc(job.changes, func(c change) bool { return c.id != nil || c.op == opTruncate })
		if first < 0 {
			return nil
		}
		if err := l.ledger.adopt(l.table, writer, &next.Ledger, &job.changes[first]); err != nil {
			return err
		}
		next.Unadopted = false
	}
	l.ledger.arrival = l.arrival()
	writer.Expect(job.chunk.Ahead)
	return l.ledger.write(job, writer, &next.Ledger)
}

// releaseWaiting applies what waits for every partition to have been read.
// Brokers take a producer's batches side by side, so it first gives the others a moment.
func (l *logTable) releaseWaiting(ctx context.Context) error {
	read := l.saved.Ledger.Changes
	if !wait.For(ctx, moment) {
		return ctx.Err()
	}
	if err := l.catchUp(ctx); err != nil || l.saved.Ledger.isSettled() {
		return err
	}
	next, writer := l.saved, l.table.Update()
	defer writer.Abort()
	bad, err := l.ledger.release(writer, &next.Ledger, read)
	if err == nil {
		err = l.reject(bad, &next)
	}
	if err != nil {
		return err
	}
	return l.commit(writer, next)
}

// reject has bad records committed before the table moves past them, so that a
// crash cannot lose them.
func (l *logTable) reject(bad []intake.Rejection, next *checkpoint) error {
	if len(bad) == 0 {
		return nil
	}
	for _, e := range bad {
		if _, fatal := errors.AsType[*event.FatalError](e.Err); fatal {
			return fmt.Errorf("%s: %w", e.Place, e.Err)
		}
	}
	name, earlier := l.Use.Spec.Name, next.Rejected
	next.Rejected += int64(len(bad))
	l.skipped.Add(int64(len(bad)))
	if l.Use.Compilers != nil {
		l.announce(bad)
	} else {
		l.Warner.Warnf("bad record "+name, "%s: %v; such records of table %s are skipped", bad[0].Place, bad[0].Err, name)
	}
	if l.rejecter == nil {
		return nil
	}
	for i, rejection := range bad {
		if err := l.rejecter.Reject(name+" "+l.Storage.Definition, earlier+int64(i)+1, rejection); err != nil {
			return err
		}
	}
	return l.rejecter.Commit()
}

// arrival returns the time of rows that are versioned by when they come, or else 0.
// Those of the first load have been in force since ever.
func (l *logTable) arrival() event.Time {
	settings := l.Use.Spec
	switch {
	case !settings.Versioned || hasOwnTimes(settings) || settings.Topic != "" || config.Replicates(&settings.Source):
		return 0
	case l.saved.Loaded:
		return now()
	}
	return event.MinTime
}

func (l *logTable) close() (err error) {
	if _, listens := l.reader.(source.Acknowledger); listens {
		_ = l.sync() // closing the table reports its failure
	}
	if l.reader != nil {
		err = l.reader.Close()
	}
	return errors.Join(err, l.table.Close())
}
