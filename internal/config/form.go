package config

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"
)

// A form is one way to write a value in the pipeline file.
type form struct {
	name   string // in the reference and in messages
	schema *schema
	// A form that is always one scalar has parse, which also reads its
	// defaults. Any other has decode.
	parse  func(text string, into reflect.Value) error
	decode func(d *decoder, n *yaml.Node, path string, into reflect.Value)
}

// formOf returns the form of a setting, which its Go type decides.
func formOf(s setting) form {
	switch t := s.field.Type; t {
	case reflect.TypeFor[string]():
		if s.is("list") {
			return form{name: "one or a list", schema: oneOrList(textSchema(nil)), decode: (*decoder).commaList}
		}
		name := "text"
		if s.is("expression") {
			name = "expression"
		}
		return scalarForm(name, textSchema(s.enum), func(text string) (string, error) { return text, nil })
	case reflect.TypeFor[bool]():
		return scalarForm("true or false", orVariable(&schema{Type: "boolean"}), func(text string) (bool, error) {
			b, err := parseBool(text)
			return b != s.is("negated"), err
		})
	case reflect.TypeFor[int]():
		return scalarForm("whole number", orVariable(&schema{Type: "integer", Minimum: 1}), parseCount)
	case reflect.TypeFor[*int]():
		return scalarForm("whole number", orVariable(&schema{Type: "integer"}), func(text string) (*int, error) {
			n, err := parseCount(text)
			return &n, err
		})
	case reflect.TypeFor[int64]():
		return scalarForm("size", anyOf(&schema{Type: "string"}, &schema{Type: "integer", Minimum: 1}), ParseSize)
	case reflect.TypeFor[time.Duration]():
		if s.is("calendar") {
			return scalarForm("duration or months", anyOf(durationSchema(), &schema{Type: "string", Pattern: `^-|^[0-9]+ *(mo|y)$`}), parseLength)
		}
		return scalarForm("duration", durationSchema(), ParseDuration)
	case reflect.TypeFor[*float64]():
		if s.is("fraction") {
			return scalarForm("number", orVariable(&schema{Type: "number"}), parseFraction)
		}
		return scalarForm("percentage", orVariable(&schema{Type: "string", Pattern: `^[0-9.]+ ?%$`}), parseShare)
	case reflect.TypeFor[AsOf]():
		return scalarForm("true, false or before", anyOf(&schema{Type: "boolean"}, textSchema([]string{"before"})), parseAsOf)
	case reflect.TypeFor[[]string]():
		return form{name: "one or a list", schema: oneOrList(textSchema(s.enum)), decode: (*decoder).texts}
	case reflect.TypeFor[map[string]string]():
		return form{name: "map of text", schema: mapOf(textSchema(nil)), decode: (*decoder).textMap}
	case reflect.TypeFor[With]():
		return form{name: "map", schema: mapOf(&schema{}), decode: (*decoder).with}
	case reflect.TypeFor[[]Assignment]():
		return form{name: "map of expressions", schema: mapOf(anyOf(textSchema(nil), &schema{Type: "null"})), decode: (*decoder).assignments}
	case reflect.TypeFor[[]Field]():
		return form{name: "list, or map of new name to column", schema: oneOrList(anyOf(textSchema(nil), mapOf(textSchema(nil)))), decode: (*decoder).fields}
	case reflect.TypeFor[Types]():
		return form{name: "one or a map", schema: anyOf(textSchema(s.enum), mapOf(textSchema(s.enum))), decode: (*decoder).types}
	case reflect.TypeFor[*Wait]():
		return form{name: "duration or map", schema: anyOf(durationSchema(), reference(t)), decode: (*decoder).wait}
	case reflect.TypeFor[*OnDemand](), reflect.TypeFor[*TLS](), reflect.TypeFor[*Correct]():
		return form{name: "true or map", schema: anyOf(&schema{Type: "boolean"}, reference(t)), decode: (*decoder).switchable}
	default:
		switch {
		case t.Kind() == reflect.Pointer:
			return form{name: "map", schema: reference(t), decode: (*decoder).optional}
		case isNamed(t.Elem()):
			return form{name: "map by name", schema: mapOf(reference(t)), decode: (*decoder).named}
		}
		return form{name: "list", schema: &schema{Type: "array", Items: reference(t)}, decode: (*decoder).sequence}
	}
}

