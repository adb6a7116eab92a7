package protobuf

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/eventtime"
	"example.com/garnish/internal/format/logical"
)

// form is how a well-known message looks in JSON.
type form uint8

const (
	ordinary  form = iota
	standard       // as Protobuf's own JSON mapping has it
	wrapper        // its only field
	timestamp      // RFC 3339
	date           // 2024-01-31
	timeOfDay      // 12:00:00
	decimal        // a number
	anything       // the message within, and its "@type"
)

type known struct {
	form   form
	fields []protoreflect.Kind // numbered from 1; a schema may define the name otherwise
}

const (
	int32Kind = protoreflect.Int32Kind
	int64Kind = protoreflect.Int64Kind
	bytesKind = protoreflect.BytesKind
)

func knownAs(f form, fields ...protoreflect.Kind) known { return known{f, fields} }

var wellKnown = map[protoreflect.FullName]known{
	"google.protobuf.Timestamp":   knownAs(timestamp, int64Kind, int32Kind),
	"google.protobuf.Duration":    knownAs(standard, int64Kind, int32Kind),
	"google.protobuf.Any":         knownAs(anything, protoreflect.StringKind, bytesKind),
	"google.protobuf.FieldMask":   knownAs(standard),
	"google.protobuf.Struct":      knownAs(standard),
	"google.protobuf.Value":       knownAs(standard),
	"google.protobuf.ListValue":   knownAs(standard),
	"google.protobuf.BoolValue":   knownAs(wrapper, protoreflect.BoolKind),
	"google.protobuf.StringValue": knownAs(wrapper, protoreflect.StringKind),
	"google.protobuf.BytesValue":  knownAs(wrapper, bytesKind),
	"google.protobuf.FloatValue":  knownAs(wrapper, protoreflect.FloatKind),
	"google.protobuf.DoubleValue": knownAs(wrapper, protoreflect.DoubleKind),
	"google.protobuf.Int32Value":  knownAs(wrapper, int32Kind),
	"google.protobuf.Int64Value":  knownAs(wrapper, int64Kind),
	"google.protobuf.UInt32Value": knownAs(wrapper, protoreflect.Uint32Kind),
	"google.protobuf.UInt64Value": knownAs(wrapper, protoreflect.Uint64Kind),
	"google.type.Date":            knownAs(date, int32Kind, int32Kind, int32Kind),
	"google.type.TimeOfDay":       knownAs(timeOfDay, int32Kind, int32Kind, int32Kind, int32Kind),
	"confluent.type.Decimal":      knownAs(decimal, bytesKind, protoreflect.Uint32Kind, int32Kind),
}

func formOf(descriptor protoreflect.MessageDescriptor) form {
	k := wellKnown[descriptor.FullName()]
	if k.form == standard && descriptor.ParentFile().Path() == rootName {
		return ordinary
	}
	for i, kind := range k.fields {
		if f := descriptor.Fields().ByNumber(protoreflect.FieldNumber(i + 1)); f == nil || f.Kind() != kind || f.IsList() {
			return ordinary
		}
	}
	return k.form
}

func numbered(m protoreflect.Message, number protoreflect.FieldNumber) protoreflect.FieldDescriptor {
	return m.Descriptor().Fields().ByNumber(number)
}

func get(m protoreflect.Message, number protoreflect.FieldNumber) protoreflect.Value {
	return m.Get(numbered(m, number))
}

// setInts sets the int32 fields from the first on.
func setInts(m protoreflect.Message, values ...int) {
	for i, n := range values {
		m.Set(numbered(m, protoreflect.FieldNumber(i+1)), protoreflect.ValueOfInt32(int32(n)))
	}
}

var nanosOfDay = logical.Clock(time.Nanosecond)

func (r reader) appendKnown(dst []byte, f form, m protoreflect.Message, depth int) ([]byte, error) {
	switch f {
	case wrapper:
		return r.appendValue(dst, numbered(m, 1), get(m, 1), depth)
	case timestamp:
		at := time.Unix(get(m, 1).Int(), get(m, 2).Int()).UTC()
		return append(at.AppendFormat(append(dst, '"'), time.RFC3339Nano), '"'), nil
	case date:
		return fmt.Appendf(dst, `"%04d-%02d-%02d"`, get(m, 1).Int(), get(m, 2).Int(), get(m, 3).Int()), nil
	case timeOfDay:
		return nanosOfDay.Append(dst, ((get(m, 1).Int()*60+get(m, 2).Int())*60+get(m, 3).Int())*1e9+get(m, 4).Int()), nil
	case decimal:
		unscaled := get(m, 1).Bytes()
		if len(unscaled) == 0 {
			unscaled = []byte{0}
		}
		return logical.AppendDecimal(dst, unscaled, int(get(m, 3).Int()))
	case anything:
		return r.appendAny(dst, m, depth)
	}
	text, err := protojson.Marshal(m.Interface())
	if err != nil {
		return nil, err
	}
	compact := bytes.NewBuffer(dst) // the library scatters spaces on purpose
	err = json.Compact(compact, text)
	return compact.Bytes(), err
}

