package connector

import (
	"context"
	"errors"
	"time"
)

// Source is somewhere that records come from: the events of an input, the rows of
// a table, or a history. It is finite unless it implements [Live], and has one
// partition unless it implements [Partitioned]. It must be safe for concurrent use.
type Source interface {
	// Open starts reading a partition after the record that had a position. A nil
	// position is the beginning. The partition is "" if the source has only one.
	// The context covers the call, and not the reader's life.
	Open(ctx context.Context, partition string, after []byte) (Reader, error)
}

// Reader delivers one partition's records in order. Its methods are called one at
// a time. After an [*OutageError] it is closed, and another is opened in its place.
type Reader interface {
	// Read returns the next records, which must stay as they are until the next
	// Read or Close. It may wait for the service to answer, but not for new records.
	//
	// With the last records, or after them, it returns [io.EOF] if there will never be
	// more, and [ErrCaughtUp] if there are none for now. With any other error, the
	// records are ignored. No records and no error means "ask again at once".
	Read(ctx context.Context) ([]Record, error)
	Close() error
}

// Record is one event or row. One with neither JSON nor Err only moves the position.
type Record struct {
	// JSON is an object. If it is anything else, the record is bad.
	JSON []byte
	// Position is what Open needs in order to go on with the next record. It is
	// stored with the pipeline's state, so keep it short. It must not be empty.
	Position []byte
	// Err says that the record is bad. It then stops the run or goes to the on_error
	// output, with JSON as its text.
	Err error
	// Time, if it is set, is when the service took the record. It is the event's time
	// in an input that names none with time.
	Time time.Time
}

// ErrCaughtUp is how the Reader of a [Live] source says that it has delivered all
// that its partition held when Read was called.
var ErrCaughtUp = errors.New("the source has no more records for now")

// ErrPositionLost is wrapped by the error of an Open or a Read that cannot go on from its
// position, because the source no longer has what follows it. A table is then read again
// from the beginning. An input ends the run, since events would be missing.
var ErrPositionLost = errors.New("the saved position is lost")

// Live is a Source that grows. As an input it makes the pipeline live. As a table it
// is followed, and each record replaces the row that has its key.
type Live interface {
	Source
	// PollInterval is how long a reader that has caught up is left alone. It is
	// asked when the pipeline is loaded.
	PollInterval() time.Duration
}

// Partitioned is a Source of several sequences, each with positions of its own. They
// are merged by the field that the pipeline names with time. In an input, each has a
// watermark of its own, as a topic's partitions do.
type Partitioned interface {
	Source
	// Partitions names them. A live source is asked again at each poll, and a new
	// partition is read from its beginning.
	Partitions(ctx context.Context) ([]string, error)
}

// Branching is a Partitioned source in which partitions end and others take their
// place, as the shards of a stream do. A partition is not opened before its parents have
// returned [io.EOF], and its records come after all of theirs, whatever their times.
// The readers of different partitions may be called at the same time.
type Branching interface {
	Partitioned
	// Parents returns those of a partition that Partitions has named. Any that it has
	// not named are ignored. A parent must not end before Partitions names its children.
	Parents(partition string) []string
}

// Acknowledger is a Reader whose source keeps records until it hears that they are
// no longer needed, as a queue or a replication slot does. Only inputs acknowledge.
type Acknowledger interface {
	Reader
	// Acknowledge says that the records up to and including the one with this
	// position have been committed. It may skip positions, and may repeat one.
	Acknowledge(ctx context.Context, position []byte) error
}

// Ephemeral is a Live source whose records cannot be read again, as those of a pipe
// cannot. It can only be an input, and its records need no positions. A clean stop
// processes all that Read has returned; a crash or a failed run may lose it.
type Ephemeral interface {
	Live
	// Ephemeral only marks the type.
	Ephemeral()
}
