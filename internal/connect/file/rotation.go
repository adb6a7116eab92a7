package file

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/stream"
)

// This file finds files again that were rotated while nobody was looking.

// recoverAll reopens the files of a saved position, under whatever names they
// have now, and then those that came and went after them.
func (f *follower) recoverAll(marks []tailMark) error {
	moved := map[*tail]string{}
	for _, m := range marks {
		m.Path = f.source.rebase(m.Path)
		t, name, err := f.find(m, candidates(m))
		switch {
		case err != nil:
			return err
		case t != nil:
			f.tails = append(f.tails, t)
			if t.away && !m.Away {
				moved[t] = name
			}
		case m.Known > m.At.Offset:
			return fmt.Errorf("%s: the file that was being read is gone or was truncated, with unread records after line %d; "+
				"put it back in its folder, or start afresh with an empty state directory", m.Path, m.At.Line)
		case !m.Away && m.At.Offset > 0:
			f.warn(m, "the file that was being read is gone or was truncated; anything that was written to it after this line is lost")
		}
	}
	for _, t := range slices.Clone(f.tails) {
		if err := f.addSuccessors(t, moved[t]); err != nil {
			return err
		}
	}
	return nil
}

// rebase returns what a path from a saved position is called now that its
// folder may have been moved, or be named from elsewhere.
func (s *Source) rebase(path string) string {
	if _, err := os.Stat(s.path); err == nil || !isPattern(s.path) {
		return s.path
	}
	folder, rest := s.split()
	name := ""
	for range strings.Count(rest, string(filepath.Separator)) + 1 {
		path, name = filepath.Dir(path), filepath.Join(filepath.Base(path), name)
	}
	return filepath.Join(folder, name)
}

// siblings lists the folder of path, and that of its target if it is a link.
func siblings(path string) (names []string) {
	folders := []string{filepath.Dir(path)}
	if target := filepath.Dir(resolve(path)); !SameFile(target, folders[0]) {
		folders = append(folders, target)
	}
	for _, folder := range folders {
		entries, _ := os.ReadDir(folder) // what cannot be listed cannot be found
		for _, entry := range entries {
			if entry.Type().IsRegular() {
				names = append(names, filepath.Join(folder, entry.Name()))
			}
		}
	}
	return names
}

// candidates lists where a file may be now, the likeliest first: under any name
// with its identity, under its own, or as a copy whose name starts like that.
func candidates(m tailMark) iter.Seq[string] {
	return func(yield func(string) bool) {
		// Most files are where they were, and listing a folder for each would be slow.
		if id, _ := identify(m.Path); id == m.ID {
			more := yield(m.Path)
			if !more || m.At.Offset == 0 {
				return
			}
		}
		for _, name := range rotationCandidates(m) {
			if !yield(name) {
				return
			}
		}
	}
}

func rotationCandidates(m tailMark) []string {
	var same, alike []string
	stem := strings.TrimSuffix(filepath.Base(m.Path), filepath.Ext(m.Path))
	for _, name := range append([]string{m.Path}, siblings(m.Path)...) {
		if id, _ := identify(name); id != "" && id == m.ID {
			same = append(same, name)
		} else if m.At.Offset > 0 && strings.HasPrefix(filepath.Base(name), stem) {
			alike = append(alike, name)
		}
	}
	if m.At.Offset == 0 { // there is no content to go by, and identities are reused
		same = slices.DeleteFunc(same, func(name string) bool { return !strings.HasPrefix(filepath.Base(name), stem) })
	}
	return append(same, alike...)
}

// find opens the first of the named files whose content agrees with m.
func (f *follower) find(m tailMark, names iter.Seq[string]) (*tail, string, error) {
	for name := range names {
		if info, err := os.Stat(name); err != nil || f.tailOf(info) != nil {
			continue
		}
		t, err := openTail(f.series, m.Path, name, m.At)
		if err == nil {
			return t, name, nil
		}
		id, _ := identify(name)
		isOriginal := name == m.Path || id == m.ID
		if isOriginal && !errors.Is(err, stream.ErrChanged) {
			return nil, "", err
		}
	}
	return nil, "", nil
}

