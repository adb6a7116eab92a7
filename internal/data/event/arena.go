package event

// Arena hands out bytes that are all given back at once. What it has handed out
// never moves. The zero value is ready for use.
type Arena struct {
	block []byte // block[:len] is taken
	// elsewhereBytes is what has been taken outside block since Reset.
	elsewhereBytes int
}

const (
	firstBlockBytes   = 16 << 10
	largestBlockBytes = 4 << 20
	minTailBytes      = 1 << 10
)

// Tail returns an empty slice to append to and then pass to Keep. Nothing else
// may use the arena between the two calls.
func (a *Arena) Tail() []byte {
	a.reserve(minTailBytes)
	return a.block[len(a.block):]
}

// Keep makes what was appended to Tail last until Reset.
func (a *Arena) Keep(built []byte) []byte {
	taken := len(a.block)
	if len(built) <= cap(a.block)-taken {
		a.block = a.block[:taken+len(built)]
	} else {
		a.elsewhereBytes += cap(built)
		a.reserve(len(built)) // append has moved built; spare the next one that
	}
	return built[:len(built):len(built)]
}

// Alloc returns size bytes, not cleared, that last until Reset.
func (a *Arena) Alloc(size int) []byte {
	a.reserve(size)
	taken := len(a.block)
	a.block = a.block[:taken+size]
	return a.block[taken : taken+size : taken+size]
}

// Copy returns a copy of data that lasts until Reset.
func (a *Arena) Copy(data []byte) []byte { return append(a.Alloc(len(data))[:0], data...) }

func (a *Arena) takenBytes() int { return a.elsewhereBytes + len(a.block) }

// Reset takes back everything.
func (a *Arena) Reset() {
	a.elsewhereBytes = 0
	a.block = a.block[:0]
	if cap(a.block) > largestBlockBytes {
		a.block = nil
	}
}

// reserve leaves a full block to those who still point into it.
func (a *Arena) reserve(size int) {
	if cap(a.block)-len(a.block) < size {
		a.elsewhereBytes += len(a.block)
		a.block = make([]byte, 0, max(size, firstBlockBytes, min(2*cap(a.block), largestBlockBytes)))
	}
}
