package process

import (
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

const (
	// smallPagesBytes covers the largest output that is written in one go.
	smallPagesBytes = 4 << 30
	// hugePagesBytes covers the largest heap that a peer asks huge pages for.
	hugePagesBytes = 2 << 30
	// pinSpacing is well below the 2 MiB blocks in which Linux reports free memory.
	pinSpacing = 256 << 10
)

// WarmMemory makes the next command's memory cost what it does on a real machine.
//
// A virtual machine may hand free memory back to its host, and then pays many times
// the usual price to use it again. Which engine pays would depend on who ran just
// before. So memory is touched and freed here, and one page in each stretch is kept
// until release is called, which leaves the rest in pieces too small to hand back.
//
// A run at a smaller scale needs only that share of the memory.
func WarmMemory(scale float64) (release func(), err error) {
	var system unix.Sysinfo_t
	if err := unix.Sysinfo(&system); err != nil {
		return nil, fmt.Errorf("warming memory: %w", err)
	}
	share := min(1, scale)
	spare := int64(system.Freeram) * int64(system.Unit) / 2
	pins, err := touchSmallPages(min(int64(smallPagesBytes*share), spare))
	if err != nil {
		return nil, fmt.Errorf("warming memory: %w", err)
	}
	release = func() { pins.Close() }
	if err := touchHugePages(int(min(int64(hugePagesBytes*share), spare))); err != nil {
		release()
		return nil, fmt.Errorf("warming memory: %w", err)
	}
	return release, nil
}

// RemoveWarm removes a file that is in memory, and keeps its pages warm as WarmMemory does.
func RemoveWarm(path string) (release func(), err error) {
	pins, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(os.Remove(path), keepOnlyPins(pins)); err != nil {
		pins.Close()
		return nil, fmt.Errorf("warming memory: %w", err)
	}
	return func() { pins.Close() }, nil
}

// touchSmallPages keeps its pins in a file, where they do not count as any process's memory.
func touchSmallPages(size int64) (pins *os.File, err error) {
	fd, err := unix.MemfdCreate("pins", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	pins = os.NewFile(uintptr(fd), "pins")
	stretch := make([]byte, pinSpacing)
	for at := int64(0); at < size && err == nil; at += pinSpacing {
		_, err = pins.Write(stretch)
	}
	if err == nil {
		err = keepOnlyPins(pins)
	}
	if err != nil {
		pins.Close()
		return nil, err
	}
	return pins, nil
}

// keepOnlyPins frees all but the first page of each stretch of the file.
func keepOnlyPins(file *os.File) error {
	size, err := file.Seek(0, io.SeekEnd)
	for at, page := int64(0), int64(os.Getpagesize()); at < size && err == nil; at += pinSpacing {
		err = unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, at+page, pinSpacing-page)
	}
	return err
}

// touchHugePages can pin nothing, so it helps only with what is taken in the first seconds.
func touchHugePages(size int) error {
	memory, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return err
	}
	_ = unix.Madvise(memory, unix.MADV_HUGEPAGE) // a kernel without them has none to warm
	clear(memory)
	return unix.Munmap(memory)
}
