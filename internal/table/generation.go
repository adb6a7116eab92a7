package table

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"slices"
	"time"

	"example.com/garnish/internal/data/event"
)

// tally is what is known about a log without reading it. It is part of the stored format.
type tally struct {
	Records   int64 `json:"records"`
	Entries   int64 `json:"entries"`  // slots in use
	Keys      int64 `json:"keys"`     // row keys, deleted or not
	Rows      int64 `json:"rows"`     // row keys whose latest version is not a delete
	Versions  int64 `json:"versions"` // including those that have expired but are not yet compacted away
	DeadBytes int64 `json:"dead_bytes"`
	BaseBytes int64 `json:"base_bytes"` // the log's size after it was last compacted
	Rewritten bool  `json:"rewritten"`  // some row key has more than one record

	Notes        int64 `json:"notes,omitempty"`
	PassingBytes int64 `json:"passing_bytes,omitempty"` // of the notes that may be forgotten
	Layered      int64 `json:"layered,omitempty"`       // keys that have layers; see backfill.go
	Lagging      bool  `json:"lagging,omitempty"`       // see Writer.SetLagging

	Greatest event.Time `json:"greatest"` // the greatest version time that was not in the future
	Expired  event.Time `json:"expired"`  // the horizon at the last compaction

	Shapes [][]int `json:"shapes"` // by index, in order; copied on write
}

// generation is one log and the slots over it, as the writer sees them. It reads
// through a view that has no mark, and a failed write ends it as a failed read does.
type generation struct {
	reader
	folder *folder
	budget *Budget
	number int64 // names its files, if it is kept

	newRanges   []rangeRun // by index: added since the last seal
	pinnedBytes int64
	sealedPins  int64 // pinnedBytes at the last seal

	sealed    int64      // the log's size at the last seal
	unsorted  bool       // some record since then is
	plausible event.Time // later times do not move the horizon
	schedule  schedule
	expiry    expiry
	summary   Summary // of the writer at work
	sizeHint  int64   // how many bytes of rows are expected in all, or 0
	bodyBytes int64   // how many have come
	rowsAhead int64   // how many more rows the writer at work expects, or 0

	entry, oldEntry []byte
}

func (t *Table) blankGeneration() *generation {
	count := len(t.schema.indexes)
	g := &generation{folder: t.folder, budget: t.budget, newRanges: make([]rangeRun, count), sealed: logStart}
	g.arena = new(event.Arena)
	g.view = &view{
		tally:   tally{Greatest: event.MinTime, Expired: event.MinTime, Shapes: make([][]int, count)},
		schema:  t.schema,
		log:     &recordLog{folder: t.folder, budget: t.budget, size: logStart},
		seed:    newSeed(),
		slots:   new(slots),
		mark:    math.MaxInt64,
		present: t.schema.present(),
		ranges:  make([][]*rangeRun, count),
		sieves:  &sieves{budget: t.budget},
		failure: &t.failure,
	}
	return g
}

// newGeneration returns an empty generation, with a file of its own if it is to be kept.
func (t *Table) newGeneration(kept bool) *generation {
	g := t.blankGeneration()
	g.log.memory.Store(new(chunks))
	const fewestSlots = 16
	g.slots = newMemorySlots(fewestSlots)
	g.budget.charge(g.slots.heldBytes())
	if kept {
		g.log.kept = true
		g.number, g.log.file, g.err = t.store.createLog()
	}
	return g
}

// begin readies the generation for a writer.
func (g *generation) begin() {
	const clockSkew = time.Minute
	g.summary = Summary{}
	g.rowsAhead = 0
	if g.schema.versioned {
		g.present = max(g.present, g.schema.present())
		g.plausible = event.Time(time.Now().Add(clockSkew).UnixNano())
	}
}

