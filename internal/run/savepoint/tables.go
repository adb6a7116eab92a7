package savepoint

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

const tablePartBytes = 256 << 10

// TableFiles returns the files of some kept tables, whose folders are in dir.
// Their slots are left out, since those depend on the machine and are rebuilt.
func TableFiles(dir string, folders []string) Records {
	return func(yield func(*Record, error) bool) {
		tables := os.DirFS(dir)
		buffer := make([]byte, tablePartBytes)
		errStopped := errors.New("stopped")
		visit := func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || entry.Name() != "manifest" && path.Ext(name) != ".rows" {
				return err
			}
			in, err := tables.Open(name)
			if err != nil {
				return err
			}
			defer in.Close()
			record := &Record{Owner: name}
			for record.Kind = TableBytes; ; {
				n, err := in.Read(buffer)
				if errors.Is(err, io.EOF) {
					return nil
				} else if err != nil {
					return err
				}
				record.Value = buffer[:n]
				if !yield(record, nil) {
					return errStopped
				}
			}
		}
		for _, folder := range folders {
			if err := fs.WalkDir(tables, folder, visit); err != nil {
				if !errors.Is(err, errStopped) {
					yield(nil, fmt.Errorf("the tables in %s: %w", dir, err))
				}
				return
			}
		}
	}
}

// tableFile is the file that is being restored.
type tableFile struct {
	name string
	file *os.File
}

func (t *tableFile) close() error {
	if t.file == nil {
		return nil
	}
	file := t.file
	t.file = nil
	return errors.Join(file.Sync(), file.Close())
}

// RestoreTables makes dir hold the savepoint's tables, and no others.
func (f *File) RestoreTables(dir string) (err error) {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	var out tableFile
	defer func() { err = errors.Join(err, out.close()) }()
	for record, err := range f.Records {
		if err != nil || record.Kind != TableBytes { // they come first
			return err
		}
		if out.file == nil || record.Owner != out.name {
			if err := errors.Join(out.close(), out.create(dir, record.Owner)); err != nil {
				return err
			}
		}
		if _, err := out.file.Write(record.Value); err != nil {
			return err
		}
	}
	return nil
}

func (t *tableFile) create(dir, name string) error {
	within, err := filepath.Localize(name)
	if err != nil || !strings.Contains(name, "/") {
		return errDamaged
	}
	whole := filepath.Join(dir, within)
	if err := os.MkdirAll(filepath.Dir(whole), 0o700); err != nil {
		return err
	}
	t.name = name
	t.file, err = os.OpenFile(whole, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	return err
}
