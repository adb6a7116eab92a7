package kafka

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/garnish/internal/event"
	"example.com/garnish/internal/spec"
)

// In a job's output, a record is a head and then its key, value and headers. The
// head has the timestamp as 8 bytes and, as 4 each, the size of the key (noKey
// for none), the size of the value and the number of headers. Frames never leave
// the process.
const (
	keySizeAt, valueSizeAt, headerCountAt, headBytes = 8, 12, 16, 20

	noKey = 1<<32 - 1
	// batchOverhead is the most that a batch adds to its only record's frame.
	batchOverhead = 96
	// headerOverhead is the most by which a header is larger in a batch.
	headerOverhead = 2
)

// Encoder writes events as the records of a topic. It is safe for concurrent use.
type Encoder struct {
	topic     string
	key       []*event.Path
	serialize func(dst, json []byte) ([]byte, error)
	limit     int
}

// NewEncoder returns the encoder of a topic output. serialize appends a value in
// the output's format, and is nil for plain JSON. maxRecordBytes is the topic's
// limit, or 0 for Kafka's default.
func NewEncoder(out spec.Output, layout *event.Layout, serialize func(dst, json []byte) ([]byte, error), maxRecordBytes int) *Encoder {
	enc := &Encoder{topic: out.Topic}
	for _, field := range out.Key {
		enc.key = append(enc.key, layout.Path(field))
	}
	enc.Settle(serialize, maxRecordBytes)
	return enc
}

// Settle replaces the two arguments of NewEncoder that take a connection to learn.
// It must precede the first Append.
func (enc *Encoder) Settle(serialize func(dst, json []byte) ([]byte, error), maxRecordBytes int) {
	enc.serialize, enc.limit = serialize, cmp.Or(maxRecordBytes, DefaultMaxRecordBytes)
}

var errTooLarge = errors.New("the record is too large")

// Append appends the event's frame. A record that the topic would refuse is an
// error. But an event that has failed holds its report for on_error, which has
// nowhere else to go, and is shortened in place.
func (enc *Encoder) Append(dst []byte, e *event.Event) ([]byte, error) {
	framed, err := enc.appendWhole(dst, e)
	if e.Fate == event.Failed && errors.Is(err, errTooLarge) {
		return enc.appendShortened(dst, e)
	}
	return framed, err
}

func (enc *Encoder) appendWhole(dst []byte, e *event.Event) (_ []byte, err error) {
	message := e.Message
	if message == nil {
		message = &noMessage
	}
	head := len(dst)
	dst = append(dst, make([]byte, headBytes)...)
	dst, keyed := enc.appendKey(dst, e, message)
	keySize, value := uint32(len(dst)-head-headBytes), len(dst)
	if !keyed {
		keySize = noKey
	}
	if enc.serialize == nil {
		dst = e.AppendJSON(dst)
	} else if dst, err = enc.serialize(dst, e.JSON()); err != nil {
		return nil, fmt.Errorf("topic %s: %w", enc.topic, err)
	}
	valueSize, headers := len(dst)-value, 0
	for _, header := range message.Headers {
		// A schema's header goes with the bytes that it describes.
		if header.Name != valueSchemaHeader && (header.Name != keySchemaHeader || enc.key == nil) {
			dst = event.AppendNullable(event.AppendSized(dst, header.Name), header.Value)
			headers++
		}
	}
	if size := len(dst) - head + batchOverhead + headers*headerOverhead; size > enc.limit {
		return nil, fmt.Errorf("%w for topic %s: %d bytes, where its max.message.bytes is %d; raise that, or remove fields",
			errTooLarge, enc.topic, size, enc.limit)
	}
	binary.LittleEndian.PutUint64(dst[head:], uint64(message.Timestamp))
	binary.LittleEndian.PutUint32(dst[head+keySizeAt:], keySize)
	binary.LittleEndian.PutUint32(dst[head+valueSizeAt:], uint32(valueSize))
	binary.LittleEndian.PutUint32(dst[head+headerCountAt:], uint32(headers))
	return dst, nil
}

var noMessage = event.Message{Timestamp: event.NoTime}

// appendKey appends one field's text, or several fields as an object, which a
// table reads back as the same composite key.
func (enc *Encoder) appendKey(dst []byte, e *event.Event, message *event.Message) (_ []byte, keyed bool) {
	switch len(enc.key) {
	case 0:
		return append(dst, message.Key...), message.Key != nil
	case 1:
		value := e.Get(enc.key[0])
		if event.IsNull(value) {
			return dst, false
		}
		return event.AppendText(dst, value), true
	}
	dst = append(dst, '{')
	for _, field := range enc.key {
		value := e.Get(field)
		if value == nil {
			value = event.Null
		}
		dst = append(append(event.AppendString(event.AppendComma(dst), field.String()), ':'), value...)
	}
	return append(dst, '}'), true
}

// parcel is the memory behind the records of one call of Records. It is most of
// what a busy pipeline would otherwise allocate.
type parcel struct {
	data    []byte
	records []kgo.Record
	headers []kgo.RecordHeader
}

var parcels = sync.Pool{New: func() any { return new(parcel) }}

// Records returns the records that an Encoder framed in data, which they copy.
// Once nothing holds them any more, release lets their memory be used again.
func Records(topic string, data []byte) (records []kgo.Record, release func()) {
	p := parcels.Get().(*parcel)
	p.data, p.records, p.headers = append(p.data[:0], data...), p.records[:0], p.headers[:0]
	now := time.Now() // for events that had no timestamp
	for rest := p.data; len(rest) > 0; {
		p.records = append(p.records, kgo.Record{})
		record, head := &p.records[len(p.records)-1], rest[:headBytes]
		record.Topic, record.Timestamp, rest = topic, now, rest[headBytes:]
		if at := event.Time(binary.LittleEndian.Uint64(head)); at != event.NoTime {
			record.Timestamp = time.Unix(0, int64(at))
		}
		if size := binary.LittleEndian.Uint32(head[keySizeAt:]); size != noKey {
			record.Key, rest = rest[:size:size], rest[size:]
		}
		size := binary.LittleEndian.Uint32(head[valueSizeAt:])
		record.Value, rest = rest[:size:size], rest[size:]
		if count := int(binary.LittleEndian.Uint32(head[headerCountAt:])); count > 0 {
			first := len(p.headers)
			p.headers = slices.Grow(p.headers, count)[:first+count]
			record.Headers = slices.Clip(p.headers[first:])
			rest = cutHeaders(record.Headers, rest)
		}
	}
	return p.records, func() { parcels.Put(p) }
}

func cutHeaders(headers []kgo.RecordHeader, data []byte) (rest []byte) {
	for i := range headers {
		var name []byte
		name, data, _ = event.CutSized(data)
		headers[i].Key = string(name)
		headers[i].Value, data, _ = event.CutNullable(data)
	}
	return data
}
