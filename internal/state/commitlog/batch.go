package commitlog

import (
	"encoding/binary"
	"iter"
	"slices"
	"sync"
)

// frameBytes is the size of a frame, unless one record is larger.
const frameBytes = 64 << 10

var idleFrames = sync.Pool{New: func() any { return new([frameBytes]byte) }}

// A Batch is the records of one commit, laid out as the log stores them. A record is
// the key's length, the value's length plus one or 0 for a delete, the key and the value.
// The zero value is an empty batch.
type Batch struct {
	frames [][]byte // each starts with room for its header
	bytes  int64
}

// Bytes returns the size of the records.
func (b *Batch) Bytes() int64 { return b.bytes }

// Add appends a record, whose key comes in two parts. A nil value is a delete.
func (b *Batch) Add(prefix, key, value []byte) {
	frame := b.roomFor(len(prefix) + len(key) + len(value) + 2*binary.MaxVarintLen32)
	valueCode := 0
	if value != nil {
		valueCode = len(value) + 1
	}
	data := binary.AppendUvarint(*frame, uint64(len(prefix)+len(key)))
	data = binary.AppendUvarint(data, uint64(valueCode))
	data = append(append(append(data, prefix...), key...), value...)
	b.bytes += int64(len(data) - len(*frame))
	*frame = (*frame)[:len(data)]
}

func (b *Batch) roomFor(size int) *[]byte {
	last := len(b.frames) - 1
	if last >= 0 && cap(b.frames[last])-len(b.frames[last]) >= size {
		return &b.frames[last]
	}
	if headerBytes+size > frameBytes {
		b.frames = append(b.frames, make([]byte, headerBytes, headerBytes+size))
	} else {
		frame, _ := idleFrames.Get().(*[frameBytes]byte)
		b.frames = append(b.frames, frame[:headerBytes])
	}
	return &b.frames[last+1]
}

// Truncate takes back the records that were added since Bytes gave this size.
func (b *Batch) Truncate(size int64) {
	for last, frame := range slices.Backward(b.frames) {
		payload := int64(len(frame) - headerBytes)
		if excess := b.bytes - size; excess < payload {
			b.frames[last] = frame[:int64(len(frame))-excess]
			b.bytes = size
			return
		}
		if cap(frame) == frameBytes {
			idleFrames.Put((*[frameBytes]byte)(frame[:frameBytes]))
		}
		b.frames[last] = nil
		b.frames = b.frames[:last]
		b.bytes -= payload
	}
}

// All yields the records in order.
func (b *Batch) All() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for _, frame := range b.frames {
			for rest := frame[headerBytes:]; len(rest) > 0; {
				var key, value []byte
				key, value, rest, _ = cutRecord(rest)
				if !yield(key, value) {
					return
				}
			}
		}
	}
}

func cutRecord(data []byte) (key, value, rest []byte, ok bool) {
	keyLen, first := binary.Uvarint(data)
	if first <= 0 {
		return nil, nil, nil, false
	}
	valueCode, second := binary.Uvarint(data[first:])
	if second <= 0 {
		return nil, nil, nil, false
	}
	data = data[first+second:]
	valueLen := max(valueCode, 1) - 1
	if keyLen > uint64(len(data)) || valueLen > uint64(len(data))-keyLen {
		return nil, nil, nil, false
	}
	end := keyLen + valueLen
	if valueCode > 0 {
		value = data[keyLen:end:end]
	}
	return data[:keyLen:keyLen], value, data[end:], true
}
