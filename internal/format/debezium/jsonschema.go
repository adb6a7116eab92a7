package debezium

import (
	"encoding/json"
	"slices"
	"strings"
)

// Types decodes the logical types that a JSON Schema of Kafka Connect's converter names.
type Types struct{ root *plan }

// jsonSchema is the part of a JSON Schema that leads to those types. The converter puts their names in title.
type jsonSchema struct {
	Title       string                 `json:"title"`
	Type        json.RawMessage        `json:"type"`
	Ref         string                 `json:"$ref"`
	OneOf       []*jsonSchema          `json:"oneOf"`
	Items       *jsonSchema            `json:"items"`
	Values      *jsonSchema            `json:"additionalProperties"`
	Properties  map[string]*jsonSchema `json:"properties"`
	Definitions map[string]*jsonSchema `json:"definitions"`
	Parameters  struct {
		Scale json.RawMessage `json:"scale"`
	} `json:"connect.parameters"`
}

// TypesOf returns nil if the schema names no logical type.
func TypesOf(text string, zoning Zoning) (*Types, error) {
	var root jsonSchema
	// A schema may be true or false, and items a list. Such parts name no type, and the rest is still read.
	_ = json.Unmarshal([]byte(text), &root)
	t := translator{definitions: root.Definitions, nodesLeft: maxNodes}
	p, err := t.translate(&root, 0).plan(zoning)
	if p == nil {
		return nil, err
	}
	return &Types{p}, nil
}

// Append appends a valid JSON value with its logical types decoded.
func (t *Types) Append(dst, value []byte) ([]byte, error) { return t.root.append(dst, value) }

// These bound the work on definitions that refer to themselves or to each other.
const (
	maxNodes  = 100_000
	maxLevels = 16
)

type translator struct {
	definitions map[string]*jsonSchema
	nodesLeft   int
}

func (t *translator) translate(s *jsonSchema, level int) *schema {
	t.nodesLeft--
	if s == nil || level > maxLevels || t.nodesLeft < 0 {
		return nil
	}
	if s.Ref != "" {
		return t.translate(t.definitions[strings.TrimPrefix(s.Ref, "#/definitions/")], level+1)
	}
	if null := slices.IndexFunc(s.OneOf, (*jsonSchema).isNull); null >= 0 && len(s.OneOf) == 2 { // an optional field
		return t.translate(s.OneOf[1-null], level+1)
	}
	connect := &schema{Name: s.Title, Items: t.translate(s.Items, level+1), Values: t.translate(s.Values, level+1)}
	connect.Parameters.Scale = s.Parameters.Scale
	for name, property := range s.Properties {
		if field := t.translate(property, level+1); field != nil {
			field.Field = name
			connect.Fields = append(connect.Fields, *field)
		}
	}
	return connect
}

func (s *jsonSchema) isNull() bool { return s != nil && string(s.Type) == `"null"` }
