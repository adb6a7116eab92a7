package config

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A setting is a struct field with these tags:
//
//	setting  its name in the pipeline file
//	doc      what it means
//	default  its value when it is zero, as it would be written in the file
//	enum     the values that it allows, separated by spaces
//	is       any of: required; expression; key (fields of an event); kind (of
//	         step); negated (the field holds the opposite); zeroable (zero or ""
//	         may be written); list (a string that holds one with commas between);
//	         calendar (a duration that may be months); signed (it may be negative);
//	         fraction (a share that is written as 0.95)
//
// The field's type picks its form: see formOf.
type setting struct {
	name, doc, fallback string
	enum, traits        []string
	field               reflect.StructField
}

func (s setting) is(trait string) bool { return slices.Contains(s.traits, trait) }

// in returns the setting's field of a struct.
func (s setting) in(owner reflect.Value) reflect.Value { return owner.FieldByIndex(s.field.Index) }

// settingsByType keeps what settingsOf has found, since every check asks again.
var settingsByType sync.Map

// settingsOf returns the settings of a struct, with those that it embeds. They must not be changed.
func settingsOf(t reflect.Type) []setting {
	if known, ok := settingsByType.Load(t); ok {
		return known.([]setting)
	}
	var settings []setting
	for _, f := range reflect.VisibleFields(t) {
		if name, ok := f.Tag.Lookup("setting"); ok {
			settings = append(settings, setting{
				name:     name,
				doc:      f.Tag.Get("doc"),
				fallback: f.Tag.Get("default"),
				enum:     strings.Fields(f.Tag.Get("enum")),
				traits:   strings.Fields(f.Tag.Get("is")),
				field:    f,
			})
		}
	}
	settingsByType.Store(t, settings)
	return settings
}

// given returns those of names that have a value in the struct at owner.
func given[T any](owner *T, names ...string) []string {
	var found []string
	v := reflect.ValueOf(owner).Elem()
	for _, s := range settingsOf(v.Type()) {
		if slices.Contains(names, s.name) && !isEmpty(s.in(v)) {
			found = append(found, s.name)
		}
	}
	return found
}

func isEmpty(v reflect.Value) bool {
	return v.IsZero() || v.Kind() == reflect.Slice && v.Len() == 0
}

// isNamed reports whether a slice of t is written as a map from names.
func isNamed(t reflect.Type) bool {
	f, ok := t.FieldByName("Name")
	return ok && f.Tag == ""
}

// A path, such as steps[2].join.key, names a setting within a pipeline. The
// pipeline's own path is empty.

func child(path, name string) string {
	if path == "" {
		return name
	}
	return path + "." + name
}

func item(path string, i int) string { return path + "[" + strconv.Itoa(i) + "]" }

func parent(path string) string { return path[:max(strings.LastIndexAny(path, ".["), 0)] }

func leaf(path string) string { return path[strings.LastIndex(path, ".")+1:] }
