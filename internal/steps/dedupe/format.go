package dedupe

import (
	"bytes"
	"encoding/binary"
	"strconv"
	"time"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
)

// The step's part of the state's format 3.
//
// By time, queue 80+n is the grid whose buckets are 2^n nanoseconds wide. An entry has its
// bucket's last time, a key and no tag. Its payload has two uvarints for each span: how
// long after the bucket's start it starts, and its length.
//
// By key, the pieces and their cleanups are:
//
//	"vseen" 00                    the last span       "tforget"
//	"nearlier" 00 ':' end(8)      any other           "tforget earlier"
//
// A span there is one time or two, of 8 bytes each. Either way, a key may also have:
//
//	"npassed" 00 ':' time(8)      a pass, as JSON     "tforget passed"
//
// A cleanup's payload is 00 and then, as JSON, the time in its piece's name or else {}.
//
// Formats 1 and 2 have all spans by key, each as a JSON string of one time or two with a slash
// between them, and a count under the name of each map. Format 1 has timers in place of cleanups.
const (
	firstGridQueue = 0x80
	gridLevels     = 63

	elementMark = ':'
)

var (
	lastPiece    = []byte("vseen\x00")
	earlierPiece = []byte("nearlier\x00")
	passPiece    = []byte("npassed\x00")

	lastTag     = []byte("tforget")
	earlierTag  = []byte("tforget earlier")
	passTag     = []byte("tforget passed")
	lastPayload = []byte("\x00{}")
)

func appendBucket(dst []byte, spans []span, start event.Time) []byte {
	for _, s := range spans {
		dst = binary.AppendUvarint(dst, uint64(s.from-start))
		dst = binary.AppendUvarint(dst, uint64(s.to-s.from))
	}
	return dst
}

// readBucket appends the spans of an entry whose bucket has some times. It leaves out any that are damaged.
func readBucket(spans []span, stored []byte, bucket span) []span {
	last := uint64(bucket.to - bucket.from)
	for len(stored) > 0 {
		var offset, length uint64
		offset, stored = wire.CutUvarint(stored)
		length, stored = wire.CutUvarint(stored)
		if offset <= last && length <= last-offset {
			from := bucket.from + event.Time(offset)
			spans = append(spans, span{from, from + event.Time(length)})
		}
	}
	return spans
}

func appendSpan(dst []byte, s span) []byte {
	dst = wire.AppendFixed(dst, s.from)
	if s.to != s.from {
		dst = wire.AppendFixed(dst, s.to)
	}
	return dst
}

// readSpan takes what is damaged for no span.
func readSpan(stored []byte) (s span, found bool) {
	switch len(stored) {
	case 0:
		return s, false
	case wire.Int64Bytes, 2 * wire.Int64Bytes:
		s = span{wire.ReadFixed[event.Time](stored), wire.ReadFixed[event.Time](stored[len(stored)-wire.Int64Bytes:])}
		return s, s.from <= s.to
	}
	return readSpanText(stored)
}

func readSpanText(text []byte) (s span, found bool) {
	first, second, both := bytes.Cut(bytes.Trim(text, `"`), []byte("/"))
	if !both {
		second = first
	}
	var from, to time.Time
	if from.UnmarshalText(first) != nil || to.UnmarshalText(second) != nil {
		return s, false
	}
	return span{event.TimeOf(from), event.TimeOf(to)}, !from.After(to)
}

func appendPayload(dst []byte, at event.Time) []byte {
	return strconv.AppendInt(append(dst, 0), int64(at), 10)
}

func readPayload(payload []byte) event.Time {
	at, _ := strconv.ParseInt(string(payload[min(1, len(payload)):]), 10, 64) // a damaged one names no piece
	return event.Time(at)
}
