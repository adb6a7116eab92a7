package config

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
)

// schema is the part of JSON Schema that settings need.
type schema struct {
	Dialect       string             `json:"$schema,omitempty"`
	Ref           string             `json:"$ref,omitempty"`
	Description   string             `json:"description,omitempty"`
	Type          string             `json:"type,omitempty"`
	Default       json.RawMessage    `json:"default,omitempty"`
	Enum          []string           `json:"enum,omitempty"`
	Pattern       string             `json:"pattern,omitempty"`
	Minimum       int                `json:"minimum,omitempty"`
	Const         *int               `json:"const,omitempty"`
	AnyOf         []*schema          `json:"anyOf,omitempty"`
	OneOf         []*schema          `json:"oneOf,omitempty"`
	Items         *schema            `json:"items,omitempty"`
	Properties    map[string]*schema `json:"properties,omitempty"`
	Required      []string           `json:"required,omitempty"`
	AnyProperty   map[string]*schema `json:"patternProperties,omitempty"`
	OthersAllowed *bool              `json:"additionalProperties,omitempty"`
	Definitions   map[string]*schema `json:"$defs,omitempty"`
}

// Schema returns the JSON Schema of a pipeline file, for editors.
func Schema() []byte {
	types := objectTypes(reflect.TypeFor[Pipeline](), nil)
	root := objectSchema(types[0])
	root.Description = "A Garnish pipeline."
	return encodeSchema(root, types[1:])
}

// encodeSchema makes a document of a schema and of the structs that it refers to.
func encodeSchema(root *schema, referred []reflect.Type) []byte {
	root.Dialect = "https://json-schema.org/draft/2020-12/schema"
	root.Definitions = map[string]*schema{}
	for _, t := range referred {
		root.Definitions[t.Name()] = objectSchema(t)
	}
	data, err := json.MarshalIndent(root, "", "  ")
	if err != nil {
		panic(err) // The schema is made of constants.
	}
	return append(data, '\n')
}

// objectTypes appends t and each struct of settings below it, once each.
func objectTypes(t reflect.Type, types []reflect.Type) []reflect.Type {
	types = append(types, t)
	for _, s := range settingsOf(t) {
		if inner := objectOf(s); inner != nil && !slices.Contains(types, inner) {
			types = objectTypes(inner, types)
		}
	}
	return types
}

// objectOf returns the struct of settings that s holds, or nil.
func objectOf(s setting) reflect.Type {
	t := s.field.Type
	if t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
		if t.Kind() == reflect.Struct && len(settingsOf(t)) > 0 {
			return t
		}
	}
	return nil
}

func objectSchema(t reflect.Type) *schema {
	object := &schema{Type: "object", Properties: map[string]*schema{}, OthersAllowed: new(false)}
	for _, s := range settingsOf(t) {
		property := formOf(s).schema
		property.Description = s.doc
		property.Default = json.RawMessage(s.fallback)
		if s.fallback != "" && !json.Valid(property.Default) {
			property.Default = json.RawMessage(`"` + s.fallback + `"`)
		}
		object.Properties[s.name] = property
		if s.is("required") {
			object.Required = append(object.Required, s.name)
		}
		if s.is("kind") {
			object.OneOf = append(object.OneOf, &schema{Required: []string{s.name}})
		}
	}
	return object
}

// reference refers to the struct that a pointer or slice type holds.
func reference(t reflect.Type) *schema { return &schema{Ref: "#/$defs/" + t.Elem().Name()} }

func anyOf(choices ...*schema) *schema { return &schema{AnyOf: choices} }

func orVariable(s *schema) *schema { return anyOf(s, &schema{Type: "string", Pattern: `\$\{`}) }

func oneOrList(s *schema) *schema { return anyOf(s, &schema{Type: "array", Items: s}) }

func mapOf(s *schema) *schema {
	return &schema{Type: "object", AnyProperty: map[string]*schema{"^": s}}
}

func textSchema(enum []string) *schema {
	if len(enum) > 0 {
		return orVariable(&schema{Enum: enum})
	}
	return anyOf(&schema{Type: "string"}, &schema{Type: "number"}, &schema{Type: "boolean"})
}

func durationSchema() *schema {
	var units []string
	for unit := range durationUnits {
		units = append(units, unit)
	}
	slices.Sort(units)
	s := orVariable(&schema{Type: "string", Pattern: `^([0-9.]+ *(` + strings.Join(units, "|") + `) *)+$`})
	s.AnyOf = append(s.AnyOf, &schema{Const: new(0)})
	return s
}
