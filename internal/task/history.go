package task

import (
	"errors"
	"fmt"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/task/operator"
)

// History is the load of one step's history into a task, before its first job.
// The driver calls Begin; Prepare and Add for each job, of which it fills only
// Chunk and Tables; and End. A load that is given up starts again with Begin.
type History struct {
	Link *Link
	// Owns reports whether a key is this task's. By default all are.
	Owns func(key []byte) bool
	// Commit is called when the store is full. By default it commits the store.
	Commit func() error

	task      *Task
	link      *statefulLink
	historian operator.Historian
}

// Histories returns the loads that the task still needs.
func (t *Task) Histories() (loads []*History) {
	for _, s := range t.stateful {
		if historian, ok := s.instance.(operator.Historian); ok && historian.NeedsHistory() {
			loads = append(loads, &History{
				Link: &t.Links[s.link], Owns: func([]byte) bool { return true }, Commit: func() error { return t.store.Commit(false) },
				task: t, link: s, historian: historian,
			})
		}
	}
	return loads
}

// Begin starts the load at wall time now.
func (h *History) Begin(now event.Time) error {
	h.link.context.Now = now
	return h.historian.BeginHistory(h.spill)
}

// Prepare does the work that needs no state, as far as that fits in the job's share
// of memory. It is safe for concurrent use.
func (h *History) Prepare(j *Job) {
	j.Chunk.Decode()
	h.fillBatch(j)
	j.fitChunk()
}

func (h *History) fillBatch(j *Job) {
	for j.batch.Reset(); j.read < len(j.Chunk.Records) && !j.batchIsFull(); {
		from, to := j.beginWindow()
		j.selected = j.selected[:0]
		for i := from; i < to; i++ {
			record := &j.Chunk.Records[i]
			row := j.batch.Add()
			row.Place = event.Place{Origin: j.Chunk.Start.Origin, Line: record.Line}
			h.Link.History.Read(row, record, j.Tables.Lookup)
			if row.Fate == event.Active {
				j.selected = append(j.selected, row)
			}
		}
		h.Link.Step.Apply(j.Tables, j.selected)
		j.endWindow(to)
	}
}

// Add takes the prepared jobs in order.
func (h *History) Add(j *Job) error {
	for _, warning := range j.Chunk.Warnings {
		h.task.Env.Warner.Warnf(warning.Topic, "%s", warning.Message)
	}
	h.link.context.Tables = j.Tables
	for ; j.batch.Len() > 0; h.fillBatch(j) {
		for row := j.batch.First(); row != nil; row = row.Next() {
			if err := h.addRow(row); err != nil {
				return err
			}
		}
	}
	return nil
}

// addRow fails on a bad row, unless it is a topic's, where nobody can mend it.
func (h *History) addRow(row *event.Event) error {
	if row.Fate == event.Held {
		h.historian.Remember(row, h.Owns)
	}
	if row.Fate == event.Failed {
		if _, fatal := errors.AsType[*event.FatalError](row.Err); fatal || row.Message == nil {
			return fmt.Errorf("%s: %w", row.Place, row.Err)
		}
		h.task.Env.Warner.Warnf("bad history "+h.Link.ID, "%s: %v; such records of the history of %s are skipped", row.Place, row.Err, h.Link.Name)
	}
	return h.spill()
}

// End marks the load as whole, as part of the next commit.
func (h *History) End() {
	h.historian.EndHistory()
	h.task.store.Begin()
}

func (h *History) spill() error {
	store := h.task.store
	store.Begin()
	if store.Full() {
		return h.Commit()
	}
	return store.Err()
}
