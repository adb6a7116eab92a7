package features

import (
	"bytes"
	"encoding/binary"
	"time"

	"github.com/zeebo/xxh3"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
)

// This file counts an event once, however often it comes. A history row with an id
// is found by that alone. Anything else is found by its time and then by its tag, so
// an event that is its key's newest costs no search.

// A tag starts with its kind.
const (
	eventTag   = 'e' // and the id of an event
	indexedTag = 'E' // the same, for one that is in the index of ties
	resultTag  = 'r' // and the digest of a result that may be retracted
	// historyTag is for a history row with no id, until an event repeats it. If the history
	// has several files, it has the row's digest and the number of the last file that had it.
	historyTag = 'h'

	digestBytes = 8
)

const (
	// idSlack is how much newer than its key's last history row an event is always
	// looked for among those rows. Databases round times, or add their own.
	idSlack = 24 * time.Hour
	// maxUnindexedTies is how many events of one time are searched for an id. Any more are indexed.
	maxUnindexedTies = leafEvents + spareEvents
	// maxTies is how many rows of one time are searched for one with no id.
	maxTies = 4096
)

// repeat says what an event has turned out to be.
type repeat uint8

const (
	noRepeat repeat = iota
	ofEvent
	ofRowByID
	ofRowByValues
)

func appendDigest(dst []byte, e *event.Event) []byte {
	return binary.LittleEndian.AppendUint64(dst, xxh3.Hash(e.JSON()))
}

// tagOf returns the tag of an event, or nil. It is valid until the next.
func (in *instance) tagOf(e *event.Event, id []byte) []byte {
	switch {
	case id != nil:
		in.tagBytes = append(append(in.tagBytes[:0], eventTag), id...)
	case in.reviser != nil:
		in.tagBytes = appendDigest(append(in.tagBytes[:0], resultTag), e)
	default:
		return nil
	}
	return in.tagBytes
}

// tagOfHistory is tagOf for a row of history.
func (in *instance) tagOfHistory(row *event.Event, id []byte) []byte {
	if id != nil || row.Time == event.NoTime {
		return nil
	}
	in.tagBytes = append(in.tagBytes[:0], historyTag)
	if in.load.isGlob {
		in.tagBytes = binary.AppendUvarint(appendDigest(in.tagBytes, row), in.load.file)
	}
	return in.tagBytes
}

// overlapAdvice is "" for the step that a Pool serves, which has no id to set.
func (s *Step) overlapAdvice() string {
	if _, isFeatures := s.owner.(*config.Features); !isFeatures {
		return ""
	}
	return "; set id to tell such events apart for certain"
}

func (in *instance) noteRepeat(e *event.Event, r repeat) {
	switch r {
	case noRepeat:
	case ofEvent:
		in.replays.Add(1)
	case ofRowByValues:
		in.env.Warner.Warnf("overlap "+in.name, "%s: this event has the key, time and values of a row in the history of %s, and counts once%s",
			e.Place, in.name, in.overlapAdvice())
		fallthrough
	case ofRowByID:
		in.repeats.Add(1)
	}
}

// addOnce adds an event, unless it repeats something. Its place is then that thing's.
func (g *group) addOnce(r *row, id []byte) repeat {
	var found, crowded bool
	g.current, found = g.findRow(r.at, id)
	if found {
		return ofRowByID
	}
	if id != nil && r.at <= g.newest {
		g.current, found, crowded = g.findEvent(r.at, id)
	}
	if found {
		return ofEvent
	}
	if r.at <= g.historyEnd {
		g.current, found = g.claimRow(r)
	}
	if found {
		return ofRowByValues
	}
	g.current = g.nextPlace(r.at)
	g.added = true
	if id != nil {
		r.tag[0] = eventTag
	}
	if crowded {
		r.tag[0] = indexedTag
		var stored [20]byte
		g.space.Set(g.key, g.tieName(r.at, id), g.current.appendTo(stored[:0]))
	}
	g.add(g.current, r)
	return noRepeat
}

// addHistory adds a row from the file with some number, unless the history has had it.
func (g *group) addHistory(r *row, file uint64) {
	_, found := g.findRow(r.at, r.id)
	if !found && file > 1 && len(r.tag) > 1 && r.at <= g.historyEnd {
		found = g.claimTwin(r)
	}
	if !found {
		g.historyEnd = max(g.historyEnd, r.at)
		g.add(g.nextPlace(r.at), r)
	}
}

