package file

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"example.com/garnish/internal/data/source"
)

// A glob's position lists the files that have been read to their ends, since a new one
// may sort anywhere among them: day-10 comes before day-9. The list is its version and
// then a word for each file, which is the file's place and its content as hashes.
const finishedVersion = "1"

// finished spells that list. It only grows, so the positions of all chunks share its
// memory. A nil one lists nothing.
type finished struct {
	identify func(path string) fileID
	text     strings.Builder
}

func newFinished(identify func(path string) fileID) *finished {
	f := &finished{identify: identify}
	f.text.WriteString(finishedVersion)
	return f
}

// fileID is what a file is known by.
type fileID struct {
	place   string // its path within the glob's folder
	content string // its name, its size and its first bytes, which outlast an edit of the glob
}

func (id fileID) word() string { return " " + id.place + ":" + id.content }

// remembersFiles reports whether the positions in some paths need the list.
func (s *Source) remembersFiles(paths []string) bool {
	isGlob := len(paths) > 0 && paths[0] != s.path
	return isGlob && !s.format.Whole && !s.format.Once && !slices.ContainsFunc(paths, readsOnce)
}

// sortOut parts the paths into those that were finished at a position and those to
// read, of which paths[current] is the first.
func (s *Source) sortOut(paths []string, current int, from source.Position) (done *finished, unread []string, err error) {
	folder, _ := s.split()
	done = newFinished(func(path string) fileID { return identifyFile(folder, path) })
	if from.Finished == "" { // a position without the list has read all that sorts before it
		for _, path := range paths[:current] {
			done.add(path)
		}
		return done, paths[current:], nil
	}
	unread, err = done.sortOut(s.path, slices.Concat(paths[:current], paths[current+1:]), from.Finished)
	return done, slices.Insert(unread, 0, paths[current]), err
}

// sortOut lists those of a glob's paths that are on an earlier list, and returns the
// others. Files that are gone are forgotten.
func (f *finished) sortOut(glob string, paths []string, earlier string) (unread []string, err error) {
	words := strings.Split(earlier, " ")
	if words[0] != finishedVersion {
		return nil, fmt.Errorf("%s: the position was saved by a newer version of Garnish; upgrade to go on from it", glob)
	}
	contentAt := map[string]string{}
	copies := map[string]int{}
	for _, word := range words[1:] {
		place, content, _ := strings.Cut(word, ":")
		contentAt[place] = content
		copies[content]++
	}
	var elsewhere []string
	for _, path := range paths {
		id := f.identify(path)
		content, known := contentAt[id.place]
		switch {
		case !known:
			elsewhere = append(elsewhere, path)
		case content != id.content:
			return nil, fmt.Errorf("%s: this file has changed since it was read to its end; move it away, give it a new name to have all of it read, or read all files again with --reset and the names of its input and the outputs", path)
		default:
			copies[id.content]--
			f.list(id)
		}
	}
	for _, path := range elsewhere {
		id := f.identify(path)
		if copies[id.content] <= 0 {
			unread = append(unread, path)
			continue
		}
		copies[id.content]-- // it has moved
		f.list(id)
	}
	return unread, nil
}

// identifyFile takes the folder of the glob, so that it can be moved. It takes a file
// that cannot be read for an empty one, and leaves the report to its reader.
func identifyFile(folder, path string) fileID {
	const headBytes = 4096
	content := xxh3.New()
	fmt.Fprintln(content, filepath.Base(path), totalSize([]string{path}))
	if file, err := os.Open(path); err == nil {
		_, _ = io.CopyN(content, file, headBytes)
		file.Close()
	}
	place, _ := filepath.Rel(folder, path) // the glob found it there
	return fileID{place: fmt.Sprintf("%x", xxh3.HashString(filepath.ToSlash(place))), content: fmt.Sprintf("%x", content.Sum64())}
}

func (f *finished) add(path string) {
	if f != nil {
		f.list(f.identify(path))
	}
}

func (f *finished) list(id fileID) { f.text.WriteString(id.word()) }

func (f *finished) String() string {
	if f == nil {
		return ""
	}
	return f.text.String()
}
