package parquet

import (
	"slices"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/inferred"
)

// restName is the column for the top-level fields that a schema has no room for.
const restName = "_rest"

// storage is how a field is written.
type storage uint8

const (
	nullStorage storage = iota // text, of which there is none yet
	booleanStorage
	integerStorage
	decimalStorage
	doubleStorage
	dateStorage
	microsStorage
	nanosStorage
	textStorage
	jsonStorage
	structStorage
	listStorage
	mapStorage
)

const decimalBytes = 16

// Layout is the columns of a file. It does not change, so any goroutine may use it.
type Layout struct {
	root     *field
	rest     *field // the root's last child, or nil
	leaves   []*field
	elements []format.SchemaElement
}

// field is a column or a group of them. All are optional, but for a map's keys.
type field struct {
	name    string
	label   label
	path    []string
	storage storage
	kind    inferred.Kind
	scale   int

	children []*field       // a struct's fields, a list's element, or a map's key and value
	numbers  map[string]int // of a struct's children, by name
	repeats  bool           // a struct's object may have one name twice

	// defined is the definition level of a value that is not null. repetition is how many lists and maps it is in.
	defined, repetition uint8
	firstLeaf, endLeaf  int
	number              int // among all the layout's elements
}

// NewLayout returns the columns for a schema as it is now.
func NewLayout(schema *inferred.Schema) *Layout {
	l := &Layout{root: &field{storage: structStorage}}
	fields := schema.Root.Fields
	hasRest := schema.Overflows || len(fields) == 0 // a file must have a column
	if hasRest {
		fields = append(slices.Clip(fields), &inferred.Field{Name: unusedName(fields), Kind: inferred.Mixed})
	}
	l.elements = []format.SchemaElement{{Name: "schema"}}
	l.addStruct(l.root, fields)
	l.root.repeats = schema.Root.Repeats
	l.root.endLeaf = len(l.leaves)
	if hasRest {
		last := l.root.children[len(fields)-1]
		last.label = label{}
		delete(l.root.numbers, last.name)
		if schema.Overflows {
			l.rest = last
		}
	}
	return l
}

func unusedName(fields []*inferred.Field) string {
	name := restName
	for slices.ContainsFunc(fields, func(f *inferred.Field) bool { return f.Name == name }) {
		name += "_"
	}
	return name
}

// Equal reports whether row groups of one layout can stand in a file of the other.
func (l *Layout) Equal(other *Layout) bool {
	return slices.EqualFunc(l.leaves, other.leaves, func(a, b *field) bool {
		return slices.Equal(a.path, b.path) && a.storage == b.storage && a.kind == b.kind && a.scale == b.scale && a.repetition == b.repetition
	})
}

func (l *Layout) addStruct(f *field, fields []*inferred.Field) {
	l.elements[f.number].NumChildren = thrift.New(int32(len(fields)))
	f.numbers = map[string]int{}
	for number, source := range fields {
		child := l.add(f, source.Name, source, format.Optional)
		separator := ","
		if number == 0 {
			separator = "{"
		}
		child.label = newLabel(append(event.AppendString([]byte(separator), source.Name), ':'))
		f.children = append(f.children, child)
		f.numbers[source.Name] = number
	}
}

// begin adds the element of a field, which its children's must follow.
func (l *Layout) begin(parent *field, name string, repetition format.FieldRepetitionType) *field {
	f := &field{
		name: name, path: append(slices.Clip(parent.path), name), defined: parent.defined, repetition: parent.repetition,
		firstLeaf: len(l.leaves), number: len(l.elements),
	}
	if repetition != format.Required {
		f.defined++
	}
	if repetition == format.Repeated {
		f.repetition++
	}
	l.elements = append(l.elements, format.SchemaElement{Name: name, RepetitionType: thrift.New(repetition)})
	return f
}

