// Package checksum compares JSON Lines files by their values. The order of lines and of fields,
// white space, escapes and the spelling of numbers make no difference.
package checksum

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
)

const (
	blockSize = 512 << 10
	maxLine   = 16 << 10
)

// Sum describes a multiset of values. Hashes can be compared only within one process.
type Sum struct {
	Lines int
	Hash  uint64
}

// Add counts another multiset in.
func (s *Sum) Add(other Sum) {
	s.Lines += other.Lines
	s.Hash += other.Hash
}

// Files sums the lines of all the files.
func Files(paths []string) (Sum, error) { return sumFiles(paths, hashLines) }

// Lines only counts the lines of all the files, which is several times faster.
func Lines(paths []string) (int, error) {
	sum, err := sumFiles(paths, func(lines []byte) (Sum, error) {
		return Sum{Lines: bytes.Count(lines, []byte{'\n'})}, nil
	})
	return sum.Lines, err
}

func hashLines(lines []byte) (Sum, error) { return Values(bytes.Lines(lines)) }

// Values sums JSON values as if each were a line.
func Values(values iter.Seq[[]byte]) (Sum, error) {
	var sum Sum
	var h hasher
	for value := range values {
		hash, ok := h.hash(value)
		if !ok {
			return Sum{}, fmt.Errorf("not one JSON value: %q", value)
		}
		sum.Add(Sum{1, mix(hash, 0)})
	}
	return sum, nil
}

func sumFiles(paths []string, sumLines func([]byte) (Sum, error)) (Sum, error) {
	var total Sum
	for _, path := range paths {
		sum, err := sumFile(path, sumLines)
		if err != nil {
			return Sum{}, fmt.Errorf("%s: %w", path, err)
		}
		total.Add(sum)
	}
	return total, nil
}

func sumFile(path string, sumLines func([]byte) (Sum, error)) (Sum, error) {
	file, err := os.Open(path)
	if err != nil {
		return Sum{}, err
	}
	defer file.Close()
	var (
		blocks  atomic.Int64
		workers sync.WaitGroup
		sums    = make([]Sum, runtime.GOMAXPROCS(0))
		errs    = make([]error, len(sums))
	)
	for i := range sums {
		workers.Go(func() { sums[i], errs[i] = sumBlocks(file, &blocks, sumLines) })
	}
	workers.Wait()
	var total Sum
	for _, sum := range sums {
		total.Add(sum)
	}
	return total, errors.Join(errs...)
}

// sumBlocks takes blocks until the file ends.
func sumBlocks(file *os.File, taken *atomic.Int64, sumLines func([]byte) (Sum, error)) (Sum, error) {
	var total Sum
	buffer := make([]byte, blockSize+maxLine)
	for {
		offset := (taken.Add(1) - 1) * blockSize
		n, err := file.ReadAt(buffer, offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return Sum{}, err
		}
		if n == 0 {
			return total, nil
		}
		// A block runs from just after the first newline at or past its offset to the next block's start.
		start := 0
		end := afterNewline(buffer[:n], blockSize)
		if offset > 0 {
			start = afterNewline(buffer[:n], 0)
		}
		if end == len(buffer) {
			return Sum{}, fmt.Errorf("a line near byte %d is longer than %d bytes", offset+blockSize, maxLine)
		}
		sum, err := sumLines(buffer[start:end])
		if err != nil {
			return Sum{}, err
		}
		total.Add(sum)
	}
}

func afterNewline(data []byte, from int) int {
	if i := bytes.IndexByte(data[min(from, len(data)):], '\n'); i >= 0 {
		return from + i + 1
	}
	return len(data)
}
