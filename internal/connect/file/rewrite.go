package file

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Rewrite replaces the file, or its partial file, with what write makes, which gets the file's
// permissions. Links to the file stay. Nothing changes until the new one is whole.
func (t Target) Rewrite(partial bool, write func(io.Writer) error) error {
	if t.isStream() {
		return t.rewriteStream(write)
	}
	path := followLink(t.Path)
	draft, err := createLocked(filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".part"))
	if err != nil {
		return err
	}
	defer draft.Close()
	if err := t.fill(draft, write); err != nil {
		return errors.Join(err, os.Remove(draft.name))
	}
	if err := draft.closeFile(); err != nil {
		return err
	}
	if partial {
		path = t.Partial()
	}
	return renameDurably(draft.name, path, draft.newFolders...)
}

// PublishPartial puts what Rewrite has left in the partial file in the place of the file.
func (t Target) PublishPartial() error {
	return renameDurably(t.Partial(), followLink(t.Path), filepath.Dir(t.Partial()))
}

func renameDurably(from, to string, folders ...string) error {
	err := os.Rename(from, to)
	for _, folder := range folders {
		err = errors.Join(err, syncFolder(folder))
	}
	if err != nil {
		return writeError(to, err)
	}
	return nil
}

func (t Target) rewriteStream(write func(io.Writer) error) error {
	s, err := t.openStream(0)
	if err != nil {
		return err
	}
	return errors.Join(write(s), s.Close())
}

func (t Target) fill(draft *Sink, write func(io.Writer) error) error {
	if err := draft.regular.Truncate(0); err != nil {
		return writeError(draft.name, err)
	}
	old, err := openLocked(t.Path, 0, 0)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if old != nil {
		defer old.Close()
		copyAccess(draft.regular, old.regular)
	}
	buffered := bufio.NewWriter(draft)
	if err := write(buffered); err != nil {
		return err
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	if err := draft.regular.Sync(); err != nil {
		return writeError(draft.name, err)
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
