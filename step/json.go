package step

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"unicode/utf8"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/steps/process/host"
)

// marshal is json.Marshal with short cuts for the commonest types, and with no
// escapes for HTML. It trusts a type that encodes itself.
func marshal(dst []byte, v any) ([]byte, error) {
	switch v := v.(type) {
	case int:
		return strconv.AppendInt(dst, int64(v), 10), nil
	case int64:
		return strconv.AppendInt(dst, v, 10), nil
	case float64:
		if size := math.Abs(v); size == 0 || 1e-6 <= size && size < 1e21 { // others have an exponent, or no JSON
			return strconv.AppendFloat(dst, v, 'f', -1, 64), nil
		}
	case bool:
		return strconv.AppendBool(dst, v), nil
	case struct{}:
		return append(dst, "{}"...), nil
	case string:
		if utf8.ValidString(v) {
			return event.AppendString(dst, v), nil
		}
	case json.Marshaler:
		if reflect.TypeOf(v).Kind() != reflect.Pointer { // which may be nil
			text, err := v.MarshalJSON()
			return append(dst, text...), err
		}
	}
	buffer := bytes.NewBuffer(dst)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n")), err
}

// marshalValid returns v as a value for an event, in the call's scratch space.
// If it cannot, it fails the call and returns nil.
func marshalValid(call *host.Call, what string, v any) []byte {
	text, err := marshal(call.Scratch[:0], v)
	call.Scratch = text
	if err == nil {
		if _, encodesItself := v.(json.Marshaler); encodesItself {
			text, err = call.Tidy(text)
		}
	}
	if err != nil {
		call.Fail(fmt.Errorf("%s: %w", what, err))
		return nil
	}
	return text
}

// unmarshal is json.Unmarshal with short cuts, for text that is known to be JSON.
func unmarshal[T any](text []byte, into *T) (err error) {
	switch into := any(into).(type) {
	case *int:
		*into, err = strconv.Atoi(string(text))
	case *int64:
		*into, err = strconv.ParseInt(string(text), 10, 64)
	case *float64:
		*into, err = strconv.ParseFloat(string(text), 64)
	case *struct{}:
	case json.Unmarshaler:
		err = into.UnmarshalJSON(text)
	default:
		err = json.Unmarshal(text, into)
	}
	return err
}

// encode returns v as it is stored, in the call's scratch space.
func encode[T any](c Context, name string, v T) []byte {
	text, err := marshal(c.call.Scratch[:0], v)
	c.call.Scratch = text
	if err != nil {
		c.call.Fail(fmt.Errorf("%s cannot be stored: %w", name, err))
	}
	return text
}

// decode undoes encode. Nil is no value.
func decode[T any](c Context, name string, stored []byte) (v T, found bool) {
	if stored == nil {
		return v, false
	}
	if err := unmarshal(stored, &v); err != nil {
		c.call.Fail(fmt.Errorf("%s holds %.60s, which cannot be read as %T: %w", name, stored, v, err))
		return v, false
	}
	return v, true
}
