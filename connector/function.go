package connector

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// Function is a function for expressions. [Func1], [Func2] and [Func3] make one
// from a Go function.
//
// It must be pure: its result depends on its arguments alone. It may be called when
// the pipeline is checked, more than once for an event, and from many goroutines.
type Function struct {
	// Arity is how many arguments it takes.
	Arity int
	// Call takes and returns JSON values, so numbers keep all their digits. It must
	// not change or keep the arguments. If one is null, the result is null and Call
	// is not called. An error or a panic fails the event.
	Call func(args []json.RawMessage) (json.RawMessage, error)
}

// Func1 makes a Function of one argument. Values are converted as encoding/json
// does. Use [json.Number] for a number that must stay exact; a time is RFC 3339 text.
func Func1[A, R any](f func(A) (R, error)) Function {
	return Function{Arity: 1, Call: func(args []json.RawMessage) (json.RawMessage, error) {
		var a A
		if err := decodeArguments(args, &a); err != nil {
			return nil, err
		}
		return encodeResult(f(a))
	}}
}

// Func2 is [Func1] for two arguments.
func Func2[A, B, R any](f func(A, B) (R, error)) Function {
	return Function{Arity: 2, Call: func(args []json.RawMessage) (json.RawMessage, error) {
		var a A
		var b B
		if err := decodeArguments(args, &a, &b); err != nil {
			return nil, err
		}
		return encodeResult(f(a, b))
	}}
}

// Func3 is [Func1] for three arguments.
func Func3[A, B, C, R any](f func(A, B, C) (R, error)) Function {
	return Function{Arity: 3, Call: func(args []json.RawMessage) (json.RawMessage, error) {
		var a A
		var b B
		var c C
		if err := decodeArguments(args, &a, &b, &c); err != nil {
			return nil, err
		}
		return encodeResult(f(a, b, c))
	}}
}

func decodeArguments(args []json.RawMessage, into ...any) error {
	for i, arg := range args {
		if err := decode(arg, into[i]); err != nil {
			return fmt.Errorf("argument %d: %w", i+1, err)
		}
	}
	return nil
}

func encodeResult[R any](result R, err error) (json.RawMessage, error) {
	if err != nil {
		return nil, err
	}
	return encode(result)
}

// decode is json.Unmarshal, but a number in an interface keeps its digits.
func decode(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(into)
}

// encode is json.Marshal, but leaves <, > and & as they are.
func encode(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(text.Bytes(), []byte("\n")), err
}
