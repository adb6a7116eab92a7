package savepoint

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"strconv"

	"github.com/klauspost/compress/zstd"

	"example.com/garnish/internal/base/wire"
)

// ErrForeign reports a file that does not start as a savepoint does.
var ErrForeign = errors.New("this is not a savepoint, or its start is damaged; garnish savepoint makes one, and garnish state import reads JSON Lines")

var errDamaged = errors.New("the savepoint is damaged or cut short; copy it again, or take another")

// File is a savepoint whose checksum is right. It is safe for concurrent use.
type File struct {
	Header
	// ID tells the savepoint from any other, wherever it is kept.
	ID string

	stream *io.SectionReader
}

// Open reads all of a savepoint, to check it. Its content must stay as it is.
func Open(content io.ReaderAt, size int64) (*File, error) {
	version, start, err := Version(io.NewSectionReader(content, 0, size))
	if err != nil {
		return nil, err
	}
	if err := wire.CheckVersion("the savepoint", version, formatVersion); err != nil {
		return nil, err
	}
	end := size - sha256.Size
	if end < start {
		return nil, errDamaged
	}
	f, err := openChecked(content, start, end)
	if err == nil {
		f.Progress.upgrade(int(version))
	}
	return f, err
}

// Version returns a savepoint's format, and the length of the line that gives it.
func Version(content io.Reader) (version uint64, length int64, err error) {
	head := make([]byte, len(magic)+8)
	n, err := io.ReadFull(content, head)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return 0, 0, err
	}
	line, _, whole := bytes.Cut(head[:n], []byte("\n"))
	number, ours := bytes.CutPrefix(line, []byte(magic))
	version, err = strconv.ParseUint(string(number), 10, 32)
	if err != nil || !whole || !ours || version == 0 {
		return 0, 0, ErrForeign
	}
	return version, int64(len(line) + 1), nil
}

func openChecked(content io.ReaderAt, start, end int64) (*File, error) {
	sum := sha256.New()
	stated := make([]byte, sha256.Size)
	if _, err := io.Copy(sum, io.NewSectionReader(content, 0, end)); err != nil {
		return nil, err
	}
	if _, err := io.ReadFull(io.NewSectionReader(content, end, sha256.Size), stated); err != nil {
		return nil, err
	}
	if !bytes.Equal(sum.Sum(nil), stated) {
		return nil, errDamaged
	}
	f := &File{ID: hex.EncodeToString(stated), stream: io.NewSectionReader(content, start, end-start)}
	for frame, err := range f.frames {
		if err == nil && json.Unmarshal(frame, &f.Header) == nil {
			return f, nil
		}
		break
	}
	return nil, errDamaged
}

// Records reads the records, from the first.
func (f *File) Records(yield func(*Record, error) bool) {
	record := new(Record)
	header := true
	for frame, err := range f.frames {
		switch {
		case err != nil:
			yield(nil, err)
			return
		case header:
			header = false
		case len(frame) > 0 && frame[0] == kindOwner:
			record.Owner = string(frame[1:])
		case !record.parseFrame(frame):
			yield(nil, errDamaged)
			return
		case !yield(record, nil):
			return
		}
	}
}

func (f *File) frames(yield func([]byte, error) bool) {
	unpacker, err := zstd.NewReader(bufio.NewReader(io.NewSectionReader(f.stream, 0, f.stream.Size())),
		zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(8*windowBytes))
	if err != nil {
		yield(nil, err)
		return
	}
	defer unpacker.Close()
	var frame bytes.Buffer // grows with what is there, whatever a length claims
	in := bufio.NewReader(unpacker)
	for body := (io.LimitedReader{R: in}); ; frame.Reset() {
		size, err := binary.ReadUvarint(in)
		if errors.Is(err, io.EOF) {
			return
		}
		body.N = int64(min(size, maxFrameBytes))
		if err == nil {
			_, err = frame.ReadFrom(&body)
		}
		if err != nil || uint64(frame.Len()) != size {
			yield(nil, errors.Join(errDamaged, err))
			return
		}
		if !yield(frame.Bytes(), nil) {
			return
		}
	}
}