// appendAny keeps a message of a type that the schema does not know as its bytes.
func (r reader) appendAny(dst []byte, m protoreflect.Message, depth int) ([]byte, error) {
	url := get(m, 1).String()
	record := get(m, 2).Bytes()
	dst = event.AppendString(append(dst, `{"@type":`...), url)
	inner, err := r.types.FindMessageByURL(url)
	if err != nil {
		return append(logical.AppendBase64(append(dst, `,"value":`...), record), '}'), nil
	}
	m, err = r.unmarshal(inner.Descriptor(), record)
	if err != nil {
		return nil, err
	}
	if formOf(m.Descriptor()) == ordinary {
		dst, err = r.appendFields(dst, m, depth+1)
	} else {
		dst, err = r.appendMessage(append(dst, `,"value":`...), m, depth+1)
	}
	return append(dst, '}'), err
}

func (s *Schema) fillKnown(f form, m protoreflect.Message, value []byte, depth int) error {
	switch f {
	case wrapper:
		return s.set(m, numbered(m, 1), value, depth)
	case timestamp:
		at, err := eventtime.Default.ParseStd(value)
		if err != nil {
			return logical.Mismatch(value, "a time such as 2024-01-31T12:00:00Z")
		}
		m.Set(numbered(m, 1), protoreflect.ValueOfInt64(at.Unix()))
		m.Set(numbered(m, 2), protoreflect.ValueOfInt32(int32(at.Nanosecond())))
	case date:
		return fillDate(m, value)
	case timeOfDay:
		nanos, err := nanosOfDay.Parse(value)
		if err != nil || value[0] != '"' || nanos < 0 {
			return logical.Mismatch(value, "a time of day such as 12:00:00")
		}
		setInts(m, int(nanos/3600e9), int(nanos/60e9%60), int(nanos/1e9%60), int(nanos%1e9))
	case decimal:
		return fillDecimal(m, value)
	case anything:
		return s.fillAny(m, value, depth)
	default:
		if (protojson.UnmarshalOptions{RecursionLimit: logical.MaxDepth}).Unmarshal(value, m.Interface()) != nil {
			return logical.Mismatch(value, "a "+string(m.Descriptor().FullName()))
		}
	}
	return nil
}

// fillDate allows zeros, which stand for a part that is not given.
func fillDate(m protoreflect.Message, value []byte) error {
	var year, month, day int
	_, err := fmt.Sscanf(string(value), `"%d-%d-%d"`, &year, &month, &day)
	if err != nil || min(year, month, day) < 0 || year > 9999 || month > 12 || day > 31 {
		return logical.Mismatch(value, "a date such as 2024-01-31")
	}
	setInts(m, year, month, day)
	return nil
}

func fillDecimal(m protoreflect.Message, value []byte) error {
	d, err := logical.ParseDecimal(value)
	if err != nil {
		return err
	}
	unscaled, err := d.AppendUnscaled(nil, 0, d.Scale())
	m.Set(numbered(m, 1), protoreflect.ValueOfBytes(unscaled))
	m.Set(numbered(m, 3), protoreflect.ValueOfInt32(int32(d.Scale())))
	return err
}

func (s *Schema) fillAny(m protoreflect.Message, object []byte, depth int) error {
	url := event.Member(object, "@type")
	value := event.Member(object, "value")
	if url == nil {
		return logical.Mismatch(object, `an object with a "@type"`)
	}
	if err := s.set(m, numbered(m, 1), url, depth); err != nil {
		return err
	}
	if value == nil {
		value = event.Null
	}
	innerType, err := s.types.FindMessageByURL(get(m, 1).String())
	if err != nil {
		if s.set(m, numbered(m, 2), value, depth) != nil {
			return fmt.Errorf("the schema has no message %.80s", url)
		}
		return nil
	}
	inner := innerType.New()
	if formOf(inner.Descriptor()) == ordinary {
		err = s.fillFields(inner, object, "@type", depth+1)
	} else {
		err = s.fill(inner, value, depth+1)
	}
	if err != nil {
		return err
	}
	record, err := marshal.Marshal(inner.Interface())
	m.Set(numbered(m, 2), protoreflect.ValueOfBytes(record))
	return err
}
