package event

import "iter"

// Picker finds the values at several paths in one pass over an object. Any
// goroutine may use it.
type Picker struct {
	picks []pickedPath
	names map[string]int // numbers the top-level names that the paths can mean
}

type pickedPath struct {
	*Path
	first, dotted int // the numbers of the path's first part and of its whole text
}

// NewPicker returns a picker of paths.
func NewPicker(paths []*Path) *Picker {
	k := &Picker{names: map[string]int{}}
	for _, p := range paths {
		k.picks = append(k.picks, pickedPath{p, k.number(p.parts[0]), k.number(p.text)})
	}
	return k
}

func (k *Picker) number(name string) int {
	if _, known := k.names[name]; !known {
		k.names[name] = len(k.names)
	}
	return k.names[name]
}

// In yields the index of each path, and what its In gives for object, which may be nil.
func (k *Picker) In(object []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		if len(k.picks) == 1 { // comparing each name with one is quicker than hashing it
			yield(0, k.picks[0].In(object))
			return
		}
		var few [64][]byte
		members := few[:]
		if len(k.names) > len(few) {
			members = make([][]byte, len(k.names))
		}
		for name, value := range Members(object) {
			if number, wanted := k.names[string(Text(name))]; wanted {
				members[number] = value
			}
		}
		for i, p := range k.picks {
			value := find(members[p.first], p.parts[1:], p.tails[1:])
			if value == nil {
				value = members[p.dotted]
			}
			if !yield(i, value) {
				return
			}
		}
	}
}
