package memtable

import (
	"math/bits"

	"example.com/garnish/internal/base/prefetch"
)

const (
	// Chunks start small, since most tables stay so.
	minChunkBytes = 512
	maxChunkBytes = 64 << 10
	// A block larger than this is a chunk of its own, which the collector takes back.
	maxBlockBytes = 8 << 10

	fineBytes   = 128 // up to here classes are 8 bytes apart, and then four to a doubling
	fineClasses = fineBytes / 8
	classCount  = 1 + fineClasses + 4*6
	ownChunk    = 0 // the class of a large block
)

// A block is a piece of an arena.
type block struct {
	chunk  uint32
	offset uint16
	class  uint8
}

func classOf(size int) uint8 {
	if size <= fineBytes {
		return uint8(max(size+7, 8) / 8)
	}
	doubling := bits.Len(uint(size-1)) - bits.Len(fineBytes)
	quarter := (size - 1) >> (doubling + 5) & 3
	return uint8(fineClasses + 1 + 4*doubling + quarter)
}

var classBytes = func() (sizes [classCount]int) {
	for size := 8; size <= maxBlockBytes; size += 8 {
		sizes[classOf(size)] = size
	}
	return sizes
}()

// An arena hands out blocks of bytes, and uses again those that come back. It gives
// the garbage collector one pointer for each chunk, and none for each block.
type arena struct {
	chunks     [][]byte
	open, used int // the chunk that new blocks are cut from, and how far
	openBytes  int
	reserve    []byte // for the next chunks
	takenBytes int    // for all but those of large blocks
	free       [classCount][]block
	retired    []block // still readable, until Reclaim
}

func (a *arena) capacity(b block) int {
	if b.class == ownChunk {
		return len(a.chunks[b.chunk])
	}
	return classBytes[b.class]
}

// allocate also returns by how much the arena has grown.
func (a *arena) allocate(size int) (b block, growth int) {
	if size <= maxBlockBytes {
		b.class = classOf(size)
	}
	last := len(a.free[b.class]) - 1
	if last >= 0 {
		b = a.free[b.class][last]
		a.free[b.class] = a.free[b.class][:last]
	}
	switch {
	case b.class == ownChunk && last >= 0:
		a.chunks[b.chunk] = make([]byte, size)
		return b, size
	case b.class == ownChunk:
		a.chunks = append(a.chunks, make([]byte, size))
		return block{chunk: uint32(len(a.chunks) - 1)}, size
	case last >= 0:
		return b, 0
	}
	return a.cut(b.class)
}

func (a *arena) cut(class uint8) (b block, growth int) {
	size := classBytes[class]
	if a.used+size > a.openBytes {
		growth = a.openChunk(min(max(2*a.openBytes, minChunkBytes, size), maxChunkBytes))
	}
	b = block{chunk: uint32(a.open), offset: uint16(a.used), class: class}
	a.used += size
	return b, growth
}

func (a *arena) openChunk(size int) (growth int) {
	if len(a.reserve) < size {
		growth = size
		if a.takenBytes >= hugeFrom*hugeBytes {
			growth = hugeBytes
		}
		a.takenBytes += growth
		a.reserve = make([]byte, growth)
		prefetch.HugePages(a.reserve)
	}
	a.open = len(a.chunks)
	a.used = 0
	a.openBytes = size
	a.chunks = append(a.chunks, a.reserve[:size:size])
	a.reserve = a.reserve[size:]
	return growth
}

// release frees a block, and returns by how much the arena has shrunk.
func (a *arena) release(b block) (shrinkage int) {
	a.free[b.class] = append(a.free[b.class], b)
	if b.class == ownChunk {
		shrinkage = len(a.chunks[b.chunk])
		a.chunks[b.chunk] = nil
	}
	return shrinkage
}
