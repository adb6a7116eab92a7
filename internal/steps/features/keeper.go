package features

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/task/operator"
)

// plansPiece is the task's own piece that holds a keeper's plans, as JSON, whose version is that of a plan.
var plansPiece = []byte{'k'}

type plans struct {
	Version int                    `json:"version"`
	Last    uint64                 `json:"last"` // no group of any key has had a greater number
	Groups  map[string][]groupPlan `json:"keys"` // by a query's prefix, in hexadecimal
	// Sweeping says that stored keys may have groups that are gone. Those before Next have none.
	Sweeping bool   `json:"sweeping,omitempty"`
	Next     []byte `json:"next,omitempty"`
}

// Keeper is the state of a pool's queries in one task. It has a step's space, apart from
// the queue and from local pieces whose names start with a capital letter.
type Keeper struct {
	// Trackers are those of the queries that it follows, in their order.
	Trackers []*Tracker

	root  *instance // keeps time
	plans plans
}

// Open returns a keeper that follows no query yet.
func (p *Pool) Open(ctx *operator.Context) (*Keeper, error) {
	root, err := p.root.openInstance(ctx)
	if err != nil {
		return nil, err
	}
	k := &Keeper{root: root}
	if stored := ctx.Space.Local().Get(plansPiece); stored != nil {
		err = json.Unmarshal(stored, &k.plans)
	}
	if newer := wire.CheckVersion("its state", k.plans.Version, formatVersion); newer != nil {
		return nil, newer
	}
	if err != nil {
		return nil, fmt.Errorf("its state is damaged; start it afresh with --reset: %w", err)
	}
	k.plans.Version = formatVersion
	return k, nil
}

// Follow fits the state to some queries, and returns the numbers of all their groups. Aggregates
// that a key lacks become a new group, whose number has never been used. It cannot be rolled back.
func (k *Keeper) Follow(queries []*Query) (groups []uint64) {
	earlier := k.plans.Groups
	k.plans.Groups = map[string][]groupPlan{}
	k.Trackers = nil
	for _, q := range queries {
		name := hex.EncodeToString([]byte(q.prefix))
		p := plan{Last: k.plans.Last, Groups: slices.Clone(earlier[name])}
		p.serve(q.wanted)
		k.plans.Last = p.Last
		k.plans.Groups[name] = p.Groups
		k.Trackers = append(k.Trackers, newTracker(k.root, q, p))
		for _, g := range p.Groups {
			groups = append(groups, g.Number)
		}
	}
	for _, ofKey := range earlier {
		if slices.ContainsFunc(ofKey, func(g groupPlan) bool { return !slices.Contains(groups, g.Number) }) {
			k.plans.Sweeping = true
			k.plans.Next = nil
		}
	}
	k.savePlans()
	return groups
}

func (k *Keeper) savePlans() {
	stored, _ := json.Marshal(k.plans) // numbers and strings always encode
	if local := k.root.space.Local(); !slices.Equal(stored, local.Get(plansPiece)) {
		local.Set(plansPiece, stored)
	}
}

// Arrival is how an event stood when it reached the step.
type Arrival struct {
	At event.Time
	// Horizon is what state may be pruned by.
	Horizon   event.Time
	PastLimit bool
}

// Arrive takes note of an event's time.
func (k *Keeper) Arrive(e *event.Event) Arrival {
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
	if t := k.trackerOf(due.Key); t != nil {
		t.in.expire(due.Key)
	} else if !k.deleteKey(due.Key) {
		k.root.clock.SetCleanup(due.At, due.Key, nil) // due at once, for the rest
	}
	return true
}

func (k *Keeper) trackerOf(key []byte) *Tracker {
	prefix := key[:min(prefixBytes, len(key))]
	for _, t := range k.Trackers {
		if t.prefix == string(prefix) {
			return t
		}
	}
	return nil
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
func (k *Keeper) Sweep() (worked bool) {
	if !k.plans.Sweeping {
		return false
	}
	if k.plans.Next == nil {
		k.plans.Next, _ = k.root.space.FirstKey()
	}
	key := k.plans.Next
	if len(key) == 0 {
		k.plans.Sweeping = len(k.Trackers) == 0 && k.dropTimer()
		return true
	}
	if !k.sweepKey(key) {
		return true
	}
	next, ok := k.root.space.KeyAfter(key)
	if !ok {
		next = []byte{}
	}
	k.plans.Next = next
	return true
}

func (k *Keeper) sweepKey(key []byte) (done bool) {
	if t := k.trackerOf(key); t != nil {
		return t.sweep(key)
	}
	return k.deleteKey(key)
}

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
	k.savePlans()
}
