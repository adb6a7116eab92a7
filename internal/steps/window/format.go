package window

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task/keyclock"
)

// Format 1. Each of a key's pieces starts with a scheme: the version, and three
// bytes of a hash of the settings that give the rest its meaning. Then come
//
//	'b' time(8)   a bucket: a tumbling window by its start, a session by its ID
//	'h'           the head: what the kind keeps of the key as a whole
//	'o' time(8)   a session other than the key's latest, by its end
//	'e'           which windows have changed since their last early results
//	'r' time(8)   a result: a session's by its start, a count window's by its ID
//	'v'           the place in a count window of the event that was last retracted
//	'p' 's' 't' 'u'   the panes of sliding windows; see aggregate.Panes
//
// Heads and the like are rows of varints. A timer's tag is a letter and times of
// 8 bytes, and its payload is a label.
const (
	formatVersion = 1
	schemeBytes   = 4
	timeBytes     = 8

	bucketPiece  = 'b'
	headPiece    = 'h'
	olderPiece   = 'o'
	changedPiece = 'e'
	resultPiece  = 'r'
	vacancyPiece = 'v'

	closeTag   = 'c' // the window is done with
	inlineTag  = 'I' // likewise, and just before; the scheme follows, and the payload has the window's events
	endTag     = 'a' // it has ended, and late events are still allowed
	correctTag = 'b' // a late event has changed a run of sliding windows
	earlyTag   = 'e'
	// Cleanups of one time go by their tags, so these two come before the last.
	checkTag  = 'd' // a session may have lost its start
	reviseTag = 'r' // a window that has closed has changed
	expireTag = 'x' // the horizon has passed it

	// archiveQueue has the results of tumbling and sliding windows, by their ends. A tag starts with the scheme.
	archiveQueue = 'C'
	// revisionQueue has the revisions that are being gathered.
	revisionQueue = 'V'

	// previewQueue has, by the wall clock, the keys that are owed early results.
	previewQueue = 'E'
	// discardQueue has the buckets that are partly deleted: each one's name as the tag, and where to go on.
	discardQueue = 'D'
)

func (w *Window) scheme() [schemeBytes]byte {
	s := w.settings
	text := fmt.Appendf(nil, "%q %d %d %d %d %q %d %t %t",
		s.Key, s.Tumble, *cmp.Or(s.Slide, new(config.Slide)), s.Session, s.Count, w.zone, s.AllowLate, s.Early > 0, config.PerKey(s.Keeping))
	for _, c := range s.Compute {
		text = fmt.Appendf(text, " %s %q %q", c.Fn, c.Of, c.Where)
		// A setting that is not used adds nothing, so the schemes of stored state stay.
		if c.By != "" || c.N > 0 || c.HalfLife > 0 {
			text = fmt.Appendf(text, " %q %d %d", c.By, c.N, c.HalfLife)
		}
		if c.P != nil {
			text = fmt.Appendf(text, " %v", *c.P)
		}
	}
	if s.Offset != 0 {
		text = fmt.Appendf(text, " offset %d", s.Offset)
	}
	hash := xxhash.Sum64(text)
	return [...]byte{formatVersion, byte(hash), byte(hash >> 8), byte(hash >> 16)}
}

// checkScheme refuses state that this step cannot go on from.
func (in *instance) checkScheme() error {
	sample := in.sampleOfState()
	switch {
	case sample == nil || bytes.HasPrefix(sample, in.names.scheme[:]):
		return nil
	case sample[0] > formatVersion && sample[0] < ' ':
		return wire.CheckVersion("its state", sample[0], formatVersion)
	}
	steps := in.env.Pipeline.Steps
	at := slices.IndexFunc(steps, func(s config.Step) bool { return s.Window == in.settings })
	return config.Problems{config.Problemf(in.env.Pipeline, config.StepPath(in.env.Pipeline, at)+".window",
		"step %[1]s has open windows, or ones that late events may revise, that were begun with other settings; "+
			"put it back as it was, or discard them with --reset %[1]s", config.StepID(steps[at]))}
}

// sampleOfState returns something that starts with the state's scheme, or nil if there is none.
func (in *instance) sampleOfState() []byte {
	if entry, ok := in.archive.Peek(event.MaxTime); ok && len(entry.Tag) > 0 {
		return entry.Tag
	}
	for key := range in.space.Keys() {
		for piece := range in.space.Pieces(key, nil) {
			if len(piece) > 0 && piece[0] != keyclock.Reserved {
				return slices.Clone(piece)
			}
		}
	}
	for timer := range in.space.Entries(state.TimerEntry) {
		if len(timer.Piece) > 1 && timer.Piece[0] == inlineTag {
			return slices.Clone(timer.Piece[1:])
		}
	}
	return nil
}

// names builds pieces and tags. Each is valid until the next of its sort.
type names struct {
	scheme                 [schemeBytes]byte
	bucketName, other, tag []byte
}

func (n *names) bucket(id event.Time) []byte {
	n.bucketName = wire.AppendOrdered(append(append(n.bucketName[:0], n.scheme[:]...), bucketPiece), id)
	return n.bucketName
}

func (n *names) piece(letter byte, times ...event.Time) []byte {
	n.other = appendTimes(append(append(n.other[:0], n.scheme[:]...), letter), times)
	return n.other
}

func (n *names) tagOf(letter byte, times ...event.Time) []byte {
	n.tag = appendTimes(append(n.tag[:0], letter), times)
	return n.tag
}

func appendTimes(dst []byte, times []event.Time) []byte {
	for _, at := range times {
		dst = wire.AppendOrdered(dst, at)
	}
	return dst
}

// timeIn returns one of the times in a tag.
func timeIn(tag []byte, index int) event.Time {
	if from := 1 + index*timeBytes; len(tag) >= from+timeBytes {
		return wire.ReadOrdered[event.Time](tag[from:])
	}
	return event.NoTime
}

// firstPiece finds a key's first piece with a letter, from a time on.
func (in *instance) firstPiece(key []byte, letter byte, from event.Time) (at event.Time, value []byte, ok bool) {
	start := in.piece(letter, from)
	for rest, value := range in.space.PiecesWithin(key, start, len(start)-timeBytes) {
		if len(rest) >= timeBytes {
			return wire.ReadOrdered[event.Time](rest), value, true
		}
	}
	return 0, nil, false
}

// appendRow stores each time as its distance from the one before, which is short.
func appendRow(dst []byte, times ...event.Time) []byte {
	var before event.Time
	for _, at := range times {
		dst = binary.AppendVarint(dst, int64(at-before))
		before = at
	}
	return dst
}

// cutRow undoes appendRow.
func cutRow(stored []byte, times ...*event.Time) (rest []byte) {
	var before event.Time
	for _, at := range times {
		var distance int64
		distance, stored = wire.CutVarint(stored)
		*at = before + event.Time(distance)
		before = *at
	}
	return stored
}

// tally is how a session or a count window stands.
type tally struct {
	events  uint64
	emitted bool // its final result has all of them
}

const emittedBit = 1 << 48

func (t tally) appendTally(dst []byte) []byte {
	if t.emitted {
		return binary.AppendUvarint(dst, t.events|emittedBit)
	}
	return binary.AppendUvarint(dst, t.events)
}

func cutTally(stored []byte) (t tally, rest []byte) {
	n, rest := wire.CutUvarint(stored)
	return tally{events: n &^ emittedBit, emitted: n&emittedBit != 0}, rest
}
