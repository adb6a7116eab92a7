package expr

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"example.com/garnish/connector"
	"example.com/garnish/internal/data/event"
)

func returning(text string) connector.Function {
	return connector.Function{Call: func([]json.RawMessage) (json.RawMessage, error) { return []byte(text), nil }}
}

func evaluateCustom(t *testing.T, text string) (string, error) {
	layout := event.Layout{Functions: connector.Functions{
		"same":    connector.Func1(func(value json.RawMessage) (json.RawMessage, error) { return value, nil }),
		"refuses": connector.Func1(func(int) (int, error) { return 0, errors.New("no such account") }),
		"divides": connector.Func2(func(a, b int) (int, error) { return a / b, nil }),
		"spread":  returning("{\n\"a\": 1}"),
		"garbled": {Arity: 1, Call: returning("{").Call},
	}}
	p, err := Compile(text, &layout)
	if err != nil {
		t.Fatal(err)
	}
	result, err := p.Value(load(t, &layout, sample), echoKey)
	return string(result), err
}

func TestAProgramsFunctionGivesAValue(t *testing.T) {
	for text, want := range map[string]string{
		"same(big)":         "9007199254740993",
		"same(x)":           "2.50",
		"divides(n, 2) + 1": "4",
		"refuses(z) ?? 1":   "1",
		"spread()":          `{"a":1}`,
	} {
		if got, err := evaluateCustom(t, text); got != want || err != nil {
			t.Errorf("%s is %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestAProgramsFunctionFailsOnlyItsEvent(t *testing.T) {
	for text, want := range map[string]string{
		"refuses(n)":      "no such account",
		"refuses(s)":      "argument 1",
		"divides(n, n-7)": "panic: ",
		"garbled(n)":      "not JSON",
	} {
		if _, err := evaluateCustom(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s fails with %v; want %s", text, err, want)
		}
	}
}

func TestAProgramsFunctionNeedsAFreeName(t *testing.T) {
	for name, isFree := range map[string]bool{"luhn": true, "extract": true, "round": false, "lookup": false, "not": false, "a-b": false, "": false} {
		if err := CheckFunction(name, returning("1")); (err == nil) != isFree {
			t.Errorf("%q: %v", name, err)
		}
	}
}
