package file

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"

	"example.com/garnish/internal/base/compressed"
)

// progress implements source.Sized.
type progress struct{ read, total atomic.Int64 }

func (p *progress) Progress() (read, total int64) { return p.read.Load(), p.total.Load() }

// counted adds the bytes that are read to a count.
type counted struct {
	r     io.Reader
	count *atomic.Int64
}

func (c counted) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	c.count.Add(int64(n))
	return n, cause(err)
}

// content is what a file holds, unpacked if its first bytes say that it is
// packed. Large reads of a plain file go straight to the caller's memory.
type content struct {
	stored  counted
	closer  io.Closer
	plain   *bufio.Reader
	archive io.ReadCloser // nil for a plain file
}

// unpack returns the content of r, and counts the bytes that it takes from it.
// It closes r if it fails.
func unpack(origin string, r io.ReadCloser, count *atomic.Int64) (*content, error) {
	c := &content{stored: counted{r, count}, closer: r}
	c.plain = bufio.NewReader(c.stored)
	var err error
	c.archive, err = compressed.NewReader(c.plain)
	isPlain := c.archive == nil && err == nil
	if isPlain && isArchiveName(origin) && compressed.EndsInMagic(c.plain) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		r.Close()
		return nil, fmt.Errorf("%s: %w", origin, archiveError(err))
	}
	return c, nil
}

func isArchiveName(path string) bool {
	path = strings.ToLower(path)
	return strings.HasSuffix(path, ".gz") || strings.HasSuffix(path, ".zst")
}

func archiveError(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the archive is cut short; copy or download it again")
	}
	return fmt.Errorf("cannot unpack the archive: %w", err)
}

func (c *content) Read(p []byte) (int, error) {
	if c.archive == nil {
		return c.plain.Read(p)
	}
	n, err := c.archive.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = archiveError(err)
	}
	return n, err
}

// Seek moves forward in a plain file.
func (c *content) Seek(offset int64, whence int) (int64, error) {
	seeker, ok := c.stored.r.(io.Seeker)
	if !ok || c.archive != nil || whence != io.SeekCurrent {
		return 0, errors.ErrUnsupported
	}
	offset -= int64(c.plain.Buffered())
	at, err := seeker.Seek(offset, whence)
	if err == nil {
		c.plain.Reset(c.stored)
		c.stored.count.Add(offset)
	}
	return at, err
}

// Section implements format.Stored.
func (c *content) Section() *io.SectionReader {
	file, size := regularFile(c.stored.r)
	if size < 0 || c.archive != nil {
		return nil
	}
	return io.NewSectionReader(&countedFile{file: file, left: size - int64(c.plain.Buffered()), count: c.stored.count}, 0, size)
}

// countedFile counts as counted does, but no further than the file's size,
// since some parts are read twice.
type countedFile struct {
	file  io.ReaderAt
	left  int64
	count *atomic.Int64
}

func (c *countedFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := c.file.ReadAt(p, offset)
	c.count.Add(min(int64(n), c.left))
	c.left -= min(int64(n), c.left)
	return n, cause(err)
}

func (c *content) Close() error {
	if c.archive != nil {
		c.archive.Close() // it could only repeat what Read has said
	}
	return c.closer.Close()
}
