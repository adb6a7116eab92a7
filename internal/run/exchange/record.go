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
	// Send may keep the values, but not the slice.
	Send(ctx context.Context, records []Record) error
}

// Format 1. A record's value is
//
//	version(1) kind(1) sender(4) time(8) [stored event]
//
// and one that has no event is called a mark.
const (
	formatVersion = 1
	headerBytes   = 14

	// maxSenders bounds what a damaged record can make a receiver allocate.
	maxSenders = 1 << 20
)

// The kinds of record, and what the time in each is.
const (
	kindEvent     = 'e' // the sender's watermark before the event
	kindWatermark = 'w' // the sender's watermark
	kindIdle      = 'i' // the same, from a sender that now holds nobody back
	kindCaughtUp  = 'c' // a wall time at which the sender had no backlog
	kindStart     = 's' // the earliest event time that the sender knows of
)

var errForeign = errors.New("this is no record of Garnish's; keep other producers away from internal topics")

// header is what a record says of its sender.
type header struct {
	kind   byte
	sender int32
	time   event.Time
}

func (h header) appendTo(dst []byte) []byte {
	dst = append(dst, formatVersion, h.kind)
	dst = binary.BigEndian.AppendUint32(dst, uint32(h.sender))
	return binary.BigEndian.AppendUint64(dst, uint64(h.time))
}

// parse returns no stored event for a mark.
func parse(value []byte) (h header, stored []byte, err error) {
	if len(value) < headerBytes {
		return h, nil, errForeign
	}
	version := value[0]
	if version > formatVersion && version < ' ' { // beyond that it is somebody's text
		return h, nil, fmt.Errorf("the record is in format %d, and this version of Garnish reads up to %d; upgrade it", version, formatVersion)
	}
	h = header{
		kind:   value[1],
		sender: int32(binary.BigEndian.Uint32(value[2:])),
		time:   event.Time(binary.BigEndian.Uint64(value[6:])),
	}
	if version != formatVersion || h.sender < 0 || h.sender >= maxSenders {
		return h, nil, errForeign
	}
	switch h.kind {
	case kindEvent:
		return h, value[headerBytes:], nil
	case kindWatermark, kindIdle, kindCaughtUp, kindStart:
		return h, nil, nil
	}
	return h, nil, errForeign
}

// IsMark reports whether a record's value is sound, and has no event.
func IsMark(value []byte) bool {
	h, _, err := parse(value)
	return err == nil && h.kind != kindEvent
}
