package state

// This file lets other goroutines read a store, and try things on it, while its owner waits.

// SetLender has Lend go through a function that calls wait with the store given up to others. Nil ends that.
func (s *Store) SetLender(lender func(wait func())) { s.lender = lender }

// Lend calls wait, which must not use the store or anything read from it. Others may read the
// store and Try things meanwhile, so the caller must have nothing to roll back. The store may be nil.
func (s *Store) Lend(wait func() error) (err error) {
	if s == nil || s.lender == nil {
		return wait()
	}
	s.lender(func() { err = wait() })
	return err
}

// Yield is Lend for an owner that has nothing to wait for, and has had the store for a while.
func (s *Store) Yield() {
	if s.lender != nil {
		s.lender(func() {})
	}
}

// Try makes an undo point, calls use, and rolls back all that it did. Begin does nothing meanwhile.
func (s *Store) Try(use func()) {
	s.Begin()
	s.trying = true
	defer func() {
		s.trying = false
		s.Rollback()
	}()
	use()
}

// Undoable returns how many entries have changed since the undo point.
func (s *Store) Undoable() int { return len(s.undo.records) }
