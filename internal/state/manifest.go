package state

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"

	"github.com/cockroachdb/pebble/v2/vfs"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/state/commitlog"
	"example.com/garnish/internal/state/durable"
)

// A task's folder, tasks/N, has the files of its log, its segments and, from the first
// sync on, a manifest. That is a line of JSON and a line with its CRC.
//
// A region is its segments, with the log replayed over them from the region's file on. The
// segments may already have some of that. It does no harm, since the log is synced before
// the manifest is written, and so has every later change too.
const (
	manifestVersion = 1
	manifestFile    = "MANIFEST"
	manifestDraft   = "MANIFEST.new"
)

type manifest struct {
	Version int              `json:"version"`
	Log     commitlog.Extent `json:"log"`
	Regions []savedRegion    `json:"regions"`
}

type savedRegion struct {
	Space     spaceID      `json:"space"`
	Kind      byte         `json:"kind"`
	Queue     byte         `json:"queue,omitempty"`
	FirstFile uint64       `json:"first_file"`
	Segments  []savedLayer `json:"segments,omitempty"` // oldest first
}

type savedLayer struct {
	Number uint64 `json:"number"`
	Floor  []byte `json:"floor,omitempty"` // the timers before it are gone
}

func newManifest(firstFile uint64) *manifest {
	return &manifest{Version: manifestVersion, Log: commitlog.Extent{First: firstFile}}
}

func (r savedRegion) id() regionID { return regionID{space: r.Space, kind: r.Kind, queue: r.Queue} }

// describeFiles returns the manifest as of the commit that goes into a file of the log.
func (s *Store) describeFiles(file uint64) *manifest {
	m := newManifest(file)
	for _, r := range s.regions {
		saved := savedRegion{Space: r.space, Kind: r.kind, Queue: r.queue, FirstFile: cmp.Or(r.neededFile(), file)}
		for _, l := range r.layers {
			saved.Segments = append(saved.Segments, savedLayer{Number: l.number, Floor: l.floor()})
		}
		m.Regions = append(m.Regions, saved)
		m.Log.First = min(m.Log.First, saved.FirstFile)
	}
	return m
}

func appendChecksumLine(text []byte) []byte {
	return fmt.Appendf(text, "\n%08x\n", crc32.ChecksumIEEE(text))
}

func (m *manifest) write(fs vfs.FS, dir string) error {
	text, err := json.Marshal(m)
	if err != nil {
		return err
	}
	if err := durable.SyncFolder(fs, dir); err != nil { // for the names of new segments
		return err
	}
	return durable.Replace(fs, fs.PathJoin(dir, manifestFile), fs.PathJoin(dir, manifestDraft), appendChecksumLine(text))
}

func readManifest(fs vfs.FS, dir string) (*manifest, error) {
	m := newManifest(1)
	path := fs.PathJoin(dir, manifestFile)
	file, err := fs.Open(path)
	if errors.Is(err, os.ErrNotExist) {
		return m, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(file)
	if err != nil {
		return nil, err
	}
	text, _, _ := bytes.Cut(content, []byte("\n"))
	err = json.Unmarshal(text, m)
	if err := wire.CheckVersion(path, m.Version, manifestVersion); err != nil {
		return nil, err
	}
	if err != nil || !bytes.Equal(content, appendChecksumLine(bytes.Clone(text))) {
		return nil, fmt.Errorf("%s is damaged; restore the folder from a copy or a savepoint", path)
	}
	return m, nil
}
