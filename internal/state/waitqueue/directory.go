package waitqueue

import (
	"math/bits"

	"example.com/garnish/internal/data/event"
)

const (
	pageSlots  = 256
	groupPages = 32
	groupSlots = groupPages * pageSlots
)

func positionOf(page uint64, slot int) Position { return Position(page*pageSlots + uint64(slot)) }

func (p Position) page() uint64  { return uint64(p) / pageSlots }
func (p Position) slot() int     { return int(p % pageSlots) }
func (p Position) group() uint64 { return uint64(p) / groupSlots }

// slots is a set of the slots of a page.
type slots [pageSlots / 64]uint64

func (s *slots) has(slot int) bool { return s[slot/64]&(1<<(slot%64)) != 0 }
func (s *slots) add(slot int)      { s[slot/64] |= 1 << (slot % 64) }
func (s *slots) remove(slot int)   { s[slot/64] &^= 1 << (slot % 64) }
func (s *slots) empty() bool       { return *s == slots{} }

// next returns the first slot in the set that is at least from, or pageSlots.
func (s *slots) next(from int) int {
	for ; from < pageSlots; from = from/64*64 + 64 {
		if word := s[from/64] >> (from % 64); word != 0 {
			return from + bits.TrailingZeros64(word)
		}
	}
	return pageSlots
}

// minTime is the least time of some items. It is worked out again only when it
// is asked for after the item that had it has left.
type minTime struct {
	time  event.Time
	known bool
}

func (f *minTime) enter(at event.Time) { f.time = min(f.time, at) }
func (f *minTime) leave(at event.Time) { f.known = f.known && at != f.time }

// page is what stays in memory of a page.
type page struct {
	live, woken slots
	earliest    minTime
	liveBytes   uint32
	storedBytes uint32 // 0 until the page is stored whole
}

// thin reports whether the stored page is mostly items that have left.
func (p *page) thin() bool { return uint64(p.liveBytes)*4 < uint64(p.storedBytes) }

// group is the pages whose records are stored, and searched, together.
type group struct {
	pages        [groupPages]page
	count, woken int
	earliest     minTime
	changed      bool
}

// directory knows which positions have an item, at under a byte for each.
type directory struct {
	groups        []*group // from firstGroup on; nil where all items have left
	firstGroup    uint64
	changedGroups []uint64

	count, bytes, woken int64
	earliest            minTime
	liveFrom, wokenFrom Position // no item, and no woken item, is before these
}

func (d *directory) group(number uint64) *group {
	if at := number - d.firstGroup; at < uint64(len(d.groups)) {
		return d.groups[at]
	}
	return nil
}

func (d *directory) makeGroup(number uint64) *group {
	if len(d.groups) == 0 {
		d.firstGroup = number
	}
	for number-d.firstGroup >= uint64(len(d.groups)) {
		d.groups = append(d.groups, nil)
	}
	slot := &d.groups[number-d.firstGroup]
	if *slot == nil {
		*slot = new(group)
	}
	return *slot
}

func (d *directory) dropGroup(number uint64) {
	d.groups[number-d.firstGroup] = nil
	for len(d.groups) > 0 && d.groups[0] == nil {
		d.groups, d.firstGroup = d.groups[1:], d.firstGroup+1
	}
}

// page returns nil if the page's whole group is gone.
func (d *directory) page(number uint64) *page {
	if g := d.group(number / groupPages); g != nil {
		return &g.pages[number%groupPages]
	}
	return nil
}

// edit returns a page, and has its group stored at the next flush.
func (d *directory) edit(number uint64) (*group, *page) {
	g := d.makeGroup(number / groupPages)
	if !g.changed {
		g.changed = true
		d.changedGroups = append(d.changedGroups, number/groupPages)
	}
	return g, &g.pages[number%groupPages]
}

func (d *directory) has(p Position) bool {
	page := d.page(p.page())
	return page != nil && page.live.has(p.slot())
}

func (d *directory) isWoken(p Position) bool {
	page := d.page(p.page())
	return page != nil && page.woken.has(p.slot())
}

func (d *directory) isAsleep(p Position) bool {
	page := d.page(p.page())
	return page != nil && page.live.has(p.slot()) && !page.woken.has(p.slot())
}

func (d *directory) enter(p Position, at event.Time, size int) {
	g, page := d.edit(p.page())
	if page.live.empty() {
		page.earliest = minTime{time: at, known: true}
	}
	page.live.add(p.slot())
	page.liveBytes += uint32(size)
	g.count, d.count, d.bytes = g.count+1, d.count+1, d.bytes+int64(size)
	page.earliest.enter(at)
	g.earliest.enter(at)
	d.earliest.enter(at)
	d.liveFrom = min(d.liveFrom, p)
}

func (d *directory) leave(p Position, at event.Time, size int) *page {
	d.Lull(p)
	g, page := d.edit(p.page())
	page.live.remove(p.slot())
	page.liveBytes -= uint32(size)
	g.count, d.count, d.bytes = g.count-1, d.count-1, d.bytes-int64(size)
	page.earliest.leave(at)
	g.earliest.leave(at)
	d.earliest.leave(at)
	return page
}

func (d *directory) wake(p Position) {
	if d.isAsleep(p) {
		d.page(p.page()).woken.add(p.slot())
		d.group(p.group()).woken++
		d.woken++
		if d.woken == 1 || p < d.wokenFrom {
			d.wokenFrom = p
		}
	}
}

// Lull puts the item at p to sleep.
func (d *directory) Lull(p Position) {
	if d.isWoken(p) {
		d.page(p.page()).woken.remove(p.slot())
		d.group(p.group()).woken--
		d.woken--
	}
}

// Oldest returns the position of the oldest item.
func (d *directory) Oldest() (Position, bool) {
	if d.count == 0 {
		return 0, false
	}
	d.liveFrom, _ = d.seek(d.liveFrom, false)
	return d.liveFrom, true
}

func (d *directory) oldestWoken() (Position, bool) {
	if d.woken == 0 {
		return 0, false
	}
	d.wokenFrom, _ = d.seek(d.wokenFrom, true)
	return d.wokenFrom, true
}

// seek finds the first item, or the first woken one, that is not before from.
func (d *directory) seek(from Position, woken bool) (Position, bool) {
	from = max(from, Position(d.firstGroup*groupSlots))
	for from.group()-d.firstGroup < uint64(len(d.groups)) {
		g := d.group(from.group())
		if g == nil || woken && g.woken == 0 {
			from = Position((from.group() + 1) * groupSlots)
			continue
		}
		page := &g.pages[from.page()%groupPages]
		set := &page.live
		if woken {
			set = &page.woken
		}
		slot := set.next(from.slot())
		from = positionOf(from.page(), slot)
		if slot < pageSlots {
			return from, true
		}
	}
	return 0, false
}

// minTime asks read for the least time on those pages where it is not known.
func (d *directory) minTime(read func(number uint64, page *page) event.Time) event.Time {
	if d.earliest.known {
		return d.earliest.time
	}
	d.earliest = minTime{time: event.MaxTime, known: true}
	for i, g := range d.groups {
		if g == nil {
			continue
		}
		if !g.earliest.known {
			g.earliest = minTime{time: event.MaxTime, known: true}
			for k := range g.pages {
				page := &g.pages[k]
				if !page.earliest.known {
					page.earliest = minTime{time: read((d.firstGroup+uint64(i))*groupPages+uint64(k), page), known: true}
				}
				g.earliest.enter(page.earliest.time)
			}
		}
		d.earliest.enter(g.earliest.time)
	}
	return d.earliest.time
}
