package file

import (
	"errors"
	"math"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/windows"
)

// identify returns what stays the same when a file is renamed, and when the
// file was last written.
func identify(path string) (id string, changed time.Time) {
	f, err := openShared(path)
	if err != nil {
		return "", time.Time{}
	}
	defer f.Close()
	var info windows.ByHandleFileInformation
	if windows.GetFileInformationByHandle(windows.Handle(f.Fd()), &info) != nil {
		return "", time.Time{}
	}
	index := uint64(info.FileIndexHigh)<<32 | uint64(info.FileIndexLow)
	return strconv.FormatUint(index, 10), time.Unix(0, info.LastWriteTime.Nanoseconds())
}

// openShared opens a file for reading in a way that lets others rename it.
func openShared(path string) (*os.File, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return nil, err
	}
	const sharing = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	handle, err := windows.CreateFile(name, windows.GENERIC_READ, sharing, nil, windows.OPEN_EXISTING, windows.FILE_ATTRIBUTE_NORMAL, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(handle), path), nil
}

// tryLock reports false if another holds the lock, which lasts until f is
// closed. Locks here bar readers too, so it covers a byte that no file reaches.
func tryLock(f *os.File) bool {
	const flags = windows.LOCKFILE_EXCLUSIVE_LOCK | windows.LOCKFILE_FAIL_IMMEDIATELY
	err := windows.LockFileEx(windows.Handle(f.Fd()), flags, 0, 1, 0, &windows.Overlapped{OffsetHigh: math.MaxInt32})
	return !errors.Is(err, windows.ERROR_LOCK_VIOLATION)
}

// copyAccess has nothing to do: a new file takes its access from its folder.
func copyAccess(_, _ *os.File) {}

func isDiskFull(err error) bool {
	return errors.Is(err, windows.ERROR_DISK_FULL) || errors.Is(err, windows.ERROR_HANDLE_DISK_FULL)
}

// syncFolder has nothing to do: syncing a file makes its name durable too.
func syncFolder(string) error { return nil }

func checkAccess(string) error { return nil }
