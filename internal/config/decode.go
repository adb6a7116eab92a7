package config

import (
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// A decoder fills a Pipeline from YAML nodes. It goes on past every fault, and
// leaves zero what it could not read.
type decoder struct {
	*findings
	origin   *origin
	detached bool // see LoadDetached
	literal  bool // the text is no pipeline's, so it may read no variable
}

// reject reports a node, and notes that the setting at path was not read.
func (d *decoder) reject(n *yaml.Node, path, format string, args ...any) {
	d.add(d.origin.placeOf(n), format, args...)
	d.markUnread(path)
}

// object fills a struct from a map of its settings.
func (d *decoder) object(n *yaml.Node, path string, into reflect.Value) {
	settings := settingsOf(into.Type())
	for _, e := range d.entries(n, path) {
		if i := slices.IndexFunc(settings, func(s setting) bool { return s.name == e.name }); i >= 0 {
			d.setting(e.value, child(path, e.name), settings[i], settings[i].in(into))
		} else {
			d.unknown(e, path, into.Type())
		}
	}
}

func (d *decoder) setting(n *yaml.Node, path string, s setting, into reflect.Value) {
	f := formOf(s)
	if f.decode != nil {
		f.decode(d, n, path, into)
		return
	}
	text, ok := d.scalar(n, path)
	if !ok {
		return
	}
	if err := f.parse(text, into); err != nil {
		d.reject(n, path, "%s: %v", s.name, err)
	} else if into.CanInt() && into.Int() == 0 && !s.is("zeroable") {
		// Zero stands for "not set", so it would quietly become the default.
		d.reject(n, path, "%s must be more than 0", s.name)
	} else if text == "" && s.is("expression") {
		d.reject(n, path, "%s is empty; write an expression", s.name)
	}
}

func (d *decoder) unknown(e entry, path string, owner reflect.Type) {
	at := child(path, e.name)
	var names []string
	for _, s := range settingsOf(owner) {
		names = append(names, s.name)
	}
	if home := homeOf(e.name, owner); home != "" {
		d.reject(e.key, at, "unknown setting %q here; it belongs %s", e.name, home)
		return
	}
	d.reject(e.key, at, "unknown setting %q%s", e.name, Suggest(e.name, names))
	if meant, ok := Nearest(e.name, names); ok {
		d.markUnread(child(path, meant))
	}
}

// homeOf says where a setting belongs that was written one level off.
func homeOf(name string, owner reflect.Type) string {
	has := func(t reflect.Type) bool {
		return slices.ContainsFunc(settingsOf(t), func(s setting) bool { return s.name == name })
	}
	for _, s := range settingsOf(owner) {
		if t := s.field.Type; t.Kind() == reflect.Pointer && t.Elem().Kind() == reflect.Struct && has(t.Elem()) {
			return "inside " + s.name
		}
	}
	if owner == reflect.TypeFor[Join]() && has(reflect.TypeFor[Step]()) {
		return "beside join, not inside it"
	}
	return ""
}

func (d *decoder) optional(n *yaml.Node, path string, into reflect.Value) {
	into.Set(reflect.New(into.Type().Elem()))
	d.object(n, path, into.Elem())
}

func (d *decoder) named(n *yaml.Node, path string, into reflect.Value) {
	for _, e := range d.entries(n, path) {
		v := reflect.New(into.Type().Elem()).Elem()
		v.FieldByName("Name").SetString(e.name)
		d.object(e.value, child(path, e.name), v)
		into.Set(reflect.Append(into, v))
	}
}

func (d *decoder) sequence(n *yaml.Node, path string, into reflect.Value) {
	if isNull(n) {
		return
	}
	if n.Kind != yaml.SequenceNode {
		d.reject(n, path, "%s must be a list; start each item with \"- \"", leaf(path))
		return
	}
	for i, n := range d.items(n, path) {
		v := reflect.New(into.Type().Elem()).Elem()
		d.object(n, item(path, i), v)
		into.Set(reflect.Append(into, v))
	}
}

var blockMarks = map[yaml.Style]string{yaml.LiteralStyle: "|", yaml.FoldedStyle: ">"}

// scalar returns the text of a single value, with its variables replaced.
func (d *decoder) scalar(n *yaml.Node, path string) (string, bool) {
	switch {
	case n.Kind != yaml.ScalarNode:
		d.reject(n, path, "%s takes a single value, not a list or a map; put text that starts with [ or { in quotes", leaf(path))
	case d.isTagged(n):
		d.reject(n, path, "YAML reads a leading ! as a tag; put the value of %s in quotes", leaf(path))
	case isUnwritten(n):
		d.reject(n, path, "%s has no value; remove it or give it one, in quotes if that starts with #", leaf(path))
	case blockMarks[n.Style] != "" && strings.TrimSpace(n.Value) == "":
		d.reject(n, path, "%s has no value, since YAML reads %s as the start of indented text; for the character, write %[2]q in quotes", leaf(path), blockMarks[n.Style])
	case d.literal:
		return n.Value, true
	default:
		text, err := d.origin.expand(n.Value, path)
		if err == nil {
			return text, true
		}
		if d.excuses(path) {
			return n.Value, true
		}
		d.reject(n, path, "%v", err)
	}
	return "", false
}

// isTagged reports whether n starts with one "!", which YAML would take off
// the front of a negated expression.
func (d *decoder) isTagged(n *yaml.Node) bool {
	rest := d.origin.textFrom(n.Line, n.Column)
	return len(rest) > 0 && rest[0] == '!' && (len(rest) == 1 || rest[1] != '!')
}

// items returns the items of a list. Anything else is a list of one.
func (d *decoder) items(n *yaml.Node, path string) []*yaml.Node {
	items := []*yaml.Node{n}
	if n.Kind == yaml.SequenceNode {
		items = slices.Clone(n.Content)
	}
	for i := range items {
		items[i] = dealias(items[i])
		d.origin.record(item(path, i), items[i], items[i])
	}
	return items
}

// An entry is a key of a map and its value.
type entry struct {
	name       string
	key, value *yaml.Node
}

// entries returns a map's entries in file order, and records their places.
func (d *decoder) entries(n *yaml.Node, path string) []entry {
	entries := d.flatten(n, path)
	for _, e := range entries {
		d.origin.record(child(path, e.name), e.key, e.value)
	}
	return entries
}

// flatten puts merged entries where their merge key stands. A map's own
// entries win over merged ones, and an earlier merge wins over a later one.
func (d *decoder) flatten(n *yaml.Node, path string) []entry {
	if isNull(n) {
		return nil
	}
	if n.Kind != yaml.MappingNode {
		d.reject(n, path, "%s must be a map, written as name: value", describe(path))
		return nil
	}
	own := d.ownEntries(n)
	if n.Style&yaml.FlowStyle != 0 {
		own = d.withoutFragments(own, path)
	}
	taken := map[string]bool{}
	for _, e := range own {
		taken[e.name] = true
	}
	var entries []entry
	for _, e := range own {
		if e.key.ShortTag() != "!!merge" {
			entries = append(entries, e)
			continue
		}
		for _, source := range d.items(e.value, child(path, e.name)) {
			for _, merged := range d.flatten(source, path) {
				if !taken[merged.name] {
					taken[merged.name] = true
					entries = append(entries, merged)
				}
			}
		}
	}
	return entries
}

func (d *decoder) ownEntries(n *yaml.Node) []entry {
	var entries []entry
	lines := map[string]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		key := dealias(pair[0])
		switch line, repeated := lines[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			d.add(d.origin.placeOf(key), "a name must be text, not a list or a map")
		case repeated:
			d.add(d.origin.placeOf(pair[0]), "%q is given twice; the first is on line %d", key.Value, line)
		default:
			lines[key.Value] = pair[0].Line
			entries = append(entries, entry{key.Value, key, dealias(pair[1])})
		}
	}
	return entries
}

// withoutFragments rejects what commas have cut off unquoted values between
// braces: YAML reads {x: 1,5} as {x: 1, 5: null}.
func (d *decoder) withoutFragments(entries []entry, path string) []entry {
	var kept []entry
	for len(entries) > 0 {
		e, end := entries[0], 1
		for isUnquoted(e.value) && end < len(entries) && isUnwritten(entries[end].value) {
			end++
		}
		if end > 1 {
			d.reject(entries[1].key, child(path, e.name),
				"%q has no value; if the comma before it belongs to the value of %s, put that value in quotes", entries[1].name, e.name)
		}
		kept = append(kept, e)
		entries = entries[end:]
	}
	return kept
}

func dealias(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

// isUnwritten tells a value that was left out from one written as null.
func isUnwritten(n *yaml.Node) bool { return isNull(n) && n.Value == "" }

func isUnquoted(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Style == 0 && !isNull(n) }

func describe(path string) string {
	if path == "" {
		return "the pipeline"
	}
	return path
}
