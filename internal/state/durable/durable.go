// Package durable has the steps that make files and folders outlast a crash of the machine.
package durable

import (
	"errors"

	"github.com/cockroachdb/pebble/v2/vfs"
)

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
