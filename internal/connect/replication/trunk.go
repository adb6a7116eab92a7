package replication

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pglogrepl"

	"example.com/garnish/internal/base/wait"
)

// A server has few slots, and a sharded table has a reader for each task. So a reader keeps
// its temporary slot only until it has caught up. The first makes a trunk of its stream, and
// the others then give theirs up, and take the same changes from the trunk.

const (
	// trunkBytes is how far the readers of a trunk may be apart.
	trunkBytes = 8 << 20
	// trunkPatience is how long they wait for one that does not read. It then loses its position.
	trunkPatience = 30 * time.Second
)

// trunks has the trunk that a source's readers can join. Its lock covers every trunk and branch.
type trunks struct {
	mu     sync.Mutex
	latest *trunk
}

type trunk struct {
	fingerprint string
	stream      *stream
	failure     error // after which the stream is closed
	branches    []*branch

	// recent has every change from start to the stream's point.
	recent []change
	start  point
	bytes  int
}

// branch is one reader's place in a trunk.
type branch struct {
	*trunks
	trunk *trunk
	at    point
	read  time.Time
}

// join takes a stream over, and returns its replacement. That is nil if the trunk is too far ahead.
func (t *trunks) join(own *stream, fingerprint string) *branch {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.latest == nil || t.latest.failure != nil || t.latest.fingerprint != fingerprint:
		t.latest = &trunk{fingerprint: fingerprint, stream: own, start: own.at}
	case own.at.compare(t.latest.start) < 0:
		return nil
	default:
		own.close()
	}
	b := &branch{trunks: t, trunk: t.latest, at: own.at, read: time.Now()}
	b.trunk.branches = append(b.trunk.branches, b)
	return b
}

// advance is as a stream's.
func (b *branch) advance(ctx context.Context, db *session, to pglogrepl.LSN) ([]change, point, error) {
	const pause = 5 * time.Millisecond
	changes, blocked, err := b.take(ctx, db, to)
	if blocked {
		wait.For(ctx, pause)
	}
	return changes, b.at, err
}

func (b *branch) take(ctx context.Context, db *session, to pglogrepl.LSN) (changes []change, blocked bool, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	t := b.trunk
	b.read = time.Now()
	if b.at.compare(t.start) < 0 {
		return nil, false, lost("it was not read for %v, and the stream that it shared has gone on", trunkPatience)
	}
	if b.at.compare(t.stream.at) >= 0 && t.failure == nil {
		if !t.makeRoom() {
			return nil, true, nil
		}
		t.grow(ctx, db, to)
	}
	if t.failure != nil {
		return nil, false, t.failure
	}
	first, _ := slices.BinarySearchFunc(t.recent, b.at, func(c change, at point) int {
		if c.after.compare(at) <= 0 {
			return -1
		}
		return 1
	})
	if b.at.compare(t.stream.at) < 0 {
		b.at = t.stream.at
	}
	return t.recent[first:], false, nil
}

// grow outlasts a reader that is stopped, since the others still need the stream.
func (t *trunk) grow(ctx context.Context, db *session, to pglogrepl.LSN) {
	changes, _, err := t.stream.advance(context.WithoutCancel(ctx), db, to)
	if err != nil {
		t.fail(err)
	}
	for _, c := range changes {
		t.recent = append(t.recent, c)
		t.bytes += len(c.json)
	}
}

// makeRoom forgets the oldest changes. It reports false if a reader still needs them.
func (t *trunk) makeRoom() bool {
	for t.bytes > trunkBytes {
		oldest := t.recent[0]
		needs := func(b *branch) bool { return b.at.compare(oldest.after) < 0 && time.Since(b.read) < trunkPatience }
		if slices.ContainsFunc(t.branches, needs) {
			return false
		}
		t.recent = t.recent[1:]
		t.start = oldest.after
		t.bytes -= len(oldest.json)
	}
	return true
}

func (t *trunk) fail(cause error) {
	t.failure = cause
	t.recent = nil
	t.stream.close()
}

func (b *branch) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	t := b.trunk
	t.branches = slices.DeleteFunc(t.branches, func(other *branch) bool { return other == b })
	if len(t.branches) == 0 && t.failure == nil {
		t.fail(context.Canceled)
	}
}
