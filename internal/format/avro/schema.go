// Package avro turns Avro's binary encoding into JSON and back. A library parses
// and checks schemas; records are rewritten in one pass, with no value between.
package avro

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/twmb/avro"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/debezium"
	"example.com/garnish/internal/format/logical"
)

// Schema is a compiled schema. It is safe for concurrent use.
type Schema struct{ root *node }

type kind uint8

// A union tries its branches in this order when it writes, so that a value goes
// where it loses least.
const (
	nullKind kind = iota
	booleanKind
	intKind
	longKind
	doubleKind
	floatKind
	enumKind
	stringKind
	fixedKind
	bytesKind
	recordKind
	arrayKind
	mapKind
	unionKind
)

var kinds = map[string]kind{
	"null": nullKind, "boolean": booleanKind, "int": intKind, "long": longKind, "double": doubleKind, "float": floatKind,
	"enum": enumKind, "string": stringKind, "fixed": fixedKind, "bytes": bytesKind,
	"record": recordKind, "error": recordKind, "array": arrayKind, "map": mapKind, "union": unionKind,
}

// meaning is a logical type other than a time.
type meaning uint8

const (
	plain           meaning = iota
	decimal                 // bytes or fixed, with the schema's scale
	bigDecimal              // bytes that hold bytes and then a scale
	variableDecimal         // Debezium's record of a scale and then bytes
	uuid                    // fixed
)

var times = map[string]*logical.Time{
	"date":                   logical.Date(),
	"time-millis":            logical.Clock(time.Millisecond),
	"time-micros":            logical.Clock(time.Microsecond),
	"timestamp-millis":       logical.Instant(time.Millisecond),
	"timestamp-micros":       logical.Instant(time.Microsecond),
	"timestamp-nanos":        logical.Instant(time.Nanosecond),
	"local-timestamp-millis": logical.Local(time.Millisecond),
	"local-timestamp-micros": logical.Local(time.Microsecond),
	"local-timestamp-nanos":  logical.Local(time.Nanosecond),
}

// node is a type. Nodes form a cycle where a record contains itself.
type node struct {
	kind kind
	name string // for messages

	meaning          meaning
	time             *logical.Time
	precision, scale int

	size     int            // of a fixed
	symbols  []string       // of an enum
	fields   []field        // of a record
	index    map[string]int // of symbols or fields
	element  *node          // of an array or a map
	branches []*node        // of a union
	trials   []int          // its branches other than null, in the order to try them
}

type field struct {
	*node
	name  string
	label []byte // the name as JSON, and a colon
	// fallback gives the encoded default, which readers never need. It is nil
	// if there is none or it is null.
	fallback func() ([]byte, error)
}

// Compile reads a schema to write with, after those that define the names that it refers to.
func Compile(text string, references []string) (*Schema, error) {
	return compiler{writes: true}.compileAll(text, references)
}

// CompileToRead is Compile for the schema that records were written with.
func CompileToRead(text string, references []string, zoning debezium.Zoning) (*Schema, error) {
	return compiler{zoning: zoning}.compileAll(text, references)
}

func (c compiler) compileAll(text string, references []string) (*Schema, error) {
	var cache avro.SchemaCache
	var root *node
	c.named = map[string]*node{}
	for _, text := range append(slices.Clip(references), text) {
		// Registries hold names, such as those with a dash, that the specification forbids.
		parsed, err := cache.Parse(string(tidy([]byte(text), c.writes)), avro.WithLaxNames(nil))
		if err != nil {
			return nil, err
		}
		root, err = c.compile(parsed.Root(), "")
		if err != nil {
			return nil, err
		}
	}
	return &Schema{root}, nil
}

type compiler struct {
	named  map[string]*node // the types so far, by their full names
	writes bool
	zoning debezium.Zoning
}

