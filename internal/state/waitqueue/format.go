package waitqueue

import (
	"encoding/binary"
	"math/bits"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
)

// A queue is pieces of its space's local state. Each starts with the queue's
// name and one of these kinds; the numbers that follow are 8 bytes, big-endian.
//
//	header    h                 the version, and what saved.go lists
//	group     g GROUP           for each page with items: its slots in use, sizes and least time
//	page      p PAGE            an S2 block of up to 256 records, each after its length
//	fragment  f COUNT           the records that one commit added to the last page
//	bucket    i POSITION BUCKET entries of the run that starts at that position
//
// A record is three times (the event's, and when it was parked on each clock),
// its needs after their length, and the item's data. A need is its way, doubled,
// plus one if a time follows; that time; and its key after its length. An entry
// is 16 bits of its key's hash, its item's position, and a need after its length.
// Times are 8 bytes, little-endian, and other numbers are varints.
const (
	version = 1

	kindHeader   = 'h'
	kindGroup    = 'g'
	kindPage     = 'p'
	kindFragment = 'f'
	kindBucket   = 'i'

	timeBytes       = 8
	tagBytes        = 2
	recordHeadBytes = 3 * timeBytes
)

// pieceOf, and the two below, return a name that is valid until the next.
func (q *Queue) pieceOf(kind byte) []byte {
	q.piece = append(q.piece[:0], q.name, kind)
	return q.piece
}

func (q *Queue) numberedPiece(kind byte, number uint64) []byte {
	q.piece = binary.BigEndian.AppendUint64(q.pieceOf(kind), number)
	return q.piece
}

func (q *Queue) bucketPiece(r *run, bucket int) []byte {
	q.piece = append(q.numberedPiece(kindBucket, uint64(r.from)), byte(bucket))
	return q.piece
}

func recordSize(item Item, needs []byte) int {
	lengthBytes := (bits.Len(uint(len(needs))|1) + 6) / 7
	return recordHeadBytes + lengthBytes + len(needs) + len(item.Data)
}

func appendRecord(dst []byte, item Item, needs []byte) []byte {
	dst = wire.AppendFixed(dst, item.Time)
	dst = wire.AppendFixed(dst, item.Parked.Wall)
	dst = wire.AppendFixed(dst, item.Parked.Event)
	return append(event.AppendSized(dst, needs), item.Data...)
}

func recordTime(record []byte) event.Time { return wire.ReadFixed[event.Time](record) }

func cutRecord(record []byte) (item Item, needs []byte, ok bool) {
	if len(record) < recordHeadBytes {
		return item, nil, false
	}
	item.Time = recordTime(record)
	item.Parked = Moment{Wall: wire.ReadFixed[event.Time](record[timeBytes:]), Event: wire.ReadFixed[event.Time](record[2*timeBytes:])}
	needs, item.Data, ok = event.CutSized(record[recordHeadBytes:])
	return item, needs, ok
}

func appendNeed(dst []byte, need Need) []byte {
	if way := uint64(need.Way) << 1; need.At == event.MaxTime {
		dst = binary.AppendUvarint(dst, way)
	} else {
		dst = wire.AppendFixed(binary.AppendUvarint(dst, way|1), need.At)
	}
	return event.AppendSized(dst, need.Key)
}

func cutNeed(data []byte) (need Need, rest []byte, ok bool) {
	way, skip := binary.Uvarint(data)
	if skip <= 0 || way&1 != 0 && len(data) < skip+timeBytes {
		return need, nil, false
	}
	need.Way = int(way >> 1)
	need.At = event.MaxTime
	if way&1 != 0 {
		need.At = wire.ReadFixed[event.Time](data[skip:])
		skip += timeBytes
	}
	need.Key, rest, ok = event.CutSized(data[skip:])
	return need, rest, ok
}

func appendEntry(dst []byte, tag uint16, p Position, need []byte) []byte {
	return event.AppendSized(binary.AppendUvarint(binary.LittleEndian.AppendUint16(dst, tag), uint64(p)), need)
}

func cutEntry(data []byte) (p Position, need, rest []byte, ok bool) {
	position, skip := binary.Uvarint(data[min(tagBytes, len(data)):])
	if skip <= 0 {
		return 0, nil, nil, false
	}
	need, rest, ok = event.CutSized(data[tagBytes+skip:])
	return Position(position), need, rest, ok
}