// put writes a row, unless it would change nothing. A delete may carry the JSON of
// the row that it ends, by which other columns still find it.
func (g *generation) put(row *Row, hash uint64) {
	g.makeRoom()
	var head record
	position := g.locate(&head, row.Key, 0, hash)
	rec := record{key: row.Key, body: row.JSON, previous: head.offset, time: event.MinTime, origin: row.Origin}
	if row.Deleted {
		rec.flags = isDeleted
	}
	if g.schema.versioned {
		rec.flags |= hasVersion
		rec.time = max(row.Time, event.MinTime)
		rec.depth = 1
		if rec.time <= g.plausible {
			g.Greatest = max(g.Greatest, rec.time)
		}
		if !row.Deleted {
			rec.until = row.Until
		}
		g.plan(&rec)
	}
	g.bodyBytes += int64(len(row.JSON))
	if !head.exists() {
		g.Keys++
		if !row.Deleted {
			g.Rows++
		}
	} else if !g.follow(&rec, &head) {
		return
	}
	g.Versions++
	if !row.Deleted {
		g.summary.Changed++
	}
	g.append(&rec, position, hash)
	for _, ix := range g.schema.secondary {
		g.file(ix, &rec, &head)
	}
}

func (g *generation) putRow(row Row) { g.put(&row, g.seed.hash(row.Key)) }

// follow links a new record to its key's last one. It returns false if the new
// one says nothing new.
func (g *generation) follow(rec, head *record) bool {
	latest := g.latest(*head)
	isLatest := rec.time > latest.time || rec.time == latest.time && rec.origin.Supersedes(latest.origin)
	switch {
	case head.is(isUnsorted) || rec.time < head.time:
		rec.flags |= isUnsorted
		g.unsorted = true
		if !isLatest {
			rec.jump = latest.offset
		}
	case rec.time > head.time:
		g.stack(rec, head)
	default:
		g.noteRepeat(rec.key)
		if !rec.origin.Supersedes(head.origin) || g.repeats(rec, head) {
			return false
		}
		if rec.is(isDeleted) && len(rec.body) == 0 && g.schema.byColumns && !g.schema.versioned {
			rec.body = head.body
		}
		if rec.is(isDeleted) && g.schema.versioned {
			g.noteRewrite()
		}
		rec.older, rec.jump, rec.depth = head.older, head.jump, head.depth
		g.Versions--
		g.DeadBytes += int64(head.size)
	}
	g.Rewritten = true
	if isLatest && rec.is(isDeleted) != latest.is(isDeleted) {
		if rec.is(isDeleted) {
			g.Rows--
			g.summary.Removed++
		} else {
			g.Rows++
		}
	}
	return true
}

// repeats reports whether a record says only what the one before it does. A later
// origin is news: it may outrank a row that is still to be read from another partition.
func (g *generation) repeats(rec, head *record) bool {
	if rec.is(isDeleted) != head.is(isDeleted) || rec.until != head.until {
		return false
	}
	sameRow := rec.is(isDeleted) || bytes.Equal(rec.body, g.body(head))
	return sameRow && rec.origin == head.origin
}

func (g *generation) noteRepeat(key []byte) {
	g.summary.Repeats++
	if g.summary.Repeats == 1 {
		g.summary.Repeated = bytes.Clone(key)
	}
}

// append writes a record and then points its slot at it.
func (g *generation) append(rec *record, position, hash uint64) {
	if g.err == nil {
		g.err = g.log.append(rec)
	}
	if g.err == nil {
		g.err = g.slots.store(position, makeSlot(hash, rec))
	}
	g.Records++
	if rec.previous == 0 {
		g.Entries++
	}
}

// file enters a row in an index, unless the record before it has the same entry.
func (g *generation) file(ix *index, row, before *record) {
	entry, shape, err := ix.appendEntry(g.entry[:0], row.key, row.body)
	if err != nil && !row.is(isDeleted) {
		g.err = cmp.Or(g.err, err)
	}
	if entry == nil {
		return
	}
	g.entry = entry
	if before.exists() {
		g.oldEntry, _, _ = ix.appendEntry(g.oldEntry[:0], row.key, g.body(before))
		if bytes.Equal(g.oldEntry, entry) {
			g.noteRevival(ix, entry, row, before)
			return
		}
	}
	if at, known := slices.BinarySearch(g.Shapes[ix.number], shape); !known {
		g.Shapes = slices.Clone(g.Shapes)
		g.Shapes[ix.number] = slices.Insert(slices.Clone(g.Shapes[ix.number]), at, shape)
	}
	if ix.match == Range {
		g.addRange(ix, rangeItem{entry, row.key})
	} else {
		g.addPosting(entry, row.key)
	}
}

