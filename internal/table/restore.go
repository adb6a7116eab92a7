package table

import (
	"cmp"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// restore opens a kept table's folder and publishes the commit that it holds, if any.
func (t *Table) restore(config *Config) error {
	if config.Dir == "" {
		return errors.New("it cannot be kept without a folder")
	}
	if isMissing(config.Dir) {
		if err := os.MkdirAll(config.Dir, 0o700); err != nil {
			return err
		}
		if err := syncNames(filepath.Dir(filepath.Clean(config.Dir))); err != nil {
			return err
		}
	}
	s := &store{folder: t.folder}
	s.identity, s.indexes = digests(config)
	t.store = s
	m, err := s.readManifest()
	if err != nil {
		return err
	}
	if m == nil {
		return s.sweep("")
	}
	if err := s.sweep(logName(m.Generation)); err != nil {
		return err
	}
	g := t.blankGeneration()
	if err := t.restoreGeneration(g, m); err != nil {
		g.release()
		return errors.Join(err, g.closeFiles())
	}
	return nil
}

func (t *Table) restoreGeneration(g *generation, m *manifest) error {
	s := t.store
	g.number = m.Generation
	g.seed = m.Seed
	g.tally = m.Tally
	s.lastNumber = m.Generation
	if err := s.openLog(g.log, m); err != nil {
		return err
	}
	s.durable = g.log.file.file
	s.restoreSlots(g)
	if g.err != nil {
		return g.err
	}
	if m.Indexes != s.indexes || len(g.Shapes) != len(t.schema.indexes) {
		rebuilt, v, err := t.compact(g.seal(), nil)
		if err != nil {
			return errors.Join(err, errors.New("the rows kept in "+s.folder.path+" could not be indexed anew; delete that folder to load them afresh"))
		}
		t.current = g
		t.publish(rebuilt, v, m.Checkpoint, m.Loaded)
		return nil
	}
	if g.slots.memory != nil {
		g.err = g.log.load()
	}
	g.restoreRanges()
	g.restoreSchedule()
	v := g.seal()
	if g.err != nil {
		return g.err
	}
	t.publish(g, v, m.Checkpoint, m.Loaded)
	s.synced = t.state.Load()
	return nil
}

// openLog opens the log that a manifest names and cuts it back to the mark.
func (s *store) openLog(log *recordLog, m *manifest) error {
	path := s.path(logName(m.Generation))
	opened, err := os.OpenFile(path, os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return damaged(path, "it is missing")
	}
	if err != nil {
		return err
	}
	log.file = &appendFile{file: &file{File: opened}}
	log.kept = true
	log.size = m.Mark
	log.file.written.Store(m.Mark)
	if _, err := log.file.read(make([]byte, 1), m.Mark-1); err != nil {
		return err
	}
	return opened.Truncate(m.Mark)
}

func (g *generation) restoreRanges() {
	for _, ix := range g.schema.secondary {
		if ix.match != Range {
			continue
		}
		for row := range g.records(logStart, g.log.size) {
			if row.isStoredRow() {
				before := g.read(row.previous)
				g.file(ix, row, &before)
			}
		}
	}
}

// slotsHeader starts the slots file, in the machine's own byte order as the slots
// are. The seed tells which generation they belong to.
type slotsHeader [6]uint64

const (
	headerMark = len(seed{}) + iota
	headerCount
	headerChecksum
)

func headerOf(g *generation) slotsHeader {
	return slotsHeader{g.seed[0], g.seed[1], g.seed[2], headerMark: uint64(g.log.size), headerCount: g.slots.count}
}

func (h *slotsHeader) checksum() uint32 {
	return crc32.Checksum(bytesOf(h[:headerChecksum]), castagnoli)
}

// saveSlots stores the slots of a generation that is synced to its end.
func (s *store) saveSlots(g *generation) error {
	header := headerOf(g)
	if header == s.saved {
		return nil
	}
	return s.folder.replaceFile(slotsName, func(out *os.File) error {
		sum := header.checksum()
		err := g.slots.eachBlock(func(block []byte, offset int64) error {
			if g.slots.file != nil {
				if _, err := g.slots.file.ReadAt(block, offset); err != nil {
					return err
				}
			}
			sum = crc32.Update(sum, castagnoli, block)
			_, err := out.WriteAt(block, int64(len(header))*slotBytes+offset)
			return err
		})
		header[headerChecksum] = uint64(sum)
		_, headerErr := out.WriteAt(bytesOf(header[:]), 0)
		return cmp.Or(err, headerErr)
	})
}

// eachBlock visits the slots' memory piece by piece or, if they are in a file, a
// buffer that stands for each piece.
func (s *slots) eachBlock(visit func(block []byte, offset int64) error) error {
	size := int64(s.count) * slotBytes
	buffer := make([]byte, bufferBytes)
	for offset := int64(0); offset < size; offset += bufferBytes {
		block := buffer
		if s.memory != nil {
			block = bytesOf(s.memory)[offset:]
		}
		if err := visit(block[:min(bufferBytes, size-offset)], offset); err != nil {
			return err
		}
	}
	return nil
}

// restoreSlots starts from the saved slots if they are sound, and else from none.
func (s *store) restoreSlots(g *generation) {
	if mark, ok := s.loadSlots(g); ok {
		g.replay(mark)
		return
	}
	needed := uint64(g.Entries)*4/3 + 16
	g.rebuildSlots(needed, needed+needed/4)
}

func (s *store) loadSlots(g *generation) (mark int64, ok bool) {
	in, err := os.Open(s.path(slotsName))
	if err != nil {
		return 0, false
	}
	defer in.Close()
	var header slotsHeader
	info, err := in.Stat()
	if _, readErr := io.ReadFull(in, bytesOf(header[:])); err != nil || readErr != nil {
		return 0, false
	}
	count := header[headerCount]
	if seed(header[:headerMark]) != g.seed || header[headerMark] > uint64(g.log.size) ||
		count != uint64(info.Size()/slotBytes)-uint64(len(header)) || int64(count)*4/5 < g.Entries ||
		g.allocateSlots(count, count) != nil {
		return 0, false
	}
	sum := header.checksum()
	err = g.slots.eachBlock(func(block []byte, offset int64) error {
		_, err := io.ReadFull(in, block)
		sum = crc32.Update(sum, castagnoli, block)
		if err == nil && g.slots.file != nil {
			_, err = g.slots.file.WriteAt(block, offset)
		}
		return err
	})
	if err != nil || uint64(sum) != header[headerChecksum] {
		return 0, false
	}
	copy(s.saved[:headerChecksum], header[:])
	return int64(header[headerMark]), true
}
