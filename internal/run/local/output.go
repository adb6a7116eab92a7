package local

import (
	"context"
	"io"
	"sync/atomic"

	"example.com/garnish/connector"
	"example.com/garnish/internal/connect/file"
	"example.com/garnish/internal/task"
)

// Output is a file, a stream such as standard output, a topic, a sink or a destination.
type Output struct {
	Name string
	File file.Target
	// Identity changes when the user points the output at another file.
	Identity string
	Stream   io.Writer // used instead of the path of File if it is not nil
	// Topic is used instead of both if it is not "". Its Encoder makes what the Publisher takes.
	Topic   string
	Encoder task.Encoder
	// Sink is used instead of them all if it is not nil. It takes JSON Lines.
	Sink connector.Sink
	// Destination is used as a Sink is, but after each commit.
	Destination connector.Destination
}

// needsCommits reports that the output shows its events only once they are committed.
func (o Output) needsCommits() bool { return o.Topic != "" || o.isConnector() }

// isConnector reports that the driver writes the output.
func (o Output) isConnector() bool { return o.Sink != nil || o.Destination != nil }

type output struct {
	Output
	columns []string
	header  []byte
	file    *file.Sink  // nil until it is open, and for a topic or a sink
	held    task.Output // for a topic; see holdReport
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

// Write implements driver.Committer. Files get their part of a job when it is
// delivered or, if the job goes on, while it does.
func (c committer) Write(ctx context.Context, job *task.Job, more bool) error {
	if err := c.Store.Lend(c.behind.Wait); err != nil {
		return err
	}
	for i, events := range job.Outputs {
		if err := c.write(ctx, c.outputs[i], events); err != nil {
			return err
		}
	}
	if more {
		c.flushBehind(job)
	}
	c.spendSkips(job)
	return nil
}

// Delivered implements driver.Receipts.
func (c committer) Delivered(output int, events int64) { c.outputs[output].events.Add(events) }

// Refused implements driver.Receipts.
func (c committer) Refused(ctx context.Context, reports task.Output) error {
	o := c.outputs[c.Chain.ErrorOutput]
	if err := c.write(ctx, o, reports); err != nil || o.file == nil {
		return err
	}
	return o.file.Flush()
}

// write only queues what is for a file or a stream, which must not change before a flush.
func (r *Runner) write(ctx context.Context, o *output, events task.Output) error {
	if o.Destination == nil {
		o.events.Add(events.Events)
	}
	switch {
	case len(events.Data) == 0, o.isConnector():
		return nil
	case o.Topic != "":
		return r.Publisher.Publish(ctx, o.Topic, events)
	}
	if err := r.writeHeader(o); err != nil {
		return err
	}
	o.file.Queue(events.Data)
	return nil
}

// flushBehind writes a job's outputs while the job, with other buffers, is filled
// again. The last such write must have ended.
func (r *Runner) flushBehind(job *task.Job) {
	if r.flushing == nil {
		r.flushing = make([]task.Output, len(job.Outputs))
	}
	job.Outputs, r.flushing = r.flushing, job.Outputs
	r.behind.Go(r.flush)
}

// deliver flushes the files. If that fails, nothing more is committed.
func (r *Runner) deliver() error {
	err := r.flush()
	if err != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		_ = r.driver.Fail(err) // an earlier failure has been reported
	}
	return err
}

// flush needs no lock, so that the next job's steps can run meanwhile.
func (r *Runner) flush() error {
	for _, o := range r.outputs {
		if o.file == nil {
			continue
		}
		if err := o.file.Flush(); err != nil {
			return err
		}
	}
	return nil
}

// writeHeader waits for the first event, so that a live run that has seen none
// does not settle the columns.
func (r *Runner) writeHeader(o *output) (err error) {
	if len(o.header) > 0 && o.file.Len() == 0 {
		_, err = o.file.Write(o.header)
		r.dirty = true
	}
	return err
}

// writeHeaders gives a header even to the outputs that got no event.
func (r *Runner) writeHeaders() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, o := range r.outputs {
		if err := r.driver.Err(); err != nil {
			return err
		}
		if err := r.writeHeader(o); err != nil {
			return r.driver.Fail(err)
		}
	}
	return nil
}
