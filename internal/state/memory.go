package state

import (
	"cmp"
	"slices"
)

// Of a store's share of memory, three quarters are for its tables, a twelfth for the
// commit that is being written, and a sixth for the filters and indexes of its segments.

const (
	// maxCommitBytes bounds how long a commit takes, however much memory there is.
	maxCommitBytes = 256 << 20
	// recordOverheadBytes stands for what a change costs beside its key and its value.
	recordOverheadBytes = 24
	// maxColdBytes is where a cold table is flushed though there is room. That is one of timers
	// that are hardly looked up: they are read back in order, which costs little.
	maxColdBytes = 64 << 20
	// coldWeight favours keeping in memory what is read at random.
	coldWeight = 4
	// minGarbageBytes is the least that segments must hold to be flushed for their deletes' sake.
	minGarbageBytes = 1 << 20
)

// memory is what a store uses, and what it may.
type memory struct {
	tableBytes    int64
	flushingBytes int64
	dirtyBytes    int64 // of the entries that the next commit takes

	// The limits are set anew at each commit, since the share changes.
	limitBytes       int64 // of all tables
	flushBytes       int64 // of those in use, which leaves room to work on during a flush
	summaryBytes     int64
	commitLimitBytes int64
	commitBytes      int64 // see KeepCommitsNear
}

// isShort reports that the tables should not grow before a flush.
func (m *memory) isShort() bool {
	return m.tableBytes >= m.flushBytes || m.tableBytes+m.flushingBytes >= m.limitBytes
}

func (s *Store) takeShare() {
	share := s.db.share()
	s.memory.limitBytes = share / 4 * 3
	s.memory.flushBytes = s.memory.limitBytes / 4 * 3
	s.memory.commitLimitBytes = share / 12
	s.memory.summaryBytes = share / 6
	s.summaries.SetLimit(s.memory.summaryBytes)
}

// Full reports that only a commit can make room for more changes. They are still
// taken, but the caller should commit.
func (s *Store) Full() bool {
	m := &s.memory
	if m.commitBytes <= 0 {
		return true
	}
	changes := m.dirtyBytes + 2*s.batch.Bytes()
	return changes > 0 && (changes+s.undo.sizeBytes() >= min(m.commitLimitBytes, m.commitBytes) || m.isShort())
}

// KeepCommitsNear has Full report no later than at this many bytes of changes, in place
// of what it was told before. With none left, as when outputs have filled a transaction, it is full at once.
func (s *Store) KeepCommitsNear(bytes int64) { s.memory.commitBytes = min(bytes, maxCommitBytes) }

// makeRoom starts the flushes that are due, and waits for them if memory has run out.
// There must be no uncommitted change.
func (s *Store) makeRoom() {
	s.takeShare()
	m := &s.memory
	for _, r := range s.regions {
		if r.isCold() && r.table.Bytes() >= maxColdBytes || r.isMostlyDeleted() {
			r.startFlush()
		}
	}
	if m.tableBytes >= m.flushBytes {
		for m.tableBytes > m.flushBytes/8*7 && s.err == nil {
			slices.MaxFunc(s.regions, func(a, b *region) int { return cmp.Compare(a.weight(), b.weight()) }).startFlush()
		}
	}
	for _, r := range s.regions {
		if m.isShort() {
			r.awaitFlush()
		}
	}
}

// weight says how good a choice the region's table is for a flush.
func (r *region) weight() int64 {
	if r.isCold() || r.kind == kindLocal {
		return coldWeight * r.table.Bytes()
	}
	return r.table.Bytes()
}

func (r *region) isCold() bool { return r.kind == kindTimer && r.hits <= r.values/8 }

// isMostlyDeleted reports that a flush, and the merge after it, would free much of the disk.
func (r *region) isMostlyDeleted() bool {
	if r.tombstones == 0 || r.flush != nil || len(r.merges) > 0 {
		return false
	}
	total := totalOf(r.layers)
	return total.bytes >= minGarbageBytes && total.isGarbage(r.tombstones)
}
