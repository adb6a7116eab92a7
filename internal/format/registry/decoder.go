package registry

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/avro"
	"example.com/garnish/internal/format/debezium"
	"example.com/garnish/internal/format/protobuf"
)

const (
	// The cache starts over when it passes either bound.
	maxCached      = 1000
	maxCachedBytes = 2 * maxSchemaBytes
	// failureLife spares the registry a request for each record of a bad schema.
	failureLife = 5 * time.Second
)

// Decoder turns framed records into JSON, each by the schema that it was
// written with. It is safe for concurrent use.
type Decoder struct {
	client   *client
	fetching chan struct{} // held during a fetch, so that a new schema is fetched once

	mutex  sync.RWMutex
	cached map[request]*entry
	bytes  int
}

// request is all that decides what a schema is compiled to. An ID alone does
// not, since each context of a registry counts its own.
type request struct {
	id      schemaID
	subject string // the one that the records' topic would have
	zoning  debezium.Zoning
}

// entry is a compiled schema, or why there is none. With neither avro nor
// protobuf, records are JSON already.
type entry struct {
	avro     *avro.Schema
	protobuf *protobuf.Schema
	types    *debezium.Types // nil unless a JSON Schema names logical types
	err      error
	failed   time.Time
}

// NewDecoder makes no request.
func NewDecoder(cfg *config.Registry, policy wait.Policy, log *slog.Logger) (*Decoder, error) {
	c, err := newClient(cfg, policy, log)
	if err != nil {
		return nil, err
	}
	return &Decoder{client: c, fetching: make(chan struct{}, 1)}, nil
}

// Decode returns a record's value as JSON on one line, which may lie in data
// or in the arena. It waits out an outage of the registry. An error is the
// record's own, unless it is a *event.FatalError. For a key, the caller passes
// the key's schema header under the name of the value's.
func (d *Decoder) Decode(ctx context.Context, subject string, zoning debezium.Zoning, data []byte, headers []event.Header, arena *event.Arena) ([]byte, error) {
	header := frameIn(headers)
	frame := header
	if header == nil {
		frame = data
	}
	id, rest, err := cutID(frame)
	if err != nil {
		return nil, err
	}
	schema, err := d.schema(ctx, request{id, subject, zoning})
	if err != nil {
		return nil, err
	}
	var scratch [8]int
	path := scratch[:0]
	if schema.protobuf != nil && (header == nil || len(rest) > 0) {
		path, rest, err = cutIndexes(path, rest)
		if err != nil {
			return nil, err
		}
	}
	if header == nil {
		data = rest
	}
	var built []byte
	switch {
	case schema.avro != nil:
		built, err = schema.avro.AppendJSON(arena.Tail(), data)
	case schema.protobuf != nil:
		built, err = schema.protobuf.AppendJSON(arena.Tail(), path, data)
	case schema.types != nil && event.Validate(data) == nil:
		compact := bytes.TrimSpace(event.Compact(data, arena))
		built, err = schema.types.Append(arena.Tail(), compact)
	default:
		return event.Compact(data, arena), event.Validate(data)
	}
	if err != nil {
		return nil, fmt.Errorf("read with schema %s: %w", id, err)
	}
	return arena.Keep(built), nil
}

func (d *Decoder) schema(ctx context.Context, r request) (*entry, error) {
	if e := d.lookUp(r); e != nil {
		return e, e.err
	}
	select {
	case d.fetching <- struct{}{}:
		defer func() { <-d.fetching }()
	case <-ctx.Done():
		return nil, &event.FatalError{Err: ctx.Err()}
	}
	if e := d.lookUp(r); e != nil {
		return e, e.err
	}
	e, size, err := d.fetch(ctx, r)
	if fatal, ok := errors.AsType[*event.FatalError](err); ok {
		return nil, fatal
	} else if err != nil {
		e = &entry{err: fmt.Errorf("schema %s: %w", r.id, err), failed: time.Now()}
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.bytes += size
	if d.cached == nil || len(d.cached) >= maxCached || d.bytes > maxCachedBytes {
		d.cached = map[request]*entry{}
		d.bytes = size
	}
	d.cached[r] = e
	return e, e.err
}

func (d *Decoder) lookUp(r request) *entry {
	d.mutex.RLock()
	defer d.mutex.RUnlock()
	if e := d.cached[r]; e != nil && (e.err == nil || time.Since(e.failed) < failureLife) {
		return e
	}
	return nil
}

func (d *Decoder) fetch(ctx context.Context, r request) (e *entry, size int, err error) {
	found, err := d.client.byID(ctx, r.id, r.subject)
	if err != nil {
		return nil, 0, err
	}
	e = new(entry)
	if found.Type == sr.TypeJSON {
		e.types, err = debezium.TypesOf(found.Schema, r.zoning)
		return e, len(found.Schema), err
	}
	references, size, err := d.client.references(ctx, found)
	if err != nil {
		return nil, 0, err
	}
	if found.Type == sr.TypeProtobuf {
		e.protobuf, err = protobuf.Compile(found.Schema, byName(references), r.zoning)
	} else {
		e.avro, err = avro.CompileToRead(found.Schema, textsOf(references), r.zoning)
	}
	return e, size, err
}
