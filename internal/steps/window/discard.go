package window

import "example.com/garnish/internal/data/event"

// maxDiscarded is how many values of a closed window are deleted in one unit of work.
const maxDiscarded = 4096

// discard deletes the bucket of a window that Advance has closed. What a large one leaves
// goes in the next calls, between which the store can commit. No event comes before those.
func (in *instance) discard(key, name, from []byte) {
	if next := in.buckets.DeleteSome(key, name, from, maxDiscarded); next != nil {
		in.discards.Set(event.MinTime, key, name, next)
	}
}

func (in *instance) discardNext() (worked bool) {
	left, worked := in.discards.Pop(event.MinTime)
	if worked {
		in.discard(left.Key, left.Tag, left.Payload)
	}
	return worked
}
