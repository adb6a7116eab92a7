package state

import "example.com/garnish/internal/state/memtable"

// A table is rebuilt after a restart from the files of the log that have its changes, so
// those must stay. Once they are a few times what the tables hold, the log is cleaned: the
// tables that need its older half are written to it again, a piece with each commit.

const (
	minLogBytes = 4 << 20
	// logSlack is how many times what the tables hold the log may be.
	logSlack = 3
)

// logging is where a region's table is in the log.
type logging struct {
	firstFile uint64 // the oldest that it needs, or 0 for none

	cleanedInto uint64      // the file in which its cleaning began, or 0 if none is under way
	uncleaned   memtable.ID // the first entry that has not been written again
}

// neededFile returns the oldest that a restart would need for the region, or 0 for none.
func (r *region) neededFile() uint64 {
	if r.flush != nil && r.flush.firstFile != 0 {
		return r.flush.firstFile
	}
	return r.firstFile
}

// chooseFile returns the file that the next commit goes into, and starts a cleaning if one is due.
func (s *Store) chooseFile() uint64 {
	if s.log == nil {
		return 0
	}
	oldest, due := s.needsCleaning()
	if due || s.rotateDue {
		s.log.Rotate()
		s.rotateDue = false
	}
	for _, r := range s.regions {
		if due && r.firstFile != 0 && r.firstFile <= (oldest+s.log.File()-1)/2 {
			r.cleanedInto, r.uncleaned = s.log.File(), memtable.None+1
		}
	}
	s.manifestDue = s.manifestDue || due && oldest == 0
	return s.log.File()
}

// needsCleaning also returns the oldest file that a table needs, or 0.
func (s *Store) needsCleaning() (oldest uint64, due bool) {
	var tableBytes int64
	for _, r := range s.regions {
		if r.cleanedInto != 0 {
			return 0, false
		}
		tableBytes += r.table.PayloadBytes()
		if file := r.neededFile(); file != 0 && (oldest == 0 || file < oldest) {
			oldest = file
		}
		if r.flush != nil {
			tableBytes += r.flush.table.PayloadBytes()
		}
	}
	return oldest, s.log.Bytes() > s.db.minLogBytes+logSlack*tableBytes
}

// cleanLog adds a piece of the cleaning to a batch that is otherwise complete: about as much
// again, so that the log does not outrun it.
func (s *Store) cleanLog() {
	changedBytes := s.batch.Bytes()
	limit := changedBytes + min(max(changedBytes, s.db.minLogBytes/4), s.memory.commitLimitBytes/2+1)
	for _, r := range s.regions {
		if r.cleanedInto == 0 {
			continue
		}
		for ; r.uncleaned < r.table.End(); r.uncleaned++ {
			if s.batch.Bytes() >= limit {
				return
			}
			r.record(r.table.At(r.uncleaned))
		}
		r.logging = logging{firstFile: r.cleanedInto}
		s.manifestDue = true
	}
}
