package avro

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/logical"
)

// writer is the memory for writing one record.
type writer struct {
	values [][]byte // a stack: for each open record, the value of each field
	// retries is how many more branches of unions may fail. Nested unions of
	// records could otherwise take exponential time.
	retries int
}

var (
	writers = sync.Pool{New: func() any { return new(writer) }}

	errAmbiguous = errors.New("too many branches of nested unions had to be tried")
)

// AppendBinary appends the record for a valid JSON value.
func (s *Schema) AppendBinary(dst, value []byte) ([]byte, error) {
	w := writers.Get().(*writer)
	defer writers.Put(w)
	w.retries = 1000 + 16*len(value)
	return w.appendValue(dst, s.root, value, 0)
}

func (w *writer) appendValue(dst []byte, n *node, value []byte, depth int) ([]byte, error) {
	switch {
	case depth > logical.MaxDepth:
		return nil, logical.ErrTooDeep
	case n.meaning == uuid:
		return appendUUID(dst, value)
	case n.meaning != plain:
		return appendDecimal(dst, n, value)
	case n.kind == unionKind:
		return w.appendUnion(dst, n, value, depth)
	case n.kind == recordKind && value[0] == '{':
		return w.appendRecord(dst, n, value, depth+1)
	case n.kind == mapKind && value[0] == '{':
		return w.appendMap(dst, n, value, depth+1)
	case n.kind == arrayKind && value[0] == '[':
		return w.appendArray(dst, n, value, depth+1)
	}
	return appendScalar(dst, n, value)
}

func appendScalar(dst []byte, n *node, value []byte) ([]byte, error) {
	switch n.kind {
	case nullKind:
		if event.IsNull(value) {
			return dst, nil
		}
	case booleanKind:
		truth, err := logical.ParseBool(value)
		if truth {
			return append(dst, 1), err
		}
		return append(dst, 0), err
	case intKind, longKind:
		count, err := parseCount(n, value)
		return binary.AppendVarint(dst, count), err
	case floatKind:
		f, err := logical.ParseFloat(value, 32)
		return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(f))), err
	case doubleKind:
		f, err := logical.ParseFloat(value, 64)
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(f)), err
	case stringKind:
		if value[0] == '"' {
			return prefixSize(event.AppendText(dst, value), len(dst)), nil
		}
	case enumKind:
		if index, ok := n.index[string(event.Text(value))]; ok && value[0] == '"' {
			return binary.AppendVarint(dst, int64(index)), nil
		}
		return nil, logical.Mismatch(value, fmt.Sprintf("one of %.200s", strings.Join(n.symbols, ", ")))
	case bytesKind, fixedKind:
		return appendBytes(dst, n, value)
	}
	return nil, logical.Mismatch(value, n.name)
}

func parseCount(n *node, value []byte) (count int64, err error) {
	if n.time != nil {
		count, err = n.time.Parse(value)
	} else {
		count, err = logical.ParseInt(value, 64)
	}
	if err == nil && n.kind == intKind && count != int64(int32(count)) {
		err = fmt.Errorf("%.40s does not fit in an int", value)
	}
	return count, err
}

// prefixSize puts the length of dst[start:] before it.
func prefixSize(dst []byte, start int) []byte { return insertLong(dst, start, len(dst)-start) }

func insertLong(dst []byte, at, n int) []byte {
	var scratch [binary.MaxVarintLen64]byte
	return slices.Insert(dst, at, binary.AppendVarint(scratch[:0], int64(n))...)
}

func appendBytes(dst []byte, n *node, value []byte) ([]byte, error) {
	start := len(dst)
	dst, err := logical.AppendBytes(dst, value)
	switch {
	case err != nil:
		return nil, err
	case n.kind == bytesKind:
		return prefixSize(dst, start), nil
	case len(dst)-start != n.size:
		return nil, fmt.Errorf("the schema wants %d bytes, not %d", n.size, len(dst)-start)
	}
	return dst, nil
}

func appendUUID(dst, value []byte) (_ []byte, err error) {
	text := event.Text(value)
	if value[0] != '"' || len(text) != 36 {
		return nil, logical.Mismatch(value, "a UUID")
	}
	for _, digits := range [...]int{8, 4, 4, 4, 12} {
		dst, err = hex.AppendDecode(dst, text[:digits])
		if err != nil || len(text) > digits && text[digits] != '-' {
			return nil, logical.Mismatch(value, "a UUID")
		}
		text = text[min(digits+1, len(text)):]
	}
	return dst, nil
}

