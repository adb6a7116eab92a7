package exchange

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"example.com/garnish/internal/data/event"
)

// Record is on its way to one task of the next stage.
type Record struct {
	Task  int32
	Value []byte
}

// Transport carries records to their tasks, in order. They are part of the
// sender's next commit, and must not be received unless that takes place.
type Transport interface {
	// Send must copy what it keeps.
	Send(ctx context.Context, records []Record) error
}

// Format 3. A record's value is a bundle of events or a mark, and each time has 8 bytes:
//
//	version(1) 'b' sender(4) readAt { length(4) watermark stored-event }
//	version(1) 'w' sender(4) watermark readAt progress frontier caughtUp start
//
// An idle sender's mark has 'i' for 'w'. Format 2 has the same marks, and one event to a record:
//
//	version(1) 'e' sender(4) watermark readAt stored-event
//
// In format 1 one time follows the sender. It is the watermark, except in marks 'c'
// and 's', which have caughtUp and start.
const (
	formatVersion = 3

	prefixBytes     = 6
	timeBytes       = 8
	bundleHeadBytes = prefixBytes + timeBytes

	// maxSenders bounds what a damaged record can make a receiver allocate.
	maxSenders = 1 << 20
)

const (
	kindBundle   = 'b'
	kindMark     = 'w'
	kindIdle     = 'i'
	kindEvent    = 'e' // only in formats 1 and 2
	kindCaughtUp = 'c' // only in format 1
	kindStart    = 's' // likewise
)

var errForeign = errors.New("this is no record of Garnish's; keep other producers away from internal topics")

// header is what a record says of its sender. A time that it does not tell is
// NoTime, or MaxTime for start.
type header struct {
	kind   byte
	sender int32
	// watermark is the sender's, before the event if there is one.
	watermark event.Time
	// readAt is a wall time by which all that led to the record had been written to the inputs.
	readAt event.Time
	// progress is what the sender's horizon is late_limit behind.
	progress event.Time
	// frontier is an event time that its next events are not before, if its input is in order.
	frontier event.Time
	// caughtUp is a wall time: all that the inputs held by then has been through the sender.
	caughtUp event.Time
	// start is the earliest event time that the sender knows of.
	start event.Time
}

func newHeader(kind byte, sender int32) header {
	const none = event.NoTime
	return header{kind: kind, sender: sender, watermark: none, readAt: none, progress: none, frontier: none, caughtUp: none, start: event.MaxTime}
}

func (h header) appendTo(dst []byte) []byte {
	dst = binary.BigEndian.AppendUint32(append(dst, formatVersion, h.kind), uint32(h.sender))
	if h.kind == kindBundle {
		return appendTimes(dst, h.readAt)
	}
	return appendTimes(dst, h.watermark, h.readAt, h.progress, h.frontier, h.caughtUp, h.start)
}

func appendTimes(dst []byte, times ...event.Time) []byte {
	for _, t := range times {
		dst = binary.BigEndian.AppendUint64(dst, uint64(t))
	}
	return dst
}

func (h header) isMark() bool { return h.kind != kindBundle && h.kind != kindEvent }

// parse returns a bundle's items, the stored event of an older record, or nothing for a mark.
func parse(value []byte) (h header, body []byte, err error) {
	if len(value) < prefixBytes+timeBytes {
		return h, nil, errForeign
	}
	version := value[0]
	if version > formatVersion && version < ' ' { // beyond that it is somebody's text
		return h, nil, fmt.Errorf("the record is in format %d, and this version of Garnish reads up to %d; upgrade it", version, formatVersion)
	}
	h = newHeader(value[1], int32(binary.BigEndian.Uint32(value[2:])))
	rest, ok := value[prefixBytes:], false
	isMark := h.kind == kindMark || h.kind == kindIdle
	switch {
	case version == formatVersion && h.kind == kindBundle:
		rest, ok = cutTimes(rest, &h.readAt)
		ok = ok && areItems(rest)
	case version == 2 && h.kind == kindEvent:
		rest, ok = cutTimes(rest, &h.watermark, &h.readAt)
	case (version == 2 || version == formatVersion) && isMark:
		rest, ok = cutTimes(rest, &h.watermark, &h.readAt, &h.progress, &h.frontier, &h.caughtUp, &h.start)
	case version != 1:
	case h.kind == kindEvent || isMark:
		rest, ok = cutTimes(rest, &h.watermark)
	case h.kind == kindCaughtUp:
		rest, ok = cutTimes(rest, &h.caughtUp)
	case h.kind == kindStart:
		rest, ok = cutTimes(rest, &h.start)
	}
	if !ok || h.sender < 0 || h.sender >= maxSenders {
		return h, nil, errForeign
	}
	if h.isMark() {
		return h, nil, nil
	}
	return h, rest, nil
}

func cutTimes(data []byte, times ...*event.Time) (rest []byte, ok bool) {
	if len(data) < len(times)*timeBytes {
		return nil, false
	}
	for _, t := range times {
		*t = event.Time(binary.BigEndian.Uint64(data))
		data = data[timeBytes:]
	}
	return data, true
}

// IsMark reports whether a record's value is sound, and has no event.
func IsMark(value []byte) bool {
	h, _, err := parse(value)
	return err == nil && h.isMark()
}
