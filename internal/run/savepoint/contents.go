package savepoint

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"example.com/garnish/internal/state"
	"example.com/garnish/internal/steps"
	"example.com/garnish/internal/task/operator"
)

// Contents is the committed state of all of a pipeline's tasks.
type Contents struct {
	Stores   []*state.Store
	Progress *Progress // nil if the pipeline has never run
}

// Err returns the first error in reading any store.
func (c *Contents) Err() (err error) {
	for _, store := range c.Stores {
		err = cmp.Or(err, store.Err())
	}
	return err
}

// Steps returns the steps that have state, by ID, as far as known describes them.
func (c *Contents) Steps(known Steps) (list Steps) {
	for _, store := range c.Stores {
		for _, id := range store.Spaces() {
			s, found := known.Find(id)
			if !found {
				s.Kind = steps.KindOf(store.Space(id))
			}
			if _, listed := list.Find(id); !listed {
				list = append(list, s)
			}
		}
	}
	slices.SortFunc(list, func(a, b Step) int { return cmp.Compare(a.ID, b.ID) })
	return list
}

// Records returns all that some steps hold.
func (c *Contents) Records(list ...Step) Records {
	var streams []Records
	for _, s := range list {
		switch {
		case s.Parks():
			streams = append(streams, c.parked(s))
		case s.export().Transient:
			streams = append(streams, c.none(s))
		default:
			streams = append(streams, c.entries(s, state.KeyedEntry), c.entries(s, state.TimerEntry), c.entries(s, state.LocalEntry))
		}
	}
	return Concat(streams...)
}

// none fails if a step holds anything.
func (c *Contents) none(s Step) Records {
	return func(yield func(*Record, error) bool) {
		holds := func(store *state.Store) bool { return slices.Contains(store.Spaces(), s.ID) }
		if slices.ContainsFunc(c.Stores, holds) {
			yield(nil, fmt.Errorf("the last run ended while events were on their way through step %s; run the pipeline with --until-end, and try again", s.ID))
		}
	}
}

// entries gives, of the local pieces that several tasks have, the first task's.
func (c *Contents) entries(s Step, kind state.EntryKind) Records {
	return func(yield func(*Record, error) bool) {
		record := &Record{Owner: s.ID}
		groupOf := s.export().GroupOf
		given := func(earlier *state.Store) bool {
			local := earlier.Space(s.ID).Local()
			return local.Get(record.Piece) != nil || groupOf != nil && local.Get(groupOf(record.Piece)) != nil
		}
		for i, store := range c.Stores {
			for record.Entry = range store.Space(s.ID).Entries(kind) {
				if (kind != state.LocalEntry || !slices.ContainsFunc(c.Stores[:i], given)) && !yield(record, nil) {
					return
				}
			}
		}
		if err := c.Err(); err != nil {
			yield(nil, err)
		}
	}
}

// parked merges the tasks' events by when they were parked, so that their
// deadlines are in order in whichever task they come to share.
func (c *Contents) parked(s Step) Records {
	return func(yield func(*Record, error) bool) {
		var missing, delayed []iter.Seq2[operator.SavedEvent, error]
		for _, store := range c.Stores {
			buffer, err := s.export().OpenBuffer(nil, store, s.ID)
			if err != nil {
				yield(nil, err)
				return
			}
			if buffer.Len() > 0 {
				missing = append(missing, buffer.Missing())
				delayed = append(delayed, buffer.Delayed())
			}
		}
		record := &Record{Owner: s.ID, Entry: state.Entry{Kind: ParkedEvent}}
		for _, events := range append(delayed, oldestFirst(missing)) {
			for parked, err := range events {
				record.Parked = parked
				if !yield(record, err) || err != nil {
					return
				}
			}
		}
		if err := c.Err(); err != nil {
			yield(nil, err)
		}
	}
}

func oldestFirst(queues []iter.Seq2[operator.SavedEvent, error]) iter.Seq2[operator.SavedEvent, error] {
	if len(queues) == 1 {
		return queues[0]
	}
	type head struct {
		parked operator.SavedEvent
		err    error
		next   func() (operator.SavedEvent, error, bool)
	}
	return func(yield func(operator.SavedEvent, error) bool) {
		var heads []*head
		for _, queue := range queues {
			next, stop := iter.Pull2(queue)
			defer stop()
			if parked, err, ok := next(); ok {
				heads = append(heads, &head{parked, err, next})
			}
		}
		for len(heads) > 0 {
			oldest := slices.MinFunc(heads, func(a, b *head) int { return cmp.Compare(a.parked.Since.Wall, b.parked.Since.Wall) })
			if !yield(oldest.parked, oldest.err) {
				return
			}
			var more bool
			oldest.parked, oldest.err, more = oldest.next()
			if !more {
				heads = slices.DeleteFunc(heads, func(h *head) bool { return h == oldest })
			}
		}
	}
}
