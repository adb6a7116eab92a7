package protobuf

import (
	"fmt"
	"strconv"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/logical"
)

var marshal = proto.MarshalOptions{Deterministic: true}

// AppendBinary appends a valid JSON value as the schema's first message.
func (s *Schema) AppendBinary(dst, value []byte) ([]byte, error) {
	m := dynamicpb.NewMessage(s.file.Messages().Get(0))
	if err := s.fill(m, value, 0); err != nil {
		return nil, err
	}
	return marshal.MarshalAppend(dst, m)
}

func (s *Schema) fill(m protoreflect.Message, value []byte, depth int) error {
	if depth > logical.MaxDepth {
		return logical.ErrTooDeep
	}
	if isVariableDecimal(m.Descriptor()) && value[0] != '{' {
		return fillVariableDecimal(m, value)
	}
	if form := formOf(m.Descriptor()); form != ordinary {
		return s.fillKnown(form, m, value, depth)
	}
	return s.fillFields(m, value, "", depth)
}

// fillFields passes over the member called except.
func (s *Schema) fillFields(m protoreflect.Message, object []byte, except string, depth int) error {
	if object[0] != '{' {
		return logical.Mismatch(object, "an object")
	}
	fields := m.Descriptor().Fields()
	for quoted, value := range event.Members(object) {
		name := string(event.Text(quoted))
		f := fields.ByName(protoreflect.Name(name))
		if f == nil {
			f = fields.ByJSONName(name)
		}
		switch {
		case event.IsNull(value), except != "" && name == except:
		case f == nil:
			return logical.Unknown(name)
		default:
			if err := s.set(m, f, value, depth+1); err != nil {
				return logical.In(name, err)
			}
		}
	}
	required := m.Descriptor().RequiredNumbers()
	for i := range required.Len() {
		if f := fields.ByNumber(required.Get(i)); !m.Has(f) {
			return logical.In(string(f.Name()), logical.ErrMissing)
		}
	}
	return nil
}

func (s *Schema) set(m protoreflect.Message, f protoreflect.FieldDescriptor, value []byte, depth int) (err error) {
	if oneof := f.ContainingOneof(); oneof != nil {
		if other := m.WhichOneof(oneof); other != nil && other != f {
			return fmt.Errorf("%s has a value too, and the schema allows only one of them", other.Name())
		}
	}
	v := m.NewField(f)
	switch {
	case f.IsMap():
		err = s.fillMap(v.Map(), f, value, depth)
		m.Set(f, v)
	case f.IsList():
		err = s.fillList(v.List(), f, value, depth)
		m.Set(f, v)
	default:
		v, err = s.parse(f, v, value, depth)
		if err == nil {
			m.Set(f, v)
		}
	}
	return err
}

func (s *Schema) fillList(list protoreflect.List, f protoreflect.FieldDescriptor, array []byte, depth int) error {
	if array[0] != '[' {
		return logical.Mismatch(array, "an array")
	}
	for element := range event.Elements(array) {
		v, err := s.parse(f, list.NewElement(), element, depth)
		if err != nil {
			return logical.In(strconv.Itoa(list.Len()), err)
		}
		list.Append(v)
	}
	return nil
}

func (s *Schema) fillMap(entries protoreflect.Map, f protoreflect.FieldDescriptor, object []byte, depth int) error {
	if object[0] != '{' {
		return logical.Mismatch(object, "an object")
	}
	for name, value := range event.Members(object) {
		text := event.Text(name)
		if f.MapKey().Kind() != protoreflect.StringKind && (event.IsNumber(text) || string(text) == "true" || string(text) == "false") {
			name = text
		}
		key, err := s.parse(f.MapKey(), protoreflect.Value{}, name, depth)
		if err != nil {
			return logical.In(string(text), err)
		}
		v, err := s.parse(f.MapValue(), entries.NewValue(), value, depth)
		if err != nil {
			return logical.In(string(text), err)
		}
		entries.Set(key.MapKey(), v)
	}
	return nil
}

// parse reads one value of a field. Blank is a new value, which a message is read into.
func (s *Schema) parse(f protoreflect.FieldDescriptor, blank protoreflect.Value, value []byte, depth int) (protoreflect.Value, error) {
	if t := s.times[f]; t != nil {
		count, err := t.Parse(value)
		if err != nil {
			return blank, err
		}
		value = strconv.AppendInt(nil, count, 10)
	}
	switch f.Kind() {
	case protoreflect.MessageKind, protoreflect.GroupKind:
		return blank, s.fill(blank.Message(), value, depth)
	case protoreflect.BoolKind:
		truth, err := logical.ParseBool(value)
		return protoreflect.ValueOfBool(truth), err
	case protoreflect.StringKind:
		if value[0] != '"' {
			return blank, logical.Mismatch(value, "string")
		}
		return protoreflect.ValueOfString(string(event.Text(value))), nil
	case protoreflect.BytesKind:
		data, err := logical.AppendBytes(nil, value)
		return protoreflect.ValueOfBytes(data), err
	case protoreflect.FloatKind:
		n, err := logical.ParseFloat(value, 32)
		return protoreflect.ValueOfFloat32(float32(n)), err
	case protoreflect.DoubleKind:
		n, err := logical.ParseFloat(value, 64)
		return protoreflect.ValueOfFloat64(n), err
	case protoreflect.EnumKind:
		return parseEnum(f.Enum(), value)
	case protoreflect.Int32Kind, protoreflect.Sint32Kind, protoreflect.Sfixed32Kind:
		n, err := logical.ParseInt(value, 32)
		return protoreflect.ValueOfInt32(int32(n)), err
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		n, err := logical.ParseUint(value, 32)
		return protoreflect.ValueOfUint32(uint32(n)), err
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		n, err := logical.ParseUint(unquoteNumber(value), 64)
		return protoreflect.ValueOfUint64(n), err
	}
	n, err := logical.ParseInt(unquoteNumber(value), 64)
	return protoreflect.ValueOfInt64(n), err
}

// unquoteNumber allows for Protobuf's own JSON, which quotes integers of 64 bits.
func unquoteNumber(value []byte) []byte {
	if text := event.Text(value); event.IsNumber(text) {
		return text
	}
	return value
}

func parseEnum(enum protoreflect.EnumDescriptor, value []byte) (protoreflect.Value, error) {
	if symbol := enum.Values().ByName(protoreflect.Name(event.Text(value))); symbol != nil && value[0] == '"' {
		return protoreflect.ValueOfEnum(symbol.Number()), nil
	}
	n, err := logical.ParseInt(value, 32)
	if err != nil || enum.IsClosed() && enum.Values().ByNumber(protoreflect.EnumNumber(n)) == nil {
		return protoreflect.Value{}, logical.Mismatch(value, "a value of "+string(enum.FullName()))
	}
	return protoreflect.ValueOfEnum(protoreflect.EnumNumber(n)), nil
}
