// Package segment writes and reads files of sorted keys and values, which never change.
//
// Keys that are used together share a start, their row. A segment's filters say which
// rows and keys it may have. Only a few bytes for each 128 KiB of it must stay in memory. Its
// filters and indexes are read as they are needed, and are kept in a [Cache].
package segment

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"

	"example.com/garnish/internal/base/keysort"
	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/state/durable"
)

// smallBytes is the size up to which a segment is held in memory, to spare an open file.
const smallBytes = 8 << 10

// A Segment is an open file. Any number of goroutines may read it, each with a
// Cursor of its own, but only one of them through a Cache.
type Segment struct {
	Path string
	// Records includes the Tombstones.
	Bytes, Records, Tombstones int64
	// Last is the greatest key.
	Last []byte

	data     io.ReaderAt
	file     io.Closer // nil if it is small
	parts    []part
	starts   []keyStart // of the parts' separators
	lastWord uint64

	allRowsBytes int64 // of the filter of all rows, which follows the parts; 0 if there is none
	// These belong to the Cache.
	allRows         filter
	asks, lastAsked int64
}

type part struct {
	// These two belong to the Cache.
	cached summary
	used   bool

	separator             []byte
	start, summaryAt, end int64
}

// Open reads a segment's directory.
func Open(fs vfs.FS, path string) (*Segment, error) {
	file, err := fs.Open(path)
	if err != nil {
		return nil, err
	}
	s := &Segment{Path: path, data: file, file: file}
	if err := s.open(file); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Segment) open(file vfs.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	s.Bytes = info.Size()
	if s.Bytes <= smallBytes {
		whole, err := s.read(nil, 0, s.Bytes)
		if err := errors.Join(err, s.Close()); err != nil {
			return err
		}
		s.data = bytes.NewReader(whole)
	}
	footer, err := s.read(nil, s.Bytes-footerBytes, s.Bytes)
	if err != nil {
		return err
	}
	length := int64(binary.LittleEndian.Uint64(footer))
	directory, err := s.readChecked(nil, s.Bytes-footerBytes-length, s.Bytes-footerBytes)
	if err != nil {
		return err
	}
	if err := wire.CheckVersion(s.Path, footer[footerBytes-1], formatVersion); err != nil {
		return err
	}
	s.parseDirectory(directory)
	return nil
}

func (s *Segment) parseDirectory(directory []byte) {
	records, rest := wire.CutUvarint(directory)
	tombstones, rest := wire.CutUvarint(rest)
	s.Records, s.Tombstones = int64(records), int64(tombstones)
	allRowsBytes, rest := wire.CutUvarint(rest)
	s.allRowsBytes = int64(allRowsBytes)
	s.Last, rest = wire.CutField(rest)
	s.lastWord = keysort.Word(s.Last)
	for start := int64(0); len(rest) > 0; {
		p := part{start: start}
		var blocksBytes, summaryBytes uint64
		p.separator, rest = wire.CutField(rest)
		blocksBytes, rest = wire.CutUvarint(rest)
		summaryBytes, rest = wire.CutUvarint(rest)
		p.summaryAt = start + int64(blocksBytes)
		p.end = p.summaryAt + int64(summaryBytes)
		s.parts = append(s.parts, p)
		s.starts = append(s.starts, startOf(p.separator))
		start = p.end
	}
}

// read returns a stretch of the file, in the buffer if that has a fitting size.
func (s *Segment) read(buffer []byte, from, to int64) ([]byte, error) {
	if from < 0 || from >= to || to > s.Bytes {
		return nil, s.damaged(from)
	}
	size := int(to - from)
	if cap(buffer) > 4*size+partBlocks*blockBytes {
		buffer = nil
	}
	buffer = slices.Grow(buffer[:0], size)[:size]
	n, err := s.data.ReadAt(buffer, from)
	switch {
	case n == size:
		return buffer, nil
	case errors.Is(err, io.EOF):
		return nil, s.damaged(from)
	}
	return nil, err
}

func (s *Segment) readChecked(buffer []byte, from, to int64) ([]byte, error) {
	stored, err := s.read(buffer, from, to)
	if err != nil {
		return nil, err
	}
	data, ok := cutChecksum(stored)
	if !ok {
		return nil, s.damaged(from)
	}
	return data, nil
}

func (s *Segment) damaged(at int64) error {
	return durable.Damaged(s.Path, fmt.Sprintf("cannot be read at byte %d", max(at, 0)))
}

func (s *Segment) readSummary(buffer []byte, p *part) (summary, error) {
	data, err := s.readChecked(buffer, p.summaryAt, p.end)
	if err != nil {
		return summary{}, err
	}
	return parseSummary(data), nil
}

// First returns the least key. The segment must have one.
func (s *Segment) First() []byte { return s.parts[0].separator }

// Close releases the file.
func (s *Segment) Close() error {
	file := s.file
	s.file = nil
	if file == nil {
		return nil
	}
	return file.Close()
}
