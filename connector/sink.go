package connector

import (
	"bytes"
	"context"
	"iter"
)

// Sink is somewhere that events go, exactly once.
//
// Each task of a pipeline has a [Writer] of its own, and commits in three parts:
// the writer prepares what it was given, the task stores the writer's token in
// its own commit, and the writer commits that token. The middle part decides.
// After a crash, the next writer is opened with the last token that was stored.
//
// A finite run that keeps no state commits only once it has succeeded. Its writer may
// prepare several times before that, and then commits the tokens in order.
type Sink interface {
	// Recover opens a writer. First it commits from.Token, unless that is nil,
	// and then it discards whatever else writers with the same ID and a lower
	// epoch have written and not committed. It may be called from any goroutine.
	Recover(ctx context.Context, from Recovery) (Writer, error)
}

// Recovery says whose writer to open, and what the last one left.
type Recovery struct {
	// ID is unique to one output of one task. It lasts as long as the task's
	// state, wherever the task runs, and holds only letters and digits.
	ID string
	// Epoch is higher than that of every earlier writer with the ID. Such a writer
	// may still be running somewhere, unaware that it has been replaced. It can
	// then write and prepare, but it commits no token that was not stored.
	Epoch int64
	// Token is the last that was stored, which may have been committed already.
	// It is nil if there is none, or if it is known to have been committed.
	Token []byte
}

// Writer takes one task's events. Its methods are called one at a time. One that
// returns an [*OutageError] is called again with the same arguments, and must not
// then do twice what it did the first time. After any other error only Close is called.
type Writer interface {
	// Write adds events to those that the next Prepare covers. Nobody may see them
	// before they are committed. The writer must not keep the batch.
	Write(ctx context.Context, events Batch) error
	// Prepare makes what has been written since the last Prepare survive a crash,
	// and returns a short token with which any later writer could commit it.
	Prepare(ctx context.Context) (token []byte, err error)
	// Commit makes visible what a token stands for. If that has been done before,
	// by whichever writer and however long ago, it does nothing.
	Commit(ctx context.Context, token []byte) error
	// Close keeps what was prepared, since its token may have been stored.
	Close() error
}

// MaxTokenBytes is the length of the longest token that Prepare may return.
const MaxTokenBytes = 1 << 20

// Batch is events as JSON Lines: each is an object, followed by a line feed.
type Batch []byte

// All yields the events in order, without their line feeds.
func (b Batch) All() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for line := range bytes.Lines(b) {
			if !yield(bytes.TrimSuffix(line, []byte("\n"))) {
				return
			}
		}
	}
}
