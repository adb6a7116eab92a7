package table

import (
	"bytes"
	"encoding/binary"
	"runtime"
	"slices"
	"sync/atomic"
)

// cachedBytes is the size of log below which fetching ahead costs more than it saves.
const cachedBytes = 256 << 10

// inMemory returns the records, if they and the slots are all in memory.
func (v *view) inMemory() chunks {
	if memory := v.log.memory.Load(); memory != nil && v.slots.memory != nil {
		return *memory
	}
	return nil
}

func (v *view) FindRows(keys [][]byte) bool {
	memory := v.inMemory()
	if memory == nil || v.failure.Load() != nil {
		return false
	}
	for group := range slices.Chunk(keys, groupSize) {
		v.findGroup(memory, group)
	}
	return true
}

// findGroup works in passes. Each is a short loop whose loads do not depend on
// each other, so the processor has many in flight.
func (v *view) findGroup(memory chunks, keys [][]byte) {
	var found [groupSize]slot
	mark := v.mark
	if v.findSlots(&found, keys); mark > cachedBytes {
		warmRecords(memory, found[:len(keys)], mark)
	}
	for i, s := range found[:len(keys)] {
		if s != 0 && s.offset() < mark && keys[i] != nil {
			keys[i] = plainRow(memory.from(s.offset()), keys[i])
		} else {
			keys[i] = nil
		}
	}
}

// findSlots finds, for each key, the first slot that may be its own.
func (v *view) findSlots(found *[groupSize]slot, keys [][]byte) {
	var room [groupSize]uint64
	hashes, table := room[:len(keys)], v.slots.memory
	for i, key := range keys {
		hashes[i] = v.seed.hash(key)
	}
	if v.mark > cachedBytes {
		v.slots.warm(hashes)
	}
	for i, hash := range hashes {
		position := v.slots.home(hash)
		s := slot(atomic.LoadUint64(&table[position]))
		for !s.mayHold(hash) && s != 0 {
			if position++; position == uint64(len(table)) {
				position = 0
			}
			s = slot(atomic.LoadUint64(&table[position]))
		}
		found[i] = s
	}
}

// warmRecords fetches the first few cache lines of each record, for the
// comparison of keys and for the caller, who is about to copy the row.
func warmRecords(memory chunks, found []slot, mark int64) {
	var sum byte
	for _, s := range found {
		if s != 0 && s.offset() < mark {
			data, last := memory.from(s.offset()), min(max(s.leastSize()-1, 0), 128)
			sum += data[0] + data[last/2] + data[last]
		}
	}
	runtime.KeepAlive(sum)
}

// plainRow returns the body of the commonest kind of record, a live row of modest
// size with no versions, if it has this key. Otherwise it returns nil.
func plainRow(data, key []byte) []byte {
	if flags(data[0])&^(hasPrevious|hasChecksum) != 0 || len(key) >= 0x80 || int(data[1]) != len(key) {
		return nil
	}
	size, at := int(data[2]), 3
	if size >= 0x80 {
		if data[3] >= 0x80 {
			return nil
		}
		size, at = size&0x7f|int(data[3])<<7, 4
	}
	start := at + len(key)
	stored, same := data[at:start], false
	// Most keys are so short that a call would cost more than the comparison.
	switch last := len(key) - 1; {
	case last < 0 || last >= 8:
		same = bytes.Equal(stored, key)
	case last >= 3:
		same = binary.LittleEndian.Uint32(stored) == binary.LittleEndian.Uint32(key) &&
			binary.LittleEndian.Uint32(stored[last-3:]) == binary.LittleEndian.Uint32(key[last-3:])
	default:
		same = (stored[0]^key[0])|(stored[last/2]^key[last/2])|(stored[last]^key[last]) == 0
	}
	if !same {
		return nil
	}
	return data[start : start+size : start+size]
}
