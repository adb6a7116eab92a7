// Package ondemand is a table that asks its source for one key at a time, and
// remembers the answers for a while.
package ondemand

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"example.com/garnish/connector"
	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
)

// What stands in for a setting of zero. A TTL of zero caches nothing.
const (
	defaultConcurrency = 8
	defaultTimeout     = 10 * time.Second
	defaultMaxBytes    = 64 << 20
)

// Config describes a table that is asked on demand.
type Config struct {
	Name      string // what users call it, as in "table products"
	Fetcher   connector.Fetcher
	Key       []string // the columns of the key, as they are named after Shape
	Normalize event.Normalize
	Settings  config.OnDemand
	MaxBytes  int64
	// Loose says that the source may answer with the rows of other keys, so that each must show its own.
	Loose bool
	// Shape, if set, filters and edits each fetched row; nil leaves the row out.
	// It is called by one goroutine at a time, and may reuse what it returns.
	Shape func(row []byte) ([]byte, error)
	Retry wait.Policy
	Log   *slog.Logger
}

// Cache is safe for concurrent use. Rows are never written to once fetched, so
// whoever holds one may keep it after it has been evicted.
type Cache struct {
	ctx     context.Context // the pipeline's life; table.View has no other way to be stopped
	config  Config
	key     []*event.Path
	started time.Time
	slots   chan struct{} // holds a token for each key that is being fetched
	shaping sync.Mutex
	// answered is closed once the source has shown itself to be the right one.
	answered   chan struct{}
	answerOnce sync.Once

	mu      sync.Mutex
	answers answers
	flights map[string]*flight
	outage  chan struct{} // set while one flight waits out an outage; closed when it has
}

// flight is the one request for a key that all who want the key wait for.
type flight struct {
	key  string
	done chan struct{} // closed once rows and err are set
	rows [][]byte
	err  error
}

// New returns an empty cache. When ctx ends, so does every request and every
// lookup that waits for one.
func New(ctx context.Context, config Config) *Cache {
	config.Settings.Timeout = cmp.Or(config.Settings.Timeout, defaultTimeout)
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	c := &Cache{
		ctx:      ctx,
		config:   config,
		started:  time.Now(),
		answered: make(chan struct{}),
		slots:    make(chan struct{}, cmp.Or(config.Settings.Concurrency, defaultConcurrency)),
		answers:  answers{byKey: map[string]*answer{}, maxBytes: cmp.Or(config.MaxBytes, defaultMaxBytes)},
		flights:  map[string]*flight{},
	}
	for _, column := range config.Key {
		c.key = append(c.key, event.ParsePath(column))
	}
	if config.Settings.PagesAreMisses {
		c.trust()
	}
	return c
}

// resolve calls deliver with the rows of each of count keys, or why that key
// alone has no answer, in no order.
func (c *Cache) resolve(count int, key func(i int) []byte, deliver func(i int, rows [][]byte, refusal error)) error {
	type wait struct {
		index  int
		flight *flight
	}
	var (
		waits []wait
		ours  []*flight
	)
	now := time.Now()
	c.mu.Lock()
	for i := range count {
		if rows, ok := c.answers.get(key(i), now); ok {
			deliver(i, rows, nil)
			continue
		}
		f := c.flights[string(key(i))]
		if f == nil {
			f = &flight{key: string(key(i)), done: make(chan struct{})}
			c.flights[f.key], ours = f, append(ours, f)
		}
		waits = append(waits, wait{i, f})
	}
	c.mu.Unlock()

	for _, f := range ours {
		select {
		case c.slots <- struct{}{}:
			go func() {
				rows, err := c.fetch(f.key)
				c.land(f, rows, err)
				<-c.slots
			}()
		case <-c.ctx.Done():
			c.land(f, nil, c.ctx.Err())
		}
	}
	for _, w := range waits {
		<-w.flight.done
	}
	for _, w := range waits {
		refusal, err := c.judge(w.flight.err)
		if err != nil {
			return err
		}
		deliver(w.index, w.flight.rows, refusal)
	}
	return nil
}

// judge tells a failure that is one key's from one that is the source's.
func (c *Cache) judge(failure error) (refusal, err error) {
	if _, ofKey := errors.AsType[*connector.KeyError](failure); ofKey {
		return failure, nil
	}
	if !errors.Is(failure, source.ErrNoSuchPage) {
		return nil, failure
	}
	const patience = time.Second // for the keys of other batches
	select {
	case <-c.answered:
		return nil, nil
	case <-time.After(patience):
	}
	return nil, fmt.Errorf("%w, and has given no other answer; check the URL's path, or set on_demand: {html_404: true} if that is how it says that a key is unknown", failure)
}

func (c *Cache) trust() { c.answerOnce.Do(func() { close(c.answered) }) }

func (c *Cache) isTrusted() bool {
	select {
	case <-c.answered:
		return true
	default:
		return false
	}
}

func (c *Cache) land(f *flight, rows [][]byte, err error) {
	ttl := c.config.Settings.TTL
	if len(rows) == 0 {
		ttl = c.config.Settings.MissTTL
	}
	c.mu.Lock()
	if err == nil && ttl > 0 {
		c.answers.put(f.key, rows, time.Now().Add(ttl))
	}
	delete(c.flights, f.key)
	c.mu.Unlock()
	f.rows, f.err = rows, err
	close(f.done)
}
