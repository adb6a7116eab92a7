package task

import (
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/table/catalog"
)

// Job is one batch on its way through a task. The runner resets it, fills in
// the first group of fields, and writes out the second. A job with no records
// lets time pass and table changes take effect.
type Job struct {
	Chunk  source.Chunk
	Runs   []Run // which partition each record is from
	Tables *catalog.Tables
	Status []Status // of each partition, once these records have been read
	// CaughtUp has, for each partition, a wall time at which its source was looked at
	// and held nothing beyond these records, or NoTime. Silence counts only up to it.
	CaughtUp []event.Time
	// Last says that this run reads no more, so revisions are not to be gathered further.
	Last bool
	// Final says that no record will ever follow, so nothing may be kept back.
	Final bool
	// Watermarks has, for each relayed record, the watermark once it is through.
	Watermarks []event.Time
	// Progress is, with relayed records, the least Task.Progress of the senders once all are through.
	Progress event.Time
	// Start is, with relayed records, the earliest event time that a sender has told of.
	Start event.Time

	Outputs []Output

	pace       pace
	batch      *event.Batch
	restorer   event.Restorer
	origins    []origin // by record
	run        int      // of the last record that was made an event
	selected   []*event.Event
	gauges     []*gauge     // by link
	next       *event.Event // the first event that has not left the task
	read       int          // how many records have been made events
	done       int          // how many records have been seen through
	counted    int          // how many of those the task has accounted for
	hasFillers bool         // among the records
	errors     int64
	saved      []outputMark // the outputs before the present unit of work
	// savedErrors is errors before the present unit of work.
	savedErrors int64
	err         error
}

// Run says that the records from First on are from one partition and follow Start.
type Run struct {
	First     int
	Partition int
	Start     source.Position
}

// Status is how a partition stands.
type Status uint8

// A partition may have more to read, none just now, or none ever.
const (
	Reading Status = iota
	CaughtUp
	Ended
)

// Output is the encoded events that one output is owed.
type Output struct {
	Data   []byte
	Events int64
}

type outputMark struct {
	bytes  int
	events int64
}

// origin is what the clock needs of a record, whatever steps do to its event.
type origin struct {
	run  int
	time event.Time
}

// NewJob returns a job that, once Reset, asks its source for chunks of up to about chunkBytes.
func (t *Task) NewJob(chunkBytes int) *Job {
	return &Job{
		Tables:   t.Env.NewTables(),
		Start:    event.MaxTime,
		Status:   make([]Status, len(t.partitions)),
		CaughtUp: make([]event.Time, len(t.partitions)),
		Progress: event.NoTime,
		Outputs:  make([]Output, len(t.Encoders)),
		pace:     t.newPace(chunkBytes),
		batch:    event.NewBatch(t.Env.Layout),
		gauges:   t.newGauges(),
		saved:    make([]outputMark, len(t.Encoders)),
	}
}

// Reset makes the job ready to be filled again.
func (j *Job) Reset() {
	j.Chunk.Reset()
	j.Chunk.Size = j.pace.chunks.Size
	j.batch.Reset()
	j.ClearOutputs()
	clear(j.Status)
	for i := range j.CaughtUp {
		j.CaughtUp[i] = event.NoTime
	}
	j.Watermarks = j.Watermarks[:0]
	j.Progress = event.NoTime
	j.Start = event.MaxTime
	j.Runs = j.Runs[:0]
	j.origins = j.origins[:0]
	j.Last = false
	j.Final = false
	j.run = 0
	j.next = nil
	j.read = 0
	j.done = 0
	j.counted = 0
	j.hasFillers = false
	j.errors = 0
	j.err = nil
}

// Release lets go of the tables, once the task is through with the job. An idle
// job would otherwise keep in memory the rows that a reload has replaced.
func (j *Job) Release() {
	if len(j.Tables.Views) > 0 {
		clear(j.Tables.Views)
		j.batch.Release()
	}
}

// ClearOutputs empties the outputs, once the runner has taken them.
func (j *Job) ClearOutputs() {
	for i := range j.Outputs {
		j.Outputs[i] = Output{Data: j.Outputs[i].Data[:0]}
	}
}

// saveOutputs returns how many bytes they hold.
func (j *Job) saveOutputs() (total int) {
	j.savedErrors = j.errors
	for i := range j.Outputs {
		output := &j.Outputs[i]
		j.saved[i] = outputMark{bytes: len(output.Data), events: output.Events}
		total += len(output.Data)
	}
	return total
}

func (j *Job) restoreOutputs() {
	j.errors = j.savedErrors
	for i, mark := range j.saved {
		j.Outputs[i] = Output{Data: j.Outputs[i].Data[:mark.bytes], Events: mark.events}
	}
}

func (j *Job) fillersIn(from, to int) (count int) {
	for i := from; j.hasFillers && i < to; i++ {
		if j.Chunk.Records[i].Filler {
			count++
		}
	}
	return count
}
