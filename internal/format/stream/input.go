// Package stream is what the text formats share: bytes in any encoding seen as
// UTF-8, cut into chunks of whole records, with positions that can be resumed.
package stream

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"example.com/garnish/internal/data/source"
)

// MaxRecordBytes is the size of the longest record that is read.
const MaxRecordBytes = 64 << 20

// QuietTime is how long a text must stand still before its reader says ErrQuiet.
const QuietTime = time.Second

var (
	// ErrPending is what a reader that may grow returns in place of io.EOF. A
	// record that lacks its end is then held back until the rest has come.
	ErrPending = errors.New("there is no more for now")
	// ErrArriving is ErrPending from a reader that expects more at any moment,
	// so that it pays to put off decisions that rest on a sample.
	ErrArriving = fmt.Errorf("%w, but more is on its way", ErrPending)
	// ErrQuiet is ErrPending from a reader that has had nothing new for QuietTime,
	// so that a record which only the next one would end is taken to be whole.
	ErrQuiet = fmt.Errorf("%w, nor has there been for a while", ErrPending)
	// ErrTooLong says that a record exceeds MaxRecordBytes.
	ErrTooLong = errors.New("a record is longer than the limit of 64 MiB")
)

// Cutter is the serial half of a format: it fills an empty chunk with whole
// records, or returns io.EOF, ErrPending or a fault.
type Cutter interface {
	Cut(c *source.Chunk) error
}

// Input is the text of one origin. Offsets count its bytes as UTF-8.
type Input struct {
	Origin string
	// EOL is the byte that ends a line: '\n', or '\r' if that alone does.
	EOL byte

	r       io.Reader
	fault   error  // what r failed with; it is not read again
	buffer  []byte // buffer[next:] has been read from r but not consumed
	next    int
	stalled int // how many unconsumed bytes are known to hold no whole record

	offset, line int64 // of the first byte that has not been consumed
	extent       int64 // the offset after the last consumed byte that is not blank
	trail        trail
}

// NewInput returns the text that r delivers, taken to be UTF-8 with LF line
// ends until it is told otherwise.
func NewInput(origin string, r io.Reader) *Input { return &Input{Origin: origin, EOL: '\n', r: r} }

// Position returns the point after all that has been consumed.
func (in *Input) Position() source.Position {
	return source.Position{Origin: in.Origin, Offset: in.offset, Line: in.line}
}

// Extent returns an offset up to which there is known to be more than blanks.
func (in *Input) Extent() int64 {
	if held := bytes.TrimRight(in.held(), blanks); len(held) > 0 {
		return in.offset + int64(len(held))
	}
	return in.extent
}

// Errorf returns an error that names a line of the origin.
func (in *Input) Errorf(line int64, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", in.Origin, line, fmt.Errorf(format, args...))
}

func (in *Input) held() []byte { return in.buffer[in.next:] }

// Peek returns the next size bytes without consuming them, or fewer and the
// reason. They are valid until the next call of any method but Skip.
func (in *Input) Peek(size int) ([]byte, error) {
	const minReadBytes = 4 << 10
	if in.next > 0 && len(in.held()) < size {
		in.buffer = in.buffer[:copy(in.buffer, in.held())]
		in.next = 0
	}
	for len(in.held()) < size {
		var err error
		goal := len(in.buffer) + max(minReadBytes, min(size-len(in.buffer), len(in.buffer)))
		in.buffer, err = in.fill(in.buffer, goal)
		if err != nil && len(in.held()) < size {
			return in.held(), err
		}
	}
	return in.held()[:size], nil
}

// Skip consumes size bytes that Peek has returned.
func (in *Input) Skip(size int) {
	in.consume(in.held()[:size])
	in.next += size
}

// fill reads from r until data has size bytes, or says why it could not.
func (in *Input) fill(data []byte, size int) ([]byte, error) {
	data = slices.Grow(data, size-len(data))
	for len(data) < size {
		if in.fault != nil {
			return data, in.fault
		}
		n, err := in.r.Read(data[len(data):size])
		data = data[:len(data)+n]
		if IsEnd(err) {
			return data, err
		} else if err != nil {
			in.fault = fmt.Errorf("%s: %w", in.Origin, err)
		}
	}
	return data, nil
}

// IsEnd reports whether err is the end of the text, for good or for now.
func IsEnd(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, ErrPending) }

// Cut moves about c.Size bytes of whole records to c.Data and sets c.Start.
// whole returns the length of the whole records at the start of its argument.
// What is left at io.EOF is delivered as it is, in a chunk of its own. After
// ErrTooLong, the start of that record is the next thing to be read.
func (in *Input) Cut(c *source.Chunk, whole func(data []byte) int) error {
	if in.stalled > 0 {
		if _, err := in.Peek(in.stalled + 1); errors.Is(err, ErrPending) {
			return err
		}
	}
	data, from := c.Data[:0], in.next
	for size := max(c.Size, 1); ; size *= 2 {
		size = min(size, MaxRecordBytes+1)
		taken := min(size-len(data), len(in.held()))
		data = append(data, in.held()[:taken]...)
		in.next += taken

		var err error
		data, err = in.fill(data, size)
		length := whole(data)
		switch {
		case length > 0:
		case len(data) > MaxRecordBytes:
			err = ErrTooLong
		case errors.Is(err, io.EOF):
			length = len(data)
		case err == nil:
			continue
		}

		if len(data) == in.next-from {
			in.next = from + length // all of it is still in the buffer
		} else {
			in.buffer = append(in.buffer[:0], data[length:]...)
			in.next = 0
		}
		c.Data = data[:length]
		if length == 0 {
			if errors.Is(err, ErrPending) {
				in.stalled = len(data)
			}
			return err
		}
		c.Start = in.Position()
		in.consume(c.Data)
		return nil
	}
}

const blanks = " \t\r\n"

func (in *Input) consume(data []byte) {
	in.trail.note(in.offset, data, in.EOL)
	if filled := len(bytes.TrimRight(data, blanks)); filled > 0 {
		in.extent = in.offset + int64(filled)
	}
	in.offset += int64(len(data))
	in.line += int64(bytes.Count(data, []byte{in.EOL}))
	in.stalled = 0
}

// advance moves on to an offset without counting lines, by seeking if it can.
// It may pass the end of the text unnoticed.
func (in *Input) advance(offset int64) error {
	for {
		step := min(offset-in.offset, int64(len(in.held())))
		in.next += int(step)
		in.offset += step
		if in.offset >= offset {
			return nil
		}
		if seeker, ok := in.r.(io.Seeker); ok {
			if _, err := seeker.Seek(offset-in.offset, io.SeekCurrent); err == nil {
				in.offset = offset
				return nil
			}
		}
		if data, err := in.Peek(256 << 10); len(data) == 0 {
			return err
		}
	}
}
