package savepoint

import (
	"bufio"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
)

// A savepoint is the line "garnish savepoint 3", one Zstandard stream, and the
// SHA-256 of both. The stream is frames, each after its length. The first is the
// Header as JSON, and every other starts with its kind:
//
//	's' name                                  the Owner of the frames that follow
//	'k' key piece value
//	't' queue(1) time key tag payload
//	'l' piece value
//	'p' wall event due superseded(1) orderLine keyLine storedEvent
//	'f' bytes
//
// Lengths are varints, and times are nanoseconds in 8 bytes, little-endian. Each
// field of no fixed size but the last is preceded by its length. Formats 1
// and 2 have the same frames, and differ in what steps keep in them.
const (
	magic         = "garnish savepoint "
	formatVersion = 3

	kindOwner = 's'

	windowBytes = 1 << 20
	// maxFrameBytes is more than a store takes in one commit.
	maxFrameBytes = 1 << 31
)

// Write writes a savepoint.
func Write(w io.Writer, header Header, records Records) error {
	sum := sha256.New()
	summed := io.MultiWriter(w, sum)
	if _, err := fmt.Fprintf(summed, "%s%d\n", magic, formatVersion); err != nil {
		return err
	}
	packer, err := zstd.NewWriter(summed, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(windowBytes), zstd.WithEncoderConcurrency(1))
	if err != nil {
		return err
	}
	if err := errors.Join(writeFrames(packer, header, records), packer.Close()); err != nil {
		return err
	}
	_, err = w.Write(sum.Sum(nil))
	return err
}

func writeFrames(w io.Writer, header Header, records Records) error {
	frame, err := json.Marshal(header)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	owner := ""
	write := func(frame []byte) error {
		_, err := out.Write(event.AppendSized(out.AvailableBuffer(), frame))
		return err
	}
	_ = write(frame) // the writer keeps its first error
	for record, err := range records {
		if err != nil {
			return err
		}
		if record.Owner != owner {
			owner = record.Owner
			_ = write(append([]byte{kindOwner}, owner...))
		}
		frame = record.appendFrame(frame[:0])
		if err := write(frame); err != nil {
			return err
		}
	}
	return out.Flush()
}

func (r *Record) appendFrame(dst []byte) []byte {
	dst = append(dst, byte(r.Kind))
	switch r.Kind {
	case ParkedEvent:
		p := &r.Parked
		superseded := byte(0)
		if p.Superseded {
			superseded = 1
		}
		dst = append(appendNanoseconds(dst, p.Since.Wall, p.Since.Event, p.Due), superseded)
		return append(event.AppendSized(event.AppendSized(dst, p.OrderLine), p.KeyLine), p.Event...)
	case state.TimerEntry:
		dst = appendNanoseconds(append(dst, r.Queue), r.At)
		fallthrough
	case state.KeyedEntry:
		dst = event.AppendSized(dst, r.Key)
		fallthrough
	case state.LocalEntry:
		dst = event.AppendSized(dst, r.Piece)
	}
	return append(dst, r.Value...)
}

func appendNanoseconds(dst []byte, times ...event.Time) []byte {
	for _, t := range times {
		dst = wire.AppendFixed(dst, t)
	}
	return dst
}

// parseFrame undoes appendFrame, and leaves the owner as it is.
func (r *Record) parseFrame(frame []byte) (ok bool) {
	f := fields{rest: frame}
	*r = Record{Owner: r.Owner}
	r.Kind = state.EntryKind(f.fixed(1)[0])
	switch r.Kind {
	case ParkedEvent:
		p := &r.Parked
		p.Since.Wall = f.time()
		p.Since.Event = f.time()
		p.Due = f.time()
		p.Superseded = f.fixed(1)[0] != 0
		p.OrderLine = f.sized()
		p.KeyLine = f.sized()
		p.Event = f.rest
		return !f.short
	case state.TimerEntry:
		r.Queue = f.fixed(1)[0]
		r.At = f.time()
		fallthrough
	case state.KeyedEntry:
		r.Key = f.sized()
		fallthrough
	case state.LocalEntry:
		r.Piece = f.sized()
	case TableBytes:
	default:
		return false
	}
	r.Value = f.rest
	return !f.short
}

// fields reads a frame. Past its end it gives zeros, and becomes short.
type fields struct {
	rest  []byte
	short bool
}

func (f *fields) fixed(size int) (field []byte) {
	if len(f.rest) < size {
		f.short = true
		return make([]byte, size)
	}
	field, f.rest = f.rest[:size], f.rest[size:]
	return field
}

func (f *fields) time() event.Time { return wire.ReadFixed[event.Time](f.fixed(wire.Int64Bytes)) }

func (f *fields) sized() []byte {
	field, rest, ok := event.CutSized(f.rest)
	f.rest, f.short = rest, f.short || !ok
	return field
}
