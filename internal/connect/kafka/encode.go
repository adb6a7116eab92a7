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

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/record"
)

// In a job's output, a record is a head and then its key, value and headers. The
// head has, as 8 bytes each, the timestamp and the topic's MaxAge and, as 4 each,
// the sizes of the key and the value (absent for none) and the number of headers.
// Frames never leave the process.
const (
	maxAgeAt      = 8
	keySizeAt     = 16
	valueSizeAt   = 20
	headerCountAt = 24
	headBytes     = 28

	absent = 1<<32 - 1
	// batchOverhead is the most that a batch adds to its only record's frame.
	batchOverhead = 88
	// headerOverhead is the most by which a header is larger in a batch.
	headerOverhead = 2
)

// Target is what it takes a connection to learn about a topic output.
type Target struct {
	// Key and Value write with a registry's schemas, and are nil where there is none.
	Key, Value record.Serializer
	// MaxRecordBytes is the topic's limit, or 0 for Kafka's default.
	MaxRecordBytes int
	MaxAge         time.Duration
}

// Encoder writes events as the records of a topic. It is safe for concurrent use.
type Encoder struct {
	output *record.Output
	target Target
}

// NewEncoder returns the encoder of a topic output.
func NewEncoder(output *record.Output, target Target) *Encoder {
	target.MaxRecordBytes = cmp.Or(target.MaxRecordBytes, DefaultMaxRecordBytes)
	return &Encoder{output: output, target: target}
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

func (enc *Encoder) appendWhole(dst []byte, e *event.Event) ([]byte, error) {
	message := e.Message
	if message == nil {
		message = &noMessage
	}
	head := len(dst)
	dst, key, err := enc.output.AppendKey(append(dst, make([]byte, headBytes)...), e, enc.target.Key)
	if err != nil {
		return nil, err
	}
	keySize := uint32(len(dst) - head - headBytes)
	if key == record.NoKey {
		keySize = absent
	}
	dst, valueSize, err := enc.appendValue(dst, e, key)
	if err != nil {
		return nil, err
	}
	headers := 0
	for _, header := range message.Headers {
		// A schema's header goes with the bytes that it describes.
		if header.Name != valueSchemaHeader && (header.Name != event.KeySchemaHeader || key == record.Passed) {
			dst = event.AppendSized(dst, header.Name)
			dst = wire.AppendField(dst, header.Value)
			headers++
		}
	}
	size := len(dst) - head + batchOverhead + headers*headerOverhead
	if enc.target.MaxAge != NoMaxAge && message.Timestamp != event.NoTime {
		size += restampBytes
	}
	if size > enc.target.MaxRecordBytes {
		return nil, fmt.Errorf("%w for topic %s: %d bytes, where its max.message.bytes is %d; raise that, or remove fields",
			errTooLarge, enc.output.Topic, size, enc.target.MaxRecordBytes)
	}
	binary.LittleEndian.PutUint64(dst[head:], uint64(message.Timestamp))
	binary.LittleEndian.PutUint64(dst[head+maxAgeAt:], uint64(enc.target.MaxAge))
	binary.LittleEndian.PutUint32(dst[head+keySizeAt:], keySize)
	binary.LittleEndian.PutUint32(dst[head+valueSizeAt:], valueSize)
	binary.LittleEndian.PutUint32(dst[head+headerCountAt:], uint32(headers))
	return dst, nil
}

var noMessage = event.Message{Timestamp: event.NoTime}

// appendValue appends nothing for a tombstone, whose size is absent.
func (enc *Encoder) appendValue(dst []byte, e *event.Event, key record.Key) (_ []byte, size uint32, err error) {
	if deletes, err := enc.output.Deletes(e, key); deletes || err != nil {
		return dst, absent, err
	}
	start := len(dst)
	if enc.target.Value == nil {
		dst = e.AppendJSON(dst)
	} else {
		dst, err = enc.target.Value(dst, e.JSON())
	}
	if err != nil {
		return nil, 0, fmt.Errorf("topic %s: %w", enc.output.Topic, err)
	}
	return dst, uint32(len(dst) - start), nil
}

// recordBuffer is the memory behind the records of one call of Records. It is most of
// what a busy pipeline would otherwise allocate.
type recordBuffer struct {
	data    []byte
	records []kgo.Record
	headers []kgo.RecordHeader
	stamps  []byte // the values of the headers that restamp adds
}

var recordBuffers = sync.Pool{New: func() any { return new(recordBuffer) }}

// Records returns the records that an Encoder framed in data, which they copy.
// Once nothing holds them any more, release lets their memory be used again.
func Records(topic string, data []byte) (records []kgo.Record, release func()) {
	p := recordBuffers.Get().(*recordBuffer)
	p.data = append(p.data[:0], data...)
	p.records = p.records[:0]
	p.headers = p.headers[:0]
	p.stamps = p.stamps[:0]
	now := time.Now() // for events that had no timestamp, or too old a one
	for rest := p.data; len(rest) > 0; {
		p.records = append(p.records, kgo.Record{})
		r := &p.records[len(p.records)-1]
		head := rest[:headBytes]
		r.Topic = topic
		r.Timestamp = now
		rest = rest[headBytes:]
		if size := binary.LittleEndian.Uint32(head[keySizeAt:]); size != absent {
			r.Key, rest = rest[:size:size], rest[size:]
		}
		if size := binary.LittleEndian.Uint32(head[valueSizeAt:]); size != absent {
			r.Value, rest = rest[:size:size], rest[size:]
		}
		if count := int(binary.LittleEndian.Uint32(head[headerCountAt:])); count > 0 {
			first := len(p.headers)
			p.headers = slices.Grow(p.headers, count)[:first+count]
			r.Headers = slices.Clip(p.headers[first:])
			rest = cutHeaders(r.Headers, rest)
		}
		if at := int64(binary.LittleEndian.Uint64(head)); event.Time(at) != event.NoTime {
			r.Timestamp = time.Unix(0, at)
			maxAge := time.Duration(binary.LittleEndian.Uint64(head[maxAgeAt:]))
			if maxAge != NoMaxAge && at < now.UnixNano()-int64(maxAge) {
				p.restamp(r, now)
			}
		}
	}
	return p.records, func() { recordBuffers.Put(p) }
}

func cutHeaders(headers []kgo.RecordHeader, data []byte) (rest []byte) {
	for i := range headers {
		var name []byte
		name, data, _ = event.CutSized(data)
		headers[i].Key = string(name)
		headers[i].Value, data = wire.CutField(data)
	}
	return data
}
