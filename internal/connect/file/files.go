package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"example.com/garnish/internal/base/tempfile"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format"
)

// files reads a fixed list of files, one after another, each to its end.
type files struct {
	progress
	source  *Source
	series  *format.Series
	paths   []string // those that have not been opened
	current *format.Reader
	spools  map[string]*spool // by path

	currentPath string
	finished    *finished // nil unless the paths are a glob's, and a position may be resumed from

	// interrupt ends every wait for a pipe. It is nil unless one is among the paths.
	interrupt  func()
	openStored func(path string) (io.ReadCloser, error)

	// verify, if set, has the last word on how reading ended.
	verify func() error
}

func (s *Source) openFiles(ctx context.Context, paths []string, from source.Position) (*files, error) {
	if s.path == stdinPath {
		paths = []string{stdinPath}
	}
	r := &files{source: s, series: format.NewSeries(s.format), paths: paths, spools: map[string]*spool{}, openStored: s.openStored}
	if slices.ContainsFunc(paths, readsOnce) {
		r.openStored, r.interrupt = s.interruptible()
		defer context.AfterFunc(ctx, r.interrupt)()
	}
	if err := r.start(from); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *files) start(from source.Position) error {
	first := 0
	if from.Origin != "" && len(r.paths) > 0 && !readsOnce(r.paths[0]) {
		first = indexOfOrigin(r.paths, from.Origin)
		if first < 0 {
			return errMissingOrigin(from.Origin, r.source.path)
		}
	} else {
		from = source.Position{}
	}
	unread := r.paths[first:]
	if r.source.remembersFiles(r.paths) {
		var err error
		r.finished, unread, err = r.source.sortOut(r.paths, first, from)
		if err != nil {
			return err
		}
	}
	size := totalSize(r.paths)
	r.total.Add(size)
	r.read.Add(size - totalSize(unread))
	if from.Offset == 0 {
		if err := r.survey(); err != nil {
			return err
		}
	}
	r.paths = unread
	from.Finished = ""
	return r.openNext(from)
}

func errMissingOrigin(origin, glob string) error {
	return fmt.Errorf("%s: this file was being read, and is no longer among those of %s; put it back, or start afresh with an empty state directory", origin, glob)
}

func totalSize(paths []string) (size int64) {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			size += info.Size()
		}
	}
	return size
}

// indexOfOrigin finds a file also after its folder was moved, or is named from
// elsewhere. The position's own checks then say whether it is the same.
func indexOfOrigin(paths []string, origin string) int {
	if len(paths) == 1 && filepath.Ext(paths[0]) == filepath.Ext(origin) {
		return 0
	}
	best, longest := -1, 0
	for i, path := range paths {
		if path == origin {
			return i
		}
		shared := 0
		for a, b := path, origin; a != filepath.Dir(a) && filepath.Base(a) == filepath.Base(b); a, b = filepath.Dir(a), filepath.Dir(b) {
			shared++
		}
		if shared > longest {
			best, longest = i, shared
		}
	}
	return best
}

func readsOnce(path string) bool { return path == stdinPath || isPipe(path) }

// survey judges CSV types ahead of reading. For that, a table that comes
// through a pipe is copied to disk; an input's first rows are held instead.
func (r *files) survey() error {
	var parts []format.Part
	for _, path := range r.paths {
		part := r.part(path, new(atomic.Int64))
		if !r.source.format.HasCells(part.Origin) {
			continue
		}
		if readsOnce(path) {
			if !r.source.format.Whole {
				break
			}
			if err := r.spool(path); err != nil {
				return fmt.Errorf("%s: cannot copy it to a temporary file: %w", part.Origin, err)
			}
		}
		parts = append(parts, part)
	}
	return r.series.Survey(parts)
}

func (r *files) part(path string, count *atomic.Int64) format.Part {
	origin := originOf(path)
	return format.Part{Origin: origin, Open: func() (io.ReadCloser, error) {
		if s := r.spools[path]; s != nil {
			return unpack(origin, io.NopCloser(io.NewSectionReader(s.file, 0, s.size)), count)
		}
		stored, err := r.openStored(path)
		if err != nil {
			return nil, err
		}
		return unpack(origin, stored, count)
	}}
}

func originOf(path string) string {
	if path == stdinPath {
		return stdinOrigin
	}
	return path
}

func (s *Source) openStored(path string) (io.ReadCloser, error) {
	if path == stdinPath {
		return io.NopCloser(s.stdin), nil
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, describe(path, err)
	}
	return f, nil
}

func (r *files) openNext(from source.Position) (err error) {
	if len(r.paths) == 0 {
		return nil
	}
	r.current, err = r.series.Open(r.part(r.paths[0], &r.read), from)
	if err == nil {
		r.currentPath, r.paths = r.paths[0], r.paths[1:]
	}
	return err
}

func (r *files) Read(ctx context.Context, c *source.Chunk) error {
	if r.interrupt != nil {
		defer context.AfterFunc(ctx, r.interrupt)()
	}
	err := r.next(ctx, c)
	if err != nil && r.verify != nil && ctx.Err() == nil {
		if unsettled := r.verify(); unsettled != nil {
			return unsettled
		}
	}
	return err
}

func (r *files) next(ctx context.Context, c *source.Chunk) error {
	c.Reset()
	for r.current != nil || len(r.paths) > 0 {
		if r.current == nil {
			if err := r.openNext(source.Position{}); err != nil {
				return err
			}
		}
		if err := r.current.Read(ctx, c); !errors.Is(err, io.EOF) {
			c.Start.Finished = r.finished.String()
			return err
		}
		r.current.Close() // nothing is lost if closing fails after reading
		r.current = nil
		r.finished.add(r.currentPath)
	}
	return io.EOF
}

func (r *files) Close() (err error) {
	if r.interrupt != nil {
		r.interrupt()
	}
	if r.current != nil {
		err = r.current.Close()
	}
	for _, s := range r.spools {
		s.file.Close()
	}
	r.current = nil
	r.paths = nil
	r.spools = nil
	return err
}

// spool is a pipe's bytes in a temporary file.
type spool struct {
	file *tempfile.File
	size int64
}

func (r *files) spool(path string) error {
	pipe, err := r.openStored(path)
	if err != nil {
		return err
	}
	defer pipe.Close()
	s := &spool{}
	s.file, err = tempfile.New("garnish-*.csv")
	if err != nil {
		return err
	}
	r.spools[path] = s
	s.size, err = io.Copy(s.file, pipe)
	r.total.Add(s.size)
	return err
}
