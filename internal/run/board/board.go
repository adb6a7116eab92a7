// Package board lets other goroutines see into running tasks, which are not safe
// for concurrent use. Between jobs each task posts how it stands, so figures can
// be read even while it is stuck. Questions take turns with its runner; see [Lock].
package board

import (
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/data/event"
)

// Board is the tasks of one instance. A nil Board is one that nobody watches:
// runners may use it, and its handles, all the same.
type Board struct {
	mu      sync.Mutex
	handles []*Handle
	commits report.Commits
	awaited map[string]time.Time // since when each task has wanted to commit
}

// Join puts a task on the board, which it must leave before its store or its tables close.
func (b *Board) Join(info TaskInfo) *Handle {
	if b == nil {
		return nil
	}
	handle := &Handle{TaskInfo: info, board: b, questions: make(chan question), turn: make(chan struct{}, 1), left: make(chan struct{})}
	handle.status.Store(&Status{Watermark: event.NoTime})
	b.mu.Lock()
	defer b.mu.Unlock()
	b.handles = append(b.handles, handle)
	slices.SortFunc(b.handles, func(x, y *Handle) int { return strings.Compare(x.Name, y.Name) })
	return handle
}

func (b *Board) remove(handle *Handle) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.handles = slices.DeleteFunc(b.handles, func(other *Handle) bool { return other == handle })
}

// Handles returns the tasks that are running, by name.
func (b *Board) Handles() []*Handle {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.handles)
}

// NoteCommit counts a commit that has just ended.
func (b *Board) NoteCommit(began time.Time) {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.commits.Add(began, time.Now())
}

// Commits returns the commits of all tasks so far.
func (b *Board) Commits() report.Commits {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.commits
}
