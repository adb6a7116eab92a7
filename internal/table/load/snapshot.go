package load

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"example.com/garnish/connector"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/table"
)

// snapshot is a table that is read whole each time. A reload is built beside
// the present rows and replaces them at once, or not at all.
type snapshot struct {
	*stored
	// refusal is why the content named by refusedStamp was not taken in.
	refusal      error
	refusedStamp string
}

const smallSourceBytes = 256 << 10

// shrinkError refuses a reload that looks more like an accident than an update.
type shrinkError struct{ error }

// NewSnapshot returns the feed of a table that is reloaded whole.
func NewSnapshot(cfg Config) (*Feed, error) {
	s, err := openStored(cfg)
	if err != nil {
		return nil, err
	}
	if s.compilation.update() != nil || s.ledger != nil && s.saved.Format != checkpointFormat {
		s.saved.Stamp = "" // the kept rows do not suit this pipeline, so only the source can tell
	}
	f := newFeed(cfg.Use, &snapshot{stored: s}, cfg.Cadence, cfg.Log)
	f.isPipe = s.isPipe()
	return f, nil
}

func (s *stored) isPipe() bool {
	pipe, ok := s.Source.(source.Pipe)
	return ok && pipe.IsPipe()
}

func (s *snapshot) refresh(ctx context.Context) error {
	reader, stamp, turn, err := s.openInTurn(ctx)
	if errors.Is(err, source.ErrUnchanged) {
		return s.refusal
	}
	if err != nil {
		return err
	}
	defer reader.Close()
	defer turn.end()
	s.refusal, s.refusedStamp = nil, ""
	err = s.replace(ctx, reader, stamp, turn)
	if _, outage := errors.AsType[*connector.OutageError](err); err != nil && !outage && ctx.Err() == nil && !errors.Is(err, source.ErrUnsettled) {
		s.refusal, s.refusedStamp = err, stamp
		s.refused.Add(1)
		s.compilation.refused(err)
	}
	return err
}

// openInTurn opens the source, and waits for a turn to read it. An open file holds a large
// buffer, and costs little to open again, so it is closed while it waits.
func (s *snapshot) openInTurn(ctx context.Context) (reader source.Reader, stamp string, t turn, err error) {
	reader, stamp, err = s.open(ctx)
	if err != nil {
		return nil, "", t, err
	}
	sizeBytes := sizeOf(reader)
	if !s.saved.Loaded || s.Use.Spec.File == "" || s.isPipe() || sizeBytes <= smallSourceBytes {
		t, err = s.awaitTurn(ctx, sizeBytes)
		if err != nil {
			reader.Close()
		}
		return reader, stamp, t, err
	}
	reader.Close()
	t, err = s.awaitTurn(ctx, sizeBytes)
	if err != nil {
		return nil, "", t, err
	}
	err = t.read(func() (err error) {
		reader, stamp, err = s.open(ctx)
		return err
	})
	if err != nil {
		t.end()
	}
	return reader, stamp, t, err
}

// sizeOf returns 0 where the size is not known, as for a query.
func sizeOf(reader source.Reader) (sizeBytes int64) {
	if sized, ok := reader.(source.Sized); ok {
		_, sizeBytes = sized.Progress()
	}
	return sizeBytes
}

func (s *snapshot) open(ctx context.Context) (reader source.Reader, stamp string, err error) {
	stamped, ok := s.Source.(source.Snapshot)
	if !ok {
		reader, err = s.Source.Open(ctx, source.Position{})
		return reader, "", err
	}
	if s.refusal != nil {
		return stamped.Reopen(ctx, s.refusedStamp)
	}
	return stamped.Reopen(ctx, s.saved.Stamp)
}

