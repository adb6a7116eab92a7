package waitqueue

import "encoding/binary"

// askedAtOnce lets a table overlap the cache misses of its lookups.
const askedAtOnce = 256

// Changes is a set of keys, which may be taken to hold a few more than were
// added. Its memory is bounded. The zero value is empty.
type Changes struct {
	tags [buckets]*tagSet
	used [buckets]bool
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
func (c *Changes) Reset() { clear(c.used[:]) }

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
		entries := q.index.open[b]
		if stored != nil {
			entries = q.local.Get(q.bucketPiece(stored, b))
		}
		if err := q.recheckBucket(entries, tags); err != nil {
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
	c := &q.recheck
	for len(entries) > 0 {
		c.needs, c.positions = c.needs[:0], c.positions[:0]
		for len(entries) > 0 && len(c.needs) < askedAtOnce {
			p, encoded, rest, ok := cutEntry(entries)
			if ok && (tags == nil || tags.has(binary.LittleEndian.Uint16(entries))) && q.isAsleep(p) {
				var need Need
				need, _, ok = cutNeed(encoded)
				c.needs = append(c.needs, need)
				c.positions = append(c.positions, p)
			}
			entries = rest
			if !ok {
				q.fail(errDamaged)
				return q.Err()
			}
		}
		if err := q.wakeMet(); err != nil {
			return err
		}
	}
	return nil
}

func (q *Queue) wakeMet() error {
	c := &q.recheck
	if len(c.needs) == 0 {
		return nil
	}
	if err := c.judge(c.needs, c.met[:len(c.needs)]); err != nil {
		return err
	}
	for i, p := range c.positions {
		if c.met[i] {
			q.wake(p)
		}
	}
	return nil
}