func (c compiler) compile(s *avro.SchemaNode, namespace string) (n *node, err error) {
	k, builtIn := kinds[s.Type]
	if !builtIn {
		n = cmp.Or(c.named[fullName(namespace, s.Type)], c.named[strings.TrimPrefix(s.Type, ".")])
		if n == nil {
			return nil, fmt.Errorf("unknown type %q", s.Type)
		}
		return n, nil
	}
	n = &node{kind: k, name: s.Type, size: s.Size, index: map[string]int{}}
	if k == recordKind || k == enumKind || k == fixedKind {
		n.name = fullName(s.Namespace, s.Name)
		c.named[n.name], namespace = n, n.name[:max(strings.LastIndexByte(n.name, '.'), 0)]
	}
	switch k {
	case enumKind:
		n.symbols = s.Symbols
		for i, symbol := range s.Symbols {
			n.index[symbol] = i
		}
	case recordKind:
		err = c.compileFields(n, s.Fields, namespace)
	case arrayKind:
		n.element, err = c.compile(s.Items, namespace)
	case mapKind:
		n.element, err = c.compile(s.Values, namespace)
	case unionKind:
		err = c.compileBranches(n, s.Branches, namespace)
	}
	if err != nil {
		return nil, err
	}
	return n, n.interpret(s, c.zoning)
}

func fullName(namespace, name string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return name
	}
	return namespace + "." + name
}

func (c compiler) compileFields(record *node, fields []avro.SchemaField, namespace string) (err error) {
	for i, s := range fields {
		f := field{name: s.Name, label: append(event.AppendString(nil, s.Name), ':')}
		f.node, err = c.compile(&s.Type, namespace)
		if err != nil {
			return logical.In(s.Name, err)
		}
		if s.Default != nil {
			f.fallback = sync.OnceValues(func() ([]byte, error) { return encodeDefault(s) })
		}
		record.fields = append(record.fields, f)
		record.index[s.Name] = i
	}
	return nil
}

func encodeDefault(f avro.SchemaField) ([]byte, error) {
	schema, err := f.Type.Schema(avro.WithLaxNames(nil))
	if err != nil {
		return nil, err
	}
	return schema.AppendEncode([]byte{}, f.Default)
}

func (c compiler) compileBranches(union *node, branches []avro.SchemaNode, namespace string) error {
	var names []string
	for i := range branches {
		branch, err := c.compile(&branches[i], namespace)
		if err != nil {
			return err
		}
		union.branches = append(union.branches, branch)
		names = append(names, branch.name)
		if branch.kind != nullKind {
			union.trials = append(union.trials, i)
		}
	}
	union.name = strings.Join(names, " or ")
	slices.SortStableFunc(union.trials, func(a, b int) int { return cmp.Compare(union.branches[a].kind, union.branches[b].kind) })
	return nil
}

// interpret finds the logical type: Avro's own, or the one that Kafka Connect names.
func (n *node) interpret(s *avro.SchemaNode, zoning debezium.Zoning) error {
	connectName, _ := s.Props["connect.name"].(string)
	binary := n.kind == bytesKind || n.kind == fixedKind
	switch {
	case n.kind == intKind || n.kind == longKind:
		n.time = cmp.Or(debezium.TimeType(connectName, zoning), times[s.LogicalType])
	case binary && s.LogicalType == "decimal" && connectName != debezium.DecimalType:
		n.meaning = decimal
		n.precision = s.Precision
		n.scale = s.Scale
	case binary && connectName == debezium.DecimalType:
		n.meaning = decimal
		n.precision = s.Precision
		n.scale = s.Scale
		parameters, _ := s.Props["connect.parameters"].(map[string]any)
		if text, ok := parameters["scale"].(string); ok || s.LogicalType != "decimal" {
			scale, err := strconv.ParseInt(text, 10, 16)
			if err != nil {
				return errors.New("a Kafka Connect decimal needs a scale in connect.parameters")
			}
			n.scale = int(scale)
		}
	case n.kind == bytesKind && s.LogicalType == "big-decimal":
		n.meaning = bigDecimal
	case n.kind == fixedKind && s.LogicalType == "uuid" && n.size == 16:
		n.meaning = uuid
	case (connectName == debezium.VariableDecimalType || n.name == debezium.VariableDecimalType) &&
		len(n.fields) == 2 && n.fields[0].kind == intKind && n.fields[1].kind == bytesKind:
		n.meaning = variableDecimal
	}
	return nil
}
