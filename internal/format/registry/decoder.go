package registry

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"example.com/garnish/internal/event"
	"example.com/garnish/internal/format/avro"
	"example.com/garnish/internal/format/protobuf"
	"example.com/garnish/internal/retry"
	"example.com/garnish/internal/spec"
	"example.com/garnish/internal/step"
)

const (
	// The cache starts over when it passes either bound.
	mostCached      = 1000
	mostCachedBytes = 2 * mostSchemaBytes
	// failureLife spares the registry a request for each record of a bad schema.
	failureLife = 5 * time.Second
)

// Decoder turns framed records into JSON, each by the schema that it was
// written with. It is safe for concurrent use.
type Decoder struct {
	client   *client
	fetching chan struct{} // held during a fetch, so that a new schema is fetched once

	mutex  sync.RWMutex
	cached map[schemaID]*entry
	bytes  int
}

// entry is a compiled schema, or why there is none. With neither avro nor
// protobuf, records are JSON already.
type entry struct {
	avro     *avro.Schema
	protobuf *protobuf.Schema
	err      error
	failed   time.Time
}

// NewDecoder makes no request.
func NewDecoder(cfg *spec.Registry, policy retry.Policy, log *slog.Logger) (*Decoder, error) {
	c, err := newClient(cfg, policy, log)
	if err != nil {
		return nil, err
	}
	return &Decoder{client: c, fetching: make(chan struct{}, 1)}, nil
}

// Decode returns a record's value as JSON on one line, which may lie in data
// or in the arena. It waits out an outage of the registry. An error is the
// record's own, unless it is a *step.FatalError. For a key, the caller passes
// the key's schema header under the name of the value's.
func (d *Decoder) Decode(ctx context.Context, data []byte, headers []event.Header, arena *event.Arena) ([]byte, error) {
	header := frameIn(headers)
	frame := header
	if header == nil {
		frame = data
	}
	id, rest, err := cutID(frame)
	if err != nil {
		return nil, err
	}
	schema, err := d.schema(ctx, id)
	if err != nil {
		return nil, err
	}
	var scratch [8]int
	path := scratch[:0]
	if schema.protobuf != nil && (header == nil || len(rest) > 0) {
		if path, rest, err = cutIndexes(path, rest); err != nil {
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
	default:
		return event.Compact(data, arena), event.Validate(data)
	}
	if err != nil {
		return nil, fmt.Errorf("read with schema %s: %w", id, err)
	}
	return arena.Keep(built), nil
}

func (d *Decoder) schema(ctx context.Context, id schemaID) (*entry, error) {
	if e := d.lookUp(id); e != nil {
		return e, e.err
	}
	select {
	case d.fetching <- struct{}{}:
		defer func() { <-d.fetching }()
	case <-ctx.Done():
		return nil, &step.FatalError{Err: ctx.Err()}
	}
	if e := d.lookUp(id); e != nil {
		return e, e.err
	}
	e, size, err := d.fetch(ctx, id)
	if fatal, ok := errors.AsType[*step.FatalError](err); ok {
		return nil, fatal
	} else if err != nil {
		e = &entry{err: fmt.Errorf("schema %s: %w", id, err), failed: time.Now()}
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.bytes += size; d.cached == nil || len(d.cached) >= mostCached || d.bytes > mostCachedBytes {
		d.cached, d.bytes = map[schemaID]*entry{}, size
	}
	d.cached[id] = e
	return e, e.err
}

func (d *Decoder) lookUp(id schemaID) *entry {
	d.mutex.RLock()
	defer d.mutex.RUnlock()
	if e := d.cached[id]; e != nil && (e.err == nil || time.Since(e.failed) < failureLife) {
		return e
	}
	return nil
}

func (d *Decoder) fetch(ctx context.Context, id schemaID) (e *entry, size int, err error) {
	if int32(id.number) < 0 { // a registry would take the request itself for a mistake
		return nil, 0, errors.New("no schema has so high an ID")
	}
	var found sr.SubjectSchema
	err = d.client.do(ctx, func() (err error) {
		if id.hasGUID() {
			found, err = d.client.api().SchemaByGUID(ctx, id.String())
		} else {
			found.Schema, err = d.client.api().SchemaByID(ctx, int(id.number))
		}
		return err
	})
	if err != nil || found.Type == sr.TypeJSON {
		return new(entry), 0, err
	}
	references, size, err := d.client.references(ctx, found.Schema)
	if err != nil {
		return nil, 0, err
	}
	if e = new(entry); found.Type == sr.TypeProtobuf {
		e.protobuf, err = compileProtobuf(found.Schema.Schema, references)
	} else {
		e.avro, err = compileAvro(found.Schema.Schema, references)
	}
	return e, size, err
}