func (g *generation) addPosting(entry, key []byte) {
	g.makeRoom()
	var smallest record
	hash := g.seed.hash(entry)
	position := g.locate(&smallest, entry, isPosting, hash)
	posting := record{flags: isPosting, key: entry, body: key, previous: smallest.offset}
	if smallest.link != 0 {
		smallest = g.read(smallest.link)
	}
	if smallest.exists() && event.CompareKeys(smallest.body, key, g.schema.keyParts) < 0 {
		posting.link = smallest.offset
	}
	g.append(&posting, position, hash)
}

var errRangesTooLarge = errors.New("its ranges do not fit in memory, and cannot be kept on disk; raise --memory-limit or load fewer rows")

func (g *generation) addRange(ix *index, item rangeItem) {
	const sizesBytes = 2
	size := int64(len(item.entry)+len(item.key)+sizesBytes+rangeNodeBytes) * 5 / 4 // as append grows
	if !g.budget.pin(size) {
		g.err = cmp.Or(g.err, g.log.spill())
		if g.err != nil || !g.budget.pin(size) {
			g.err = cmp.Or(g.err, errRangesTooLarge)
			return
		}
	}
	g.pinnedBytes += size
	if g.pinnedBytes > maxRangeBytes {
		g.err = cmp.Or(g.err, errors.New("its ranges take more than 4 GiB; load fewer rows"))
		return
	}
	g.newRanges[ix.number].add(item)
}

// dropNewRanges frees the ranges of an aborted writer, which no view has seen.
func (g *generation) dropNewRanges() {
	clear(g.newRanges)
	g.budget.unpin(g.pinnedBytes - g.sealedPins)
	g.pinnedBytes = g.sealedPins
}

// seal puts in order all that has been written, and returns the view of it.
func (g *generation) seal() *view {
	if g.unsorted {
		g.sortVersions()
	}
	for i := range g.newRanges {
		if len(g.newRanges[i].nodes) > 0 && g.err == nil {
			run := g.newRanges[i]
			g.newRanges[i] = rangeRun{}
			g.ranges = slices.Clone(g.ranges)
			g.ranges[i] = run.sealOnto(g.ranges[i], g.schema.keyParts)
		}
	}
	*g.arena = event.Arena{} // the budget does not count it, so a table at rest keeps none
	g.sealed, g.sealedPins, g.sizeHint = g.log.size, g.pinnedBytes, 0
	v := g.snapshot()
	v.due = g.schedule.next(g.present)
	v.horizon = g.Expired
	if retain := event.Time(g.schema.retain); retain > 0 && g.Greatest > event.MinTime+retain {
		v.horizon = max(v.horizon, g.Greatest-retain)
	}
	v.stats = Stats{
		Rows:     g.Rows,
		Versions: g.Versions,
		Bytes:    g.log.size + int64(g.slots.count)*slotBytes + g.pinnedBytes,
		OnDisk:   g.log.memory.Load() == nil,
	}
	if !g.schema.versioned {
		v.stats.Versions = g.Rows
	}
	return v
}

// snapshot returns a view of what has been written so far, in order or not.
func (g *generation) snapshot() *view {
	v := *g.view
	v.mark = g.log.size
	return &v
}

// release gives the generation's memory back to the budget. Views of it stay
// readable, and the memory itself is freed with the last of them.
func (g *generation) release() {
	g.budget.release(g.log.held + g.slots.heldBytes())
	g.budget.unpin(g.pinnedBytes)
	g.sieves.close()
}

func (g *generation) closeFiles() error {
	var errs []error
	if g.log.file != nil {
		errs = append(errs, g.log.file.close())
	}
	if g.slots.file != nil {
		errs = append(errs, g.slots.file.close())
	}
	return errors.Join(errs...)
}
