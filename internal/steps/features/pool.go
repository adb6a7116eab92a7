package features

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/zeebo/xxh3"

	"example.com/garnish/internal/base/hidden"
	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/expr"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/steps/aggregate"
	"example.com/garnish/internal/task/keyclock"
	"example.com/garnish/internal/task/operator"
)

// Pool is features for another step, whose keys and aggregates change while it runs.
// It makes a Query for each key, and a Keeper has their state in a task.
type Pool struct {
	*report.Counters
	root Step // has no key and no aggregate
}

// NewPool is called while the step with these settings is being built.
func NewPool(name string, settings hidden.Owner, env *operator.Env) *Pool {
	p := &Pool{Counters: report.NewCounters(name)}
	p.root = Step{
		Counters: p.Counters, name: name, settings: new(config.Features), owner: settings, env: env,
		late: env.NewLatePolicy(p.Counters), mayBeLate: hasLateness(env.Pipeline),
		incomplete: new(atomic.Int64), repeats: new(atomic.Int64),
	}
	if env.MayBeRevised() {
		p.root.reviser = &operator.Reviser{Retracts: true} // a retraction must get the answers that its result got
		p.root.deleted = env.Layout.Path(config.Deleted)
	}
	return p
}

// Disorder returns how far an event may be behind one before it, if it is to wait for
// those. That is 0 unless the run is finite, and config.NeverLate if it is not known.
func (p *Pool) Disorder() time.Duration { return p.root.disorder() }

// A stored key is a digest of its fields, the key group that decides its Shard, and its values.
const (
	prefixBytes   = 6
	keyGroupBytes = 2
)

// KeyGroupOf returns the key group that Query.Read has put in a stored key.
func KeyGroupOf(stored []byte) int {
	if len(stored) < prefixBytes+keyGroupBytes {
		return 0
	}
	return int(binary.BigEndian.Uint16(stored[prefixBytes:]))
}

// Query is the aggregates that are wanted of one key. It is safe for concurrent use.
type Query struct {
	step   Step // has one aggregate for each operand
	wanted aggregate.Set
	prefix string
}

// AggregateName is the same for checked aggregates that differ only in their names.
func AggregateName(c config.Compute) string {
	c.Name = ""
	settings, _ := json.Marshal(c) // numbers and strings always encode
	return fmt.Sprintf("%016x", xxh3.Hash(settings))
}

// NewQuery takes aggregates that have been compiled for the pool's layout, and that go by AggregateName.
func (p *Pool) NewQuery(key []string, set aggregate.Set) *Query {
	digest := xxh3.Hash128(fmt.Appendf(nil, "%q", key)).Bytes()
	q := &Query{step: p.root, wanted: set, prefix: string(digest[:prefixBytes])}
	q.step.Key = keyclock.NewKey(p.root.env, key)
	q.step.set = operandsOf(set)
	return q
}

// Read returns what a Keeper needs of an event, or nil if that has no key. An aggregate
// that cannot take the event skips it, and failed is then set. All the events of a key must come with one key group.
func (q *Query) Read(e *event.Event, keyGroup int, lookup expr.Lookup) (reading []byte, failed bool) {
	arena := e.Arena()
	key := binary.BigEndian.AppendUint16(append(arena.Tail(), q.prefix...), uint16(keyGroup))
	key, ok := q.step.AppendKey(key, e)
	if !ok {
		return nil, false
	}
	n := note{key: arena.Keep(key)}
	n.head = arena.Keep(state.AppendLocator(arena.Tail(), n.key, headPiece))
	operands, err := q.step.set.Read(e, lookup)
	if err != nil {
		operands = q.readEach(e, lookup)
	}
	n.operands = operands
	return arena.Keep(n.appendTo(arena.Tail())), err != nil
}

func (q *Query) readEach(e *event.Event, lookup expr.Lookup) (operands []byte) {
	for one := range slices.Chunk(q.step.set, 1) {
		operand, err := one.Read(e, lookup)
		if err != nil {
			operand = wire.AppendField(nil, nil)
		}
		operands = append(operands, operand...)
	}
	return operands
}
