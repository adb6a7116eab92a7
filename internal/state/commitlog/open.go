package commitlog

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/state/durable"
)

// Extent is what a log is known to hold.
type Extent struct {
	First uint64   `json:"first"` // the oldest file that counts, from 1
	End   Position `json:"end"`   // all before this has been synced
}

// Open finds the end of the log in a folder, whose newest file has this number, or 0.
// It changes nothing on disk.
func Open(fs vfs.FS, dir string, known Extent, newest uint64) (*Log, error) {
	l := &Log{fs: fs, dir: dir, first: known.First}
	for file := known.First; file <= newest; file++ {
		if err := l.read(file, func(r *reader) error { return l.measure(r, file == newest) }); err != nil {
			return nil, err
		}
	}
	if last := len(l.lengths) - 1; last >= 0 {
		err := l.read(l.End().File, func(r *reader) (err error) {
			l.lengths[last], err = r.findEnd()
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	if l.End().before(known.End) {
		return nil, durable.Damaged(l.path(known.End.File), "is cut short or missing")
	}
	return l, nil
}

// measure reads the first frame of a file, which gives the length of the one before.
// A crash may have torn that of the newest, which then counts as not there.
func (l *Log) measure(r *reader, newest bool) error {
	h, start, err := r.next()
	switch {
	case errors.Is(err, errTorn) && newest:
		return r.checkTail(0)
	case err != nil:
		return err
	case h.kind != startFrame || len(start) == 0:
		return errTorn
	case start[0] > formatVersion:
		return wire.CheckVersion(r.path, start[0], formatVersion)
	case len(start) != 1+8:
		return errTorn
	}
	if last := len(l.lengths) - 1; last >= 0 {
		l.lengths[last] = int64(binary.LittleEndian.Uint64(start[1:]))
	}
	l.lengths = append(l.lengths, r.size)
	return nil
}

// Replay gives apply the records of every commit in order. They are valid only during the call.
func (l *Log) Replay(apply func(file uint64, key, value []byte) error) error {
	for i, length := range l.lengths {
		if err := l.read(l.first+uint64(i), func(r *reader) error { return r.replay(length, apply) }); err != nil {
			return err
		}
	}
	return nil
}

// errTorn says that there is no whole frame at a reader's position.
var errTorn = errors.New("torn frame")

// A reader goes through the frames of one file.
type reader struct {
	file   vfs.File
	path   string
	size   int64
	at     Position
	buffer []byte
}

// read lends use a reader. A torn frame that use has not allowed for is damage.
func (l *Log) read(number uint64, use func(*reader) error) error {
	path := l.path(number)
	file, err := l.fs.Open(path)
	if errors.Is(err, os.ErrNotExist) {
		return durable.Damaged(path, "is missing")
	}
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	r := &reader{file: file, path: path, size: info.Size(), at: Position{File: number}}
	err = use(r)
	if errors.Is(err, errTorn) {
		return durable.Damaged(path, fmt.Sprintf("cannot be read at byte %d", r.at.Offset))
	}
	return err
}

// fetch returns bytes of the file, which are valid until the next call.
func (r *reader) fetch(offset, length int64) ([]byte, error) {
	if offset+length > r.size {
		return nil, errTorn
	}
	r.buffer = slices.Grow(r.buffer[:0], int(length))[:length]
	_, err := io.ReadFull(io.NewSectionReader(r.file, offset, length), r.buffer)
	return r.buffer, err
}

// next passes a frame, unless it is torn.
func (r *reader) next() (h header, payload []byte, err error) {
	stored, err := r.fetch(r.at.Offset, headerBytes)
	if err != nil {
		return h, nil, err
	}
	h, ok := parseHeader(stored, r.at)
	if !ok {
		return h, nil, errTorn
	}
	payload, err = r.fetch(r.at.Offset+headerBytes, h.length)
	if err != nil {
		return h, nil, err
	}
	if crc32.Checksum(payload, castagnoli) != h.checksum {
		return h, nil, errTorn
	}
	r.at.Offset += headerBytes + h.length
	return h, payload, nil
}

// findEnd returns where the last whole commit ends.
func (r *reader) findEnd() (end int64, err error) {
	for {
		h, _, err := r.next()
		if errors.Is(err, errTorn) {
			return end, r.checkTail(r.at.Offset)
		}
		if err != nil {
			return 0, err
		}
		if h.kind != moreFrame {
			end = r.at.Offset
		}
	}
}

// checkTail tells a tail that a crash has torn from damage. A crash may leave frames
// after a hole, but none of them can say that the hole had been synced.
func (r *reader) checkTail(hole int64) error {
	for from := hole; from+headerBytes <= r.size; from += frameBytes {
		tail, err := r.fetch(from, min(frameBytes+headerBytes, r.size-from))
		if err != nil {
			return err
		}
		for at := 0; ; at++ {
			distance := bytes.Index(tail[at:], []byte(magic))
			if distance < 0 {
				break
			}
			at += distance
			h, ok := parseHeader(tail[at:], Position{File: r.at.File, Offset: from + int64(at)})
			if ok && h.synced > hole {
				return errTorn
			}
		}
	}
	return nil
}

func (r *reader) replay(length int64, apply func(file uint64, key, value []byte) error) error {
	for r.at.Offset < length {
		h, records, err := r.next()
		if err != nil {
			return err
		}
		for h.kind != startFrame && len(records) > 0 {
			key, value, rest, ok := cutRecord(records)
			if !ok {
				return errTorn
			}
			if err := apply(r.at.File, key, value); err != nil {
				return err
			}
			records = rest
		}
	}
	return nil
}
