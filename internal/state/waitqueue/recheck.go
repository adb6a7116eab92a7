package waitqueue

import "encoding/binary"

// askedAtOnce lets a table overlap the cache misses of its lookups.
const askedAtOnce = 256

// Changes is a set of keys, which may be taken to hold a few more than were
// added. Its memory is bounded, but for that of its spans. The zero value is empty.
type Changes struct {
	// Locate must be the same for all the changes that one queue is given.
	Locate Locator

	spans map[Axis][]span
	tags  [buckets]*tagSet
	used  [buckets]bool
}

type tagSet [1 << 16 / 64]uint64

func (s *tagSet) has(tag uint16) bool { return s[tag/64]&(1<<(tag%64)) != 0 }

// Add adds the key of a way.
func (c *Changes) Add(way int, key []byte) {
	bucket, tag := hashKey(way, key)
	if c.tags[bucket] == nil {
		c.tags[bucket] = new(tagSet)
	}
	if !c.used[bucket] {
		c.used[bucket] = true
		clear(c.tags[bucket][:])
	}
	c.tags[bucket][tag/64] |= 1 << (tag % 64)
}

// Reset empties the set.
func (c *Changes) Reset() {
	clear(c.used[:])
	clear(c.spans)
}

// Judge sets met[i] to whether needs[i] is reason to wake its item.
type Judge func(needs []Need, met []bool) error

// recheck is a search of the index for items to wake. It goes a run at a time, and
// only as far as it must, so that the start of a backlog leaves before its end is read.
type recheck struct {
	pending bool
	from    Position // the items before it have been judged
	changes *Changes
	judge   Judge

	needs     []Need
	positions []Position // of the needs' items
	met       [askedAtOnce]bool
}

// Recheck has NextWoken wake each item that has a need which is among the changes
// and is met. Nil changes stand for every key. Both arguments are in use until
// NextWoken has found no item, or until the next Recheck.
func (q *Queue) Recheck(changes *Changes, judge Judge) {
	for p, ok := q.seek(0, false); ok && p < q.index.foreignTo; p, ok = q.seek(p+1, false) {
		q.wake(p)
	}
	c := &q.recheck
	if c.pending {
		changes = nil // the earlier ones have not all been looked for
	}
	if changes != nil {
		changes.sortSpans()
	}
	c.pending = true
	c.from = 0
	c.changes = changes
	c.judge = judge
}

// NextWoken returns the position of the oldest item that is woken, or that the last
// Recheck would wake. It reads no page.
func (q *Queue) NextWoken() (p Position, ok bool, err error) {
	for c := &q.recheck; ; {
		p, ok = q.oldestWoken()
		if !c.pending || ok && p < c.from {
			return p, ok, nil
		}
		if err := q.recheckRun(); err != nil {
			return 0, false, err
		}
	}
}

func (q *Queue) recheckRun() error {
	c := &q.recheck
	stored := q.index.runFrom(c.from)
	for b := range buckets {
		var tags *tagSet
		if c.changes != nil {
			tags = c.changes.tags[b]
			if !c.changes.used[b] {
				continue
			}
		}
		if err := q.recheckBucket(q.bucket(stored, b), tags); err != nil {
			return err
		}
	}
	if c.changes != nil && len(c.changes.spans) > 0 {
		if err := q.recheckSpans(stored); err != nil {
			return err
		}
	}
	c.pending = stored != nil
	if c.pending {
		c.from = stored.to
	}
	return q.Err()
}

func (q *Queue) recheckBucket(entries []byte, tags *tagSet) error {
	for len(entries) > 0 {
		p, encoded, rest, ok := cutEntry(entries)
		if ok && (tags == nil || tags.has(binary.LittleEndian.Uint16(entries))) {
			var need Need
			need, _, ok = cutNeed(encoded)
			if err := q.ask(p, need); err != nil {
				return err
			}
		}
		if !ok {
			q.fail(errDamaged)
			return q.Err()
		}
		entries = rest
	}
	return q.wakeMet()
}

// ask has a need judged, by the next wakeMet at the latest, if its item is asleep.
func (q *Queue) ask(p Position, need Need) error {
	if !q.isAsleep(p) {
		return nil
	}
	c := &q.recheck
	c.needs = append(c.needs, need)
	c.positions = append(c.positions, p)
	if len(c.needs) < askedAtOnce {
		return nil
	}
	return q.wakeMet()
}

func (q *Queue) wakeMet() error {
	c := &q.recheck
	needs, positions := c.needs, c.positions
	c.needs, c.positions = needs[:0], positions[:0]
	if len(needs) == 0 {
		return nil
	}
	if err := c.judge(needs, c.met[:len(needs)]); err != nil {
		return err
	}
	for i, p := range positions {
		if c.met[i] {
			q.wake(p)
		}
	}
	return nil
}
