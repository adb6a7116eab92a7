package table

import (
	"bytes"
	"encoding/binary"
	"slices"

	"example.com/garnish/internal/base/prefetch"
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

// findGroup works in passes, each a short loop that starts the next one's fetches.
func (v *view) findGroup(memory chunks, keys [][]byte) {
	var room [groupSize]slot
	found := room[:len(keys)]
	v.findSlots(found, keys)
	if v.mark > cachedBytes {
		warmRecords(memory, found, v.mark)
	}
	takePlainRows(keys, memory, found, v.mark)
}

// findSlots finds, for each key, the first slot that may be its own.
func (v *view) findSlots(found []slot, keys [][]byte) {
	var room [groupSize]uint64
	hashes := room[:len(keys)]
	v.seed.hashAll(hashes, keys)
	if v.mark > cachedBytes {
		v.slots.warm(hashes)
	}
	v.slots.candidates(found, hashes)
}

// warmRecords fetches the first few cache lines of each record, for the
// comparison of keys and for the caller, who is about to copy the row.
func warmRecords(memory chunks, found []slot, mark int64) {
	var places [3 * groupSize]*byte
	count := 0
	for _, s := range found {
		if s != 0 && s.offset() < mark {
			data := memory.from(s.offset())
			last := uint(min(max(s.minSize(), 1)-1, 128))
			places[count], places[count+1], places[count+2] = &data[0], &data[last/2], &data[last]
			count += 3
		}
	}
	prefetch.Each(places[:count])
}

// takePlainRows replaces each key by the body of the record in its slot, if that has
// the key and is of the commonest kind: a live row of modest size with no versions.
// It replaces the other keys by nil.
func takePlainRows(keys [][]byte, memory chunks, found []slot, mark int64) {
	keys = keys[:len(found)]
	for i, s := range found {
		key := keys[i]
		keys[i] = nil
		if s == 0 || s.offset() >= mark || key == nil {
			continue
		}
		data := memory.from(s.offset())
		if flags(data[0])&^(hasPrevious|hasChecksum|hasExtension) != 0 || len(key) >= 0x80 || int(data[1]) != len(key) {
			continue
		}
		size := int(data[2])
		at := 3
		if size >= 0x80 {
			if data[3] >= 0x80 {
				continue
			}
			size = size&0x7f | int(data[3])<<7
			at = 4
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
		if same {
			keys[i] = data[start : start+size : start+size]
		}
	}
}
