package local

import (
	"example.com/garnish/internal/format/intake"
	"example.com/garnish/internal/task"
)

// maxHeldBytes bounds the reports that wait for a commit.
const maxHeldBytes = 1 << 20

// Reject implements load.Rejecter. It may be called before Run.
func (r *Runner) Reject(log string, number int64, rejection intake.Rejection) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.driver.Err() != nil || number <= r.saved.Rejected[log] {
		return r.driver.Err()
	}
	o := r.outputs[r.Chain.ErrorOutput]
	if err := r.openErrorOutput(o); err != nil {
		return r.driver.Fail(err)
	}
	r.saved.Rejected[log] = number
	r.dirty = true
	return r.driver.Fail(r.report(o, rejection))
}

func (r *Runner) openErrorOutput(o *output) error {
	switch {
	case o.isConnector():
		return r.driver.OpenSinks(r.writing)
	case o.Topic != "", o.file != nil:
		return nil
	}
	if err := r.openOutput(o); err != nil {
		return err
	}
	return r.commitLocked() // the state must know a file before it has data
}

func (r *Runner) report(o *output, rejection intake.Rejection) error {
	if o.Topic != "" {
		return r.holdReport(o, rejection)
	}
	line := append(rejection.JSON(r.Chain.Redact), '\n')
	if err := r.write(r.writing, o, task.Output{Data: line, Events: 1}); err != nil {
		return err
	}
	if o.isConnector() {
		return r.driver.WriteSink(r.writing, r.Chain.ErrorOutput, line)
	}
	return o.file.Flush()
}

// holdReport keeps a report for a topic until the next commit. While tables load
// there is no periodic one, and an open transaction would time out.
func (r *Runner) holdReport(o *output, rejection intake.Rejection) (err error) {
	o.held.Data, err = r.Chain.AppendRejection(o.held.Data, o.Encoder, rejection)
	if err != nil {
		return err
	}
	o.held.Events++
	o.events.Add(1)
	if len(o.held.Data) < maxHeldBytes {
		return nil
	}
	return r.commitLocked()
}
