//go:build unix

package file

import (
	"errors"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// identify returns what stays the same when a file is renamed, and when the
// file last changed in any way, which unlike its modification time cannot be
// set back. It leaves out the device, whose number may differ after a reboot.
func identify(path string) (id string, changed time.Time) {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil {
		return "", time.Time{}
	}
	return strconv.FormatUint(stat.Ino, 10), time.Unix(stat.Ctim.Unix())
}

// openShared opens a file for reading in a way that lets others rename it.
func openShared(path string) (*os.File, error) { return os.Open(path) }

// tryLock reports false if another holds the lock, which lasts until f is
// closed. A file system without locks has no way to tell, and is trusted.
func tryLock(f *os.File) bool {
	return !errors.Is(unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK)
}

// copyAccess gives f the owner, the group and the permissions of model, as far as
// we may. What was allowed to model's group is never allowed to another.
func copyAccess(f, model *os.File) {
	var stat unix.Stat_t
	if unix.Fstat(int(model.Fd()), &stat) != nil {
		return
	}
	mode := os.FileMode(stat.Mode).Perm()
	if f.Chown(-1, int(stat.Gid)) != nil {
		mode &^= 0o070
	}
	_ = f.Chmod(mode)              // some file systems have no permissions
	_ = f.Chown(int(stat.Uid), -1) // only root can give a file away
}

func isDiskFull(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }

// syncFolder makes the names in a folder durable, where the file system can.
func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err == nil {
		err = folder.Sync()
		folder.Close()
	}
	if errors.Is(err, unix.EINVAL) || errors.Is(err, errors.ErrUnsupported) || errors.Is(err, os.ErrPermission) {
		return nil
	}
	return err
}

// checkAccess fails if we may not make files in a folder.
func checkAccess(folder string) error { return unix.Access(folder, unix.W_OK|unix.X_OK) }
