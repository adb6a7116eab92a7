package parquet

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	"pgregory.net/rapid"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/inferred"
)

type failer interface{ Fatalf(string, ...any) }

func must(t failer, err error) {
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func schemaOf(rows []string) *inferred.Schema {
	schema := new(inferred.Schema)
	for before := ""; before != string(schema.Encode()); {
		before = string(schema.Encode())
		for _, row := range rows {
			schema.Observe([]byte(row))
		}
	}
	return schema
}

// write returns nil if a row does not fit.
func write(t failer, schema *inferred.Schema, rows []string, perGroup int) *io.SectionReader {
	stored, err := inferred.Decode(schema.Encode())
	must(t, err)
	layout := NewLayout(stored)
	var file bytes.Buffer
	writer, err := layout.NewWriter(&file)
	must(t, err)
	group := layout.NewRowGroup()
	for some := range slices.Chunk(rows, perGroup) {
		for _, row := range some {
			if !group.Add([]byte(row)) {
				return nil
			}
		}
		flushed, err := group.Flush([]byte("before"))
		must(t, err)
		must(t, writer.Append(flushed[len("before"):]))
	}
	must(t, writer.Close())
	return io.NewSectionReader(bytes.NewReader(file.Bytes()), 0, int64(file.Len()))
}

func read(t failer, file *io.SectionReader) (lines []string) {
	rows, err := Open(file)
	must(t, err)
	for {
		line, err := rows.AppendRecord(nil)
		if errors.Is(err, io.EOF) {
			return lines
		}
		must(t, err)
		lines = append(lines, strings.TrimSpace(string(line)))
	}
}

// meaning leaves out what Parquet does not keep: the spelling of numbers and times, and null as against missing.
func meaning(t failer, row string) any {
	decoder := json.NewDecoder(strings.NewReader(row))
	decoder.UseNumber()
	var value any
	must(t, decoder.Decode(&value))
	return plain(value)
}

func plain(value any) any {
	switch v := value.(type) {
	case json.Number:
		number := event.ParseScientific(nil, []byte(v))
		return json.Number(fmt.Sprint(number))
	case string:
		for _, layout := range []string{time.RFC3339Nano, "2006-01-02T15:04:05.999999999"} {
			if at, err := time.Parse(layout, v); err == nil {
				return fmt.Sprint(layout, at.Unix(), at.Nanosecond())
			}
		}
	case []any:
		for i := range v {
			v[i] = plain(v[i])
		}
	case map[string]any:
		for name, member := range v {
			v[name] = plain(member)
			if member == nil {
				delete(v, name)
			}
		}
	}
	return value
}

func expectRows(t failer, file *io.SectionReader, want []string) {
	if file == nil {
		t.Fatalf("rows that were observed do not fit: %.300q", want)
	}
	got := read(t, file)
	if len(got) != len(want) {
		t.Fatalf("%d rows came back, of %d", len(got), len(want))
	}
	for i := range want {
		if !reflect.DeepEqual(meaning(t, got[i]), meaning(t, want[i])) {
			t.Fatalf("%.300s came back as %.300s", want[i], got[i])
		}
	}
}

var scalars = [][]string{
	{"true", "false"},
	{"0", "-0", "7", "-7", "9223372036854775807", "-9223372036854775808"},
	{"1", "9223372036854775808", "-99999999999999999999999999999999999999"},
	{"12.50", "-0.000000001", "3", "1e3", "2.5E-2", "999999999.999999999", "-12345678901234567890.5", "0.1000000000000"},
	{"0.1", "0.333333333333333333", "1e-25", "-1e300", "5e-324", "1e999", "1234567890123456789012345678901234567890"},
	{`"2024-02-29"`, `"0001-01-01"`, `"9999-12-31"`, `"1969-12-31"`},
	{`"2024-01-31T09:30:00Z"`, `"1969-12-31T23:59:59.999999Z"`, `"2100-03-01T00:00:00.5-05:30"`, `"2024-01-31T09:30:00.000000001Z"`, `"1500-01-01T00:00:00Z"`},
	{`"2024-01-31T09:30:00"`, `"2024-01-31T09:30:00.25"`},
	{`""`, `"a"`, `"é\n\"\\\u00e9\ud83d\ude00"`, `"2023-02-29"`, `"2024-01-31T23:59:60Z"`, `"a longer text, with {brackets] in it"`},
}

// drawShape returns a generator of values that are mostly of one type.
func drawShape(t *rapid.T, depth int) func() string {
	space := func() string { return rapid.SampledFrom([]string{"", "", "", "", " "}).Draw(t, "space") }
	kind := rapid.IntRange(0, len(scalars)+depth*2-1).Draw(t, "kind")
	var usual func() string
	switch {
	case kind < len(scalars):
		usual = func() string { return rapid.SampledFrom(scalars[kind]).Draw(t, "value") }
	case kind%2 == 0:
		usual = drawObject(t, depth-1)
	default:
		element := drawShape(t, depth-1)
		usual = func() string {
			elements := make([]string, rapid.IntRange(0, 3).Draw(t, "length"))
			for i := range elements {
				elements[i] = element()
			}
			return "[" + space() + strings.Join(elements, ",") + "]"
		}
	}
	return func() string {
		switch rapid.IntRange(0, 30).Draw(t, "odd") {
		case 10, 11, 12:
			return "null"
		case 20:
			return rapid.SampledFrom(append(slices.Concat(scalars...), "{}", "[]")).Draw(t, "other")
		}
		return space() + usual() + space()
	}
}

func drawObject(t *rapid.T, depth int) func() string {
	names := []string{`"a"`, `"b.c"`, `"a_name_of_more_than_16_bytes"`, `"\u0061"`, `""`}
	var shapes []func() string
	for range rapid.IntRange(0, len(names)).Draw(t, "fields") {
		shapes = append(shapes, drawShape(t, depth))
	}
	return func() string {
		var members []string
		for i, shape := range shapes {
			if rapid.IntRange(0, 8).Draw(t, "missing") != 5 {
				members = append(members, names[i]+":"+shape())
			}
		}
		if rapid.IntRange(0, 8).Draw(t, "reversed") == 5 {
			slices.Reverse(members)
		}
		return "{" + strings.Join(members, ",") + "}"
	}
}

// checkRows also tries the schema of the first row alone, under which each of the others must be kept or be a misfit.
func checkRows(t failer, rows []string, perGroup int) {
	expectRows(t, write(t, schemaOf(rows), rows, perGroup), rows)
	for _, row := range rows {
		pair := []string{rows[0], row}
		if file := write(t, schemaOf(rows[:1]), pair, perGroup); file != nil {
			expectRows(t, file, pair)
		}
	}
}

func TestRowsComeBackAsTheyWere(t *testing.T) {
	for range 10 {
		rapid.Check(t, func(t *rapid.T) {
			object := drawObject(t, 3)
			rows := make([]string, rapid.IntRange(1, 12).Draw(t, "rows"))
			for i := range rows {
				rows[i] = object()
			}
			checkRows(t, rows, rapid.IntRange(1, 12).Draw(t, "per group"))
		})
	}
}

func FuzzRowsComeBackAsTheyWere(f *testing.F) {
	f.Add(`{"a":1,"b":[{"c":"2024-01-31T09:30:00+01:00"}]}`, `{"b":[],"a":1.5e3,"a":null}`)
	f.Add(`{"a":{}, "b":"2024-01-31"}`, `{"a":{"x":[[true]]},"b":"2024-01-3"}`)
	f.Fuzz(func(t *testing.T, first, second string) {
		for _, row := range []string{first, second} {
			if event.Validate([]byte(row)) != nil || row[0] != '{' {
				return
			}
		}
		checkRows(t, []string{first, second}, 2)
	})
}

func TestColumnsHaveRealTypes(t *testing.T) {
	for values, want := range map[string]string{
		`1 -2`:                                  "int64 v",
		`1 2.5`:                                 "DECIMAL(38,9)",
		`0.1234567891`:                          "DECIMAL(38,18)",
		`1 9223372036854775808`:                 "DECIMAL(38,0)",
		`1e-30 1e30`:                            "double v",
		`1e-30 1234567890123456789012345678901`: "JSON",
		`true null`:                             "boolean v",
		`"2024-01-31"`:                          "DATE",
		`"2024-01-31T09:30:00+01:00"`:           "TIMESTAMP(isAdjustedToUTC=true,unit=MICROS)",
		`"2024-01-31T09:30:00.123456789"`:       "TIMESTAMP(isAdjustedToUTC=false,unit=NANOS)",
		`"2024-01-31" "2024-01-31T09:30:00Z"`:   "STRING",
		`1 "1"`:                                 "JSON",
		`[1] []`:                                "LIST",
		strings.Repeat("[", 500) + strings.Repeat("]", 500): "JSON",
	} {
		var rows []string
		for value := range strings.FieldsSeq(values) {
			rows = append(rows, `{"v":`+value+`}`)
		}
		written := write(t, schemaOf(rows), rows, 10)
		expectRows(t, written, rows)
		file, err := parquet.OpenFile(written, written.Size())
		must(t, err)
		if got := file.Schema().String(); !strings.Contains(got, want) {
			t.Errorf("%.50s is not %s in %.300s", values, want, got)
		}
	}
}

func TestNamesThatAreDataMakeFewColumns(t *testing.T) {
	var nested, top []string
	for i := range 3000 {
		nested = append(nested, fmt.Sprintf(`{"counts":{"k%d":0,"k%[1]d":%[1]d,"all":1},"empty":{}}`, i))
		top = append(top, fmt.Sprintf(`{"_rest":1,"k%d":%[1]d}`, i))
	}
	nested = append(nested, `{"counts":{}}`)
	schema := schemaOf(nested)
	expectRows(t, write(t, schema, nested, 1000), nested)
	if columns := len(NewLayout(schema).leaves); columns != 3 {
		t.Errorf("a map and an object make %d columns", columns)
	}

	schema = schemaOf(top)
	last := read(t, write(t, schema, top[len(top)-1:], 1))[0]
	if columns := len(NewLayout(schema).leaves); columns != 1001 || !strings.HasSuffix(last, `"_rest_":{"k2999":2999}}`) {
		t.Errorf("there are %d columns, and the last row ends %s", columns, last[len(last)-50:])
	}
}

func TestTextOutgrowsItsDictionary(t *testing.T) {
	var rows []string
	for i := range 30_000 {
		rows = append(rows, fmt.Sprintf(`{"a":"text %d"}`, max(i, 10_000)))
	}
	expectRows(t, write(t, schemaOf(rows), rows, len(rows)), rows)
}

func TestChunksHaveStatisticsAndDictionariesWhereValuesRepeat(t *testing.T) {
	var rows []string
	for i := range 5000 {
		rows = append(rows, fmt.Sprintf(`{"id":%d,"qty":%d,"name":"n%[1]d","tier":"t%[2]d","price":%d.5,"gap":null}`, i-1, i%7, (i%3-1)*1e12))
	}
	file := write(t, schemaOf(rows), rows, len(rows))
	expectRows(t, file, rows)
	footer, err := readFooter(file)
	must(t, err)
	var got []string
	for _, column := range footer.RowGroups[0].Columns {
		chunk := column.MetaData
		show := func(bound []byte) string {
			if chunk.Type == format.ByteArray {
				return string(bound)
			}
			bound = bytes.Clone(bound)
			if chunk.Type == format.Int64 {
				slices.Reverse(bound)
			}
			n := new(big.Int).SetBytes(bound)
			return n.Sub(n, new(big.Int).Lsh(big.NewInt(int64(bound[0]>>7)), uint(8*len(bound)))).String()
		}
		got = append(got, fmt.Sprintf("%s %s..%s nulls=%d dictionary=%t", chunk.Codec, show(chunk.Statistics.MinValue), show(chunk.Statistics.MaxValue),
			chunk.Statistics.NullCount, chunk.DictionaryPageOffset > 0))
	}
	want := []string{
		"SNAPPY -1..4998 nulls=0 dictionary=false",
		"SNAPPY 0..6 nulls=0 dictionary=true",
		"SNAPPY n-1..n999 nulls=0 dictionary=false",
		"SNAPPY t0..t6 nulls=0 dictionary=true",
		"SNAPPY -1000000000000500000000..1000000000000500000000 nulls=0 dictionary=false",
		"SNAPPY .. nulls=5000 dictionary=false",
	}
	if !slices.Equal(got, want) {
		t.Errorf("the chunks are\n%s", strings.Join(got, "\n"))
	}
}
