// Package table holds reference data: rows, their versions and their indexes.
package table

import (
	"iter"
	"time"

	"example.com/garnish/internal/data/event"
)

// View is a table at one moment. It never changes, and any number of goroutines
// may read it while the table moves on.
type View interface {
	// Lookup answers each query with one row, found through the index with this
	// number. Asking many at once is faster. Where several rows match equally,
	// it picks the one whose table key is least. Rows are valid while the view
	// is reachable and the arena has not been reset.
	Lookup(index int, queries []Query, arena *event.Arena) error

	// LookupAll appends every row that matches, in order of table key. If there
	// is none it sets q.Miss.
	LookupAll(rows [][]byte, index int, q *Query, arena *event.Arena) ([][]byte, error)

	// Changed yields, in no order and perhaps more than once, each key of the
	// index whose answer may be different from what it was in an earlier view of
	// the same table. If that cannot be told key by key, as for ranges, known is
	// false and any answer may be different. cost is about how many rows the
	// iteration will visit.
	Changed(index int, since View) (keys iter.Seq[[]byte], cost int64, known bool)
}

// Warmer is a View that can bring rows into the processor's cache.
type Warmer interface {
	// Warm makes later lookups of these table keys faster. It gives no answers.
	Warm(queries []Query)
}

// Guesser is a View that can say whether it has rows without reading them.
type Guesser interface {
	// Guess is Lookup for a caller that wants only Miss, and can bear a rare Hit
	// for a key that has no row. A key that has one is never missed.
	Guess(index int, queries []Query, arena *event.Arena) error
}

// Finder is a View with a short way to the commonest kind of answer.
type Finder interface {
	// FindRows replaces each table key by its latest row, or by nil if only Lookup
	// can tell. A nil key stays nil. If it reports false, it has changed nothing.
	FindRows(keys [][]byte) bool
}

// Query asks for a row, and takes the answer.
type Query struct {
	Key []byte     // made by event.AppendKey or AppendKeyPart, with the table's Normalize
	At  event.Time // the version in force then, that instant included; MaxTime for the present
	// Event, with At at MaxTime, is taken for the present if it is later.
	Event event.Time
	// MaxAge, if it is not 0, makes LookupAll leave out the versions that are older.
	MaxAge time.Duration

	Row   []byte     // the row as a JSON object, or nil
	Since event.Time // when that version came into force; MinTime if since ever
	Miss  Reason     // Hit exactly when Row is not nil
	// Refusal, with a miss, is why a source that is asked per key would not answer for this one.
	Refusal error
}

// Exceeds reports whether a version in force since then is older than MaxAge at At.
func (q *Query) Exceeds(since event.Time) bool {
	return q.MaxAge != 0 && since != event.MinTime && since.Add(q.MaxAge) < q.At
}

// Index is a way to find rows. A table numbers them as its Config lists them.
type Index struct {
	Columns []string // dotted paths into the row; none means the table's key
	Match   Match
}

// Match is how an index compares a query's key with a row's.
type Match uint8

// The ways to match. For CIDR and Prefix the longest match wins. For Range the
// index has two columns, both inclusive, and the narrowest range wins.
const (
	Exact Match = iota
	CIDR
	Prefix
	Range
)

// Reason says why a join found no row.
type Reason uint8

// The reasons. A view gives UnknownKey, Deleted, NotYetValid, TooOld, HistoryExpired and Expired.
const (
	Hit Reason = iota
	NoKey
	UnknownKey
	Deleted
	NotYetValid
	TooOld
	HistoryExpired
	Superseded
	NoPattern
	Expired

	ReasonCount
)

var reasonNames = [ReasonCount]string{
	"hit", "no_key", "unknown_key", "deleted", "not_yet_valid", "too_old", "history_expired", "superseded", "no_pattern", "expired",
}

func (r Reason) String() string { return reasonNames[r] }
