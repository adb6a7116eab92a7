package file

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Partial returns where Replace writes: beside the file, wherever links lead.
func (t Target) Partial() string { return followLink(t.Path) + ".partial" }

func followLink(path string) string {
	if _, err := os.Readlink(path); err == nil {
		return resolve(path)
	}
	return path
}

// Replace is Create, except that a file which exists stays as it is until Publish.
// It also stays locked, which keeps other writers from it and from the partial file.
func (t Target) Replace() (*Sink, error) {
	if _, err := os.Stat(t.Path); err != nil || t.isStream() {
		return t.Create()
	}
	old, err := openLocked(t.Path, 0, 0)
	if err != nil {
		return nil, err
	}
	s, err := createLike(t.Partial(), old.regular)
	if err != nil {
		return nil, errors.Join(err, old.Close())
	}
	s.replaced = old
	s.compress(t.compression())
	return s.startAt(0, t.Array)
}

// createLike makes a new file that no more people can read than can read model.
func createLike(path string, model *os.File) (*Sink, error) {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, writeError(path, err)
	}
	s, err := openLocked(path, os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	s.newFolders = []string{filepath.Dir(path)}
	copyAccess(s.regular, model)
	return s, nil
}

// reopen opens the file that a mark is about.
func (t Target) reopen(m Mark) (*Sink, error) {
	s, err := t.openMarked(m)
	if err == nil {
		s.compress(t.compression())
	}
	return s, err
}

// openMarked takes a partial file that is gone to have been published just before a crash, and to be the output itself.
func (t Target) openMarked(m Mark) (*Sink, error) {
	if _, err := os.Stat(t.Partial()); !m.Partial || err != nil {
		return openLocked(t.Path, 0, 0)
	}
	old, err := createLocked(t.Path)
	if err != nil {
		return nil, err
	}
	s, err := openLocked(t.Partial(), 0, 0)
	if err != nil {
		return nil, errors.Join(err, old.Close())
	}
	s.replaced = old
	return s, nil
}

// Partial returns the file that is being written in the output's place, or "".
func (s *Sink) Partial() string {
	if s.replaced == nil {
		return ""
	}
	return s.name
}

// Publish puts a partial file, which must have been flushed, in the place of the
// output. Nothing can be written afterwards.
func (s *Sink) Publish() error {
	old := s.replaced
	if old == nil {
		return nil
	}
	if err := s.closeFile(); err != nil {
		return err
	}
	path := followLink(old.name)
	err := os.Rename(s.name, path)
	if err != nil { // a file that is mounted into a container, for one, cannot be replaced
		err = moveInto(old.regular, s.name)
	} else if s.marked.Version != 0 {
		err = syncFolder(filepath.Dir(path))
	}
	if err != nil {
		return writeError(old.name, err)
	}
	s.replaced, s.marked.Partial = nil, false
	return old.Close()
}

func moveInto(file *os.File, path string) error {
	content, err := os.Open(path)
	if err != nil {
		return err
	}
	size, err := io.Copy(file, content)
	if err := errors.Join(err, content.Close()); err != nil {
		return err
	}
	if err := errors.Join(file.Truncate(size), file.Sync()); err != nil {
		return err
	}
	return os.Remove(path)
}
