package kafka

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/debezium"
	"example.com/garnish/internal/format/record"
)

// Codec turns what a Schema Registry's serializer wrote into JSON. It is safe for
// concurrent use. A failure that is not the record's fault is a *event.FatalError.
type Codec interface {
	// subject is the one that the topic gives the schema.
	Decode(ctx context.Context, subject string, zoning debezium.Zoning, value []byte, headers []event.Header, arena *event.Arena) (json []byte, err error)
}

// valueSchemaHeader names a value's schema in place of a prefix.
const valueSchemaHeader = "__value_schema_id"

var (
	byteOrderMark = []byte("\uFEFF")

	errNoRegistry = errors.New("the record has a Schema Registry's framing; set registry: {url: ...} inside kafka")
)

type decoding struct {
	format    string
	keyFormat record.Format
	codec     Codec
	connect   *debezium.Decoder // of Kafka Connect's schemas
	envelopes bool              // the values are Debezium's, which intake opens
	rows      bool              // the values are a table's

	keySubject, valueSubject string // of the chunk at hand
}

func newDecoding(src *config.Source, codec Codec) decoding {
	return decoding{
		format: src.Format, keyFormat: record.Format(src.KeyFormat), codec: codec,
		connect:   &debezium.Decoder{Zoning: debezium.ZoningOf(config.SourceZones(src), src.Changelog == config.Debezium)},
		envelopes: src.Changelog == config.Debezium, rows: config.IsTable(src),
	}
}

// decoder gives JSON to the records of a chunk, which have Raw and Message.
type decoder struct {
	ctx context.Context //nolint:containedctx // Decode is the deferred part of the Read that was given it.
	*decoding
}

func (d decoder) Decode(c *source.Chunk) {
	if d.codec != nil {
		topic, _, _ := strings.Cut(c.Start.Origin, "[")
		own := *d.decoding // other chunks are decoded meanwhile
		own.keySubject, own.valueSubject = topic+"-key", topic+"-value"
		d.decoding = &own
	}
	for i := range c.Records {
		r := &c.Records[i]
		if r.Message != nil {
			r.Err = d.key(r.Message, &c.Arena)
		}
		if r.Err == nil && !r.Tombstone {
			r.Err = d.decodeValue(r, &c.Arena)
		}
	}
}

func (d decoder) decodeValue(r *source.Record, arena *event.Arena) error {
	value, err := d.value(r.Raw, r.Message.Headers, arena)
	if err != nil {
		return err
	}
	if d.envelopes || len(value) == 0 {
		r.JSON = value
		return nil
	}
	payload, err := d.connect.Unwrap(value, arena)
	switch {
	case err != nil:
		return err
	case len(payload) < len(value) && event.IsNull(payload):
		r.Tombstone = true
	case d.rows && isPlainValue(payload):
		r.JSON = arena.Keep(append(append(append(arena.Tail(), `{"value":`...), payload...), '}'))
	default:
		r.JSON = payload
	}
	return nil
}

// isPlainValue reports whether text is valid JSON, and neither an object nor null.
func isPlainValue(text []byte) bool {
	if text[0] == '{' || event.Validate(text) != nil {
		return false
	}
	value := bytes.TrimSpace(text)
	return value[0] != '{' && !event.IsNull(value)
}

func (d decoder) value(value []byte, headers []event.Header, arena *event.Arena) ([]byte, error) {
	switch {
	case d.format == "text":
		line := bytes.TrimSuffix(bytes.TrimSuffix(value, []byte("\n")), []byte("\r"))
		return arena.Keep(append(event.AppendString(append(arena.Tail(), `{"line":`...), line), '}')), nil
	case !hasPrefix(value) && headerIndex(headers, valueSchemaHeader) < 0:
		if d.format == "avro" || d.format == "protobuf" {
			return nil, fmt.Errorf("the record lacks the Schema Registry's framing, which format: %s needs", d.format)
		}
		return event.Compact(bytes.TrimPrefix(value, byteOrderMark), arena), nil
	case d.codec == nil:
		return nil, errNoRegistry
	}
	text, err := d.codec.Decode(d.ctx, d.valueSubject, d.connect.Zoning, value, headers, arena)
	return event.Compact(text, arena), err
}

// hasPrefix reports whether data starts with a zero and a schema's 4-byte ID.
func hasPrefix(data []byte) bool { return len(data) >= 5 && data[0] == 0 }

func headerIndex(headers []event.Header, name string) int {
	return slices.IndexFunc(headers, func(h event.Header) bool { return h.Name == name })
}