func (s *snapshot) replace(ctx context.Context, reader source.Reader, stamp string, turn turn) error {
	settings := s.Use.Spec
	options := table.ReplaceOptions{MaxShrink: *settings.MaxShrink, SizeHint: sizeOf(reader)}
	if settings.Versioned && !hasOwnTimes(settings) {
		options.Stamp = now()
	}
	if !s.compilation.current() {
		options.MaxShrink = 1 // there are no good rows to fall back on
	}
	var vetted []table.Compiled
	options.Vet = func(rows iter.Seq2[table.Row, error]) (err error) {
		vetted, err = s.compilation.compile(rows)
		return err
	}
	writer := s.table.Replace(options)
	keys, records, err := s.fill(ctx, reader, turn, writer)
	if err == nil && records == 0 && options.SizeHint == 0 {
		err = s.judgeEmpty()
	}
	if err != nil {
		writer.Abort()
		return err
	}
	before := s.table.View()
	next := checkpoint{Format: checkpointFormat, Loaded: true, Stamp: stamp}
	summary, err := writer.Commit(next.encode())
	if _, shrunk := errors.AsType[*table.ShrinkError](err); shrunk {
		return &shrinkError{err}
	}
	if err == nil {
		err = s.compilation.commit(vetted)
	}
	if err != nil {
		return err
	}
	if s.saved.Loaded && s.table.View() != before {
		s.reloads.Add(1)
		s.Log.Info(fmt.Sprintf("reloaded table %s: %d rows, %d new or changed, %d removed", settings.Name, summary.Rows, summary.Changed, summary.Removed))
	}
	s.saved = next
	s.skipped.Store(keys.keyless)
	s.noteRepeats(summary)
	return s.table.Sync()
}

// awaitTurn lets a first load go ahead, since Set.Load has given it its turn, and a small
// source too, so that a change of rules waits for no large table.
func (s *stored) awaitTurn(ctx context.Context, sizeBytes int64) (turn, error) {
	switch {
	case !s.saved.Loaded:
		return withoutTurn(s.Workers), nil
	case sizeBytes > 0 && sizeBytes <= smallSourceBytes:
		return s.Turns.try(s.Workers), nil
	}
	return s.Turns.await(ctx, s.Workers)
}

// judgeEmpty refuses a file of no bytes, which is what a failed export leaves.
func (s *snapshot) judgeEmpty() error {
	settings := s.Use.Spec
	if settings.File == "" || *settings.MaxShrink >= 1 {
		return nil
	}
	err := fmt.Errorf("%s is empty; set max_shrink: 100%% if that is meant", settings.File)
	switch {
	case !s.saved.Loaded || !s.compilation.current():
		return err
	case s.table.Stats().Rows > 0:
		return &shrinkError{err}
	}
	return nil
}

func (s *snapshot) fill(ctx context.Context, reader source.Reader, turn turn, writer *table.Writer) (keys *keyCheck, records int, err error) {
	keys = new(keyCheck)
	s.startSequence(source.Position{})
	repeats := newRepeatCheck(s.Use)
	var state ledgerState
	err = s.readAll(ctx, reader, turn, func(job *rowJob) error {
		if s.ledger != nil {
			if err := s.ledger.write(job, writer, &state); err != nil {
				return err
			}
		}
		if len(job.bad) > 0 {
			return fmt.Errorf("%s: %w", job.bad[0].Place, job.bad[0].Err)
		}
		records += len(job.chunk.Records)
		keys.add(job)
		if err := repeats.add(job); err != nil {
			return err
		}
		if s.Owns != nil {
			job.keep(s.Owns)
		}
		return writer.Put(job.rows)
	})
	if err == nil {
		err = s.judge(keys)
	}
	return keys, records, err
}

// noteRepeats reports repeated keys, unless repeating them is how the table changes.
func (s *snapshot) noteRepeats(summary table.Summary) {
	settings := s.Use.Spec
	if hasOwnTimes(settings) || settings.Changelog != "" || settings.DeleteWhen != "" {
		return
	}
	s.repeats.Store(summary.Repeats)
	if summary.Repeats > 0 {
		s.Warner.Warnf("repeats "+settings.Name, "table %s has repeated keys, such as %q (%d in all); the last row of each wins",
			settings.Name, event.KeyString(summary.Repeated, len(settings.Key)), summary.Repeats)
	}
}

func (s *snapshot) close() error { return s.table.Close() }