func scalarForm[T any](name string, s *schema, parse func(string) (T, error)) form {
	return form{name: name, schema: s, parse: func(text string, into reflect.Value) error {
		v, err := parse(text)
		if err == nil {
			into.Set(reflect.ValueOf(v))
		}
		return err
	}}
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither true nor false", text)
}

func parseAsOf(text string) (AsOf, error) {
	switch on, err := parseBool(text); {
	case text == "before":
		return Before, nil
	case err != nil:
		return Latest, fmt.Errorf("%q is not a choice of version%s", text, Suggest(text, []string{"true", "false", "before"}))
	case on:
		return AtOrBefore, nil
	}
	return Latest, nil
}

func parseCount(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil {
		return 0, fmt.Errorf("%q is not a whole number", text)
	}
	return n, nil
}

func (d *decoder) texts(n *yaml.Node, path string, into reflect.Value) {
	var texts []string
	for i, n := range d.items(n, path) {
		text, ok := d.scalar(n, item(path, i))
		if !ok {
			d.markUnread(path)
		}
		texts = append(texts, text)
	}
	into.Set(reflect.ValueOf(texts))
}

func (d *decoder) textMap(n *yaml.Node, path string, into reflect.Value) {
	texts := map[string]string{}
	for _, e := range d.entries(n, path) {
		if text, ok := d.scalar(e.value, child(path, e.name)); ok {
			texts[e.name] = text
		}
	}
	into.Set(reflect.ValueOf(texts))
}

func (d *decoder) assignments(n *yaml.Node, path string, into reflect.Value) {
	var set []Assignment
	for _, e := range d.entries(n, path) {
		text := "nil"
		if !isNull(e.value) || isUnwritten(e.value) || d.isTagged(e.value) {
			text, _ = d.scalar(e.value, child(path, e.name))
		}
		switch e.value.ShortTag() {
		case "!!bool":
			text = strings.ToLower(text)
		case "!!timestamp": // As an expression, 2024-01-02 would be a subtraction.
			text = strconv.Quote(text)
		}
		set = append(set, Assignment{Field: e.name, Expression: text})
	}
	into.Set(reflect.ValueOf(set))
}

func (d *decoder) fields(n *yaml.Node, path string, into reflect.Value) {
	var fields []Field
	for _, n := range d.items(n, path) {
		if n.Kind != yaml.MappingNode {
			at := item(path, len(fields))
			d.origin.record(at, n, n)
			column, _ := d.scalar(n, at)
			fields = append(fields, Field{Name: column, Column: column})
			continue
		}
		for _, e := range d.entries(n, path) {
			at := item(path, len(fields))
			d.origin.record(at, e.key, e.value)
			column, _ := d.scalar(e.value, child(path, e.name))
			fields = append(fields, Field{Name: e.name, Column: column})
		}
	}
	if len(fields) == 0 {
		d.reject(n, path, "fields is empty; name the columns to take, or leave it out to take all")
	}
	into.Set(reflect.ValueOf(fields))
}

func (d *decoder) types(n *yaml.Node, path string, into reflect.Value) {
	var types Types
	if n.Kind == yaml.MappingNode {
		d.textMap(n, path, reflect.ValueOf(&types.Columns).Elem())
	} else {
		types.All, _ = d.scalar(n, path)
	}
	into.Set(reflect.ValueOf(types))
}

func (d *decoder) wait(n *yaml.Node, path string, into reflect.Value) {
	if n.Kind != yaml.ScalarNode {
		d.optional(n, path, into)
	} else if limit, ok := parseScalar(d, n, path, ParseDuration); ok && limit > 0 {
		into.Set(reflect.ValueOf(&Wait{For: limit}))
	}
}

// switchable reads a map of settings, or true for their defaults.
func (d *decoder) switchable(n *yaml.Node, path string, into reflect.Value) {
	if n.Kind != yaml.ScalarNode || isNull(n) {
		d.optional(n, path, into)
	} else if on, ok := parseScalar(d, n, path, parseBool); ok && on {
		into.Set(reflect.New(into.Type().Elem()))
	}
}

func parseScalar[T any](d *decoder, n *yaml.Node, path string, parse func(string) (T, error)) (value T, ok bool) {
	text, ok := d.scalar(n, path)
	if !ok {
		return value, false
	}
	value, err := parse(text)
	if err != nil {
		d.reject(n, path, "%s: %v", leaf(path), err)
	}
	return value, err == nil
}
