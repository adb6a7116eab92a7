package window

import (
	"iter"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
)

// Describe implements operator.Describer.
func (in *instance) Describe(key []byte) []byte {
	in.describedSome = false
	text := []byte{'{'}
	if s, ok := in.kind.(*sliding); ok {
		text = appendList(text, `"panes"`, s.describePanes(nil, key))
	}
	text = appendList(text, `"windows"`, in.kind.describe(nil, key))
	if in.describedSome {
		text = event.AppendMember(text, []byte(`"`+config.Incomplete+`"`), []byte("true"))
	}
	if len(text) == 1 {
		return nil
	}
	return append(text, '}')
}

// appendList appends a member to an open object, unless it has no elements.
func appendList(dst []byte, name string, elements []byte) []byte {
	if len(elements) == 0 {
		return dst
	}
	return append(append(event.AppendMember(dst, []byte(name), []byte{'['}), elements...), ']')
}

// describeWindow appends a window to a list of them.
func (in *instance) describeWindow(dst []byte, w span, members []byte, emitted bool) []byte {
	if len(dst) > 0 {
		dst = append(dst, ',')
	}
	dst = in.appendBounds(append(dst, '{'), w)
	if len(members) > 0 {
		dst = append(append(dst, ','), members...)
	}
	if emitted {
		dst = append(dst, `,"_emitted":true`...)
	}
	return append(dst, '}')
}

// maxDescribed bounds the times at which describe looks for a key in a queue.
const maxDescribed = 10_000

// timesOf yields the times that a queue has, given its NextFrom.
func (in *instance) timesOf(nextFrom func(event.Time) (event.Time, bool)) iter.Seq[event.Time] {
	return func(yield func(event.Time) bool) {
		at, ok := nextFrom(event.MinTime)
		for n := 0; ok && n < maxDescribed; n++ {
			if !yield(at) {
				return
			}
			at, ok = nextFrom(at + 1)
		}
		in.describedSome = in.describedSome || ok
	}
}
