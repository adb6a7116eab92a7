package file

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format"
	"example.com/garnish/internal/format/stream"
)

const (
	// A file that has been rotated away is watched for stragglers until it has
	// been quiet for lingerTime; if none takes its place, for abandonTime.
	lingerTime  = 5 * time.Second
	abandonTime = time.Minute
)

// follower is the source.Log of files that grow. It reads its tails in order,
// each to its end, and a file always comes before the one that replaced it.
type follower struct {
	progress
	source   *Source
	series   *format.Series
	tails    []*tail
	warnings []source.Warning // for the next chunk
	listed   fs.FileInfo      // the glob's folder, if it was at rest when last listed
	marker   marker
	growing  atomic.Pointer[[]measured]
}

// measured is a file that may have grown since a probe found its size.
type measured struct {
	file *os.File
	size int64
}

func (s *Source) openFollower(ctx context.Context, from source.Position) (source.Reader, error) {
	if name := s.format.FormatOf(s.path); name == format.YAML {
		return nil, fmt.Errorf("%s: %s cannot be followed; use jsonl, csv or text, or leave follow out", s.path, name)
	}
	f := &follower{source: s, series: format.NewSeries(s.format)}
	err := f.restore(from)
	if err == nil {
		err = f.probe()
	}
	if err == nil && s.format.Source.Multiline != "" && len(f.tails) > 0 {
		// Only silence ends the last record, which a table's first load and a run
		// that stops at the end must not go without.
		wait.For(ctx, stream.QuietTime)
		err = f.probe()
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func (f *follower) restore(from source.Position) error {
	if from.Mark == "" {
		return nil
	}
	m, err := decodeMark(from.Mark)
	if err != nil {
		return fmt.Errorf("%s: the saved position is damaged: %w", f.source.path, err)
	}
	if m.Version > changingMarkVersion {
		return fmt.Errorf("%s: the position was saved by a newer version of Garnish; upgrade to go on from it", f.source.path)
	}
	if m.Current < 0 || m.Current >= len(m.Tails) { // it was saved without follow
		m.Tails = []tailMark{{Path: from.Origin, At: from}}
		m.Current = 0
	}
	m.Tails[m.Current].At.Offset, m.Tails[m.Current].At.Line = from.Offset, from.Line
	return f.recoverAll(m.Tails)
}

func (f *follower) Probe(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return f.probe()
}

// probe costs one stat for each file, and one more for a glob, while nothing
// is renamed or made.
func (f *follower) probe() error {
	for _, t := range slices.Clone(f.tails) {
		if t.away {
			continue
		}
		if info, err := os.Stat(t.path); err == nil && os.SameFile(info, t.info) {
			t.update(info)
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return describe(t.path, err)
		} else {
			t.away = true
			t.changedAt = time.Now()
			t.marked = false
			f.listed = nil
			if err := f.addSuccessors(t, nameOf(t)); err != nil {
				return err
			}
		}
	}
	if err := f.discover(); err != nil {
		return err
	}
	// Old files are measured after new ones, so that all that was written to them
	// before the change is read first.
	for _, t := range f.tails {
		if !t.away {
			continue
		}
		info, err := t.window.file.Stat()
		if err != nil {
			return describe(t.path, err)
		}
		t.update(info)
	}
	f.retire()
	f.measure()
	f.noteGrowing()
	return nil
}

// discover starts on the files that have appeared.
func (f *follower) discover() error {
	if !f.mayHaveNewFiles() {
		return nil
	}
	paths, err := f.source.Paths()
	if err != nil {
		return err
	}
	followed := make(map[string]bool, len(f.tails))
	newest := make(map[string]*tail, len(f.tails))
	for _, t := range f.tails {
		followed[t.path], newest[t.path] = followed[t.path] || !t.away, t
	}
	for _, path := range paths {
		if followed[path] {
			continue
		}
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		if t := f.tailOf(info); t != nil {
			if t.away { // it was renamed to a name that is followed too
				t.path = path
				t.away = false
				t.marked = false
				t.window.final = t.window.packed
				t.update(info)
			}
			continue
		}
		if isArchiveName(path) {
			return fmt.Errorf("%s: a compressed file cannot be followed; leave follow out, or narrow the glob", path)
		}
		t, err := openTail(f.series, path, path, source.Position{})
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			f.listed = nil
			return err
		}
		if err := f.addAfter(newest[path], t); err != nil {
			return err
		}
	}
	return nil
}

func (f *follower) mayHaveNewFiles() bool {
	if slices.ContainsFunc(f.tails, func(t *tail) bool { return !t.away && t.path == f.source.path }) {
		return false
	}
	folder, rest := f.source.split()
	info, err := os.Stat(folder)
	if err != nil || !isPattern(rest) || slices.ContainsFunc([]byte(rest), os.IsPathSeparator) {
		return true
	}
	if f.listed != nil && os.SameFile(info, f.listed) && info.ModTime().Equal(f.listed.ModTime()) {
		return false
	}
	f.listed = nil
	if time.Since(info.ModTime()) > coarsestTick {
		f.listed = info
	}
	return true
}

func (f *follower) tailOf(info fs.FileInfo) *tail {
	for _, t := range f.tails {
		if os.SameFile(t.info, info) {
			return t
		}
	}
	return nil
}

// retire ends the files that were rotated away. A writer keeps to the old file
// until it is told, so that one is not over before its successor has content.
func (f *follower) retire() {
	for i := 0; i < len(f.tails); i++ {
		t := f.tails[i]
		if !t.away {
			continue
		}
		succeeded, replaced := false, false
		for _, later := range f.tails[i+1:] {
			if later.path == t.path {
				succeeded = true
				replaced = replaced || later.info.Size() > 0
			}
		}
		quiet := time.Since(t.changedAt)
		if !replaced && (succeeded || quiet <= abandonTime) {
			continue
		}
		t.finish()
		if !t.idle || quiet <= lingerTime {
			continue
		}
		if open, _ := askByLease(t.window.file); open {
			t.changedAt = time.Now() // a writer that has yet to be told may go on at any time
			continue
		}
		t.reader.Close()
		f.tails = slices.Delete(f.tails, i, i+1)
		i--
	}
}

func (f *follower) measure() {
	var read, total int64
	for _, t := range f.tails {
		read, total = read+t.window.at, total+t.window.end
	}
	f.read.Store(read)
	f.total.Store(total)
}

// noteGrowing takes the last files of a glob, which by their names are the newest.
func (f *follower) noteGrowing() {
	const maxGrowing = 64
	var files []measured
	for _, t := range f.tails[max(0, len(f.tails)-maxGrowing):] {
		if !t.window.final {
			files = append(files, measured{t.window.file, t.window.end})
		}
	}
	f.growing.Store(&files)
}

// Progress looks at the files, since a reader that is behind does not probe until it has caught up.
func (f *follower) Progress() (read, total int64) {
	read, total = f.progress.Progress()
	for _, m := range *f.growing.Load() {
		if info, err := m.file.Stat(); err == nil {
			total += max(0, info.Size()-m.size)
		}
	}
	return read, total
}

func (f *follower) Read(ctx context.Context, c *source.Chunk) error {
	c.Reset()
	for i := 0; i < len(f.tails); i++ {
		t := f.tails[i]
		if t.idle {
			continue
		}
		if !t.window.isIntact() {
			if err := f.startOver(i); err != nil {
				return err
			}
			i--
			continue
		}
		err := t.reader.Read(ctx, c)
		t.marked = false
		if stream.IsEnd(err) {
			t.idle = true
			continue
		} else if err != nil {
			return err
		}
		c.Start.Mark = f.marker.encode(f.tails, i)
		c.Warnings = append(c.Warnings, f.warnings...)
		f.warnings = nil
		f.measure()
		return nil
	}
	return io.EOF
}

// Beginning returns the position before the first record, in the files that are
// there now. It claims no unread records, so a file may still be mended or replaced.
func (f *follower) Beginning() source.Position {
	if len(f.tails) == 0 {
		return source.Position{}
	}
	m := followMark{Version: wholeMarkVersion}
	for _, t := range f.tails {
		mark := t.mark()
		mark.Known = 0
		m.Tails = append(m.Tails, mark)
	}
	encoded, _ := json.Marshal(m) // it is plain data
	return source.Position{Mark: string(encoded)}
}

// startOver replaces a tail whose file was truncated: by the copy that was made
// of it, if there is one, and then the file from its start.
func (f *follower) startOver(i int) error {
	old := f.tails[i]
	m := old.mark()
	rest := slices.Clone(f.tails[i+1:])
	old.reader.Close()
	f.tails = f.tails[:i]
	defer func() { f.tails = append(f.tails, rest...) }()

	copied, _, err := f.find(m, slices.Values(slices.DeleteFunc(rotationCandidates(m), func(name string) bool { return name == m.Path })))
	if err != nil {
		return err
	}
	if copied != nil {
		f.tails = append(f.tails, copied)
		copied.finish()
		f.warn(m, "the file was truncated; its copy is read to the end, and then the file from its start")
	} else {
		f.warn(m, "the file was truncated, and is read from its start; anything that was written after this line before that is lost")
	}
	f.listed = nil
	if old.away {
		return nil
	}
	fresh, err := openTail(f.series, m.Path, m.Path, source.Position{})
	if err == nil {
		f.tails = append(f.tails, fresh)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (f *follower) warn(m tailMark, message string) {
	const maxWarnings = 100
	if len(f.warnings) < maxWarnings {
		message = fmt.Sprintf("%s:%d: %s", m.Path, max(m.At.Line, 1), message)
		f.warnings = append(f.warnings, source.Warning{Topic: message, Message: message})
	}
}

func (f *follower) Close() (err error) {
	for _, t := range f.tails {
		err = errors.Join(err, t.reader.Close())
	}
	f.tails = nil
	return err
}
