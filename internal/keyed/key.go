// Package keyed has what all steps with keyed state share: the key of an event,
// and a clock that gives each key its watermark, its timers and its expiry.
package keyed

import (
	"example.com/garnish/internal/event"
	"example.com/garnish/internal/step"
)

// Key finds the key of an event. A step embeds it to be a step.Keyed.
type Key struct {
	Fields []string
	Paths  []*event.Path
}

// NewKey returns the key that some fields make up. None make one constant key.
func NewKey(env *step.Env, fields []string) Key { return Key{Fields: fields, Paths: env.Paths(fields)} }

// Partitioning implements step.Keyed.
func (k Key) Partitioning() []string { return k.Fields }

// AppendKey implements step.Keyed.
func (k Key) AppendKey(dst []byte, e *event.Event) (key []byte, ok bool) {
	return e.AppendKey(dst, k.Paths, 0)
}
