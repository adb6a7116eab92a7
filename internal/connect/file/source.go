// Package file reads records from files, objects in S3, pipes and standard input, and
// writes outputs to them.
package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"example.com/garnish/internal/base/s3url"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format"
)

const (
	stdinPath   = "-"
	stdinOrigin = "stdin"
)

// Options is what a Source needs beside its settings.
type Options struct {
	Whole bool      // the records are a table's
	Once  bool      // no position will be resumed from
	Stdin io.Reader // what "-" reads; by default os.Stdin
	// Eager has a followed glob in S3 listed at every probe, which is for tests.
	Eager bool
	// Persist repeats a request to S3 for as long as that is down. If it is nil, outages are returned.
	Persist func(ctx context.Context, try func() error) error
}

// Readable is a [Source] or [Objects].
type Readable interface {
	source.Snapshot
	// Changed is Reopen for those who read the files themselves.
	Changed(ctx context.Context, have string) (paths []string, stamp string, err error)
	// ReadFile returns all of one of those, as it is stored, or source.ErrUnsettled.
	ReadFile(ctx context.Context, path string) ([]byte, error)
}

// New returns the source that src.File names, on this machine or in S3. It touches neither.
func New(src config.Source, opts Options) Readable {
	if s3url.Is(src.File) {
		return NewObjects(src, opts)
	}
	return NewSource(src, opts)
}

// Source is a file, the files of a glob, or standard input. It implements
// source.Snapshot. Its readers implement source.Sized, and source.Log if it is
// followed, or is a pipe and no table.
type Source struct {
	path   string
	follow bool
	format format.Options
	stdin  io.Reader

	writers *writers

	mu      sync.Mutex
	trusted string // a stamp whose content can no longer change unnoticed
}

// NewSource returns the source that src.File names. It touches no file.
func NewSource(src config.Source, opts Options) *Source {
	if opts.Stdin == nil {
		opts.Stdin = os.Stdin
	}
	return &Source{
		path: src.File, follow: src.Follow, stdin: opts.Stdin, writers: new(writers),
		format: format.Options{Source: src, Whole: opts.Whole, Once: opts.Once && !src.Follow},
	}
}

// Open implements source.Source. A pipe cannot be read again, so it goes on
// with whatever comes next, whatever from says.
func (s *Source) Open(ctx context.Context, from source.Position) (source.Reader, error) {
	switch {
	case s.IsPipe() && !s.format.Whole, s.follow && s.path != stdinPath && isPipe(s.path):
		return s.openPipe(ctx)
	case s.follow && s.path != stdinPath:
		return s.openFollower(ctx, from)
	}
	paths, err := s.Paths()
	if err != nil {
		return nil, err
	}
	r, err := s.openFiles(ctx, paths, from)
	if err != nil {
		return nil, err
	}
	return r, nil
}

// IsPipe implements source.Pipe.
func (s *Source) IsPipe() bool { return readsOnce(s.path) }

// Paths returns the files that there are to read now, in name order. That there
// are none is an error, unless the source is followed or is standard input.
func (s *Source) Paths() ([]string, error) {
	if s.path == stdinPath {
		return nil, nil
	}
	info, err := os.Stat(s.path)
	switch {
	case err == nil && info.IsDir():
		return nil, fmt.Errorf("%s is a folder; name a file, or its files as in %s", s.path, filepath.Join(s.path, "*.csv"))
	case err == nil:
		return []string{s.path}, nil
	case !isPattern(s.path) && s.follow && errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case !isPattern(s.path):
		return nil, describe(s.path, err)
	}
	paths, err := filepath.Glob(s.pattern())
	if err != nil {
		return nil, fmt.Errorf("%s: no file has this name, and it is not a valid glob: %w", s.path, err)
	}
	paths = slices.DeleteFunc(paths, func(path string) bool {
		info, err := os.Stat(path)
		return s.hides(path) || err == nil && info.IsDir()
	})
	if len(paths) == 0 && !s.follow {
		return nil, noMatchError(s.path)
	}
	slices.Sort(paths)
	return paths, nil
}

type noMatchError string

func (e noMatchError) Error() string { return string(e) + ": no file matches" }
func (noMatchError) Unwrap() error   { return fs.ErrNotExist }

func isPattern(path string) bool { return strings.ContainsAny(path, "*?[") }

