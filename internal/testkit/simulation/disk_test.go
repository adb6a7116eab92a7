package simulation

import (
	"errors"
	"fmt"
	"path"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// faultyDisk is an instance's disk as one run of that instance sees it. Any write may get only
// part of the way, because the disk is full or because the machine stops.
type faultyDisk struct {
	*vfs.MemFS
	cluster  *cluster
	instance *instance
}

type faultyFile struct {
	vfs.File
	disk faultyDisk
	name string
}

func (d faultyDisk) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := d.MemFS.Create(name, category)
	return faultyFile{file, d, name}, err
}

func (f faultyFile) Write(data []byte) (int, error) {
	c, i := f.disk.cluster, f.disk.instance
	if i.disk != f.disk.MemFS {
		return 0, fmt.Errorf("%w: the machine has stopped", errFault)
	}
	if i.db == nil || c.faultOdds == 0 || c.random.IntN(c.faultOdds) != 0 {
		return f.File.Write(data)
	}
	written, err := f.File.Write(data[:c.random.IntN(len(data))])
	if c.random.IntN(2) == 0 {
		c.count("full disk", i, "in "+f.name)
		return written, errors.Join(err, errFault, syscall.ENOSPC)
	}
	err = errors.Join(err, f.Sync()) // so that the part is there after the crash
	if path.Ext(f.name) == ".log" {
		c.count("torn log tail", i, "in "+f.name)
	} else {
		c.count("torn segment or manifest", i, "in "+f.name)
	}
	c.crash(i)
	return written, errors.Join(err, errFault)
}
