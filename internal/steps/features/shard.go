package features

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/state"
)

// plans is stored as JSON, whose version is that of a plan.
type plans struct {
	Version int                    `json:"version"`
	Last    uint64                 `json:"last"` // no group of any key has had a greater number
	Groups  map[string][]groupPlan `json:"keys"` // by a query's prefix, in hexadecimal
	// Sweeping says that stored keys may have groups that are gone. Those before Next have none.
	Sweeping bool   `json:"sweeping,omitempty"`
	Next     []byte `json:"next,omitempty"`
}

// Shard is the keys of a keeper that have the same plans, since they have always been in one task.
// Another task may have seen other queries come and go, and so have other groups by the same numbers.
type Shard struct {
	// Trackers are those of the queries that it follows, in their order.
	Trackers []*Tracker

	keeper    *Keeper
	keyGroups state.GroupRange
	piece     []byte
	plans     plans
}

// AddShard adds the one after the last. Its plans are in a piece of the task's own.
func (k *Keeper) AddShard(keyGroups state.GroupRange, piece []byte) (s *Shard, err error) {
	s = &Shard{keeper: k, keyGroups: keyGroups, piece: piece}
	if stored := k.root.space.Local().Get(piece); stored != nil {
		err = json.Unmarshal(stored, &s.plans)
	}
	if newer := wire.CheckVersion("its state", s.plans.Version, formatVersion); newer != nil {
		return nil, newer
	}
	if err != nil {
		return nil, fmt.Errorf("its state is damaged; start it afresh with --reset: %w", err)
	}
	s.plans.Version = formatVersion
	k.shards = append(k.shards, s)
	return s, nil
}

// Groups returns the numbers of the groups of all the queries that it follows.
func (s *Shard) Groups() (numbers []uint64) {
	for _, t := range s.Trackers {
		for _, g := range t.in.groups {
			numbers = append(numbers, g.Number)
		}
	}
	return numbers
}

func (s *Shard) follow(queries []*Query, workspaces []workspace) {
	earlier := s.plans.Groups
	s.plans.Groups = map[string][]groupPlan{}
	s.Trackers = nil
	for i, q := range queries {
		name := hex.EncodeToString([]byte(q.prefix))
		p := plan{Last: s.plans.Last, Groups: slices.Clone(earlier[name])}
		p.serve(q.wanted)
		s.plans.Last = p.Last
		s.plans.Groups[name] = p.Groups
		s.Trackers = append(s.Trackers, newTracker(s.keeper.root, q, p, workspaces[i]))
	}
	groups := s.Groups()
	for _, ofKey := range earlier {
		if slices.ContainsFunc(ofKey, func(g groupPlan) bool { return !slices.Contains(groups, g.Number) }) {
			s.plans.Sweeping = true
			s.plans.Next = nil
		}
	}
	s.savePlans()
}

func (s *Shard) savePlans() {
	stored, _ := json.Marshal(s.plans) // numbers and strings always encode
	if local := s.keeper.root.space.Local(); !slices.Equal(stored, local.Get(s.piece)) {
		local.Set(s.piece, stored)
	}
}

func (s *Shard) trackerOf(key []byte) *Tracker {
	prefix := key[:min(prefixBytes, len(key))]
	for _, t := range s.Trackers {
		if t.prefix == string(prefix) {
			return t
		}
	}
	return nil
}

func (s *Shard) sweep() (worked bool) {
	if !s.plans.Sweeping {
		return false
	}
	space := s.keeper.root.space
	if s.plans.Next == nil {
		s.plans.Next, _ = space.FirstKey()
	}
	key := s.plans.Next
	if len(key) == 0 {
		s.plans.Sweeping = len(s.Trackers) == 0 && s.keeper.dropTimer()
		return true
	}
	if s.keeper.shardOf(key) == s && !s.sweepKey(key) {
		return true
	}
	next, ok := space.KeyAfter(key)
	if !ok {
		next = []byte{}
	}
	s.plans.Next = next
	return true
}

func (s *Shard) sweepKey(key []byte) (done bool) {
	if t := s.trackerOf(key); t != nil {
		return t.sweep(key)
	}
	return s.keeper.deleteKey(key)
}