func appendDecimal(dst []byte, n *node, value []byte) ([]byte, error) {
	d, err := logical.ParseDecimal(value)
	if err != nil {
		return nil, err
	}
	scale := n.scale
	if n.meaning != decimal {
		scale = d.Scale()
	}
	if n.meaning == variableDecimal {
		dst = binary.AppendVarint(dst, int64(scale))
	}
	start := len(dst)
	dst, err = d.AppendUnscaled(dst, n.precision, scale)
	switch {
	case err != nil:
		return nil, err
	case n.meaning == bigDecimal:
		return prefixSize(binary.AppendVarint(prefixSize(dst, start), int64(scale)), start), nil
	case n.kind != fixedKind:
		return prefixSize(dst, start), nil
	case len(dst)-start > n.size:
		return nil, fmt.Errorf("%.40s does not fit in %d bytes", value, n.size)
	}
	for sign := byte(int8(dst[start]) >> 7); len(dst)-start < n.size; {
		dst = slices.Insert(dst, start, sign)
	}
	return dst, nil
}

// appendUnion takes the first branch that the value fits.
func (w *writer) appendUnion(dst []byte, n *node, value []byte, depth int) ([]byte, error) {
	if event.IsNull(value) {
		if index := slices.IndexFunc(n.branches, func(b *node) bool { return b.kind == nullKind }); index >= 0 {
			return binary.AppendVarint(dst, int64(index)), nil
		}
	}
	var closest error
	for _, index := range n.trials {
		branch := n.branches[index]
		built, err := w.appendValue(binary.AppendVarint(dst, int64(index)), branch, value, depth)
		if err == nil || len(n.trials) == 1 {
			return built, err
		}
		w.retries--
		if w.retries < 0 {
			return nil, errAmbiguous
		}
		if closest == nil && (branch.kind == recordKind && value[0] == '{' || branch.kind == arrayKind && value[0] == '[') {
			closest = err
		}
	}
	if closest != nil {
		return nil, closest
	}
	return nil, logical.Mismatch(value, n.name)
}

func (w *writer) appendRecord(dst []byte, n *node, object []byte, depth int) (_ []byte, err error) {
	base := len(w.values)
	w.values = append(w.values, make([][]byte, len(n.fields))...)
	defer func() { clear(w.values[base:]); w.values = w.values[:base] }()
	for name, value := range event.Members(object) {
		if index, ok := n.index[string(event.Text(name))]; ok {
			w.values[base+index] = value
		} else if !event.IsNull(value) {
			return nil, logical.Unknown(string(event.Text(name)))
		}
	}
	for i := range n.fields {
		f, value := &n.fields[i], w.values[base+i]
		switch {
		case value != nil:
			dst, err = w.appendValue(dst, f.node, value, depth)
		case f.fallback != nil:
			value, err = f.fallback()
			dst = append(dst, value...)
		default:
			dst, err = w.appendValue(dst, f.node, event.Null, depth)
			if err != nil {
				err = logical.ErrMissing
			}
		}
		if err != nil {
			return nil, logical.In(n.fields[i].name, err)
		}
	}
	return dst, nil
}

func (w *writer) appendArray(dst []byte, n *node, array []byte, depth int) (_ []byte, err error) {
	start := len(dst)
	count := 0
	for element := range event.Elements(array) {
		dst, err = w.appendValue(dst, n.element, element, depth)
		if err != nil {
			return nil, logical.In(strconv.Itoa(count), err)
		}
		count++
	}
	return closeBlock(dst, start, count), nil
}

func (w *writer) appendMap(dst []byte, n *node, object []byte, depth int) (_ []byte, err error) {
	start := len(dst)
	count := 0
	for name, value := range event.Members(object) {
		dst, err = w.appendValue(prefixSize(event.AppendText(dst, name), len(dst)), n.element, value, depth)
		if err != nil {
			return nil, logical.In(string(event.Text(name)), err)
		}
		count++
	}
	return closeBlock(dst, start, count), nil
}

// closeBlock makes dst[start:] the only block of an array or a map.
func closeBlock(dst []byte, start, count int) []byte {
	if count > 0 {
		dst = insertLong(dst, start, count)
	}
	return append(dst, 0)
}