func (l *Layout) add(parent *field, name string, source *inferred.Field, repetition format.FieldRepetitionType) *field {
	f := l.begin(parent, name, repetition)
	f.kind, f.repeats = source.Kind, source.Repeats
	f.storage, f.scale = storageOf(source)
	annotate(&l.elements[f.number], f)
	switch f.storage {
	case structStorage:
		l.addStruct(f, source.Fields)
	case listStorage:
		list := l.beginEntries(f, "list", 1)
		f.children = []*field{l.add(list, "element", source.Element, format.Optional)}
	case mapStorage:
		entries := l.beginEntries(f, "key_value", 2)
		key := l.add(entries, "key", &inferred.Field{Kind: inferred.Text}, format.Required)
		f.children = []*field{key, l.add(entries, "value", source.Element, format.Optional)}
	default:
		l.leaves = append(l.leaves, f)
	}
	f.endLeaf = len(l.leaves)
	return f
}

func (l *Layout) beginEntries(parent *field, name string, children int32) *field {
	entries := l.begin(parent, name, format.Repeated)
	l.elements[parent.number].NumChildren = thrift.New[int32](1)
	l.elements[entries.number].NumChildren = thrift.New(children)
	return entries
}

func storageOf(f *inferred.Field) (_ storage, scale int) {
	switch f.Kind {
	case inferred.Null:
		return nullStorage, 0
	case inferred.Boolean:
		return booleanStorage, 0
	case inferred.Number:
		return storageOfNumbers(f.Digits)
	case inferred.Date:
		return dateStorage, 0
	case inferred.Instant, inferred.LocalTime:
		if f.Nanos {
			return nanosStorage, 0
		}
		return microsStorage, 0
	case inferred.Text:
		return textStorage, 0
	case inferred.List:
		return listStorage, 0
	case inferred.Map:
		return mapStorage, 0
	case inferred.Object:
		if len(f.Fields) > 0 { // a group cannot be empty
			return structStorage, 0
		}
	case inferred.Mixed:
	}
	return jsonStorage, 0
}

func storageOfNumbers(digits inferred.Digits) (_ storage, scale int) {
	scale, isDecimal := digits.Scale()
	switch {
	case digits.AreIntegers():
		return integerStorage, 0
	case isDecimal:
		return decimalStorage, scale
	case !digits.Long:
		return doubleStorage, 0
	}
	return jsonStorage, 0
}

// annotate gives an element its types, in the newer form and in the one that older readers know.
func annotate(element *format.SchemaElement, f *field) {
	logical := func(value format.LogicalTypeValue, converted deprecated.ConvertedType) {
		element.LogicalType.Value = value
		element.ConvertedType = thrift.New(converted)
	}
	switch f.storage {
	case booleanStorage:
		element.Type = thrift.New(format.Boolean)
	case integerStorage:
		element.Type = thrift.New(format.Int64)
	case decimalStorage:
		element.Type = thrift.New(format.FixedLenByteArray)
		element.TypeLength = thrift.New[int32](decimalBytes)
		element.Scale = thrift.New(int32(f.scale))
		element.Precision = thrift.New[int32](inferred.Precision)
		logical(&format.DecimalType{Scale: int32(f.scale), Precision: inferred.Precision}, deprecated.Decimal)
	case doubleStorage:
		element.Type = thrift.New(format.Double)
	case dateStorage:
		element.Type = thrift.New(format.Int32)
		logical(new(format.DateType), deprecated.Date)
	case microsStorage:
		element.Type = thrift.New(format.Int64)
		logical(timestampType(f, format.TimeUnit{Value: new(format.MicroSeconds)}), deprecated.TimestampMicros)
	case nanosStorage:
		element.Type = thrift.New(format.Int64)
		element.LogicalType.Value = timestampType(f, format.TimeUnit{Value: new(format.NanoSeconds)})
	case nullStorage, textStorage:
		element.Type = thrift.New(format.ByteArray)
		logical(new(format.StringType), deprecated.UTF8)
	case jsonStorage:
		element.Type = thrift.New(format.ByteArray)
		logical(new(format.JsonType), deprecated.Json)
	case listStorage:
		logical(new(format.ListType), deprecated.List)
	case mapStorage:
		logical(new(format.MapType), deprecated.Map)
	case structStorage:
	}
}

func timestampType(f *field, unit format.TimeUnit) *format.TimestampType {
	return &format.TimestampType{IsAdjustedToUTC: f.kind == inferred.Instant, Unit: unit}
}
