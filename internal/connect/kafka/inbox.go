package kafka

import (
	"context"
	"slices"
	"sync"
)

// An inbox lies between a fetcher and its one reader. It holds at most one delivery
// for each partition, so one that is not being read holds up no other.
type inbox struct {
	mu      sync.Mutex
	changed sync.Cond // for the fetcher
	slots   []slot
	err     error // why nothing more will come

	arrived chan struct{} // for the reader; it may have a signal left over
}

type slot struct {
	delivery *delivery
	// behind says that the partition is known to have more than has been fetched.
	behind bool
}

func newInbox(partitions int) *inbox {
	b := &inbox{slots: make([]slot, partitions), arrived: make(chan struct{}, 1)}
	b.changed.L = &b.mu
	return b
}

func (b *inbox) put(index int, d *delivery) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.slots[index] = slot{delivery: d, behind: d.end < d.stable}
	b.signal()
}

func (b *inbox) fail(err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.err = err
	b.signal()
}

func (b *inbox) signal() {
	select {
	case b.arrived <- struct{}{}:
	default:
	}
}

// take returns a partition's delivery, or else the fetcher's error, if there is either.
func (b *inbox) take(index int) (*delivery, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	d := b.slots[index].delivery
	if d == nil {
		return nil, b.err
	}
	b.slots[index].delivery = nil
	b.changed.Broadcast()
	return d, nil
}

// hurry says that a partition has more than has been fetched.
func (b *inbox) hurry(index int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.slots[index].behind = true
	b.changed.Broadcast()
}

// awaitRoom returns those of some partitions that have room, once a fetch is
// worthwhile: when all have room, or one that is behind has.
func (b *inbox) awaitRoom(ctx context.Context, indexes []int) (free []int, err error) {
	defer context.AfterFunc(ctx, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.changed.Broadcast()
	})()
	isFull := func(index int) bool { return b.slots[index].delivery != nil }
	isWanted := func(index int) bool { return b.slots[index].behind && !isFull(index) }
	b.mu.Lock()
	defer b.mu.Unlock()
	for slices.ContainsFunc(indexes, isFull) && !slices.ContainsFunc(indexes, isWanted) && ctx.Err() == nil {
		b.changed.Wait()
	}
	return slices.DeleteFunc(slices.Clone(indexes), isFull), ctx.Err()
}
