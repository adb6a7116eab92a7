package file

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"sync/atomic"
	"time"

	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format"
	"example.com/garnish/internal/format/stream"
)

// tail is one followed file. It stays with the file, whatever that is called.
type tail struct {
	path   string // the followed name under which the file was written
	id     string
	info   fs.FileInfo // as of the last probe
	window *window
	reader *format.Reader

	idle      bool      // the reader has nothing before the next change
	away      bool      // path no longer leads to this file
	changedAt time.Time // when it was last seen to grow or move
	marked    bool      // its mark has not changed since the marker took it
}

// openTail opens the file that is called name now as the one written at path.
func openTail(series *format.Series, path, name string, from source.Position) (t *tail, err error) {
	t = &tail{path: path, away: name != path, changedAt: time.Now()}
	t.reader, err = series.Open(format.Part{Origin: path, Open: func() (io.ReadCloser, error) { return t.open(name) }}, from)
	if err != nil {
		return nil, err
	}
	return t, nil
}

func (t *tail) open(name string) (io.ReadCloser, error) {
	f, err := openShared(name)
	if err != nil {
		return nil, describe(name, err)
	}
	t.info, err = f.Stat()
	if err != nil {
		f.Close()
		return nil, describe(name, err)
	}
	t.id, _ = identify(name)
	t.window = &window{file: f, end: t.info.Size()}
	if !isArchiveName(name) {
		return t.window, nil
	}
	t.window.packed, t.window.final = true, true
	return unpack(name, t.window, new(atomic.Int64))
}

// update moves the end to where info says it is.
func (t *tail) update(info fs.FileInfo) {
	if info.Size() != t.info.Size() || !info.ModTime().Equal(t.info.ModTime()) {
		t.idle = false
		t.changedAt = time.Now()
		t.marked = false
		t.window.quiet = false
	} else if !t.window.quiet && time.Since(t.changedAt) >= stream.QuietTime {
		t.idle, t.window.quiet = false, true
	}
	t.info, t.window.end = info, info.Size()
}

// finish says that no more is coming, so that a last line needs no line end.
func (t *tail) finish() {
	if !t.window.final {
		t.window.final, t.idle = true, false
	}
}

func (t *tail) known() int64 {
	if t.window.at < t.window.end {
		return math.MaxInt64
	}
	return t.reader.Extent()
}

func (t *tail) mark() tailMark {
	return tailMark{Path: t.path, ID: t.id, At: t.reader.Position(), Known: t.known(), Away: t.away}
}

// window reads a file up to an end that its owner moves.
type window struct {
	file    *os.File
	at, end int64
	final   bool
	quiet   bool // end has not moved for stream.QuietTime
	packed  bool
	recent  []byte // the last bytes before at
}

const recentBytes = 512

func (w *window) Read(p []byte) (int, error) {
	n, err := w.file.ReadAt(p[:max(min(int64(len(p)), w.end-w.at), 0)], w.at)
	w.at += int64(n)
	w.recent = append(w.recent, p[max(n-recentBytes, 0):n]...)
	w.recent = w.recent[:copy(w.recent, w.recent[max(len(w.recent)-recentBytes, 0):])]
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return n, cause(err)
	case n > 0:
		return n, nil
	case w.final:
		return 0, io.EOF
	case w.quiet:
		return 0, stream.ErrQuiet
	}
	return 0, stream.ErrPending
}

// Seek moves forward.
func (w *window) Seek(offset int64, whence int) (int64, error) {
	if whence != io.SeekCurrent {
		return 0, errors.ErrUnsupported
	}
	w.at, w.recent = w.at+offset, w.recent[:0]
	return w.at, nil
}

func (w *window) Close() error { return w.file.Close() }

// isIntact reports whether the last bytes that were read are still there. A
// file that was truncated may have grown past them again, so its size cannot tell.
func (w *window) isIntact() bool {
	var buffer [recentBytes]byte
	n, err := w.file.ReadAt(buffer[:len(w.recent)], w.at-int64(len(w.recent)))
	return w.packed || err != nil && !errors.Is(err, io.EOF) || bytes.Equal(buffer[:n], w.recent)
}
