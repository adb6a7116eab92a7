package custom

import (
	"context"
	"io"
	"net/url"
	"slices"
	"time"

	"example.com/garnish/internal/data/source"
)

// lister is the source.Lister of a partitioned input. It and the readers of its
// partitions are used by one goroutine at a time.
type lister struct {
	*Source
	known   map[string]bool
	ended   map[string]bool    // of a branching source
	readers []*reader          // of its partitions
	fresh   []source.Partition // found, and not yet taken
	listed  time.Time
	found   func() // or nil
}

func (s *Source) openLister(ctx context.Context, from source.Position) (source.Reader, error) {
	l := &lister{Source: s, known: map[string]bool{}, ended: map[string]bool{}}
	if from != (source.Position{}) && from != l.Beginning() {
		return nil, s.errForeignPosition()
	}
	if err := l.list(ctx); err != nil {
		return nil, err
	}
	if s.isLive() {
		return liveLister{l}, nil
	}
	return l, nil
}

// Beginning is the lister's only position. It tells whose its partitions' are.
func (l *lister) Beginning() source.Position {
	return source.Position{Mark: "the partitions of " + l.connector.Name}
}

// TakePartitions implements source.Lister.
func (l *lister) TakePartitions() []source.Partition {
	fresh := l.fresh
	l.fresh = nil
	return fresh
}

// OnNewPartition implements source.Lister.
func (l *lister) OnNewPartition(found func()) { l.found = found }

// Read implements source.Reader.
func (*lister) Read(_ context.Context, c *source.Chunk) error {
	c.Reset()
	return io.EOF
}

// Close implements source.Reader.
func (*lister) Close() error { return nil }

func (l *lister) list(ctx context.Context) error {
	names, err := l.partitionNames(ctx)
	if err != nil {
		return err
	}
	l.listed = time.Now()
	for _, name := range names {
		if l.known[name] {
			continue
		}
		parents, err := l.parentsOf(name, names)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(parents, func(parent string) bool { return !l.ended[parent] }) {
			continue
		}
		for i, parent := range parents {
			parents[i] = url.QueryEscape(parent)
		}
		l.known[name] = true
		one := *l.Source
		one.lister = l
		one.only = name
		escaped := url.QueryEscape(name)
		one.origin = l.name + "/" + escaped
		l.fresh = append(l.fresh, source.Partition{Name: escaped, Source: &one, Parents: parents})
	}
	if len(l.fresh) > 0 && l.found != nil {
		l.found()
	}
	return nil
}

func (l *lister) relist(ctx context.Context) error {
	return l.persist(ctx, func() error { return l.list(ctx) })
}

// liveLister never ends, since a live source may always get another partition.
type liveLister struct{ *lister }

// Probe implements source.Log.
func (l liveLister) Probe(ctx context.Context) error {
	if time.Since(l.listed) < l.pollInterval() {
		return nil
	}
	return l.relist(ctx)
}
