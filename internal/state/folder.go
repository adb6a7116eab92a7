package state

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/state/durable"
)

const (
	// Format 3 has a folder for each task; see manifest.go. For 1 and 2, see migrate.go.
	formatVersion = 3
	formatLine    = "garnish state %d\n"

	formatFile  = "FORMAT"
	formatDraft = "FORMAT.new"
	ignoreFile  = ".gitignore"
	lockFile    = "LOCK"
	tasksFolder = "tasks"
)

// A folder is the place of a DB.
type folder struct {
	fs       vfs.FS
	dir      string
	scratch  bool
	readOnly bool
}

func (f folder) path(name string) string { return f.fs.PathJoin(f.dir, name) }

// claim checks the folder and locks it. A folder that is refused is left untouched.
func (f folder) claim() (io.Closer, error) {
	version, err := f.inspect()
	switch {
	case err != nil:
		return nil, err
	case f.readOnly && version == 0:
		return nil, errors.New("there is none; check the folder's name")
	case f.readOnly:
		return f.lock()
	}
	if err := f.makeDir(f.dir); err != nil {
		return nil, err
	}
	return f.lock()
}

// prepare brings a folder that has been claimed to the present format.
func (db *DB) prepare() error {
	version, err := db.inspect() // again: another run may have come and gone before the lock
	if err != nil {
		return err
	}
	if version > 0 && version < formatVersion {
		err = db.migrate()
	}
	if err != nil || db.readOnly {
		return err
	}
	if version < formatVersion {
		if err := db.mark(); err != nil {
			return err
		}
	}
	if db.fs == disk {
		tighten(db.dir)
		db.ignoreInGit()
	}
	if err := db.fs.RemoveAll(db.path(pebbleFolder)); err != nil {
		return err
	}
	return db.makeDir(db.tasksDir)
}

// ignoreInGit keeps a state folder that lies within a repository out of its commits.
func (f folder) ignoreInGit() {
	if info, err := os.Stat(f.path(ignoreFile)); err != nil || info.Size() == 0 {
		_ = os.WriteFile(f.path(ignoreFile), []byte("*\n"), privateFile) // the state itself will say if the disk is at fault
	}
}

// inspect returns the format of the folder's state, or 0 if it has none. It fails
// if the folder holds anything that this version cannot read.
func (f folder) inspect() (version int, err error) {
	names, err := f.fs.List(f.dir)
	if errors.Is(err, os.ErrNotExist) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	if slices.Contains(names, formatFile) {
		return f.readFormat()
	}
	slices.Sort(names)
	for _, name := range names {
		// A fresh volume is not quite empty.
		if name != lockFile && name != formatDraft && name != ignoreFile && name != "lost+found" && name != ".DS_Store" {
			return 0, fmt.Errorf("the folder holds %q and no Garnish state; choose an empty or new folder", name)
		}
	}
	return 0, nil
}

func (f folder) readFormat() (version int, err error) {
	file, err := f.fs.Open(f.path(formatFile))
	if err != nil {
		return 0, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, 64))
	if err != nil {
		return 0, err
	}
	if _, err := fmt.Sscanf(string(text), formatLine, &version); err != nil || version < 1 {
		return 0, fmt.Errorf("its %s file is damaged or not Garnish's; restore the folder, or choose another", formatFile)
	}
	return version, wire.CheckVersion("it", version, formatVersion)
}

// mark writes the format file, whole or not at all.
func (f folder) mark() error {
	if f.scratch {
		return nil
	}
	return durable.Replace(f.fs, f.path(formatFile), f.path(formatDraft), fmt.Appendf(nil, formatLine, formatVersion))
}

// makeDir makes dir and its missing parents, so that they outlast a crash.
func (f folder) makeDir(dir string) error {
	if _, err := f.fs.Stat(dir); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	parent := f.fs.PathDir(dir)
	if parent != dir && parent != "." {
		if err := f.makeDir(parent); err != nil {
			return err
		}
	}
	if err := f.fs.MkdirAll(dir, privateFolder); err != nil {
		return err
	}
	return f.syncDir(parent)
}

func (f folder) syncDir(dir string) error {
	if f.scratch {
		return nil
	}
	return durable.SyncFolder(f.fs, dir)
}

func (f folder) lock() (io.Closer, error) {
	if f.fs != disk {
		lock, err := f.fs.Lock(f.path(lockFile))
		if errors.Is(err, syscall.EAGAIN) {
			return nil, ErrLocked
		}
		return lock, err
	}
	// The file system's own lock would rewrite the file, and would miss a second Open in
	// this process under another spelling of the path.
	flags := os.O_RDWR | os.O_CREATE
	if f.readOnly {
		flags = os.O_RDONLY
	}
	file, err := os.OpenFile(f.path(lockFile), flags, privateFile)
	if f.readOnly && errors.Is(err, os.ErrNotExist) {
		return io.NopCloser(nil), nil // a copy, which no writer has opened
	}
	if err != nil {
		return nil, err
	}
	if err := tryLock(file, f.readOnly); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
