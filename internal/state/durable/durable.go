// Package durable has the steps that make files and folders outlast a crash of the machine.
package durable

import (
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// Damaged returns the error for a file that has not lasted, given what is wrong with it.
func Damaged(path, how string) error {
	return fmt.Errorf("%s %s, so the state is damaged; restore the folder from a copy or a savepoint", path, how)
}

// SyncFolder makes the names in a folder durable.
func SyncFolder(fs vfs.FS, dir string) error {
	folder, err := fs.OpenDir(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// Replace writes a file whole or not at all, by way of a draft beside it.
func Replace(fs vfs.FS, path, draft string, content []byte) error {
	file, err := fs.Create(draft, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := fs.Rename(draft, path); err != nil {
		return err
	}
	return SyncFolder(fs, fs.PathDir(path))
}
