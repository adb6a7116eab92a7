package recall

import (
	"cmp"

	"example.com/garnish/internal/data/event"
)

// cursor is a place in the logs.
type cursor struct {
	Log    int    `json:"log"`
	Page   uint64 `json:"page"`
	Offset int    `json:"offset"`
}

func (c *cursor) compare(other *cursor) int {
	return cmp.Or(cmp.Compare(c.Log, other.Log), cmp.Compare(c.Page, other.Page), cmp.Compare(c.Offset, other.Offset))
}

// filling takes what is kept through the groups that have yet to have it, one entry at a
// time, so that the task can commit between any two. The logs do not change meanwhile.
type filling struct {
	groups   []uint64
	at       *cursor // that all their coverages share
	trackers []int   // that have those groups
	page     []byte
	loaded   bool // page is the one at the cursor
	batch    *event.Batch
	restorer event.Restorer
}

// beginFill chooses the groups that are furthest behind. Others are at another place only after an edit in mid-fill.
func (s *shard) beginFill() {
	s.filling = nil
	f := new(filling)
	for number, c := range s.ledger.Groups {
		switch {
		case c.Next == nil:
		case f.at == nil || c.Next.compare(f.at) < 0:
			f.at = c.Next
			f.groups = []uint64{number}
		case c.Next.compare(f.at) == 0:
			f.groups = append(f.groups, number)
		}
	}
	if f.at == nil {
		s.latestLack = s.ledger.latestLack()
		return
	}
	for _, number := range f.groups {
		s.ledger.Groups[number].Next = f.at
	}
	for i, t := range s.series.Trackers {
		if t.HasAny(f.groups) {
			f.trackers = append(f.trackers, i)
		}
	}
	f.batch = event.NewBatch(s.in.env.Layout)
	s.filling = f
}

// fill does one piece of the filling.
func (s *shard) fill() (err error) {
	f := s.filling
	if f.at.Log >= logKinds {
		for _, number := range f.groups {
			s.ledger.Groups[number].Next = nil
		}
		s.beginFill()
		return nil
	}
	from := s.logs[f.at.Log]
	switch {
	case f.at.Page < from.first:
		f.at.Page = from.first
	case f.at.Page > from.last:
		*f.at = cursor{Log: f.at.Log + 1}
	case !f.loaded:
		f.page, err = from.read(f.page, f.at.Page)
		f.loaded = true
	case f.at.Offset >= len(f.page):
		*f.at = cursor{Log: f.at.Log, Page: f.at.Page + 1}
		f.loaded = false
	default:
		at, stored, rest := cutEntry(f.page[f.at.Offset:])
		f.at.Offset = len(f.page) - len(rest)
		err = s.fillWith(at, stored)
	}
	return err
}

// fillWith goes by the cut and not by what the pages happen to hold, so that their bounds decide nothing.
func (s *shard) fillWith(at event.Time, stored []byte) error {
	f := s.filling
	kind := f.at.Log
	if at <= s.ledger.Cut[kind] {
		for _, number := range f.groups {
			lacks := &s.ledger.Groups[number].Lacks[kind]
			*lacks = max(*lacks, at)
		}
		return nil
	}
	f.batch.Reset()
	e := f.batch.Add()
	if err := f.restorer.Restore(e, stored); err != nil {
		return err
	}
	keyGroup := s.in.keyGroupOf(e)
	if !s.keyGroups.Has(keyGroup) { // the log was a wider shard's
		return nil
	}
	for _, i := range f.trackers {
		reading, failed := s.in.demand.Queries[i].Read(e, keyGroup, s.in.ctx.Tables.Lookup)
		if failed && kind == rowLog {
			s.in.env.Warner.Warnf("bad history "+s.in.name, "%s: some aggregate of %s cannot take a value in this row of its history, and skips such rows", e.Place, s.in.name)
		}
		if reading != nil {
			s.series.Trackers[i].Fill(f.groups, e, reading, at, kind == rowLog)
		}
	}
	if kind == eventLog {
		s.in.refilled.Add(1)
	}
	return nil
}
