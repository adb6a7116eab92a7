package features

import (
	"slices"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/task/operator"
)

// Keeper is the state of a pool's queries in one task. It has a step's space, apart from
// the queue and from local pieces whose names start with a capital letter.
type Keeper struct {
	root   *instance // keeps time
	shards []*Shard  // in order
}

// Open returns a keeper that has yet to be given its shards.
func (p *Pool) Open(ctx *operator.Context) (*Keeper, error) {
	root, err := p.root.openInstance(ctx)
	if err != nil {
		return nil, err
	}
	return &Keeper{root: root}, nil
}

// Follow fits the state to some queries. Aggregates that a key lacks become a
// new group, whose number its shard has never used. It cannot be rolled back.
func (k *Keeper) Follow(queries []*Query) {
	var workspaces []workspace // whose caches go by key, so shards can share them
	for _, q := range queries {
		workspaces = append(workspaces, q.step.newWorkspace(k.root.ctx))
	}
	for _, s := range k.shards {
		s.follow(queries, workspaces)
	}
}

// Place returns the number of the shard that has a key group, or else of the nearest.
func (k *Keeper) Place(keyGroup int) int {
	place, _ := slices.BinarySearchFunc(k.shards[1:], keyGroup+1, func(s *Shard, next int) int { return s.keyGroups.From - next })
	return place
}

func (k *Keeper) shardOf(key []byte) *Shard { return k.shards[k.Place(KeyGroupOf(key))] }

// Arrival is how an event stood when it reached the step.
type Arrival struct {
	At event.Time
	// Horizon is what state may be pruned by.
	Horizon   event.Time
	PastLimit bool
}

// Arrive takes note of an event's time.
func (k *Keeper) Arrive(e *event.Event) Arrival {
	if start := k.root.ctx.Start; start != event.MaxTime {
		k.root.noteStart(start) // the stream may have begun in another task
	}
	a := k.root.arrive(e, nil)
	return Arrival{At: a.at, Horizon: a.horizon, PastLimit: a.pastLimit}
}

// Start returns the earliest time of the stream, or NoTime.
func (k *Keeper) Start() event.Time { return k.root.start.at }

// Latest returns the latest time of the events that have arrived, or NoTime.
func (k *Keeper) Latest() event.Time { return k.root.latestSeen.at }

// Warm announces what Query.Read has returned for an event that will soon be counted.
func (k *Keeper) Warm(reading []byte) {
	head, _ := wire.CutField(reading)
	k.root.space.Warm(head)
}

// Expire deletes a key that has expired, and reports whether there was any.
func (k *Keeper) Expire() (worked bool) {
	due, worked := k.root.clock.Next()
	if due == nil {
		return worked
	}
	if t := k.shardOf(due.Key).trackerOf(due.Key); t != nil {
		t.in.expire(due.Key)
	} else if !k.deleteKey(due.Key) {
		k.root.clock.SetCleanup(due.At, due.Key, nil) // due at once, for the rest
	}
	return true
}

// deleteKey deletes some of a key that no query has, and reports whether that was all.
func (k *Keeper) deleteKey(key []byte) (done bool) {
	k.root.key = key
	done = k.root.deletePieces([]byte{groupPiece}, maxDeletedPieces)
	if done {
		k.root.space.Delete(key, headPiece)
	}
	return done
}

// Sweep deletes a little of the state of groups that are gone, and reports whether any was left to look at.
func (k *Keeper) Sweep() (worked bool) { return slices.ContainsFunc(k.shards, (*Shard).sweep) }

// dropTimer is for a keeper with no key left, whose clock may never move again. It reports whether there was any.
func (k *Keeper) dropTimer() bool {
	for _, queue := range k.root.space.Queues() {
		if _, ok := k.root.space.Timers(queue).Pop(event.MaxTime); ok {
			return true
		}
	}
	return false
}

// Flush comes before every commit.
func (k *Keeper) Flush() {
	k.root.Flush()
	for _, s := range k.shards {
		s.savePlans()
	}
}
