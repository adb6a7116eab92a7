package file

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// DraftPrefix starts the names of the temporary files that a crash in WriteWhole leaves.
const DraftPrefix = ".garnish-"

// WriteWhole makes a file, and its folders, so that a crash leaves all of it or
// nothing under its name. Unless it may replace one that is there, that is an
// fs.ErrExist.
func WriteWhole(path string, replace bool, write func(io.Writer) error) error {
	return writeWhole(path, 0o666, replace, write)
}

// WritePrivate is WriteWhole for a file that only its owner may read.
func WritePrivate(path string, replace bool, write func(io.Writer) error) error {
	return writeWhole(path, 0o600, replace, write)
}

func writeWhole(path string, mode fs.FileMode, replace bool, write func(io.Writer) error) error {
	folder := filepath.Dir(path)
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return writeError(path, err)
	}
	draft, err := os.OpenFile(filepath.Join(folder, DraftPrefix+rand.Text()+".part"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return writeError(path, err)
	}
	defer os.Remove(draft.Name())
	if err := write(draft); err != nil {
		return errors.Join(err, draft.Close())
	}
	err = errors.Join(draft.Sync(), draft.Close())
	if err == nil {
		err = publish(draft.Name(), path, replace)
	}
	if err == nil {
		err = syncFolder(folder)
	}
	if err != nil {
		return writeError(path, err)
	}
	return nil
}

// publish prefers a link, which unlike a rename cannot replace a file that has
// only just appeared. Not every file system has them.
func publish(draft, path string, replace bool) error {
	if !replace {
		if os.Link(draft, path) == nil {
			return nil
		}
		if _, err := os.Lstat(path); err == nil {
			return fs.ErrExist
		}
	}
	return os.Rename(draft, path)
}