func (s *Source) hides(path string) bool { return isHidden(filepath.Base(s.path), filepath.Base(path)) }

// isHidden reports whether a name is that of a hidden file that the glob does not ask
// for. As in a shell, those are left out: they are often half-written copies.
// So are the file that Excel keeps beside an open workbook, and Spark's markers.
func isHidden(glob, name string) bool {
	return strings.HasPrefix(name, ".") && !strings.HasPrefix(glob, ".") ||
		strings.HasPrefix(name, "~$") && format.OfName(name) == format.XLSX ||
		sparkMarker.MatchString(name) && !strings.HasPrefix(glob, "_")
}

var sparkMarker = regexp.MustCompile(`^_(SUCCESS|(common_)?metadata|(started|committed)_\w+)$`)

// split returns the longest leading folder that exists under its literal name,
// and the rest of the path.
func (s *Source) split() (folder, rest string) {
	folder = filepath.Dir(s.path)
	rest = filepath.Base(s.path)
	for isPattern(folder) {
		if _, err := os.Stat(folder); err == nil {
			break
		}
		folder, rest = filepath.Dir(folder), filepath.Join(filepath.Base(folder), rest)
	}
	return folder, rest
}

func (s *Source) pattern() string {
	folder, rest := s.split()
	return filepath.Join(literal(folder), rest)
}

// literal returns the pattern that matches only path.
func literal(path string) string {
	return strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]").Replace(path)
}

// Covers reports whether the source would read path, now or once it exists.
func (s *Source) Covers(path string) bool {
	if s.path == stdinPath {
		redirected, size := regularFile(s.stdin)
		if size < 0 {
			return false
		}
		a, errA := redirected.Stat()
		b, errB := os.Stat(path)
		return errA == nil && errB == nil && os.SameFile(a, b)
	}
	paths, _ := s.Paths()
	if SameFile(s.path, path) || slices.ContainsFunc(paths, func(p string) bool { return SameFile(p, path) }) {
		return true
	}
	if !isPattern(s.path) || slices.Contains(paths, s.path) {
		return false
	}
	folder, rest := s.split()
	pattern := filepath.Join(literal(resolve(folder)), rest)
	for _, name := range []string{resolve(path), filepath.Join(resolve(filepath.Dir(path)), filepath.Base(path))} {
		if matched, _ := filepath.Match(pattern, name); matched && !s.hides(name) {
			return true
		}
	}
	// A folder that the glob matches may be a link to the path's.
	folders, _ := filepath.Glob(filepath.Dir(pattern))
	matched, _ := filepath.Match(filepath.Base(pattern), filepath.Base(path))
	return matched && !s.hides(path) && slices.ContainsFunc(folders, func(f string) bool { return SameFile(f, filepath.Dir(path)) })
}

// SameFile reports whether two paths lead to one file, or will once it exists.
func SameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA == nil && errB == nil {
		return os.SameFile(infoA, infoB)
	}
	return resolve(a) == resolve(b)
}

// resolve returns the absolute path without links, as far as it exists. A link
// to something that does not exist yet is followed too.
func resolve(path string) string {
	const maxLinks = 40
	rest := ""
	for links := 0; ; {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			path = resolved
			break
		}
		folder, name := filepath.Split(strings.TrimRight(filepath.FromSlash(path), string(filepath.Separator)))
		if target, err := os.Readlink(path); err == nil && links < maxLinks {
			path, links = target, links+1
			if !filepath.IsAbs(target) {
				path = folder + target
			}
			continue
		}
		if name == "" {
			break
		}
		path = folder
		rest = filepath.Join(name, rest)
	}
	if !filepath.IsAbs(path) {
		if here, err := os.Getwd(); err == nil {
			path = filepath.Join(resolve(here), path)
		}
	}
	return filepath.Join(path, rest)
}

// isPipe reports whether path is something that can be read only once.
func isPipe(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular() && !info.IsDir()
}

// regularFile returns r as a file and its size, which is -1 if it is not one.
func regularFile(r io.Reader) (*os.File, int64) {
	if f, ok := r.(*os.File); ok {
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
			return f, info.Size()
		}
	}
	return nil, -1
}

// describe puts the path first, and leaves out the name of the system call.
func describe(path string, err error) error { return fmt.Errorf("%s: %w", path, cause(err)) }

func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
