package lake

import (
	"encoding/binary"
	"fmt"
	"slices"
	"sync/atomic"

	"example.com/garnish/internal/base/tempfile"
)

// piece is a segment, or a run of JSON Lines, in the scratch file.
type piece struct {
	offset, size int64
	isRaw        bool
}

// chain is a partition's pieces. Their list is in the scratch file too, where each link leads to the one before.
type chain struct {
	last  int64
	links int
	bytes int64
}

// linkBytes holds the offset of the link before, and a piece's offset, size and kind.
const linkBytes = 8 + 8 + 8 + 1

// scratch is a temporary file that any goroutine may add to.
type scratch struct {
	*tempfile.File
	size atomic.Int64
}

func newScratch() (*scratch, error) {
	temporary, err := tempfile.New("garnish-files-*")
	return &scratch{File: temporary}, scratchError(err)
}

func scratchError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("its files cannot be prepared in the temporary folder; make room there, or set TMPDIR: %w", err)
}

func (s *scratch) reserve(size int) (offset int64) { return s.size.Add(int64(size)) - int64(size) }

func (s *scratch) append(content []byte) (offset int64, err error) {
	offset = s.reserve(len(content))
	_, err = s.WriteAt(content, offset)
	return offset, scratchError(err)
}

func (s *scratch) read(p piece, buffer []byte) ([]byte, error) {
	buffer = slices.Grow(buffer[:0], int(p.size))[:p.size]
	_, err := s.ReadAt(buffer, p.offset)
	return buffer, scratchError(err)
}

// extend adds pieces to the ends of chains, in one write.
func (s *scratch) extend(additions map[*chain][]piece) error {
	count := 0
	for _, pieces := range additions {
		count += len(pieces)
	}
	start := s.reserve(count * linkBytes)
	links := make([]byte, 0, count*linkBytes)
	for c, pieces := range additions {
		for _, p := range pieces {
			before := c.last
			*c = chain{last: start + int64(len(links)), links: c.links + 1, bytes: c.bytes + p.size}
			links = appendLink(links, before, p)
		}
	}
	_, err := s.WriteAt(links, start)
	return scratchError(err)
}

func appendLink(dst []byte, before int64, p piece) []byte {
	for _, number := range [...]int64{before, p.offset, p.size} {
		dst = binary.LittleEndian.AppendUint64(dst, uint64(number))
	}
	if p.isRaw {
		return append(dst, 1)
	}
	return append(dst, 0)
}

func (s *scratch) pieces(c *chain) ([]piece, error) {
	pieces := make([]piece, c.links)
	var link [linkBytes]byte
	number := func(at int) int64 { return int64(binary.LittleEndian.Uint64(link[at:])) }
	at := c.last
	for i := c.links - 1; i >= 0; i-- {
		if _, err := s.ReadAt(link[:], at); err != nil {
			return nil, scratchError(err)
		}
		at = number(0)
		pieces[i] = piece{offset: number(8), size: number(16), isRaw: link[24] == 1}
	}
	return pieces, nil
}
