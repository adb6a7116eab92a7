package launch

import (
	"sync/atomic"

	"example.com/garnish/internal/table"
	"example.com/garnish/internal/table/load"
)

// tableMemory is the tables' share of the memory limit, shared out among them.
type tableMemory struct {
	cacheBytes    int64 // for each table that is asked on demand
	whole, shards *table.Budget
	turns         *load.Turns
	// loaded says that the whole tables have shown what they need.
	loaded atomic.Bool
}

// newTableMemory gives a quarter of the tables' memory to caches, if there are
// any, and splits the rest between whole tables and shards by their number.
func (j *Job) newTableMemory() *tableMemory {
	var caches, sharded int64
	tables := j.plan.Pipeline.Tables
	for _, t := range tables {
		switch {
		case t.OnDemand != nil:
			caches++
		case j.inShards(&t):
			sharded++
		}
	}
	m := &tableMemory{turns: load.NewTurns(j.shares.Loads(j.options.Workers))}
	if caches > 0 {
		m.cacheBytes = j.shares.Tables / 4 / caches
	}
	rest := j.shares.Tables - m.cacheBytes*caches
	shardBytes := rest / max(int64(len(tables))-caches, 1) * sharded
	m.whole = table.NewBudget(rest - shardBytes)
	m.shards = table.NewBudget(shardBytes)
	return m
}

// spareBytes is what state may use for now beyond its own share.
func (j *Job) spareBytes() int64 {
	m := j.tableMemory
	if !m.loaded.Load() {
		return 0
	}
	return j.shares.Lend(m.whole.SpareBytes() + m.shards.SpareBytes())
}