// findRow returns the place of the history row with an id. It need not look if no
// window can hold both that and an event of this time.
func (g *group) findRow(at event.Time, id []byte) (p place, found bool) {
	if id == nil || !g.endless && at > g.historyEnd.Add(max(idSlack, g.reach)) && g.historyEnd != event.MinTime {
		return p, false
	}
	for rest := g.events.tail; len(rest) > 0; {
		var columns []byte
		p, columns, rest = cutEvent(rest)
		if p.at > g.historyEnd {
			break
		}
		if bytes.HasSuffix(columns, id) {
			if other := column(columns, g.idColumn()); other != nil && bytes.Equal(other, id) {
				return p, true
			}
		}
	}
	if g.lastPage == 0 || g.historyEnd == event.NoTime {
		return p, false
	}
	return g.lookUp(g.idName(id))
}

// findEvent returns the place of the event with a time and an id. crowded says that
// such an event belongs in the index of ties.
func (g *group) findEvent(at event.Time, id []byte) (p place, found, crowded bool) {
	ties := 0
	for p, columns := range g.events.within(instant(at)) {
		if hasID(column(columns, g.tagColumn()), id) {
			return p, true, false
		}
		ties++
		if ties == maxUnindexedTies {
			p, found = g.lookUp(g.tieName(at, id))
			return p, found, true
		}
	}
	return p, false, false
}

func hasID(tag, id []byte) bool {
	return len(tag) > 0 && (tag[0] == eventTag || tag[0] == indexedTag) && bytes.Equal(tag[1:], id)
}

// claimRow finds a history row that has no id, and an event's time and values. The row
// takes the event's tag, so each of several such rows stands for one event.
func (g *group) claimRow(r *row) (p place, found bool) {
	tag := r.tag
	if tag != nil && tag[0] == indexedTag {
		tag[0] = eventTag
	}
	return g.claim(r.at, tag, func(columns, _ []byte) bool { return g.hasValues(columns, r) })
}

// claimTwin is claimRow for a history row that an earlier file has had, word for word.
func (g *group) claimTwin(r *row) (found bool) {
	_, found = g.claim(r.at, r.tag, func(_, other []byte) bool {
		return bytes.HasPrefix(other, r.tag[:1+digestBytes]) && !bytes.Equal(other, r.tag)
	})
	return found
}

// claim gives a new tag to the first history row of a time that has no id and matches.
func (g *group) claim(at event.Time, tag []byte, matches func(columns, tag []byte) bool) (p place, found bool) {
	ties := 0
	for other, columns := range g.events.within(instant(at)) {
		own := column(columns, g.tagColumn())
		p = other
		found = len(own) > 0 && own[0] == historyTag && matches(columns, own)
		ties++
		if found || ties == maxTies {
			break
		}
	}
	if found {
		columns, _ := g.events.get(p)
		g.setColumn(p, columns, g.tagColumn(), tag)
	}
	return p, found
}

// hasValues reports whether a stored event gives every feature what a row would.
func (g *group) hasValues(columns []byte, r *row) bool {
	for number, i := range g.operands {
		var operand []byte
		operand, columns = wire.CutField(columns)
		if i >= 0 && !g.events.functions[number].SameOperand(operand, r.operands[i]) {
			return false
		}
	}
	return true
}

// indexIDs makes history rows that have left the tail easy to find.
func (g *group) indexIDs(events []byte) {
	for len(events) > 0 {
		p, columns, rest := cutEvent(events)
		if p.at > g.historyEnd {
			return
		}
		if id := column(columns, g.idColumn()); id != nil {
			var stored [20]byte
			g.space.Set(g.key, g.idName(id), p.appendTo(stored[:0]))
		}
		events = rest
	}
}

// unindexTie is told of each event that leaves the series.
func (g *group) unindexTie(p place, columns []byte) {
	if tag := column(columns, g.tagColumn()); len(tag) > 0 && tag[0] == indexedTag {
		g.space.Delete(g.key, g.tieName(p.at, tag[1:]))
	}
}

func (g *group) lookUp(piece []byte) (p place, found bool) {
	stored := g.space.Get(g.key, piece)
	p, _ = cutPlace(stored)
	return p, stored != nil
}

func (g *group) idName(id []byte) []byte {
	g.piece = append(g.name(idPiece), id...)
	return g.piece
}

func (g *group) tieName(at event.Time, id []byte) []byte {
	g.piece = append(wire.AppendFixed(g.name(tiePiece), at), id...)
	return g.piece
}
