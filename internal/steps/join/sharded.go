package join

import (
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/task/operator"
)

// shard makes a join operator.Keyed: its events must go to where their rows are.
type shard struct {
	fields    []*event.Path
	normalize event.Normalize
}

type (
	shardedJoin struct {
		*Join
		shard
	}
	shardedWaiting struct {
		*waiting
		shard
	}
)

// keyedIfSharded returns a join, with or without waiting, as the step it is.
func keyedIfSharded(j *Join, w *waiting) operator.Step {
	key := shard{fields: j.probes[0].fields, normalize: j.table.Normalize}
	switch sharded := j.table.Spec.Sharded; {
	case sharded && w != nil:
		return shardedWaiting{w, key}
	case sharded:
		return shardedJoin{j, key}
	case w != nil:
		return w
	}
	return j
}

// Partitioning implements operator.Keyed.
func (s shard) Partitioning() (fields []string) {
	for _, field := range s.fields {
		fields = append(fields, field.String())
	}
	return fields
}

// AppendKey implements operator.Keyed.
func (s shard) AppendKey(dst []byte, e *event.Event) (key []byte, ok bool) {
	return e.AppendKey(dst, s.fields, s.normalize)
}
