package file

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Rewrite replaces the file with what write makes of it, and keeps its permissions and any
// link to it. The file is as it was until the new one is whole. old is nil if there is none.
func (t Target) Rewrite(write func(old *io.SectionReader, w io.Writer) error) error {
	if t.isStream() {
		return t.rewriteStream(write)
	}
	s, err := createLocked(t.Partial())
	if err != nil {
		return err
	}
	defer s.Close()
	if err := t.fill(s, write); err != nil {
		return errors.Join(err, os.Remove(s.name))
	}
	if err := s.closeFile(); err != nil {
		return err
	}
	err = os.Rename(s.name, followLink(t.Path))
	for _, folder := range s.newFolders {
		err = errors.Join(err, syncFolder(folder))
	}
	if err != nil {
		return writeError(t.Path, err)
	}
	return nil
}

func (t Target) rewriteStream(write func(old *io.SectionReader, w io.Writer) error) error {
	s, err := t.openStream(0)
	if err != nil {
		return err
	}
	return errors.Join(write(nil, s), s.Close())
}

func (t Target) fill(partial *Sink, write func(old *io.SectionReader, w io.Writer) error) error {
	if err := partial.regular.Truncate(0); err != nil {
		return writeError(partial.name, err)
	}
	var content *io.SectionReader
	old, err := openLocked(t.Path, 0, 0)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if old != nil {
		defer old.Close()
		copyAccess(partial.regular, old.regular)
		size, err := old.regular.Seek(0, io.SeekEnd)
		if err != nil {
			return describe(t.Path, err)
		}
		content = io.NewSectionReader(old.regular, 0, size)
	}
	buffered := bufio.NewWriter(partial)
	if err := write(content, buffered); err != nil {
		return err
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	if err := partial.regular.Sync(); err != nil {
		return writeError(partial.name, err)
	}
	return nil
}

// CheckRewritable fails if Rewrite evidently would. It writes nothing.
func (t Target) CheckRewritable() error {
	if t.isStream() {
		return nil
	}
	if err := CheckCreatable(followLink(t.Path)); err != nil || !t.HoldsData() {
		return err
	}
	return t.CheckWritable()
}

// CheckCreatable fails if a file evidently cannot be made at path. It writes nothing.
func CheckCreatable(path string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return writeError(path, errors.New("it is a folder"))
	}
	for folder := filepath.Dir(path); ; folder = filepath.Dir(folder) {
		info, err := os.Stat(folder)
		switch {
		case errors.Is(err, fs.ErrNotExist) && folder != filepath.Dir(folder):
			continue
		case err == nil && !info.IsDir():
			err = errors.New("it is not a folder")
		case err == nil:
			err = checkAccess(folder)
		}
		if err != nil {
			return writeError(folder, err)
		}
		return nil
	}
}

// SyncFolder makes the names in a folder durable, where the file system can.
func SyncFolder(path string) error { return syncFolder(path) }

// WriteError says that a file could not be written, and what to do about a full disk.
func WriteError(path string, err error) error { return writeError(path, err) }
