package table

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
)

// A kept table's folder holds
//
//	manifest      the last synced commit: a generation and a mark in its log
//	N.rows        generation N's log; anything beyond the mark is dropped on opening
//	slots         the slots at the last clean close, which only save time
//
// A log is synced before the manifest that names it is renamed into place, and is
// removed only after another has taken its place there.
const (
	manifestName = "manifest"
	slotsName    = "slots"
	logSuffix    = ".rows"
	partSuffix   = ".part"
)

// store keeps a table in its folder.
type store struct {
	folder            *folder
	identity, indexes string

	// These belong to the writer.
	lastNumber int64
	saved      slotsHeader // of the slots file, if it is sound

	mu      sync.Mutex
	synced  *state
	durable *file // the log that the manifest names
	err     error // after a failed sync, nothing says what reached the disk
}

func (s *store) path(name string) string { return filepath.Join(s.folder.path, name) }

func logName(number int64) string { return fmt.Sprint(number, logSuffix) }

func (s *store) createLog() (number int64, log *appendFile, err error) {
	s.lastNumber++
	created, err := os.OpenFile(s.path(logName(s.lastNumber)), os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return 0, nil, err
	}
	return s.lastNumber, &appendFile{file: &file{File: created}, buffer: []byte(logMagic)}, nil
}

// retire removes a log that is no longer the present one, unless a restart needs it.
func (s *store) retire(log *file) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if log != s.durable && s.err == nil {
		log.unlink()
	}
}

// sync loads the state under the lock, so that its log cannot be retired meanwhile.
func (s *store) sync(latest *atomic.Pointer[state]) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if now := latest.Load(); now != s.synced && s.err == nil {
		s.err = s.write(now)
	}
	return s.err
}

func (s *store) write(now *state) error {
	v := now.view
	if s.synced == nil || s.synced.view != v {
		if err := v.log.file.sync(); err != nil {
			return err
		}
	}
	if s.durable != v.log.file.file {
		if err := syncNames(s.folder.path); err != nil {
			return err
		}
	}
	m := manifest{
		Identity: s.identity, Indexes: s.indexes, Generation: now.generation, Mark: v.mark,
		Seed: v.seed, Tally: v.tally, Checkpoint: now.checkpoint, Loaded: now.loaded,
	}
	data, err := m.encode()
	if err != nil {
		return err
	}
	err = s.folder.replaceFile(manifestName, func(out *os.File) error {
		_, err := out.Write(data)
		return err
	})
	if err != nil {
		return err
	}
	if s.durable != nil && s.durable != v.log.file.file {
		s.durable.unlink()
	}
	s.synced, s.durable = now, v.log.file.file
	return nil
}

// readManifest returns nil if the folder holds no rows of this table.
func (s *store) readManifest() (*manifest, error) {
	data, err := os.ReadFile(s.path(manifestName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	m, err := decodeManifest(data, s.path(manifestName))
	if err != nil || m.Identity == s.identity {
		return m, err
	}
	if err := os.Remove(s.path(manifestName)); err != nil {
		return nil, err
	}
	return nil, syncNames(s.folder.path)
}

// sweep removes what a crash left behind: every log but one, and unfinished files.
func (s *store) sweep(keep string) error {
	entries, err := os.ReadDir(s.folder.path)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		for _, pattern := range []string{"[0-9]*" + logSuffix, manifestName + partSuffix, slotsName + partSuffix, scratchPattern} {
			if ours, _ := filepath.Match(pattern, entry.Name()); ours && entry.Name() != keep {
				err = errors.Join(err, os.Remove(s.path(entry.Name())))
			}
		}
	}
	return err
}
