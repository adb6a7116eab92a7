package source

import "example.com/garnish/internal/data/event"

// Record is one event or row.
type Record struct {
	// JSON is the record as text on one line. It has not been validated. It is
	// nil if Err is set.
	JSON []byte
	// Raw is the record as the source spelt it, for error reports.
	Raw []byte
	// Err says why the record could not be read, without naming its place.
	Err error

	// Message is nil unless the record is from a topic. It points into its chunk.
	Message *event.Message
	// Tombstone marks a topic's record that has no value, and so no JSON. One with
	// no Message stands for offsets that hold no data, and only moves the position.
	Tombstone bool
	// Filler marks such a one that is not even counted as read: a connector's report of its progress.
	Filler bool
	// ByTableKey marks a tombstone whose key is that of a table, whatever its rows' messages had.
	ByTableKey bool
	// Dates is the order that the source's times have shown. time_format comes before it.
	Dates DateOrder
	// Time is 0, or the time of a record for which that depends on the records before it,
	// or whose source names no time and knows when it arrived.
	Time event.Time

	Line    int64 // the line on which it starts or its number, from 1; or its offset in a topic
	EndLine int64 // the line on which it ends
	End     int64 // how far into its origin it ends, in a unit of the source's choosing
	// CursorAt is nil unless the source's positions have a Cursor. Given End, it
	// returns the one that follows the record. It outlasts the chunk.
	CursorAt func(end int64) string
}

// DateOrder says how to read a date such as 01/02/2024.
type DateOrder uint8

// The orders.
const (
	UnknownOrder DateOrder = iota
	DayFirst
	MonthFirst
)

// Decoder turns a chunk's Data into Records. It is safe for concurrent use on
// different chunks, also after the reader that supplied it has been closed.
type Decoder interface {
	Decode(c *Chunk)
}

// Chunk is a run of records from one origin. Its memory is reused from one
// Read to the next, so a reader keeps no reference to it.
type Chunk struct {
	// Size is how many bytes the caller would like. A chunk holds at least one
	// record, however long. Results never depend on it.
	Size int

	Start Position // the point before the first record; Origin names it to users
	// TopicID tells a topic from earlier ones of its name. It is "" for other sources.
	TopicID string
	// Partition is where the records are from, in a source that reads so many Partitions as one.
	Partition  int32
	Partitions int
	// Ahead estimates how many records follow before the reader's end, or is 0.
	Ahead int64
	// Columns lists the fields of every record in order, where the source fixes
	// them, as a CSV header does. Such a source delivers at least one chunk,
	// even if it has no records.
	Columns []string

	// A reader fills Records itself, or sets a Decoder that does, or that completes them.
	Data    []byte
	Decoder Decoder
	Records []Record
	Arena   event.Arena // memory for the records' text
	// Memory for the records' messages, and for the headers of those.
	Messages []event.Message
	Headers  []event.Header

	// Warnings are things that the user should hear, each with its place.
	Warnings []Warning
}

// Warning is a doubt about input that was read all the same.
type Warning struct {
	Topic   string // only the first warning on a topic is shown
	Message string
}

// Reset empties the chunk and keeps its memory and its Size.
func (c *Chunk) Reset() {
	c.Arena.Reset()
	*c = Chunk{
		Size: c.Size, Data: c.Data[:0], Records: c.Records[:0], Arena: c.Arena,
		Messages: c.Messages[:0], Headers: c.Headers[:0], Warnings: c.Warnings[:0],
	}
}

// Decode fills Records, unless that has been done.
func (c *Chunk) Decode() {
	if decoder := c.Decoder; decoder != nil {
		c.Decoder = nil
		decoder.Decode(c)
	}
}

// After returns the position that follows Records[i].
func (c *Chunk) After(i int) Position { return c.Start.After(&c.Records[i]) }
