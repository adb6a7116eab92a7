// Package keyclock has what all steps with keyed state share: the key of an event,
// and a clock that gives each key its watermark, its timers and its expiry.
package keyclock

import (
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/task/operator"
)

// Key finds the key of an event. A step embeds it to be a operator.Keyed.
type Key struct {
	Fields []string
	Paths  []*event.Path
}

// NewKey returns the key that some fields make up. None make one constant key.
func NewKey(env *operator.Env, fields []string) Key {
	return Key{Fields: fields, Paths: env.Paths(fields)}
}

// Partitioning implements operator.Keyed.
func (k Key) Partitioning() []string { return k.Fields }

// AppendKey implements operator.Keyed.
func (k Key) AppendKey(dst []byte, e *event.Event) (key []byte, ok bool) {
	return e.AppendKey(dst, k.Paths, 0)
}
