// Package source is the contract between the engine and whatever it reads:
// files, topics, queries and URLs. Reading is serial and cheap; decoding is done
// later, a chunk at a time, on any goroutine.
package source

import (
	"context"
	"errors"

	"example.com/garnish/internal/data/event"
)

// Source is somewhere to read records from.
type Source interface {
	// Open starts reading after from. The zero Position is the beginning.
	Open(ctx context.Context, from Position) (Reader, error)
}

// Reader delivers a source's records in order. One goroutine uses it at a time.
type Reader interface {
	// Read resets c and fills it with whole records, about c.Size bytes of
	// them. At the end it leaves c empty and returns io.EOF.
	Read(ctx context.Context, c *Chunk) error
	Close() error
}

// Log is the Reader of a source that grows. Its end is where the source ended
// at the last probe, of which Open makes the first. Read never waits for more.
type Log interface {
	Reader
	// Probe moves the end to where the source ends now. Once Read has returned
	// io.EOF after that, all that the source held before the call has been read.
	// ErrEnded says that there will never be more.
	Probe(ctx context.Context) error
}

// Waiter is a Log that hears of new records without being probed.
type Waiter interface {
	Log
	// Wait returns nil once Read has something to deliver, moving the end to take
	// that in. It asks nothing of the source, so it does not show that all has
	// been read. If ctx ends first it returns ctx's error, and the reader stays
	// usable. What has already arrived comes before a ctx that has already ended.
	Wait(ctx context.Context) error
}

// Acknowledger is a Reader whose source keeps records until it hears that they
// are no longer needed.
type Acknowledger interface {
	// Acknowledge says that no run will be opened before a position again. It is
	// called after commits, from another goroutine than Read, and must not block.
	Acknowledge(committed Position)
}

// Trimmer is a Reader whose source removes old records, even ones that nothing has superseded.
type Trimmer interface {
	// HasTrimmed reports whether it may have done so.
	HasTrimmed(ctx context.Context) (bool, error)
}

// ErrReplaced is wrapped by the error of a log that cannot go on from its
// position, and can only be read afresh.
var ErrReplaced = errors.New("the source has been replaced")

// ErrEnded is returned by Log.Probe when all of a log that has been closed for
// good, such as standard input, has been read. Read may wrap it beside io.EOF.
var ErrEnded = errors.New("the source has ended")

// Snapshot is a Source that can tell whether it has changed without being read.
type Snapshot interface {
	Source
	// Reopen is Open from the beginning, and names the content that the reader
	// delivers with a stamp, which stays meaningful across restarts. It returns
	// ErrUnchanged if that stamp would be have. Reopen, or Read in place of
	// io.EOF, returns ErrUnsettled if the content is being written.
	Reopen(ctx context.Context, have string) (r Reader, stamp string, err error)
}

// Pipe is a Source that may be fed by another program, which waits while it is not read.
type Pipe interface {
	IsPipe() bool
}

// The answers of a Snapshot that are not faults.
var (
	ErrUnchanged = errors.New("the source has not changed")
	ErrUnsettled = errors.New("the source is being written")
)

// Sized is a Reader that knows how much there is to read.
type Sized interface {
	// Progress returns the bytes read so far and their total, as they are
	// stored. It may be called from any goroutine.
	Progress() (read, total int64)
}

// ErrNoSuchPage is a connector.Fetcher's answer that means an unknown key if the source is
// asked rightly, and that a wrong address would give for every key.
var ErrNoSuchPage = errors.New("the server answered 404 with a web page")

// Position is a point between two records of a source. It is stored in state.
type Position struct {
	Origin string `json:"origin,omitempty"`
	Offset int64  `json:"offset,omitempty"` // Record.End of the record before the point
	Line   int64  `json:"line,omitempty"`   // Record.EndLine of that record
	// Mark is whatever else the source needs in order to go on from here, and
	// to notice that it no longer can. It is the same throughout a chunk.
	Mark string `json:"mark,omitempty"`
	// Finished tells which other files of a glob have been read to their ends.
	Finished string `json:"finished,omitempty"`
	// Time is Record.Time of the record before the point. Sources ignore it.
	Time event.Time `json:"time,omitempty"`
	// Cursor is for a source that Offset cannot tell where to go on. Unlike Mark, it
	// changes with each record.
	Cursor string `json:"cursor,omitempty"`
}

// After returns the position that follows a record of the chunk that starts at p.
func (p Position) After(record *Record) Position {
	p.Offset = record.End
	p.Line = record.EndLine
	p.Time = record.Time
	if record.CursorAt != nil {
		p.Cursor = record.CursorAt(record.End)
	}
	return p
}
