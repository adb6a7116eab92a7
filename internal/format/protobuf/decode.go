package protobuf

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/logical"
)

// AppendJSON appends the JSON for a record of the message at a path of indexes.
func (s *Schema) AppendJSON(dst []byte, path []int, record []byte) ([]byte, error) {
	descriptor, err := s.message(path)
	if err != nil {
		return nil, err
	}
	m, err := s.unmarshal(descriptor, record)
	if err != nil {
		return nil, err
	}
	return reader{s, len(dst) + logical.MaxBytes}.appendMessage(dst, m, 0)
}

func (s *Schema) unmarshal(descriptor protoreflect.MessageDescriptor, record []byte) (protoreflect.Message, error) {
	m := dynamicpb.NewMessage(descriptor)
	if err := (proto.UnmarshalOptions{RecursionLimit: logical.MaxDepth}).Unmarshal(record, m); err != nil {
		return nil, fmt.Errorf("the bytes are not a %s: %w", descriptor.FullName(), err)
	}
	return m, nil
}

type reader struct {
	*Schema
	limit int // on the length of dst
}

func (r reader) appendMessage(dst []byte, m protoreflect.Message, depth int) (_ []byte, err error) {
	switch {
	case depth > logical.MaxDepth:
		return nil, logical.ErrTooDeep
	case len(dst) > r.limit:
		return nil, logical.ErrTooLarge
	}
	if isVariableDecimal(m.Descriptor()) {
		return appendVariableDecimal(dst, m)
	}
	if form := formOf(m.Descriptor()); form != ordinary {
		return r.appendKnown(dst, form, m, depth)
	}
	dst, err = r.appendFields(append(dst, '{'), m, depth)
	if err != nil {
		return nil, err
	}
	return append(dst, '}'), nil
}

func (r reader) appendFields(dst []byte, m protoreflect.Message, depth int) (_ []byte, err error) {
	fields := m.Descriptor().Fields()
	for i := range fields.Len() {
		f := fields.Get(i)
		dst = append(event.AppendString(event.AppendComma(dst), string(f.Name())), ':')
		switch {
		case f.IsMap():
			dst, err = r.appendMap(dst, f, m.Get(f).Map(), depth+1)
		case f.IsList():
			dst, err = r.appendList(dst, f, m.Get(f).List(), depth+1)
		case f.HasPresence() && !m.Has(f) && (!f.HasDefault() || f.ContainingOneof() != nil):
			dst = append(dst, event.Null...)
		default:
			dst, err = r.appendValue(dst, f, m.Get(f), depth)
		}
		if err != nil {
			return nil, logical.In(string(f.Name()), err)
		}
	}
	return dst, nil
}

func (r reader) appendList(dst []byte, f protoreflect.FieldDescriptor, list protoreflect.List, depth int) (_ []byte, err error) {
	dst = append(dst, '[')
	for i := range list.Len() {
		dst, err = r.appendValue(event.AppendComma(dst), f, list.Get(i), depth)
		if err != nil {
			return nil, logical.In(strconv.Itoa(i), err)
		}
	}
	return append(dst, ']'), nil
}

// appendMap orders the keys, so that one record always gives the same text.
func (r reader) appendMap(dst []byte, f protoreflect.FieldDescriptor, entries protoreflect.Map, depth int) (_ []byte, err error) {
	keys := make([]protoreflect.MapKey, 0, entries.Len())
	for key := range entries.Range {
		keys = append(keys, key)
	}
	slices.SortFunc(keys, func(a, b protoreflect.MapKey) int { return cmp.Compare(a.String(), b.String()) })
	dst = append(dst, '{')
	for _, key := range keys {
		dst, err = logical.AppendString(event.AppendComma(dst), []byte(key.String()))
		if err != nil {
			return nil, err
		}
		dst, err = r.appendValue(append(dst, ':'), f.MapValue(), entries.Get(key), depth)
		if err != nil {
			return nil, logical.In(key.String(), err)
		}
	}
	return append(dst, '}'), nil
}

func (r reader) appendValue(dst []byte, f protoreflect.FieldDescriptor, v protoreflect.Value, depth int) ([]byte, error) {
	if t := r.times[f]; t != nil {
		return appendTime(dst, t, f, v), nil
	}
	switch f.Kind() {
	case protoreflect.MessageKind, protoreflect.GroupKind:
		return r.appendMessage(dst, v.Message(), depth+1)
	case protoreflect.BoolKind:
		return strconv.AppendBool(dst, v.Bool()), nil
	case protoreflect.StringKind:
		return logical.AppendString(dst, []byte(v.String()))
	case protoreflect.BytesKind:
		return logical.AppendBase64(dst, v.Bytes()), nil
	case protoreflect.FloatKind:
		return logical.AppendFloat(dst, v.Float(), 32), nil
	case protoreflect.DoubleKind:
		return logical.AppendFloat(dst, v.Float(), 64), nil
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind, protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return strconv.AppendUint(dst, v.Uint(), 10), nil
	case protoreflect.EnumKind:
		if symbol := f.Enum().Values().ByNumber(v.Enum()); symbol != nil {
			return event.AppendString(dst, string(symbol.Name())), nil
		}
		return strconv.AppendInt(dst, int64(v.Enum()), 10), nil
	}
	return strconv.AppendInt(dst, v.Int(), 10), nil
}
