package local

import (
	"io"
	"sync/atomic"

	"example.com/garnish/internal/connect/file"
	"example.com/garnish/internal/format/intake"
	"example.com/garnish/internal/task"
)

// Output is a file, a topic, or a stream such as standard output.
type Output struct {
	Name string
	File file.Target
	// Identity changes when the user points the output at another file.
	Identity string
	Stream   io.Writer // used instead of the path of File if it is not nil
	// Topic is used instead of both if it is not "". Its Encoder makes what the Publisher takes.
	Topic   string
	Encoder task.Encoder
}

type output struct {
	Output
	columns []string
	header  []byte
	sink    *file.Sink
	held    task.Output // for a topic; see rejectToTopic
	events  atomic.Int64
}

// Columns returns the columns that an earlier run settled for an output, or nil.
func (r *Runner) Columns(output int) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	saved, _ := r.savedAs(r.outputs[output])
	return saved.Columns
}

// SetHeader gives an output its columns, and the bytes that it starts with.
func (r *Runner) SetHeader(output int, columns []string, header []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.outputs[output].header, r.outputs[output].columns = header, columns
}

// write only queues what is for a file or a stream, which must not change before a flush.
func (r *Runner) write(o *output, owed task.Output) error {
	if len(owed.Data) == 0 {
		return nil
	}
	o.events.Add(owed.Events)
	r.dirty = true
	if o.Topic != "" {
		return r.Publisher.Publish(r.publishing, o.Topic, owed)
	}
	if err := r.writeHeader(o); err != nil {
		return err
	}
	o.sink.Queue(owed.Data)
	return nil
}

// flush needs no lock, so that the next job's steps can run meanwhile.
func (r *Runner) flush() error {
	for _, o := range r.outputs {
		if o.sink == nil {
			continue
		}
		if err := o.sink.Flush(); err != nil {
			return err
		}
	}
	return nil
}

// writeHeader waits for the first event, so that a live run that has seen none
// does not settle the columns.
func (r *Runner) writeHeader(o *output) (err error) {
	if len(o.header) > 0 && o.sink.Len() == 0 {
		_, err = o.sink.Write(o.header)
		r.dirty = true
	}
	return err
}

// writeHeaders gives a header even to the outputs that got no event.
func (r *Runner) writeHeaders() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, o := range r.outputs {
		if r.broken == nil {
			r.broken = r.writeHeader(o)
		}
	}
	return r.broken
}

// Reject implements load.Rejecter.
func (r *Runner) Reject(log string, number int64, rejection intake.Rejection) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.broken != nil || number <= r.saved.Rejected[log] {
		return r.broken
	}
	o := r.outputs[r.Chain.ErrorOutput]
	if o.Topic != "" {
		r.saved.Rejected[log] = number
		r.broken = r.rejectToTopic(o, rejection)
		return r.broken
	}
	if o.sink == nil {
		r.broken = r.openOutput(o)
		if r.broken == nil && r.Durable {
			r.broken = r.commitLocked() // the state must know a file before it has data
		}
	}
	if r.broken == nil {
		r.broken = r.write(o, task.Output{Data: append(rejection.JSON(), '\n'), Events: 1})
	}
	if r.broken == nil {
		r.broken = o.sink.Flush()
	}
	r.saved.Rejected[log] = number
	return r.broken
}
