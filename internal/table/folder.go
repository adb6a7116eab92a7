package table

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// folder is where a table's files go.
type folder struct {
	path string
	made []string // folders created for scratch files, innermost first
}

const scratchPattern = "scratch-*.table"

// scratch returns a new file that disappears when it is closed, or the process ends.
func (f *folder) scratch() (*file, error) {
	if f.path != "" {
		for dir := filepath.Clean(f.path); isMissing(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			f.made = append(f.made, dir)
		}
		if err := os.MkdirAll(f.path, 0o700); err != nil {
			return nil, err
		}
	}
	created, err := os.CreateTemp(f.path, scratchPattern)
	if err != nil {
		return nil, err
	}
	scratch := &file{File: created}
	scratch.unlink()
	return scratch, nil
}

func isMissing(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

func (f *folder) removeIfMade() {
	for _, dir := range f.made {
		_ = os.Remove(dir) // it stays if another table has put something there
	}
}

// replaceFile gives a file new content, so that a crash leaves the old or the new.
func (f *folder) replaceFile(name string, write func(*os.File) error) error {
	path := filepath.Join(f.path, name)
	out, err := os.OpenFile(path+partSuffix, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	err = write(out)
	if err == nil {
		err = out.Sync()
	}
	err = errors.Join(err, out.Close())
	if err != nil {
		return errors.Join(err, os.Remove(out.Name()))
	}
	if err := os.Rename(out.Name(), path); err != nil {
		return err
	}
	return syncNames(f.path)
}

// syncNames makes the names in a folder durable. Windows has no such call.
func syncNames(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
