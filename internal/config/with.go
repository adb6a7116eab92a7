package config

import (
	"cmp"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"
)

func (d *decoder) with(n *yaml.Node, path string, into reflect.Value) {
	into.Set(reflect.ValueOf(With(d.untypedMap(n, path))))
}

func (d *decoder) untypedMap(n *yaml.Node, path string) map[string]any {
	values := map[string]any{}
	for _, e := range d.entries(n, path) {
		values[e.name] = d.untyped(e.value, child(path, e.name))
	}
	return values
}

// untyped keeps the spelling of every scalar, since 1.10 may be meant as text.
func (d *decoder) untyped(n *yaml.Node, path string) any {
	switch {
	case isNull(n):
		return nil
	case n.Kind == yaml.MappingNode:
		return d.untypedMap(n, path)
	case n.Kind == yaml.SequenceNode:
		values := []any{}
		for i, n := range d.items(n, path) {
			values = append(values, d.untyped(n, item(path, i)))
		}
		return values
	}
	switch text, _ := d.scalar(n, path); n.ShortTag() {
	case "!!int", "!!float":
		return json.Number(text)
	case "!!bool":
		return strings.EqualFold(text, "true")
	default:
		return text
	}
}

// DecodeWith fills what into points to from the settings at path. Its error is Problems.
func DecodeWith(p *Pipeline, path string, with With, into any) error {
	c := &checker{findings: newFindings(), p: p}
	c.fill(path, map[string]any(with), reflect.ValueOf(into).Elem())
	return c.err(p)
}

func (c *checker) fill(path string, value any, into reflect.Value) {
	from := reflect.ValueOf(value)
	isMap := from.Kind() == reflect.Map && from.Type().Key().Kind() == reflect.String
	_, parsesItself := reflect.TypeAssert[encoding.TextUnmarshaler](into.Addr())
	switch kind := into.Kind(); {
	case value == nil:
	case kind == reflect.Interface && into.NumMethod() == 0, from.Kind() == reflect.Struct && from.Type() == into.Type():
		into.Set(from)
	case kind == reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		c.fill(path, value, into.Elem())
	case parsesItself || kind != reflect.Slice && kind != reflect.Map && kind != reflect.Struct:
		if isMap || from.Kind() == reflect.Slice {
			c.reportf(path, "%s takes a single value, not a list or a map", leaf(path))
		} else if err := parseInto(fmt.Sprint(value), into); err != nil {
			c.reportf(path, "%s: %v", leaf(path), err)
		}
	case kind == reflect.Slice:
		c.fillSlice(path, from, into)
	case !isMap:
		c.reportf(path, "%s must be a map, written as name: value", leaf(path))
	default:
		values := map[string]any{}
		for name, value := range from.Seq2() {
			values[name.String()] = value.Interface()
		}
		if kind == reflect.Map {
			c.fillMap(path, values, into)
		} else {
			c.fillStruct(path, values, into)
		}
	}
}

// fillSlice takes anything but a list as a list of one.
func (c *checker) fillSlice(path string, from, into reflect.Value) {
	if from.Kind() != reflect.Slice {
		from = reflect.ValueOf([]any{from.Interface()})
	}
	into.Set(reflect.MakeSlice(into.Type(), from.Len(), from.Len()))
	for i := range from.Len() {
		c.fill(item(path, i), from.Index(i).Interface(), into.Index(i))
	}
}

func (c *checker) fillMap(path string, values map[string]any, into reflect.Value) {
	into.Set(reflect.MakeMap(into.Type()))
	for _, name := range slices.Sorted(maps.Keys(values)) {
		key := reflect.New(into.Type().Key()).Elem()
		value := reflect.New(into.Type().Elem()).Elem()
		c.fill(child(path, name), name, key)
		c.fill(child(path, name), values[name], value)
		into.SetMapIndex(key, value)
	}
}

var wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])|([A-Z])([A-Z][a-z]{2})`)

func (c *checker) fillStruct(path string, values map[string]any, into reflect.Value) {
	var names []string
	for _, f := range reflect.VisibleFields(into.Type()) {
		tagged, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		field, err := into.FieldByIndexErr(f.Index)
		if !f.IsExported() || f.Anonymous || tagged == "-" || err != nil {
			continue
		}
		name := cmp.Or(tagged, strings.ToLower(wordStart.ReplaceAllString(f.Name, "${1}${3}_${2}${4}")))
		value := values[name]
		if fallback, ok := f.Tag.Lookup("default"); ok && value == nil {
			value = fallback
		} else if value == nil && field.Kind() == reflect.Struct && !field.Addr().Type().Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) {
			value = map[string]any{} // its fields may have defaults
		}
		names = append(names, name)
		c.fill(child(path, name), value, field)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if slices.Contains(names, name) {
			continue
		}
		at := Locate(c.p, child(path, name))
		if isWritten(c.p, child(path, name)) {
			at = ofPipeline(c.p).origin.placeOf(ofPipeline(c.p).origin.spots[child(path, name)].key)
		}
		c.add(at, "unknown setting %q%s", name, Suggest(name, names))
	}
}

func parseInto(text string, into reflect.Value) error {
	if parser, ok := reflect.TypeAssert[encoding.TextUnmarshaler](into.Addr()); ok {
		return parser.UnmarshalText([]byte(text))
	}
	switch {
	case into.Type() == reflect.TypeFor[time.Duration]():
		d, err := ParseDuration(text)
		into.SetInt(int64(d))
		return err
	case into.Kind() == reflect.String:
		into.SetString(text)
		return nil
	case into.Kind() == reflect.Bool:
		b, err := parseBool(text)
		into.SetBool(b)
		return err
	case into.CanInt(), into.CanUint():
		if json.Unmarshal([]byte(text), into.Addr().Interface()) != nil {
			return fmt.Errorf("%q is not a whole number that fits %s", text, into.Kind())
		}
		return nil
	case into.CanFloat():
		f, err := strconv.ParseFloat(text, into.Type().Bits())
		into.SetFloat(f)
		if err != nil {
			return fmt.Errorf("%q is not a number", text)
		}
		return nil
	}
	return errors.New("the type for it, " + into.Type().String() + ", cannot be read from a pipeline")
}
