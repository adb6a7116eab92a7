package step

import (
	"fmt"
	"iter"
	"reflect"

	"example.com/garnish/internal/steps/process/host"
)

// List is state that holds values in the order they were appended. Each is stored
// by itself, so appending costs the same however long the list is.
type List[T any] struct{ state }

// NewList declares a List.
func NewList[T any](s *Setup, name string, options ...StateOption) List[T] {
	return List[T]{s.declare(host.List, name, options)}
}

// Append adds a value at the end.
func (l List[T]) Append(c Context, value T) {
	c.call.Task.Append(l.declared, encode(c, l.declared.Name, value))
}

// Len returns the number of values. With a TTL, it has to count them.
func (l List[T]) Len(c Context) int { return c.call.Task.Len(l.declared) }

// All yields the values, the oldest first.
func (l List[T]) All(c Context) iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, stored := range l.elements(c, nil) {
			if value, ok := decode[T](c, l.declared.Name, stored); !ok || !yield(value) {
				return
			}
		}
	}
}

// DropFirst removes the n oldest values, or all if there are fewer.
func (l List[T]) DropFirst(c Context, n int) {
	for subkey := range l.elements(c, nil) {
		n--
		if n < 0 {
			return
		}
		c.call.Task.Delete(l.declared, subkey)
	}
}

// MapKey is what the keys of a [Map] can be.
type MapKey interface {
	~string | ~int | ~int32 | ~int64
}

// Map is state that holds values in order of their keys. Each is stored by itself,
// so a map may be larger than memory.
type Map[K MapKey, V any] struct{ state }

// NewMap declares a Map.
func NewMap[K MapKey, V any](s *Setup, name string, options ...StateOption) Map[K, V] {
	kind := host.NumberMap
	if reflect.TypeFor[K]().Kind() == reflect.String {
		kind = host.TextMap
	}
	return Map[K, V]{s.declare(kind, name, options)}
}

// Get returns the value for k, or zero and false if there is none.
func (m Map[K, V]) Get(c Context, k K) (value V, found bool) {
	return decode[V](c, m.declared.Name, c.call.Task.Get(m.declared, m.subkey(c, k)))
}

// Set stores the value for k.
func (m Map[K, V]) Set(c Context, k K, value V) {
	stored := encode(c, m.declared.Name, value)
	c.call.Task.Set(m.declared, m.subkey(c, k), stored)
}

// Delete removes the value for k, if there is one.
func (m Map[K, V]) Delete(c Context, k K) { c.call.Task.Delete(m.declared, m.subkey(c, k)) }

// Len returns the number of entries. With a TTL, it has to count them.
func (m Map[K, V]) Len(c Context) int { return c.call.Task.Len(m.declared) }

// All yields the entries in order. The loop may change the map, and then sees
// the changes that lie ahead of it.
func (m Map[K, V]) All(c Context) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) { m.from(c, nil, yield) }
}

// From is All for the entries whose key is k or greater.
func (m Map[K, V]) From(c Context, k K) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) { m.from(c, m.subkey(c, k), yield) }
}

func (m Map[K, V]) from(c Context, start []byte, yield func(K, V) bool) {
	var k K
	for subkey, stored := range m.elements(c, start) {
		if m.declared.Kind == host.TextMap {
			reflect.ValueOf(&k).Elem().SetString(string(subkey))
		} else if n, ok := host.ReadNumber(subkey); ok {
			reflect.ValueOf(&k).Elem().SetInt(n)
		} else {
			c.call.Fail(fmt.Errorf("%s has a damaged key, %x", m.declared.Name, subkey))
			return
		}
		if value, ok := decode[V](c, m.declared.Name, stored); !ok || !yield(k, value) {
			return
		}
	}
}

// subkey returns k as bytes that sort as the keys do, valid until the next.
func (m Map[K, V]) subkey(c Context, k K) []byte {
	call := c.call
	if m.declared.Kind == host.TextMap {
		call.Subkey = append(call.Subkey[:0], reflect.ValueOf(k).String()...)
	} else {
		call.Subkey = host.AppendNumber(call.Subkey[:0], reflect.ValueOf(k).Int())
	}
	return call.Subkey
}