// nameOf returns what a file that was rotated away is called now, or "".
func nameOf(t *tail) string {
	for _, name := range siblings(t.path) {
		if info, err := os.Stat(name); err == nil && os.SameFile(info, t.info) {
			return name
		}
	}
	return ""
}

var digitRuns = regexp.MustCompile(`[0-9]+`)

// rotatedName is a name that rotation gave a file.
type rotatedName struct {
	name    string
	shape   string // the name without its numbers and its compression
	numbers string
	packed  bool
	info    fs.FileInfo
}

// parseRotated leaves alone the numbers in the followed name itself, so that
// the files of web1.log are not taken for those of web2.log.
func parseRotated(path, name string) rotatedName {
	stem := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	rest, related := strings.CutPrefix(filepath.Base(name), stem)
	if !related {
		return rotatedName{}
	}
	plain := strings.TrimSuffix(strings.TrimSuffix(rest, ".gz"), ".zst")
	return rotatedName{
		name:    name,
		shape:   digitRuns.ReplaceAllString(plain, "0"),
		numbers: strings.Join(digitRuns.FindAllString(plain, -1), ""),
		packed:  plain != rest,
	}
}

// compareNames orders files from old to new as most tools name them: counters
// grow with age, and dates with youth.
func compareNames(a, b rotatedName) int {
	const longestCounter = 4
	order := cmp.Or(len(a.numbers)-len(b.numbers), strings.Compare(a.numbers, b.numbers))
	if len(a.numbers) <= longestCounter {
		return -order
	}
	return order
}

// compareAge orders files from old to new. Files are packed oldest first, and a
// packed file's time may be that of its packing, so only like is compared with like.
func compareAge(a, b rotatedName) int {
	switch {
	case a.packed == b.packed:
		return cmp.Or(a.info.ModTime().Compare(b.info.ModTime()), compareNames(a, b))
	case a.packed:
		return -1
	}
	return 1
}

// succeeds reports whether r was written after old.
func (r rotatedName) succeeds(old rotatedName) bool {
	byName := compareNames(r, old)
	byTime := r.info.ModTime().Compare(old.info.ModTime())
	switch {
	case r.packed == old.packed:
		return compareAge(old, r) < 0
	case r.packed:
		return byName > 0 && byTime >= 0
	}
	return byName > 0 || byTime > 0
}

// addAfter adds t, which has the name that old had, behind the files that had it in
// between: those may have come and gone since old was seen to leave. old may be nil.
func (f *follower) addAfter(old, t *tail) error {
	at := len(f.tails)
	f.tails = append(f.tails, t)
	if old == nil {
		return nil
	}
	err := f.addSuccessors(old, nameOf(old)) // which passes over t, should that be rotated meanwhile
	f.tails = append(slices.Delete(f.tails, at, at+1), t)
	return err
}

// addSuccessors adds the files that took the place of t, which is now called
// name, and were rotated away in their turn: those named like it and newer.
func (f *follower) addSuccessors(t *tail, name string) error {
	old := parseRotated(t.path, name)
	if name == "" || old.numbers == "" {
		return nil
	}
	var err error
	old.info, err = t.window.file.Stat()
	if err != nil {
		return describe(name, err)
	}
	generations := map[string]rotatedName{}
	for _, sibling := range siblings(t.path) {
		r := parseRotated(t.path, sibling)
		_, twice := generations[r.numbers] // while it is being packed, and then only the plain one is whole
		if r.shape != old.shape || r.numbers == old.numbers || twice && r.packed {
			continue
		}
		r.info, err = os.Stat(sibling)
		if err == nil {
			generations[r.numbers] = r
		}
	}
	for _, r := range slices.SortedFunc(maps.Values(generations), compareAge) {
		if !r.succeeds(old) || f.tailOf(r.info) != nil {
			continue
		}
		successor, err := openTail(f.series, t.path, r.name, source.Position{})
		if err != nil {
			return err
		}
		f.tails = append(f.tails, successor)
	}
	return nil
}
