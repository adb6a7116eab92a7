package task

import (
	"fmt"

	"example.com/garnish/internal/event"
)

// readingStep stands in Event.Step for a failure before the first step.
const readingStep = -1

// Prepare does all of a job's work that needs no state.
func (t *Task) Prepare(j *Job) {
	t.read(j)
	for i := range t.Links {
		j.selected = j.selected[:0]
		for e := j.batch.First(); e != nil; e = e.Next() {
			if e.Fate == event.Active && t.selects(j, i, e) {
				j.selected = append(j.selected, e)
			}
		}
		t.Links[i].Step.Apply(j.Tables, j.selected)
	}
	j.next = j.batch.First()
	// What stateful steps have due goes ahead of these events, so where there
	// are any, only Advance knows the order of the output.
	if len(t.stateful) == 0 {
		t.encode(j)
	}
}

func (t *Task) read(j *Job) {
	j.Chunk.Decode()
	records := j.Chunk.Records
	for r, run := range j.Runs {
		end := len(records)
		if r+1 < len(j.Runs) {
			end = j.Runs[r+1].First
		}
		if t.partitions[run.Partition].Relayed {
			j.receive(r, end)
			continue
		}
		intake := t.partitions[run.Partition].Intake
		for i := run.First; i < end; i++ {
			e := j.batch.Add()
			e.Record, e.Step = i, readingStep
			e.Place = event.Place{Origin: run.Start.Origin, Line: records[i].Line}
			if t.skips(e) {
				e.Fate = event.Dropped
			} else {
				intake.Read(e, &records[i], j.Tables.Lookup)
			}
			j.origins = append(j.origins, origin{run: r, time: e.Time})
		}
	}
}

// selects brings an event to a link, and reports whether its step applies.
func (t *Task) selects(j *Job, link int, e *event.Event) bool {
	e.Step = link
	when := t.Links[link].When
	if when == nil {
		return true
	}
	applies, err := when.Bool(e, j.Tables.Lookup)
	if err != nil {
		e.Fail(fmt.Errorf("when: %w", err))
	}
	return applies && err == nil
}

// encode sees records through while their outputs are of a modest size.
func (t *Task) encode(j *Job) {
	for j.next != nil && j.err == nil && j.saveOutputs() < mostOutputBytes {
		t.finishRecord(j)
	}
}
