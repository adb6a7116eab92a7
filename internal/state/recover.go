package state

import (
	"errors"
	"os"
	"slices"

	"example.com/garnish/internal/state/commitlog"
	"example.com/garnish/internal/state/durable"
	"example.com/garnish/internal/state/segment"
)

// recover brings the store to its last whole commit.
func (s *Store) recover() error {
	s.files = s.db.filesOf(s.task)
	s.takeShare()
	if s.db.scratch {
		return nil
	}
	m, err := readManifest(s.db.fs, s.dir)
	if err != nil {
		return err
	}
	names, err := s.db.fs.List(s.dir)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	var newestFile uint64
	for _, name := range names {
		if file, ok := commitlog.FileNumber(name); ok {
			newestFile = max(newestFile, file)
		}
	}
	if newestFile > 1 && !slices.Contains(names, manifestFile) && !slices.Contains(names, commitlog.FileName(1)) {
		return durable.Damaged(s.db.fs.PathJoin(s.dir, manifestFile), "is missing")
	}
	s.saved = m
	s.log, err = commitlog.Open(s.db.fs, s.dir, m.Log, newestFile)
	if err != nil {
		return err
	}
	if err := s.openLayers(m); err != nil {
		return err
	}
	if err := s.removeLeftovers(names, m); err != nil {
		return err
	}
	return s.replay(m)
}

func (s *Store) openLayers(m *manifest) error {
	for _, saved := range m.Regions {
		for _, l := range saved.Segments {
			path := s.db.fs.PathJoin(s.dir, segmentName(l.Number))
			seg, err := segment.Open(s.db.fs, path)
			if errors.Is(err, os.ErrNotExist) {
				return durable.Damaged(path, "is missing")
			}
			if err != nil {
				return err
			}
			r := s.region(saved.id())
			r.layers = append(r.layers, r.newLayer(seg, l.Number, l.Floor))
			s.lastSegment = max(s.lastSegment, l.Number)
		}
	}
	return nil
}

// removeLeftovers deletes the files that a crash kept from being named in a manifest, or from going.
func (s *Store) removeLeftovers(names []string, m *manifest) error {
	for _, name := range names {
		if s.db.readOnly || !m.isLeftover(name) {
			continue
		}
		if err := s.db.fs.Remove(s.db.fs.PathJoin(s.dir, name)); err != nil {
			return err
		}
	}
	return nil
}

func (m *manifest) isLeftover(name string) bool {
	if file, ok := commitlog.FileNumber(name); ok {
		return file < m.Log.First
	}
	number, ok := segmentNumber(name)
	hasIt := func(r savedRegion) bool {
		return slices.ContainsFunc(r.Segments, func(l savedLayer) bool { return l.Number == number })
	}
	return ok && !slices.ContainsFunc(m.Regions, hasIt)
}

// A replay rebuilds a store's tables from its log. It flushes them as a run does, since
// there may be less memory than there was.
type replay struct {
	store      *Store
	firstFiles map[regionID]uint64
	file       uint64

	// Records mostly come a region at a time.
	region    *region
	firstFile uint64
}

func (s *Store) replay(m *manifest) error {
	p := &replay{store: s, firstFiles: map[regionID]uint64{}}
	for _, saved := range m.Regions {
		p.firstFiles[saved.id()] = saved.FirstFile
	}
	err := s.log.Replay(p.apply)
	if s.err != nil {
		return s.err
	}
	p.settle()
	return err
}

func (p *replay) apply(file uint64, key, value []byte) error {
	s := p.store
	if file != p.file || s.Full() {
		p.settle()
		p.file = file
	}
	a, ok := cutAddress(key)
	switch {
	case !ok:
		s.failDamaged(key)
	case a.kind == kindDrop:
		p.drop(readSpaceID(a.rest))
	default:
		p.assign(a, value)
	}
	return s.err
}

func (p *replay) assign(a address, value []byte) {
	if p.region == nil || p.region.regionID != a.regionID {
		p.region = p.store.region(a.regionID)
		p.firstFile = p.firstFiles[a.regionID]
	}
	if p.file >= p.firstFile {
		p.region.assign(a.hashed(a.rest), value)
		p.store.Begin()
	}
}

func (p *replay) drop(id spaceID) {
	for _, r := range p.store.regionsOf(id) {
		if p.file >= p.firstFiles[r.regionID] {
			r.empty()
		}
	}
}

// settle is a commit that writes nothing, since the log has it all.
func (p *replay) settle() {
	s := p.store
	s.takeChanges(p.file, false)
	s.batch.Truncate(0)
	s.Begin()
	s.tendRegions()
}
