package state

import (
	"example.com/garnish/internal/state/commitlog"
	"example.com/garnish/internal/state/segment"
)

// A Commit is changes that have been taken out of their store, and have yet to be written.
// The store may be used meanwhile, but waits for that before its next commit.
type Commit struct {
	store    *Store
	batch    commitlog.Batch
	manifest *manifest          // nil unless the store's files have changed
	obsolete []*segment.Segment // those that it no longer names

	done chan struct{}
	err  error
}

// Commit writes all changes atomically. With sync, they and all earlier
// commits outlast a crash of the machine. After an error, only opening the
// task again tells whether the commit took place.
func (s *Store) Commit(sync bool) error {
	c, err := s.Seal()
	if err != nil {
		return err
	}
	_ = s.Lend(func() error { return c.Write(sync) }) // the store takes it over
	s.awaitCommit()
	return s.err
}

// Seal is the half of Commit that needs the store. It copies the changes, and waits for the
// disk only if memory has run out. The caller must then Write or Discard the result.
func (s *Store) Seal() (*Commit, error) {
	s.awaitCommit()
	if s.db.readOnly {
		s.fail(errReadOnly)
	}
	if s.err != nil {
		return nil, s.err
	}
	file := s.chooseFile()
	s.takeChanges(file, s.log != nil)
	s.cleanLog()
	c := &Commit{store: s, batch: s.batch, done: make(chan struct{})}
	s.batch = commitlog.Batch{}
	s.Begin()
	s.tendRegions()
	if s.err != nil {
		return nil, s.err
	}
	if s.manifestDue {
		c.manifest = s.describeFiles(file)
		c.obsolete = s.obsolete
		s.manifestDue, s.obsolete = false, nil
	}
	s.writing = c
	return c, nil
}

// tendRegions does what must wait until there is no uncommitted change.
func (s *Store) tendRegions() {
	for _, r := range s.regions {
		r.tendLayers()
		if r.kind != kindTimer && !r.scanned {
			r.table.Unorder()
		}
		r.scanned = false
	}
	s.makeRoom()
}

// Write is the other half of Commit. It may be called on any goroutine.
func (c *Commit) Write(sync bool) error {
	c.finish(c.write(sync))
	return c.store.db.describe(c.err)
}

// Discard fails the store instead, since it has gone on from changes that are now lost.
func (c *Commit) Discard(cause error) { c.finish(cause) }

func (c *Commit) finish(err error) {
	c.err = err
	c.batch.Truncate(0)
	for _, seg := range c.obsolete {
		_ = seg.Close() // it was only read
	}
	close(c.done)
}

func (c *Commit) write(sync bool) error {
	s := c.store
	if s.log != nil {
		if err := c.writeLog(sync); err != nil {
			return err
		}
	}
	for _, seg := range c.obsolete {
		if err := s.db.removeSegment(seg); err != nil {
			return err
		}
	}
	return nil
}

func (c *Commit) writeLog(sync bool) error {
	s := c.store
	if c.batch.Bytes() > 0 || c.manifest != nil {
		if err := s.makeDir(); err != nil {
			return err
		}
		if err := s.log.Append(&c.batch); err != nil {
			return err
		}
	}
	if !sync && c.manifest == nil {
		return nil
	}
	if err := s.log.Sync(); err != nil {
		return err
	}
	end := s.log.End()
	switch {
	case c.manifest != nil:
		s.saved = c.manifest
		s.saved.Log.End = end
	case end.File > s.saved.Log.End.File:
		s.saved.Log.End = commitlog.Position{File: end.File} // so that the loss of this file is noticed
	default:
		return nil
	}
	if err := s.saved.write(s.db.fs, s.dir); err != nil {
		return err
	}
	return s.log.Trim(s.saved.Log.First)
}

// awaitCommit leaves the log to the store.
func (s *Store) awaitCommit() {
	if c := s.writing; c != nil {
		<-c.done
		s.writing = nil
		s.fail(c.err)
	}
}
