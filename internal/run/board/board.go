// Package board lets other goroutines see into running tasks, which are not safe
// for concurrent use. Between jobs each task posts how it stands, and answers
// the questions that wait for it. So figures can be read even while a task is
// stuck, and nothing is done per event.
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
// runners may use it, and its seats, all the same.
type Board struct {
	mu      sync.Mutex
	seats   []*Seat
	commits report.Commits
}

// Join gives a task a seat, which it must leave before its store or its tables close.
func (b *Board) Join(who Occupant) *Seat {
	if b == nil {
		return nil
	}
	seat := &Seat{Occupant: who, board: b, questions: make(chan question), left: make(chan struct{})}
	seat.standing.Store(&Standing{Watermark: event.NoTime})
	b.mu.Lock()
	defer b.mu.Unlock()
	b.seats = append(b.seats, seat)
	slices.SortFunc(b.seats, func(x, y *Seat) int { return strings.Compare(x.Name, y.Name) })
	return seat
}

func (b *Board) remove(seat *Seat) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.seats = slices.DeleteFunc(b.seats, func(other *Seat) bool { return other == seat })
}

// Seats returns the tasks that are running, by name.
func (b *Board) Seats() []*Seat {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.seats)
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
