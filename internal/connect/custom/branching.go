package custom

import (
	"context"
	"fmt"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"

	"example.com/garnish/connector"
	"example.com/garnish/internal/base/guard"
	"example.com/garnish/internal/data/source"
)

// maxPolls is how many partitions are asked for records at once.
const maxPolls = 64

// errHandedOver ends a partition whose children have been found.
var errHandedOver = fmt.Errorf("%w: %w", source.ErrEnded, io.EOF)

func (s *Source) isBranching() bool {
	_, ok := s.connector.Source.(connector.Branching)
	return ok
}

// isBranch reports whether it is one partition of an input that is branching.
func (s *Source) isBranch() bool { return s.lister != nil && s.isBranching() }

// parentsOf leaves out the parents that are not among the listed names, which are in order.
func (s *Source) parentsOf(name string, listed []string) ([]string, error) {
	branching, ok := s.connector.Source.(connector.Branching)
	if !ok || !s.readsSeveral() {
		return nil, nil
	}
	parents, err := guard.Get(s.title(), func() ([]string, error) { return slices.Clone(branching.Parents(name)), nil })
	return slices.DeleteFunc(parents, func(parent string) bool {
		_, found := slices.BinarySearch(listed, parent)
		return !found
	}), err
}

// findParents is for a reader of several partitions, once it has all that are listed.
func (r *reader) findParents(p *partition, listed []string) error {
	names, err := r.parentsOf(p.name, listed)
	for _, name := range names {
		at, _ := slices.BinarySearchFunc(r.partitions, name, (*partition).compareName)
		p.parents = append(p.parents, r.partitions[at])
	}
	return err
}

func (p *partition) awaitsParents() bool {
	p.parents = slices.DeleteFunc(p.parents, (*partition).isExhausted)
	return len(p.parents) > 0
}

// handOver is for a partition of an input that has delivered its last record.
func (r *reader) handOver(ctx context.Context) error {
	if !r.lister.ended[r.only] {
		r.lister.ended[r.only] = true
		if err := r.lister.relist(ctx); err != nil {
			return err
		}
	}
	return errHandedOver
}

// pollTogether asks all the partitions that are nearly due, and waits for their answers.
// Asked one after another, many shards would take a round trip each.
func (l *lister) pollTogether(ctx context.Context) {
	var polls errgroup.Group
	polls.SetLimit(maxPolls)
	l.readers = slices.DeleteFunc(l.readers, func(r *reader) bool { return r.partitions[0].state == ended })
	for _, r := range l.readers {
		p := r.partitions[0]
		if p.state != caughtUp || len(p.records) > 0 {
			continue
		}
		r.poll(r.pollInterval() / 2)
		if p.isBehind() {
			polls.Go(func() error {
				r.failure = p.read(ctx)
				return nil
			})
		}
	}
	_ = polls.Wait() // each reader reports its own failure
}
