package load

import (
	"slices"
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table"
)

// A stage's notes are named by one of these and then a key. They are part of the stored format.
const (
	blockNote    = 'b' // by an edition's number and an index: rows
	passedNote   = 'p' // by ID: the edition has been replaced
	passedInNote = 'o' // by number modulo maxPassed: the ID whose passedNote goes next
)

// maxPassed is how many replaced editions are remembered, so that their stragglers start no new one.
const maxPassed = 1 << 14

// maxComplete is how many complete editions wait to be served: the last, and one that
// max_shrink can hold it against.
const maxComplete = 2

// stage sets the rows of editions aside until they are complete. They are notes in a
// table of their own, so they are committed with the topic's position, and move to disk
// under the memory limit.
type stage struct {
	Config
	notebook
	block []byte
}

// write stages a job's rows. Unless it is live, the job is from the backlog of a start.
func (s *stage) write(job *rowJob, w *table.Writer, state *editions, live bool) {
	s.w, *state = w, state.clone()
	partition := job.chunk.Partition
	for len(state.Reading) <= int(partition) {
		state.Reading = append(state.Reading, 0)
	}
	for i := range job.runs {
		s.arena.Reset()
		r, end := &job.runs[i], len(job.rows)
		if i+1 < len(job.runs) {
			end = job.runs[i+1].from
		}
		index := s.place(r, state, partition)
		if index < 0 {
			state.Reading[partition] = 0
			continue
		}
		e := &state.List[index]
		state.Reading[partition] = e.Number
		e.First, e.Last = min(e.First, r.first), max(e.Last, r.last)
		e.Heard = max(e.Heard, s.heardAt(r, e, live))
		e.Ended = e.Ended || r.ended
		e.Records += r.records
		s.addBlock(e, job.rows[r.from:end])
		s.prune(state)
	}
}

// place returns the index of a run's edition, or -1 if that has been replaced.
func (s *stage) place(r *run, state *editions, partition int32) int {
	reading := state.indexOf(state.Reading[partition])
	if r.id == nil {
		return reading
	}
	if index := state.indexOfID(r.id); index >= 0 {
		return index
	}
	if s.note(passedNote, r.id) == nil {
		return state.insert(r, partition)
	}
	if name := s.Use.Spec.Name; reading >= 0 && r.first >= state.List[reading].First {
		s.Warner.Warnf("straggler "+name, "table %s skips rows of snapshot %q, which came after a later snapshot; each needs a value of %s that no earlier one had",
			name, r.id, s.Use.Spec.Snapshot.By)
	}
	return -1
}

// heardAt returns when a run came. Of a backlog, only its timestamps tell. A sandbox's first
// edition has been there since ever, as a real start would have waited for it.
func (s *stage) heardAt(r *run, e *edition, live bool) event.Time {
	switch {
	case r.last == event.MinTime && e.Number == 1:
		return event.MinTime
	case r.last > event.MinTime && !live:
		return min(r.last, s.clock())
	}
	return s.clock()
}

func (s *stage) blockName(e *edition, index int64) []byte {
	return s.name(blockNote, appendNumbers(nil, e.Number, index))
}

// addBlock stores each row as its time, until and origin, and then its key and its text, which a delete lacks.
func (s *stage) addBlock(e *edition, rows []table.Row) {
	s.block = s.block[:0]
	for i := range rows {
		if row := &rows[i]; s.Owns == nil || s.Owns(row.Key) {
			s.block = appendNumbers(s.block, int64(row.Time), int64(row.Until), int64(row.Origin))
			s.block = event.AppendSized(event.AppendSized(s.block, row.Key), row.JSON)
		}
	}
	if len(s.block) > 0 {
		s.w.SetNote(s.blockName(e, e.Blocks), s.block)
		e.Blocks++
	}
}

// eachBlock visits an edition's staged rows in the order that they were read. After a
// failure, which the writer's Commit reports, it finds no more.
func (s *stage) eachBlock(e *edition, visit func([]table.Row) error) error {
	var rows []table.Row
	for index := e.Dropped; index < e.Blocks; index++ {
		s.arena.Reset()
		r := noteReader(s.w.Note(s.blockName(e, index), &s.arena))
		if r == nil {
			return errLostBlock
		}
		for rows = rows[:0]; len(r) > 0; {
			row := table.Row{Time: event.Time(r.number()), Until: event.Time(r.number()), Origin: table.Origin(r.number()), Key: r.bytes(), JSON: r.bytes()}
			row.Deleted = len(row.JSON) == 0
			rows = append(rows, row)
		}
		if err := visit(rows); err != nil {
			return err
		}
	}
	return nil
}

func (s *stage) dropBlocks(e *edition) {
	for ; e.Dropped < e.Blocks; e.Dropped++ {
		s.arena.Reset()
		s.w.SetNote(s.blockName(e, e.Dropped), nil)
	}
}

// prune lets go of the editions that later ones have made needless, so that a long topic is
// read in the room of a few. A table that keeps every edition as versions needs them all.
func (s *stage) prune(state *editions) {
	first := 0
	if state.List[0].Served {
		first = 1
	}
	if excess := len(state.List) - first - maxComplete - 1; excess > 0 && !s.Use.Spec.Versioned {
		s.pass(state, first, first+excess)
	}
}

// pass takes some editions off the list for good.
func (s *stage) pass(state *editions, from, to int) {
	for i := from; i < to; i++ {
		e := &state.List[i]
		s.dropBlocks(e)
		place := appendNumbers(nil, e.Number%maxPassed)
		if r := noteReader(s.note(passedInNote, place)); r != nil {
			s.setNote(passedNote, r.bytes(), nil)
		}
		s.setNote(passedInNote, place, event.AppendSized(nil, e.ID))
		s.setNote(passedNote, e.ID, []byte{1})
	}
	state.List = slices.Delete(state.List, from, to)
}

// completeAt returns the wall time from which the edition at an index is complete, once
// every partition has been read to its end.
func (s *editions) completeAt(index int, settle time.Duration) event.Time {
	e := &s.List[index]
	if e.Ended || e.Served || index+1 < len(s.List) || e.Heard == event.MinTime {
		return event.MinTime
	}
	return e.Heard.Add(settle)
}

// completedAt is completeAt by the records' timestamps, which is the same for every reader.
func (s *editions) completedAt(index int, settle time.Duration) event.Time {
	e := &s.List[index]
	switch {
	case e.Ended || e.Last == event.MinTime:
		return e.Last
	case index+1 < len(s.List):
		return max(e.Last, min(e.Last.Add(settle), s.List[index+1].First))
	}
	return e.Last.Add(settle)
}
