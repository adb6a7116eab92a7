package spool

import (
	"bytes"
	"fmt"

	"github.com/klauspost/compress/s2"

	"example.com/garnish/connector"
	"example.com/garnish/internal/base/tempfile"
)

const (
	batchBytes       = 256 << 10 // at which a batch is cut
	maxInMemoryBytes = 2 << 20   // of a parcel's packed batches
)

// parcel is a run of batches, each packed as an S2 block. The first are in memory, and
// the rest in a temporary file. Once nothing more is added, any goroutine may read it.
type parcel struct {
	staged []byte // the batch that is being written
	bytes  int64  // before packing
	events int64

	ends    []int64 // of each packed batch, as if the file followed the memory
	memory  []byte
	file    *tempfile.File // nil until it is needed
	scratch []byte
}

func (p *parcel) empty() bool { return p.bytes == 0 }

// write reports whether the batch should now be cut.
func (p *parcel) write(lines []byte) bool {
	p.staged = append(p.staged, lines...)
	p.count(lines)
	return len(p.staged) >= batchBytes
}

func (p *parcel) count(lines []byte) {
	p.bytes += int64(len(lines))
	p.events += int64(bytes.Count(lines, []byte("\n")))
}

// cut adds what has been written as a batch. It returns that packed, valid until the next cut, or nil.
func (p *parcel) cut() ([]byte, error) {
	if len(p.staged) == 0 {
		return nil, nil
	}
	p.scratch = s2.Encode(p.scratch[:cap(p.scratch)], p.staged) //nolint:staticcheck // stored batches are in this format
	p.staged = p.staged[:0]
	return p.scratch, p.add(p.scratch)
}

func (p *parcel) add(packed []byte) (err error) {
	p.ends = append(p.ends, p.start(len(p.ends))+int64(len(packed)))
	if p.file == nil && len(p.memory)+len(packed) <= maxInMemoryBytes {
		p.memory = append(p.memory, packed...)
		return nil
	}
	if p.file == nil {
		p.file, err = tempfile.New("garnish-spool-*")
	}
	if err == nil {
		_, err = p.file.Write(packed)
	}
	if err != nil {
		return fmt.Errorf("its events cannot wait in the temporary folder; make room there, or set TMPDIR: %w", err)
	}
	return nil
}

func (p *parcel) start(number int) int64 {
	if number == 0 {
		return 0
	}
	return p.ends[number-1]
}

// Len implements connector.Batches.
func (p *parcel) Len() int { return len(p.ends) }

// Read implements connector.Batches.
func (p *parcel) Read(number int, buffer []byte) (connector.Batch, error) {
	start := p.start(number)
	end := p.ends[number]
	inMemory := int64(len(p.memory))
	if end <= inMemory {
		return s2.Decode(buffer[:cap(buffer)], p.memory[start:end])
	}
	packed := make([]byte, end-start)
	if _, err := p.file.ReadAt(packed, start-inMemory); err != nil {
		return nil, err
	}
	return s2.Decode(buffer[:cap(buffer)], packed)
}

func (p *parcel) close() error {
	if p.file == nil {
		return nil
	}
	return p.file.Close()
}
