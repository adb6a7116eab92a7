package board

import (
	"sync"

	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task"
)

// Lock is held by whichever of a runner's goroutines uses its task. Between Share and Unshare
// questions are answered whenever nobody holds it, and whenever the holder lends the store. So
// a commit that waits for the brokers keeps out the next job, and no question.
//
// The zero value is an unlocked Lock that is not shared.
type Lock struct {
	mu sync.Mutex
	// While it is shared, the holder of mu also has the handle's turn, unless it has lent that.
	handle *Handle
	store  *state.Store
	lent   bool
}

// Lock implements sync.Locker.
func (l *Lock) Lock() {
	l.mu.Lock()
	if l.handle != nil {
		<-l.handle.turn
	}
}

// Unlock implements sync.Locker.
func (l *Lock) Unlock() {
	if l.handle != nil {
		l.handle.pass()
	}
	l.mu.Unlock()
}

// Share lets a handle's questions reach the task that current returns, which is nil if that
// has failed. The handle and the store may be nil. It is called once, without the lock.
func (l *Lock) Share(handle *Handle, store *state.Store, current func() *task.Task) {
	if handle == nil {
		return
	}
	l.Lock()
	defer l.Unlock()
	handle.current = current
	l.handle = handle
	l.store = store
	if store != nil {
		store.SetLender(l.lend)
	}
}

// Unshare returns once no question is being answered, and none will be.
func (l *Lock) Unshare() {
	l.Lock()
	defer l.Unlock()
	l.handle = nil
	if l.store != nil {
		l.store.SetLender(nil)
	}
}

func (l *Lock) lend(wait func()) {
	if l.lent {
		wait()
		return
	}
	l.lent = true
	l.handle.pass()
	defer func() {
		<-l.handle.turn
		l.lent = false
	}()
	wait()
}
