package table

import (
	"encoding/binary"
	"math/bits"
	"sync"
	"sync/atomic"
	"unsafe"

	"example.com/garnish/internal/base/prefetch"
	"example.com/garnish/internal/data/event"
)

// slot leads to the newest record of one key. From the top it holds 16 bits of
// the key's hash, the record's size in fours (up to 255 of them) and its offset.
// Zero is empty.
type slot uint64

const (
	slotBytes  = 8
	offsetBits = 8 * offsetBytes
	offsetMask = 1<<offsetBits - 1
	tagShift   = offsetBits + 8
)

func makeSlot(hash uint64, r *record) slot {
	return slot(hash<<tagShift | uint64(min(r.size/4, 255))<<offsetBits | uint64(r.offset))
}

func (s slot) offset() int64            { return int64(s & offsetMask) }
func (s slot) minSize() int             { return 4 * int(uint8(s>>offsetBits)) }
func (s slot) mayHold(hash uint64) bool { return uint16(s>>tagShift) == uint16(hash) }

// slots is a hash table with linear probing, in memory or in a scratch file. A
// slot is never emptied and never changes its key, so readers need no lock against
// the one writer; only the file has one, since its reads are not atomic.
type slots struct {
	count  uint64
	memory []uint64 // nil if the slots are in the file

	mu   sync.RWMutex
	file *file
}

func newMemorySlots(count uint64) *slots {
	s := &slots{count: count, memory: make([]uint64, count)}
	prefetch.HugePages(s.memory)
	return s
}

func bytesOf(words []uint64) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), len(words)*slotBytes)
}

// sparseSlots are few enough to stay in the cache. They are kept sparse, since a
// second probe then costs more, as a mispredicted branch, than all the rest of a lookup.
const sparseSlots = 16 << 10

// capacity is how many keys the slots take before probes grow long.
func (s *slots) capacity() int64 {
	return max(int64(s.count)/4, (int64(s.count)-sparseSlots)*4/5)
}

func (s *slots) heldBytes() int64 { return int64(len(s.memory)) * slotBytes }

func (s *slots) home(hash uint64) uint64 {
	position, _ := bits.Mul64(hash, s.count)
	return position
}

func (s *slots) store(position uint64, value slot) error {
	if s.memory != nil {
		atomic.StoreUint64(&s.memory[position], uint64(value))
		return nil
	}
	var encoded [slotBytes]byte
	binary.NativeEndian.PutUint64(encoded[:], uint64(value))
	s.mu.Lock()
	defer s.mu.Unlock()
	_, err := s.file.WriteAt(encoded[:], int64(position)*slotBytes)
	return err
}

// glance is how many slots from its home on are looked at together for a key.
// All but a few keys in a hundred are that near.
const glance = 4

// warm fetches the slots near the homes of a group of hashes.
func (s *slots) warm(hashes []uint64) {
	if s.memory == nil {
		return
	}
	var places [2 * groupSize]*uint64
	for i, hash := range hashes {
		home := s.home(hash)
		places[2*i], places[2*i+1] = &s.memory[home], &s.memory[min(home+glance, s.count)-1]
	}
	prefetch.Each(places[:2*len(hashes)])
}

// candidates finds, for each hash, the first slot in memory that may be its own, or 0.
// How far that is from home cannot be predicted, so a glance takes no branch.
func (s *slots) candidates(found []slot, hashes []uint64) {
	found = found[:len(hashes)]
	for i, hash := range hashes {
		if near := s.memory[s.home(hash):]; len(near) >= glance {
			first := slotAt(&near[0])
			second := slotAt(&near[1])
			third := slotAt(&near[2])
			pick := slotAt(&near[3])
			if third.mayHold(hash) {
				pick = third
			}
			if second.mayHold(hash) {
				pick = second
			}
			if first.mayHold(hash) {
				pick = first
			}
			found[i] = pick
			if pick.mayHold(hash) {
				continue
			}
		}
		found[i] = s.candidate(hash)
	}
}

func (s *slots) candidate(hash uint64) slot {
	for position := s.home(hash); ; position++ {
		if position == s.count {
			position = 0
		}
		if found := slotAt(&s.memory[position]); found == 0 || found.mayHold(hash) {
			return found
		}
	}
}

func slotAt(place *uint64) slot { return slot(atomic.LoadUint64(place)) }

// probe walks the slots from a hash's home.
type probe struct {
	slots    *slots
	position uint64
	ahead    []byte // what has been read of the file from position on
}

func (s *slots) probe(hash uint64) probe { return probe{slots: s, position: s.home(hash)} }

func (p *probe) slot(arena *event.Arena) (slot, error) {
	s := p.slots
	if s.memory != nil {
		return slotAt(&s.memory[p.position]), nil
	}
	if len(p.ahead) == 0 {
		const slotsPerRead = 16
		p.ahead = arena.Alloc(int(min(slotsPerRead, s.count-p.position)) * slotBytes)
		s.mu.RLock()
		_, err := s.file.ReadAt(p.ahead, int64(p.position)*slotBytes)
		s.mu.RUnlock()
		if err != nil {
			return 0, err
		}
	}
	return slot(binary.NativeEndian.Uint64(p.ahead)), nil
}

func (p *probe) advance() {
	p.position++
	if p.position == p.slots.count {
		p.position = 0
	}
	if len(p.ahead) > 0 {
		p.ahead = p.ahead[slotBytes:]
	}
}
