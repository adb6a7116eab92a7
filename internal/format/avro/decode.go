package avro

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strconv"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/debezium"
	"example.com/garnish/internal/format/logical"
)

var errShort = errors.New("the record ends too early, or was written with another schema")

// AppendJSON appends the JSON for one whole record.
func (s *Schema) AppendJSON(dst, record []byte) ([]byte, error) {
	r := reader{rest: record, limit: len(dst) + logical.MaxBytes}
	dst, err := r.appendValue(dst, s.root, 0)
	if err == nil && len(r.rest) > 0 {
		return nil, fmt.Errorf("%d bytes are left over after the record; it was written with another schema", len(r.rest))
	}
	return dst, err
}

// reader takes values off the front of a record. After a failure it gives
// zeros, and appendValue reports err.
type reader struct {
	rest  []byte
	limit int // on the length of dst
	err   error
}

func (r *reader) fail(err error) {
	r.rest = nil
	if r.err == nil {
		r.err = err
	}
}

func (r *reader) long() int64 {
	n, size := binary.Varint(r.rest)
	if size <= 0 {
		r.fail(errShort)
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

func (r *reader) int() int {
	n := r.long()
	if n != int64(int32(n)) {
		r.fail(fmt.Errorf("%d is too large for an int", n))
		return 0
	}
	return int(n)
}

func (r *reader) take(size int64) []byte {
	if size < 0 || size > int64(len(r.rest)) {
		r.fail(errShort)
		return nil
	}
	taken := r.rest[:size]
	r.rest = r.rest[size:]
	return taken
}

func (r *reader) bytes() []byte { return r.take(r.long()) }

// choice reads an index into count alternatives.
func (r *reader) choice(count int, n *node) (index int64, ok bool) {
	index = r.long()
	if index < 0 || index >= int64(count) {
		r.fail(fmt.Errorf("%s has no alternative number %d", n.name, index))
	}
	return index, r.err == nil
}

func (r *reader) appendValue(dst []byte, n *node, depth int) (_ []byte, err error) {
	switch {
	case depth > logical.MaxDepth:
		return nil, logical.ErrTooDeep
	case len(dst) > r.limit:
		return nil, logical.ErrTooLarge
	case n.meaning != plain:
		dst, err = r.appendLogical(dst, n)
	case n.kind == recordKind:
		return r.appendRecord(dst, n, depth+1)
	case n.kind == arrayKind, n.kind == mapKind:
		return r.appendBlocks(dst, n, depth+1)
	case n.kind == unionKind:
		if index, ok := r.choice(len(n.branches), n); ok {
			return r.appendValue(dst, n.branches[index], depth)
		}
	case n.kind == stringKind:
		dst, err = logical.AppendString(dst, r.bytes())
	default:
		dst = r.appendScalar(dst, n)
	}
	if r.err != nil {
		return nil, r.err
	}
	return dst, err
}

func (r *reader) appendScalar(dst []byte, n *node) []byte {
	switch n.kind {
	case nullKind:
		return append(dst, event.Null...)
	case booleanKind:
		if b := r.take(1); r.err == nil && b[0] <= 1 {
			return strconv.AppendBool(dst, b[0] == 1)
		}
		r.fail(errors.New("the byte is not a boolean"))
	case intKind:
		return appendCount(dst, n, int64(r.int()))
	case longKind:
		return appendCount(dst, n, r.long())
	case floatKind:
		if b := r.take(4); r.err == nil {
			return logical.AppendFloat(dst, float64(math.Float32frombits(binary.LittleEndian.Uint32(b))), 32)
		}
	case doubleKind:
		if b := r.take(8); r.err == nil {
			return logical.AppendFloat(dst, math.Float64frombits(binary.LittleEndian.Uint64(b)), 64)
		}
	case enumKind:
		if index, ok := r.choice(len(n.symbols), n); ok {
			return event.AppendString(dst, n.symbols[index])
		}
	case fixedKind, bytesKind:
		return logical.AppendBase64(dst, r.binary(n))
	}
	return dst
}

func appendCount(dst []byte, n *node, count int64) []byte {
	if n.time != nil {
		return n.time.Append(dst, count)
	}
	return strconv.AppendInt(dst, count, 10)
}

func (r *reader) binary(n *node) []byte {
	if n.kind == fixedKind {
		return r.take(int64(n.size))
	}
	return r.bytes()
}

func (r *reader) appendLogical(dst []byte, n *node) ([]byte, error) {
	switch n.meaning {
	case decimal:
		return debezium.AppendDecimal(dst, r.binary(n), n.scale)
	case variableDecimal:
		scale := r.int()
		return debezium.AppendDecimal(dst, r.bytes(), scale)
	case bigDecimal:
		inner := reader{rest: r.bytes()}
		unscaled := inner.bytes()
		scale := inner.int()
		if inner.err != nil {
			return nil, inner.err
		}
		return logical.AppendDecimal(dst, unscaled, scale)
	}
	for _, size := range [...]int64{4, 2, 2, 2, 6} {
		separator := byte('-')
		if size == 4 {
			separator = '"'
		}
		dst = hex.AppendEncode(append(dst, separator), r.take(size))
	}
	return append(dst, '"'), nil
}

func (r *reader) appendRecord(dst []byte, n *node, depth int) (_ []byte, err error) {
	dst = append(dst, '{')
	for i := range n.fields {
		f := &n.fields[i]
		dst, err = r.appendValue(append(event.AppendComma(dst), f.label...), f.node, depth)
		if err != nil {
			return nil, logical.In(f.name, err)
		}
	}
	return append(dst, '}'), nil
}

// appendBlocks reads an array or a map. A false count ends at the record's end
// or, for elements of no bytes, at the limit.
func (r *reader) appendBlocks(dst []byte, n *node, depth int) (_ []byte, err error) {
	brackets, index := "[]", 0
	if n.kind == mapKind {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	for count := r.long(); count != 0; count = r.long() {
		elements := uint64(count)
		if count < 0 {
			elements = -elements
			r.long() // the block's size in bytes
		}
		for ; elements > 0; elements, index = elements-1, index+1 {
			dst = event.AppendComma(dst)
			if n.kind == arrayKind {
				dst, err = r.appendValue(dst, n.element, depth)
				if err != nil {
					return nil, logical.In(strconv.Itoa(index), err)
				}
				continue
			}
			key := r.bytes()
			dst, err = logical.AppendString(dst, key)
			if err != nil {
				return nil, err
			}
			dst, err = r.appendValue(append(dst, ':'), n.element, depth)
			if err != nil {
				return nil, logical.In(string(key), err)
			}
		}
	}
	return append(dst, brackets[1]), r.err
}
